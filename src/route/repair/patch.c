/* The quick repair.  It copies the last tables, and changes only the branches
 * that lost cables break or overload. */
#include <string.h>

#include "bundles.h"
#include "repair.h"
#include "route/tables/export.h"
#include "route/tables/ledger.h"
#include "route/trees/span.h"
#include "route/trees/traffic.h"
#include "wires.h"

/* A patch that raises the peak load this much is tried again. */
#define HOT_SPOT 1.2

/* Layers that are too tight for a patch should not hold up the other repair. */
enum { SHARE_OF_EFFORT = 4 };

/* With more gone, a thorough repair is quicker and balances better. */
enum { SHARE_OF_ROWS = 16, SHARE_OF_CHANNELS = 32, FEW_CHANNELS = 8 };

/* Each switch must have a row, to stand for it when turns are evicted. */
static bool has_same_switches(const struct gl_fabric *today,
                              const struct gl_recall *recall)
{
    bool same = today->n_switches == recall->fabric->n_switches;

    for (gl_switch_id sw = 0; same && sw < today->n_switches; sw++)
        same = recall->old_switch[sw] == sw &&
               today->first_end[sw] < today->first_end[sw + 1];
    return same;
}

static bool has_lost_little(const struct gl_fabric *today,
                            const struct gl_recall *recall)
{
    const struct gl_fabric *before = recall->fabric;

    return !recall->has_new_parts &&
           before->n_rows - today->n_rows <= today->n_rows / SHARE_OF_ROWS &&
           before->n_channels - today->n_channels <=
               FEW_CHANNELS + today->n_channels / SHARE_OF_CHANNELS;
}

/* A history may have come from another subnet manager. */
static bool has_same_sls(const struct gl_past *past,
                         const struct gl_routing *last)
{
    const struct gl_history *history = past->history;
    size_t n = last->n_switches;
    unsigned differences = past->fold != last->fold ||
                           history->safe_on_any_sl != last->safe_on_any_sl;

    for (gl_switch_id a = 0; a < n; a++)
        differences |= past->numbers[a] == GL_NONE;
    if (!differences && history->n_switches == n)
        return !memcmp(history->sls, last->sls, n * n);
    for (gl_switch_id a = 0; !differences && a < n; a++) {
        const uint8_t *sls =
            history->sls + (size_t)past->numbers[a] * history->n_switches;

        for (gl_switch_id b = 0; b < n; b++)
            differences |= sls[past->numbers[b]] ^ gl_pair_sl(last, a, b);
    }
    return !differences;
}

static void forget_lost_receivers(struct gl_wires *wires,
                                  const struct gl_recall *recall)
{
    const struct gl_fabric *before = recall->fabric;
    uint32_t n_rows = wires->run->rows.n_trees, row = 0;

    for (gl_end_id id = 0; id < before->n_ends; id++) {
        const struct gl_end *end = &before->ends[id];

        if (row < n_rows && recall->old_row[row] == end->first_row) {
            row += end->n_lids;
            continue;
        }
        for (unsigned i = 0; end->port && i < end->n_lids; i++) {
            const struct gl_tree lost = {
                .root = end->sw,
                .exits = gl_ports_to(recall->routing, end->first_row + i)};

            for (gl_switch_id sw = 0; sw < before->n_switches; sw++)
                gl_add_flow(wires, &lost, sw,
                            -(float)before->switches[sw].n_hosts /
                                (float)end->n_lids);
        }
    }
}

static void forget_lost_senders(struct gl_wires *wires,
                                const struct gl_forest *rows)
{
    for (gl_switch_id sw = 0; sw < wires->before->n_switches; sw++) {
        float change = wires->run->graph->hosts[sw] -
                       (float)wires->before->switches[sw].n_hosts;

        for (uint32_t i = 0; change != 0 && i < rows->n_trees; i++)
            gl_add_flow(wires, &rows->trees[i], sw,
                        change * rows->trees[i].weight);
    }
}

/* Returns false if a tree's spanning tree has no room: its turns would evict
 * those of jobs. */
static bool mend_span(struct gl_run *run, const struct gl_recall *recall)
{
    const struct gl_graph *graph = run->graph;

    for (gl_switch_id sw = 0; sw < graph->n_switches; sw++) {
        gl_channel_id up = recall->routing->multicast_parent[sw];

        GL_FOR_EACH_ARC (arc, graph, sw)
            if (up != GL_NONE &&
                graph->arcs[arc].to == recall->fabric->channels[up].to)
                run->spans[arc] = run->spans[graph->arcs[arc].reverse] = true;
    }
    run->span_is_wished = gl_span_is_broken(run) && !gl_span_complete(run);
    if (graph->shape->kind != GL_SHAPE_TREE)
        return true;
    gl_refuse_valleys(run);
    return !run->span_is_wished;
}

static bool conclude(const struct gl_wires *wires,
                     const struct gl_routing *last,
                     struct gl_route_report *report)
{
    struct gl_run *run = wires->run;
    struct gl_routing *routing = run->routing;

    routing->n_classes = last->n_classes;
    routing->n_vls = last->n_vls;
    routing->safe_on_any_sl = last->safe_on_any_sl;
    routing->multicast_sls = last->multicast_sls;
    report->n_sls = last->ledger->n_sls;
    report->n_vls = last->ledger->n_vls;
    if (!gl_export_layers(run, report))
        return false;
    for (gl_channel_id old = 0; old < wires->before->n_channels; old++) {
        const struct gl_wire *wire = &wires->all[old];

        if (wire->arc != GL_NONE)
            routing->ledger->load[gl_channel_at(run->graph->fabric, wire->from,
                                                wire->port)] = wire->load;
    }
    return true;
}

/* Returns false if a patch will not do, or if memory runs out. */
static bool patch(struct gl_run *run, const struct gl_recall *recall,
                  bool is_retry, struct gl_route_report *report)
{
    const struct gl_routing *last = recall->routing;
    struct gl_bundles bundles;
    struct gl_wires wires;

    if (!gl_bundles_open(&bundles, run, recall) ||
        !gl_ledger_restore(run, recall->fabric, last->ledger) ||
        !gl_wires_init(&wires, run, recall->fabric, last->ledger->load))
        return false;
    wires.is_retry = is_retry;
    forget_lost_receivers(&wires, recall);
    forget_lost_senders(&wires, &bundles.leaders);
    if (!mend_span(run, recall) || !gl_regrow(&wires, &bundles.leaders))
        return false;
    if (recall->has_lost && !gl_relieve(&wires, &bundles.leaders))
        return false;
    gl_sum_arc_loads(&wires);
    if (gl_untangling_rounds(run->graph) &&
        gl_stretch_of_load(run) >= gl_tolerable_stretch(recall))
        return false;
    gl_bundles_close(&bundles);
    return conclude(&wires, last, report);
}

struct outcome {
    struct gl_routing *routing; /* NULL if a patch will not do. */
    struct gl_route_report report;
    double peak;
    bool lacks_memory;
};

static struct outcome attempt_patch(const struct gl_task *task,
                                    const struct gl_past *past,
                                    const struct gl_recall *recall,
                                    bool is_retry)
{
    struct outcome outcome = {.report.patched = true};
    struct gl_run *run =
        gl_run_reserve(task, "repair", past->fold, past->n_layers);

    if (!run)
        return (struct outcome){.lacks_memory = true};
    if (past->fold == GL_FOLD_BY_AXIS)
        gl_recall_axes(run, past->history, past->numbers);
    gl_run_ration_rescues(run, SHARE_OF_EFFORT);
    if (patch(run, recall, is_retry, &outcome.report)) {
        outcome.routing = run->routing;
        outcome.peak = gl_peak_of_cables(task->graph.fabric, run->routing);
        run->routing = NULL;
    } else {
        outcome.lacks_memory =
            run->memory.failed || run->routing->memory.failed;
    }
    gl_run_free(run);
    return outcome;
}

static struct outcome cooler(struct outcome first, struct outcome retry)
{
    bool prefers_retry =
        retry.lacks_memory || (retry.routing && retry.peak < first.peak);

    gl_routing_free(prefers_retry ? first.routing : retry.routing);
    return prefers_retry ? retry : first;
}

bool gl_patch(const struct gl_task *task, const struct gl_past *past,
              const struct gl_recall *recall, struct gl_route_report *report,
              struct gl_routing **patched)
{
    const struct gl_fabric *today = task->graph.fabric;
    struct outcome best = {0};

    if (recall->routing->ledger && task->graph.hops->n_islands == 1 &&
        has_same_switches(today, recall) && has_lost_little(today, recall) &&
        has_same_sls(past, recall->routing))
        best = attempt_patch(task, past, recall, false);
    if (best.routing &&
        best.peak >
            HOT_SPOT * gl_peak_of_cables(recall->fabric, recall->routing))
        best = cooler(best, attempt_patch(task, past, recall, true));
    if (best.routing)
        *report = best.report;
    *patched = best.routing;
    return !best.lacks_memory;
}
