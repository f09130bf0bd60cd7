/* The router computes forwarding tables, SLs and SL2VL tables without a
 * credit loop.
 *
 * It rests on the theorem of Dally and Seitz ("Deadlock-Free Message Routing
 * in Multiprocessor Interconnection Networks", 1987): fixed routes cannot
 * deadlock if their channel dependency graph (CDG) has no cycle.  The router
 * keeps that graph while it works, and every turn passes a cycle check
 * before a route may take it.  So strategies, balancing and repairs only
 * propose paths: a poor choice costs length or balance, never safety.
 *
 * This file builds the task, leaves out drained cables and shortcuts, and
 * calls layout/ or, if there is a history, repair/.  Each folder includes
 * only those above it here, and the header beside it describes its design.
 *
 *   graph/    task.h       the fabric, the demand and the VLs to spend
 *   cdg/      cdg.h        the CDG and its incremental cycle check
 *   trees/    draft.h      the routes to one LID, grown through that check
 *   balance/  rows.h       moves that even out the load
 *   tables/   sls.h        SLs and SL2VL tables, and what a history keeps
 *   layout/   fresh.h      strategies for first routes, and the choice
 *   repair/   recompute.h  new routes from old ones
 *   mend/     state.h      the same from kept state; see route/mender.h
 *
 * Searches count steps, never time, so the same input gives the same tables.
 * doc/router.md has the words and a worked example. */
#include <string.h>

#include "base/parallel.h"
#include "base/util.h"
#include "route/balance/estimate.h"
#include "route/balance/jobs.h"
#include "route/graph/drain.h"
#include "route/graph/roots.h"
#include "route/graph/shortcuts.h"
#include "route/layout/fresh.h"
#include "route/repair/idle.h"
#include "route/repair/recompute.h"
#include "route/repair/repair.h"
#include "route/tables/export.h"

static const struct gl_site no_site;

/* What stays the same, whichever cables an attempt does without. */
struct request {
    struct gl_route_options options;
    struct gl_previous previous;
    struct gl_arena memory;
};

struct outcome {
    struct gl_routing *routing; /* NULL if memory ran out. */
    struct gl_route_report report;
    bool is_compared; /* Only then is the congestion estimated. */
    double congestion;
};

/* A fabric with some cables left out. */
struct subfabric {
    struct gl_fabric *fabric;
    struct gl_hops *hops;
    struct gl_shape *shape;
};

static struct gl_vl_pool divide_vls(const struct gl_route_options *options)
{
    unsigned vls = options->vls, n_classes = 1;
    unsigned first_vl = options->first_vl < vls ? options->first_vl : 0;
    gl_sl2vl class_of_sl = options->max_sls > 1 ? 0 : options->class_of_sl;
    unsigned most = class_of_sl ? GL_MAX_VLS : GL_MAX_CLASSES;

    for (unsigned more = 2; more <= GL_MIN(options->classes, most); more++)
        if (GL_ROUND_UP(first_vl, more) + more <= vls)
            n_classes = more;

    unsigned first = GL_ROUND_UP(first_vl, n_classes);
    unsigned n_sls = (GL_N_SLS - first) / n_classes;

    return (struct gl_vl_pool){
        .first = first,
        .n_classes = n_classes,
        .n_lanes = (vls - first) / n_classes,
        .n_sls = GL_MIN(n_sls, GL_MAX(options->max_sls, 1)),
        .class_of_sl = class_of_sl,
    };
}

static bool set_task(struct gl_task *task, struct gl_graph graphs[2],
                     const struct gl_fabric *fabric, const struct gl_hops *hops,
                     const struct gl_shape *shape, struct gl_arena *memory)
{
    struct gl_route_options *options = &task->options;

    options->vls = GL_MIN(GL_MAX(options->vls, 1), GL_MAX_VLS);
    options->threads = options->threads
                           ? GL_MIN(options->threads, GL_MAX_THREADS)
                           : gl_available_cores();
    if ((uint64_t)fabric->n_switches * fabric->n_rows < GL_THREADED_ENTRIES)
        options->threads = 1;
    options->may_fold |= options->max_sls <= 1;
    task->pool = divide_vls(options);
    task->fewest_hops = hops;
    task->graph = task->graph_by_cable = &graphs[0];
    shape = gl_shape_under_roots(fabric, hops, shape, options->site, memory);
    if (!shape ||
        !gl_demand_init(&task->demand, fabric, options->site, memory) ||
        !gl_graph_init(&graphs[0], fabric, hops, shape, options->site, false,
                       memory))
        return false;
    if (graphs[0].n_arcs == graphs[0].n_links)
        return true;
    task->graph_by_cable = &graphs[1];
    return gl_graph_init(&graphs[1], fabric, hops, shape, options->site, true,
                         memory);
}

static struct gl_task on_one_sl(const struct gl_task *task, bool may_fold)
{
    struct gl_task narrow = *task;

    narrow.pool.n_sls = 1;
    narrow.options.may_fold |= may_fold;
    return narrow;
}

/* Clients may hold any SL if the routes allowed it, so that stays, unless most
 * of the fabric is new and nobody is known to rely on it. */
static bool must_stay_on_one_sl(const struct gl_task *task,
                                const struct gl_past *past)
{
    return task->pool.n_sls > 1 &&
           (task->options.keep_any_sl ||
            (past->history->safe_on_any_sl &&
             2 * past->n_known >= task->graph->n_switches));
}

/* 'past' and 'recall' may be NULL. */
static void conclude(struct gl_draft *draft, const struct gl_past *past,
                     const struct gl_recall *recall, struct outcome *outcome)
{
    if (!draft)
        return;

    const struct gl_routing *last = recall ? recall->routing : NULL;
    struct gl_routing *routing = draft->routing;

    routing->laid_out_unevenness = gl_unevenness(draft);
    routing->laid_out_stretch = gl_stretch(draft, &draft->rows);
    if (last && last->laid_out_unevenness > 0 && !recall->has_grown &&
        !recall->has_new_roles) {
        routing->laid_out_unevenness =
            GL_MIN(routing->laid_out_unevenness, last->laid_out_unevenness);
        routing->laid_out_stretch =
            GL_MIN(routing->laid_out_stretch, last->laid_out_stretch);
    }

    routing->n_settled_hosts = draft->graph->fabric->n_hosts;
    if (recall && outcome->report.patched &&
        (!recall->has_grown || draft->task->options.only_mends))
        routing->n_settled_hosts = recall->n_settled_hosts;

    bool ok = gl_route_jobs(draft, recall ? &recall->demand : NULL);

    routing->n_idle_links = gl_count_idle_links(draft);
    if (ok && outcome->is_compared)
        outcome->congestion = gl_congestion(draft);
    outcome->routing =
        gl_export(gl_draft_if(draft, ok && outcome->congestion >= 0), past,
                  &outcome->report);
}

static void route_again(const struct gl_task *unbound, struct request *request,
                        struct outcome *outcome)
{
    const struct gl_previous *previous = &request->previous;
    struct gl_arena *memory = &request->memory;
    struct gl_past past;
    struct gl_recall found;
    const struct gl_recall *recall = previous->routing ? &found : NULL;

    if (!gl_past_init(&past, previous->history, unbound->graph->fabric,
                      memory) ||
        (recall && !gl_recall_init(&found, unbound, previous, memory)))
        return;

    const struct gl_task bound =
        on_one_sl(unbound, past.history->fold == GL_FOLD_BY_TURN);
    const struct gl_task any_sl = on_one_sl(unbound, true);
    const struct gl_task *task =
        must_stay_on_one_sl(unbound, &past) ? &bound : unbound;

    gl_past_find_scheme(&past, task);
    conclude(
        gl_route_again(task, unbound, &any_sl, &past, recall, &outcome->report),
        &past, recall, outcome);
}

static struct outcome route_task(const struct gl_task *task,
                                 struct request *request, bool is_compared)
{
    struct outcome outcome = {.is_compared = is_compared};

    if (request->previous.history)
        route_again(task, request, &outcome);
    else
        conclude(gl_lay_out(task, &outcome.report), NULL, NULL, &outcome);
    return outcome;
}

/* All but the numbers of channels is the same in both fabrics. */
static bool renumber_channels(struct gl_routing *routing,
                              const struct gl_fabric *part,
                              const struct gl_fabric *whole)
{
    const uint8_t *axes = routing->axis_of_channel;

    for (gl_switch_id sw = 0; sw < part->n_switches; sw++) {
        gl_channel_id *up = &routing->multicast_parent[sw];

        if (*up != GL_NONE)
            *up = gl_channel_at(whole, sw, part->channels[*up].from_port);
    }
    if (!axes)
        return true;
    routing->axis_of_channel =
        GL_NEW_UNSET(&routing->memory, whole->n_channels, uint8_t);
    for (gl_channel_id ch = 0;
         routing->axis_of_channel && ch < part->n_channels; ch++)
        routing->axis_of_channel[gl_channel_at(whole, part->channels[ch].from,
                                               part->channels[ch].from_port)] =
            axes[ch];
    return routing->axis_of_channel != NULL;
}

/* A cable that has never had lanes gets the first.  An end port's table there
 * would mix the lanes of all others, as far as the verifier can tell. */
static void give_first_lane(struct gl_routing *routing,
                            const struct gl_fabric *part,
                            const struct gl_channel *cable)
{
    gl_switch_id sw = cable->from;
    gl_sl2vl first = gl_sl2vl_at(part, routing, sw, 0,
                                 part->channels[part->first_out[sw]].from_port);

    for (unsigned in = 0; in <= part->switches[sw].n_ports; in++) {
        gl_sl2vl *table =
            &routing
                 ->folded_sl2vl[gl_port_pair(part, sw, in, cable->from_port)];

        if (*table == routing->sl2vl)
            *table = first;
    }
}

static bool note_left_out(struct gl_routing *routing,
                          const struct gl_fabric *part,
                          const struct gl_fabric *whole)
{
    const bool *of_part = routing->is_left_out;

    routing->is_left_out = GL_NEW(&routing->memory, whole->n_channels, bool);
    for (gl_channel_id ch = 0; routing->is_left_out && ch < whole->n_channels;
         ch++) {
        const struct gl_channel *cable = &whole->channels[ch];
        gl_channel_id kept = gl_channel_at(part, cable->from, cable->from_port);

        routing->is_left_out[ch] =
            kept == GL_NONE || (of_part && of_part[kept]);
        if (kept == GL_NONE && routing->fold == GL_FOLD_BY_TURN)
            give_first_lane(routing, part, cable);
    }
    return routing->is_left_out != NULL;
}

/* Returns false if memory runs out.  Call leave_subfabric() either way. */
static bool enter_subfabric(struct subfabric *part,
                            const struct gl_fabric *whole, const bool *cables,
                            const struct request *request)
{
    unsigned threads = GL_MAX(request->options.threads, 1);
    struct gl_error err;

    part->fabric =
        gl_fabric_without(whole, &(struct gl_outage){.channels = cables}, &err);
    part->hops =
        part->fabric ? gl_hops_create(part->fabric, threads, &err) : NULL;
    part->shape =
        part->hops ? gl_shape_find(part->fabric, part->hops, &err) : NULL;
    return part->shape != NULL;
}

/* Turns the part's routing into one of the whole fabric. */
static void leave_subfabric(struct subfabric *part,
                            const struct gl_fabric *whole,
                            struct outcome *outcome)
{
    if (outcome->routing &&
        !(renumber_channels(outcome->routing, part->fabric, whole) &&
          note_left_out(outcome->routing, part->fabric, whole))) {
        gl_routing_free(outcome->routing);
        outcome->routing = NULL;
    }
    gl_shape_free(part->shape);
    gl_hops_free(part->hops);
    gl_fabric_free(part->fabric);
}

/* Doing without some cables can show others to be shortcuts, so the kinds are
 * tried in turn, from 'kind' on. */
static struct outcome route(const struct gl_task *task,
                            enum gl_shortcut_kind kind, struct request *request,
                            bool is_compared);

static struct outcome route_without(const struct gl_task *whole,
                                    const struct gl_shortcuts *shortcuts,
                                    struct request *request)
{
    const struct gl_fabric *fabric = whole->graph->fabric;
    struct gl_task task = {.options = request->options};
    struct outcome outcome = {0};
    struct gl_graph graphs[2];
    struct subfabric part;

    if (enter_subfabric(&part, fabric, shortcuts->channels, request) &&
        set_task(&task, graphs, part.fabric, part.hops, part.shape,
                 &request->memory)) {
        task.fewest_hops = whole->fewest_hops;
        outcome = route(&task, shortcuts->kind + 1, request, true);
    }
    outcome.report.n_shortcuts += shortcuts->n_cables;
    leave_subfabric(&part, fabric, &outcome);
    return outcome;
}

static struct outcome route_with(const struct gl_task *task, double their_peak,
                                 struct request *request)
{
    struct outcome outcome = route_task(task, request, true);

    if (outcome.routing)
        outcome.routing->shortcut_peak = their_peak;
    return outcome;
}

/* Shortcuts are used only if that is clearly better than doing without them, so
 * plugging one in never makes the routes worse.  A repair keeps the last choice
 * while the loads that it was made for still hold. */
static struct outcome route(const struct gl_task *task,
                            enum gl_shortcut_kind kind, struct request *request,
                            bool is_compared)
{
    const struct gl_routing *last = request->previous.routing;
    struct gl_shortcuts shortcuts;

    if (!gl_find_shortcuts(task, kind, &shortcuts, &request->memory))
        return (struct outcome){0};
    if (!shortcuts.n_cables)
        return route_task(task, request, is_compared);
    if (last && shortcuts.peak <= GL_OVERLOAD * last->shortcut_peak &&
        last->shortcut_peak <= GL_OVERLOAD * shortcuts.peak)
        return route_with(task, last->shortcut_peak, request);

    struct outcome without = route_without(task, &shortcuts, request);

    if (!without.routing ||
        without.routing->peak_load <=
            GL_MAX(shortcuts.peak, last ? last->peak_load : 0))
        return without;

    struct outcome with = route_with(task, shortcuts.peak, request);
    bool takes_them =
        !with.routing || GL_OVERLOAD * with.congestion < without.congestion;

    gl_routing_free(takes_them ? without.routing : with.routing);
    return takes_them ? with : without;
}

static struct outcome route_fabric(const struct gl_fabric *fabric,
                                   const struct gl_hops *hops,
                                   const struct gl_shape *shape,
                                   struct request *request)
{
    struct gl_task task = {.options = request->options};
    struct gl_graph graphs[2];

    if (!set_task(&task, graphs, fabric, hops, shape, &request->memory))
        return (struct outcome){0};
    return route(&task, GL_WITHIN_A_LEVEL, request, false);
}

/* A drained cable is routed round just like a lost one. */
static struct outcome route_undrained(const struct gl_fabric *whole,
                                      const bool *drained,
                                      struct request *request)
{
    struct outcome outcome = {0};
    struct subfabric part;

    if (enter_subfabric(&part, whole, drained, request))
        outcome = route_fabric(part.fabric, part.hops, part.shape, request);
    leave_subfabric(&part, whole, &outcome);
    return outcome;
}

struct gl_routing *
gl_route(const struct gl_fabric *fabric, const struct gl_hops *hops,
         const struct gl_shape *shape, const struct gl_route_options *options,
         const struct gl_previous *previous, struct gl_route_report *report,
         struct gl_error *err)
{
    struct request request = {.options = *options};
    struct outcome outcome = {0};
    uint32_t n_drained;

    if (previous)
        request.previous = *previous;
    if (!request.options.site)
        request.options.site = &no_site;
    if (!request.previous.site)
        request.previous.site = &no_site;

    const bool *drained = gl_find_drained_cables(fabric, request.options.site,
                                                 &n_drained, &request.memory);

    if (drained)
        outcome = n_drained ? route_undrained(fabric, drained, &request)
                            : route_fabric(fabric, hops, shape, &request);
    if (!outcome.routing)
        gl_fail_memory(err, "routing");
    gl_arena_release(&request.memory);
    *report = outcome.report;
    return outcome.routing;
}
