/* Lays out a fabric that has no past.  The shape picks the first plan; others
 * are tried only where that one detours. */
#include <string.h>

#include "base/util.h"
#include "fresh.h"
#include "grid.h"
#include "plans.h"
#include "route/balance/estimate.h"
#include "route/balance/multipath.h"
#include "route/trees/span.h"
#include "route/trees/traffic.h"

/* A layout that is safe on one SL wins unless it costs more than this. */
#define ONE_SL_TOLERANCE 0.02

/* A stretch that no other plan is likely to beat. */
#define NEARLY_SHORTEST 1.005

/* Above this many switches a search is no match for a grid's own plans, nor an
 * escape for a torus's. */
enum { SMALL_GRID = 300 };

/* The last layers go without the spanning forest, for the hardest pairs. */
enum { OPEN_LAYERS = 2 };

static struct gl_layout keep_one(struct gl_layout kept,
                                 struct gl_layout dropped)
{
    gl_run_free(dropped.run);
    return kept;
}

static struct gl_layout drop_both(struct gl_layout a, struct gl_layout b)
{
    gl_run_free(a.run);
    return keep_one((struct gl_layout){0}, b);
}

static struct gl_layout shorter(struct gl_layout first, struct gl_layout second)
{
    if (!first.run || !second.run)
        return drop_both(first, second);
    return second.stretch < first.stretch ? keep_one(second, first)
                                          : keep_one(first, second);
}

static struct gl_layout prefer_one_sl(struct gl_layout one,
                                      struct gl_layout many)
{
    if (!one.run || !many.run || one.stretch != many.stretch)
        return shorter(one, many);
    if (!gl_finish(&one) || !gl_finish(&many))
        return drop_both(one, many);

    double bandwidth = gl_estimate_bandwidth(one.run);
    double at_best = gl_estimate_bandwidth(many.run);
    double diversity = gl_diversity(one.run);
    double most_diversity = gl_diversity(many.run);

    if (bandwidth < 0 || at_best < 0 || diversity < 0 || most_diversity < 0)
        return drop_both(one, many);
    return bandwidth >= (1 - ONE_SL_TOLERANCE) * at_best &&
                   diversity >= most_diversity
               ? keep_one(one, many)
               : keep_one(many, one);
}

static bool may_fold(const struct gl_task *task)
{
    return task->options.may_fold && task->budget.n_lanes > 1;
}

static struct gl_search patient_search(unsigned n_spanned)
{
    return (struct gl_search){
        .patience = GL_PATIENT, .may_detour = true, .n_spanned = n_spanned};
}

/* The better of the plans that start from dimension order. */
static struct gl_layout lay_out_by_axes(const struct gl_task *task,
                                        unsigned *n_needed)
{
    const struct gl_shape *shape = task->graph.shape;
    unsigned n_layers = gl_layers_for(task, GL_FOLD_NONE);
    unsigned n_wanted = gl_grid_layers(shape);
    enum gl_fold fold = GL_FOLD_NONE;

    if (may_fold(task) && n_layers < n_wanted && n_layers < task->budget.n_sls)
        fold = GL_FOLD_BY_AXIS;
    if (gl_grid_is_whole(shape))
        return gl_plan_grid(task, fold);
    if (gl_layers_for(task, fold) < n_wanted)
        return gl_plan_round_breaks(task, fold);

    const struct gl_search from_grid = {.patience = GL_PATIENT,
                                        .may_detour = true,
                                        .fold = fold,
                                        .from_grid = true};
    struct gl_layout best = gl_plan_shortest(task, from_grid, n_needed);

    return best.stretch > NEARLY_SHORTEST && gl_is_torus(shape)
               ? shorter(best, gl_plan_round_breaks(task, fold))
               : best;
}

static struct gl_layout lay_out_grid(const struct gl_task *task,
                                     unsigned *n_needed)
{
    const struct gl_shape *shape = task->graph.shape;
    unsigned n_layers = gl_layers_for(task, GL_FOLD_NONE), by_search = 0;
    bool is_small = task->graph.n_switches <= SMALL_GRID;

    *n_needed = gl_grid_layers(shape);
    if (n_layers == 1 && gl_is_torus(shape))
        return gl_plan_escape(task, GL_FOLD_NONE, 1);

    struct gl_layout best = lay_out_by_axes(task, n_needed);

    if (best.stretch > 1 && n_layers > 1 && is_small)
        best = shorter(best,
                       gl_plan_shortest(task, patient_search(1), &by_search));
    if (best.stretch > NEARLY_SHORTEST &&
        (best.stretch == INFINITY || is_small || !gl_is_torus(shape)))
        best = shorter(best, gl_plan_escape(task, GL_FOLD_NONE, n_layers));
    if (by_search && (!*n_needed || by_search < *n_needed))
        *n_needed = by_search;
    return best;
}

/* A layout that fills every layer, or all but one, leaves a repair no room
 * unless they hold the spanning forest.  So it is made again, round that. */
static struct gl_layout search_patiently(const struct gl_task *task,
                                         unsigned *n_needed)
{
    unsigned n_layers = gl_layers_for(task, GL_FOLD_NONE), unused;
    struct gl_search plainly = patient_search(1);

    plainly.may_detour =
        n_layers <= OPEN_LAYERS || !gl_relies_on_span(&task->graph);

    struct gl_layout plain = gl_plan_shortest(task, plainly, n_needed);

    if (plainly.may_detour || !plain.run || *n_needed + 1 < n_layers ||
        *n_needed > 2 * n_layers)
        return plain;

    unsigned n_open = *n_needed > n_layers ? 1 : OPEN_LAYERS;

    return shorter(
        gl_plan_shortest(task, patient_search(n_layers - n_open), &unused),
        plain);
}

/* With VLs to spare, as hastily as they allow.  Long paths need most room. */
static struct gl_layout search_for_shortest(const struct gl_task *task,
                                            unsigned *n_needed)
{
    static const enum gl_patience hastes[] = {GL_VERY_HASTY, GL_HASTY};
    enum { SPARE_LAYERS = 7, SHORT_PATHS = 3, SMALL = 128, LARGE = 1000 };
    const struct gl_graph *graph = &task->graph;
    unsigned n_layers = gl_layers_for(task, GL_FOLD_NONE);
    bool is_large = graph->n_switches > LARGE;
    size_t level = graph->hops->diameter <= SHORT_PATHS ||
                   graph->n_switches < SMALL || is_large;
    struct gl_search search = {.n_spanned = 1};

    if (n_layers < SPARE_LAYERS ||
        (is_large && graph->shape->kind == GL_SHAPE_TREE))
        level = GL_COUNT(hastes);
    for (; level < GL_COUNT(hastes); level++) {
        search.patience = hastes[level];

        struct gl_layout layout = gl_plan_shortest(task, search, n_needed);

        if (layout.stretch != INFINITY)
            return layout;
        gl_run_free(layout.run);
        if (gl_relies_on_span(graph))
            search.n_spanned = n_layers - OPEN_LAYERS;
    }
    return search_patiently(task, n_needed);
}

static struct gl_layout lay_out_by_search(const struct gl_task *task,
                                          unsigned *n_needed)
{
    unsigned n_layers = gl_layers_for(task, GL_FOLD_NONE);
    struct gl_layout best = search_for_shortest(task, n_needed);

    if (best.stretch == INFINITY) {
        gl_run_free(best.run);
        return gl_plan_escape(task, GL_FOLD_NONE, n_layers);
    }
    if (best.stretch > NEARLY_SHORTEST)
        best = shorter(best, gl_plan_escape(task, GL_FOLD_NONE, n_layers));
    return best;
}

static struct gl_layout lay_out_tree(const struct gl_task *task,
                                     unsigned *n_needed)
{
    struct gl_layout one = gl_plan_escape(task, GL_FOLD_NONE, 1);

    if (!one.run ||
        (one.stretch == 1 && (gl_layers_for(task, GL_FOLD_NONE) == 1 ||
                              !gl_jobs_cross_valleys(one.run))))
        return one;
    return prefer_one_sl(one, lay_out_by_search(task, n_needed));
}

/* Folding by turn frees a path's first turn and no more, so only short paths
 * can match several layers. */
static bool may_gain_by_turn(const struct gl_layout *best)
{
    enum { SHORT_PATHS = 4 };
    const struct gl_run *run = best->run;

    if (!may_fold(run->task))
        return false;
    return best->stretch > 1 || (gl_run_count_layers(run) > 1 &&
                                 run->graph->hops->diameter <= SHORT_PATHS);
}

static void advise(const struct gl_task *task, unsigned n_needed,
                   struct gl_route_report *report)
{
    const struct gl_budget *budget = &task->budget;
    const struct gl_graph *graph = &task->graph;
    unsigned n_classes =
        GL_MIN(GL_MAX(task->options.classes, 1), GL_MAX_CLASSES);
    unsigned first = GL_ROUND_UP(task->options.first_vl, n_classes);
    unsigned vls = first + n_classes * n_needed;

    report->vls_for_shortest = n_needed && vls <= GL_MAX_VLS ? vls : 0;
    if ((gl_grid_is_whole(graph->shape) &&
         gl_grid_layers(graph->shape) <= budget->n_sls) ||
        graph->hops->diameter <= 2)
        report->folded_vls_for_shortest = first + 2 * n_classes;
}

struct gl_run *gl_lay_out(const struct gl_task *task,
                          struct gl_route_report *report)
{
    enum gl_shape_kind kind = task->graph.shape->kind;
    unsigned n_needed = 0;
    struct gl_layout best;

    if (kind == GL_SHAPE_GRID)
        best = lay_out_grid(task, &n_needed);
    else if (kind == GL_SHAPE_TREE)
        best = lay_out_tree(task, &n_needed);
    else
        best = lay_out_by_search(task, &n_needed);
    if (best.run && may_gain_by_turn(&best))
        best = prefer_one_sl(gl_plan_escape(task, GL_FOLD_BY_TURN, 1), best);
    if (!best.run || !gl_finish(&best)) {
        gl_run_free(best.run);
        return NULL;
    }
    if (best.stretch > 1)
        advise(task, n_needed, report);
    return best.run;
}
