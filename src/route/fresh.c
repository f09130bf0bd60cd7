/* Lays out a fabric that has no past.  The shape picks the first plan; others
 * are tried only where that one detours. */
#include <string.h>

#include "base/util.h"
#include "run.h"

/* A layout that is safe on one SL wins unless it costs more than this. */
#define ONE_SL_TOLERANCE 0.02

/* Above this many switches a search is no match for a grid's own plan. */
enum { SEARCHABLE_GRID = 300 };

/* A run with its bases laid out, or with 'run' NULL after a failure. */
struct layout {
    struct gl_run *run;
    double stretch;
    bool balanced;
};

static struct layout conclude(struct gl_run *run, bool ok)
{
    if (ok)
        return (struct layout){run, gl_run_stretch(run, &run->bases), false};
    gl_run_free(run);
    return (struct layout){0};
}

static bool is_whole(const struct gl_run *run)
{
    for (uint32_t i = 0; i < run->bases.n_trees; i++)
        if (!gl_tree_is_whole(run->graph, &run->bases.trees[i]))
            return false;
    return true;
}

/* Routes whatever the wishes and seeds have left. */
static bool complete(struct gl_run *run)
{
    struct gl_pairing pairing = {.relayer = true, .detours = true};

    if (run->n_layers == 1) {
        gl_run_fill_layers(run, 0);
    } else {
        if (!gl_place_pairs(run, &pairing))
            return false;
        if (run->n_variants > 1)
            gl_trim_forest(run, &run->bases);
    }
    return gl_settle(run, &run->bases);
}

static struct layout by_grid(const struct gl_task *task, enum gl_fold fold)
{
    struct gl_run *run =
        gl_run_create(task, "grid", fold, gl_layers_for(task, fold));

    if (!run || !gl_wish_grid(run) || !gl_fit_with_span(run, &run->bases))
        return conclude(run, false);
    run->in_dimension_order = is_whole(run);
    if (run->in_dimension_order)
        return (struct layout){run, 1, false};
    return conclude(run, complete(run));
}

static struct layout by_search(const struct gl_task *task, enum gl_fold fold,
                               unsigned n_layers)
{
    bool tree = task->graph.shape->kind == GL_SHAPE_TREE;
    struct gl_run *run =
        gl_run_create(task, tree ? "tree" : "search", fold, n_layers);

    if (!run || !gl_span_from_centre(run))
        return conclude(run, false);
    run->may_escape_at_once = true;
    if (tree || n_layers == 1) {
        if (!gl_seed_layer(run))
            return conclude(run, false);
    } else {
        gl_span_insist(run);
    }
    return conclude(run, complete(run));
}

static bool balance(struct layout *layout)
{
    struct gl_run *run = layout->run;
    unsigned n_variants = GL_MIN(run->task->most_lids, GL_MAX_VARIANTS);
    bool by_spines = run->graph->shape->kind == GL_SHAPE_TREE;

    if (layout->balanced)
        return true;
    layout->balanced = true;
    if (n_variants > 1 && !by_spines) {
        gl_run_add_variants(run, n_variants);
        if (!gl_diversify(run))
            return false;
    } else if (run->in_dimension_order) {
        gl_grid_forbid_turning_back(run);
    }
    memset(run->load, 0, run->graph->n_arcs * sizeof(*run->load));
    return gl_fill_rows(run, &run->rows);
}

static struct layout keep_one(struct layout kept, struct layout dropped)
{
    gl_run_free(dropped.run);
    return kept;
}

static struct layout drop_both(struct layout a, struct layout b)
{
    gl_run_free(a.run);
    return keep_one((struct layout){0}, b);
}

static struct layout shorter(struct layout first, struct layout second)
{
    if (!first.run || !second.run)
        return drop_both(first, second);
    return second.stretch < first.stretch ? keep_one(second, first)
                                          : keep_one(first, second);
}

static struct layout prefer_one_sl(struct layout one, struct layout many)
{
    if (!one.run || !many.run || one.stretch != many.stretch)
        return shorter(one, many);
    if (!balance(&one) || !balance(&many))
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

static struct layout lay_out_grid(const struct gl_task *task)
{
    const struct gl_shape *shape = task->graph.shape;
    unsigned n_layers = gl_layers_for(task, GL_FOLD_NONE);
    bool fold = may_fold(task) && n_layers < gl_grid_layers(shape) &&
                n_layers < task->budget.n_sls;
    struct layout best = by_grid(task, fold ? GL_FOLD_BY_AXIS : GL_FOLD_NONE);

    if (best.stretch > 1 && task->graph.n_switches <= SEARCHABLE_GRID)
        best = shorter(best, by_search(task, GL_FOLD_NONE, n_layers));
    return best;
}

static struct layout lay_out_tree(const struct gl_task *task)
{
    unsigned n_layers = gl_layers_for(task, GL_FOLD_NONE);
    struct layout one = by_search(task, GL_FOLD_NONE, 1);

    if (!one.run || n_layers == 1 ||
        (one.stretch == 1 && !gl_jobs_cross_valleys(one.run)))
        return one;
    return prefer_one_sl(one, by_search(task, GL_FOLD_NONE, n_layers));
}

/* Folding by turn frees a path's first turn and no more, so only short paths
 * can match several layers. */
static bool may_gain_by_turn(const struct layout *best)
{
    enum { SHORT_PATHS = 4 };
    const struct gl_run *run = best->run;

    if (!may_fold(run->task))
        return false;
    if (gl_run_count_layers(run) == 1)
        return best->stretch > 1;
    return run->graph->hops->diameter <= SHORT_PATHS;
}

/* 0 if 15 are too few, or the search gave up. */
static bool count_layers_for_shortest(const struct gl_task *task,
                                      unsigned *n_layers)
{
    const struct gl_shape *shape = task->graph.shape;
    struct gl_pairing pairing = {.relayer = true};
    bool grid = shape->kind == GL_SHAPE_GRID;
    struct gl_task roomy = *task;

    roomy.most_lids = 1;

    struct gl_run *run = gl_run_create(&roomy, "", GL_FOLD_NONE, GL_MAX_VLS);
    bool ok = run && (grid ? gl_wish_grid(run) : gl_span_from_centre(run)) &&
              gl_fit_with_span(run, &run->bases) &&
              gl_place_pairs(run, &pairing);

    *n_layers = ok && !pairing.n_left ? gl_run_count_layers(run) : 0;
    gl_run_free(run);
    return ok;
}

static bool advise(const struct gl_task *task, struct gl_route_report *report)
{
    const struct gl_budget *budget = &task->budget;
    const struct gl_graph *graph = &task->graph;
    unsigned n_layers;

    if (!count_layers_for_shortest(task, &n_layers))
        return false;

    unsigned vls = budget->first + budget->n_classes * n_layers;
    bool whole_grid = graph->shape->kind == GL_SHAPE_GRID &&
                      !graph->shape->n_missing_links &&
                      !graph->shape->n_missing_switches;

    report->vls_for_shortest = n_layers && vls <= GL_MAX_VLS ? vls : 0;
    if ((whole_grid && gl_grid_layers(graph->shape) <= budget->n_sls) ||
        graph->hops->diameter <= 2)
        report->folded_vls_for_shortest = budget->first + 2 * budget->n_classes;
    return true;
}

struct gl_run *gl_lay_out(const struct gl_task *task,
                          struct gl_route_report *report)
{
    enum gl_shape_kind kind = task->graph.shape->kind;
    struct layout best;

    if (kind == GL_SHAPE_GRID)
        best = lay_out_grid(task);
    else if (kind == GL_SHAPE_TREE)
        best = lay_out_tree(task);
    else
        best = by_search(task, GL_FOLD_NONE, gl_layers_for(task, GL_FOLD_NONE));
    if (best.run && may_gain_by_turn(&best))
        best = prefer_one_sl(by_search(task, GL_FOLD_BY_TURN, 1), best);
    if (best.run && balance(&best) &&
        (best.stretch == 1 || advise(task, report)))
        return best.run;
    gl_run_free(best.run);
    return NULL;
}
