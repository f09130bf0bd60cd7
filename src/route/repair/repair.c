#include "repair.h"

#include <math.h>
#include <string.h>

#include "base/util.h"
#include "route/balance/balance.h"
#include "route/balance/estimate.h"
#include "route/balance/rows.h"
#include "route/layout/fresh.h"
#include "route/tables/ledger.h"
#include "route/trees/span.h"
#include "route/trees/tally.h"

/* Added stretch that is worth a wider search, and any search at all. */
#define SEVERE_STRETCH 0.004
#define NOTABLE_STRETCH 0.001

/* A repair is tried again, with other luck, if it ends this far above the last
 * peak or changes this share of the entries. */
#define SEVERE_OVERLOAD 1.15
#define MANY_CHANGES 0.125
#define PEAK_MARKDOWN 0.1
#define HOT_ESCAPE 2

enum { ATTEMPTS = 4 };

static struct gl_run *start(const struct gl_task *task,
                            const struct gl_past *past)
{
    return gl_run_create(task, "repair", past->fold, past->n_layers);
}

static struct gl_run *conclude(struct gl_run *run, bool ok)
{
    if (ok)
        return run;
    gl_run_free(run);
    return NULL;
}

/* Splits the rows into those with a past, or that are bases, and the new. */
static bool split_rows(struct gl_run *run, const struct gl_recall *recall,
                       struct gl_forest *known, struct gl_forest *added)
{
    *known = *added = (struct gl_forest){0};
    known->trees = GL_NEW(&run->memory, run->rows.n_trees, struct gl_tree);
    added->trees = GL_NEW(&run->memory, run->rows.n_trees, struct gl_tree);
    for (uint32_t row = 0; !run->memory.failed && row < run->rows.n_trees;
         row++) {
        const struct gl_tree *tree = &run->rows.trees[row];
        bool is_known = tree->exits == gl_base(run, 0, tree->root)->exits ||
                        recall->old_row[row] != GL_NONE;
        struct gl_forest *part = is_known ? known : added;

        part->trees[part->n_trees++] = *tree;
    }
    return !run->memory.failed;
}

/* Groups that had room keep it, and so do later repairs. */
static void keep_span_layers(struct gl_run *run, const struct gl_routing *last)
{
    if (last->ledger && gl_relies_on_span(run->graph))
        run->span_layers |=
            last->ledger->span_layers & gl_first_layers(run->n_layers);
    GL_FOR_EACH_BIT (sl, last->multicast_sls & run->task->options.multicast_sls)
        run->span_layers |= gl_state_of_layer(
            gl_layer_of_sl(&run->task->budget, run->n_layers,
                           sl - sl % run->task->budget.n_classes));
}

static double share_changed(const struct gl_run *run,
                            const struct gl_recall *recall)
{
    const struct gl_fabric *fabric = run->graph->fabric;
    double changed = 0;

    for (uint32_t row = 0; row < fabric->n_rows; row++)
        for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++)
            changed += run->rows.trees[row].exits[sw] !=
                       gl_exit_at_port(run->graph, sw,
                                       gl_recalled_port(recall, row, sw));
    return changed / fabric->n_rows / fabric->n_switches;
}

static bool relieve(struct gl_run *run, const struct gl_forest *known,
                    const struct gl_recall *recall)
{
    const struct gl_routing *last = recall->routing;
    struct gl_balancing relief = {.after_fault = true,
                                  .overload =
                                      GL_OVERLOAD * GL_MAX(last->peak_load, 1)};

    if (gl_peak_load(run->graph, run->load) <= relief.overload &&
        gl_stretch_of_load(run) < last->stretch + NOTABLE_STRETCH)
        return true;
    if (!gl_balance(run, known, &relief))
        return false;
    if (gl_stretch_of_load(run) < last->stretch + NOTABLE_STRETCH)
        return true;

    double spare = MANY_CHANGES - share_changed(run, recall);

    relief.free_moves =
        (uint64_t)(GL_MAX(spare, 0) * known->n_trees * run->graph->n_switches);
    return gl_balance(run, known, &relief);
}

double gl_tolerable_stretch(const struct gl_recall *recall)
{
    if (recall->has_gained)
        return 1 + SEVERE_STRETCH;
    return recall->has_lost ? GL_MAX(1 + SEVERE_STRETCH,
                                     recall->routing->stretch + NOTABLE_STRETCH)
                            : INFINITY;
}

static struct gl_run *attempt_repair(const struct gl_task *task,
                                     struct gl_past *past,
                                     const struct gl_recall *recall,
                                     unsigned attempt)
{
    const struct gl_routing *last = recall->routing;
    struct gl_run *run = start(task, past);
    struct gl_forest known, added;

    if (!run || !gl_recall_routes(run, recall) ||
        !split_rows(run, recall, &known, &added))
        return conclude(run, false);
    gl_keep_sls(run, past);
    keep_span_layers(run, last);
    run->pivot = attempt * task->graph.n_switches / ATTEMPTS;
    if (!gl_mend(run, past, &known, gl_tolerable_stretch(recall), attempt))
        return conclude(run, false);

    if (recall->has_gained ? !gl_balance(run, &known, &(struct gl_balancing){0})
                           : recall->has_lost && !relieve(run, &known, recall))
        return conclude(run, false);
    return conclude(run, gl_fill_rows(run, &added));
}

static bool is_severe(const struct gl_run *run, const struct gl_recall *recall)
{
    const struct gl_routing *last = recall->routing;
    double stretch = gl_stretch_of_load(run);

    return recall->has_lost && !recall->has_gained &&
           gl_untangling_rounds(run->graph) && stretch > 1 + SEVERE_STRETCH &&
           stretch > last->stretch + NOTABLE_STRETCH &&
           (gl_peak_load(run->graph, run->load) >
                SEVERE_OVERLOAD * last->peak_load ||
            stretch > last->stretch + SEVERE_STRETCH ||
            share_changed(run, recall) > MANY_CHANGES);
}

/* Bandwidth, marked down for a high peak and for many changed entries.  Below 0
 * if memory runs out. */
static double merit(struct gl_run *run, const struct gl_recall *recall)
{
    return gl_estimate_bandwidth(run) *
           pow(gl_peak_load(run->graph, run->load), -PEAK_MARKDOWN) *
           (1 - 2 * GL_MAX(share_changed(run, recall) - MANY_CHANGES, 0));
}

/* Escapes crowd the spanning tree's root.  A layout for one layer is safe on
 * any SLs, and worth its many changes if it halves the peak. */
static struct gl_run *cool_escapes(const struct gl_task *task,
                                   struct gl_past *past, struct gl_run *escaped,
                                   const struct gl_routing *last)
{
    double peak = gl_peak_load(escaped->graph, escaped->load);
    struct gl_route_report unused = {0};
    struct gl_task one_layer = *task;

    if (peak <= HOT_ESCAPE * last->peak_load)
        return escaped;
    one_layer.budget.n_sls = 1;
    one_layer.options.may_fold = false;

    struct gl_run *fresh = gl_lay_out(&one_layer, &unused);
    struct gl_run *run = fresh ? gl_repair_fresh(task, past, fresh) : NULL;

    gl_run_free(fresh);
    if (run && HOT_ESCAPE * gl_peak_load(run->graph, run->load) > peak) {
        gl_run_free(run);
        return escaped;
    }
    gl_run_free(escaped);
    return run;
}

struct gl_run *gl_repair_last(const struct gl_task *task, struct gl_past *past,
                              const struct gl_recall *recall)
{
    struct gl_run *best = attempt_repair(task, past, recall, 0);

    for (unsigned attempt = 1;
         best && attempt < ATTEMPTS && is_severe(best, recall); attempt++) {
        struct gl_run *run = attempt_repair(task, past, recall, attempt);
        double rival = run ? merit(run, recall) : -1,
               highest = merit(best, recall);

        gl_run_free(rival > highest ? best : run);
        best =
            conclude(rival > highest ? run : best, rival >= 0 && highest >= 0);
    }
    return best && best->has_escaped
               ? cool_escapes(task, past, best, recall->routing)
               : best;
}

struct gl_run *gl_repair_stored(const struct gl_task *task,
                                struct gl_past *past)
{
    struct gl_run *run = start(task, past);

    if (!run)
        return NULL;
    gl_keep_sls(run, past);
    gl_recall_bases(run, past->history, past->numbers);
    if (!gl_mend(run, past, &run->bases, 1 + SEVERE_STRETCH, 0))
        return conclude(run, false);
    gl_clear_loads(run);
    return conclude(run, gl_fill_rows(run, &run->rows));
}

struct gl_run *gl_repair_fresh(const struct gl_task *task, struct gl_past *past,
                               const struct gl_run *fresh)
{
    size_t n = task->graph.n_switches;
    struct gl_run *run = start(task, past);

    if (!run)
        return NULL;
    for (uint32_t row = 0; row < run->rows.n_trees; row++)
        memcpy(run->rows.trees[row].exits, fresh->rows.trees[row].exits, n);
    for (size_t pair = 0; pair < n * n; pair++)
        if (fresh->routing->sls[pair] < run->n_layers)
            run->routing->sls[pair] = fresh->routing->sls[pair];
    memcpy(run->spans, fresh->spans, task->graph.n_arcs * sizeof(*run->spans));
    gl_keep_sls(run, past);
    if (!gl_mend(run, past, &run->rows, 1 + SEVERE_STRETCH, 0))
        return conclude(run, false);

    return conclude(run, gl_even_out(run, &run->rows));
}
