#include "plans.h"

#include "base/util.h"
#include "grid.h"
#include "pairs.h"
#include "route/trees/fit.h"
#include "route/trees/settle.h"
#include "route/trees/span.h"
#include "route/trees/traffic.h"
#include "shorten.h"
#include "untangle.h"

static struct gl_layout conclude(struct gl_run *run, bool ok)
{
    if (!ok) {
        gl_run_free(run);
        return (struct gl_layout){0};
    }
    if (!gl_forest_is_whole(run->graph, &run->bases))
        return (struct gl_layout){.run = run, .stretch = INFINITY};
    return (struct gl_layout){
        .run = run,
        .stretch =
            run->in_dimension_order ? 1 : gl_run_stretch(run, &run->bases)};
}

static const char *name_of(const struct gl_task *task, bool from_grid,
                           const char *otherwise)
{
    if (from_grid)
        return "grid";
    return task->graph.shape->kind == GL_SHAPE_TREE ? "tree" : otherwise;
}

static bool start_from_grid(struct gl_run *run, unsigned n_layers,
                            bool round_breaks)
{
    return gl_wish_grid(run, n_layers, round_breaks) &&
           gl_fit_with_span(run, &run->bases);
}

/* A tree's first layer is complete from the start, so searching it for room
 * would be in vain. */
static bool start_from_centre(struct gl_run *run, unsigned n_spanned)
{
    if (!gl_span_from_centre(run))
        return false;
    if (run->graph->shape->kind != GL_SHAPE_TREE) {
        gl_span_fill(run, n_spanned);
        return true;
    }
    if (!gl_seed_layer(run))
        return false;
    gl_layers_close(run->layers, 1);
    return true;
}

static void unroute_pairs_from_layer(struct gl_run *run, unsigned first)
{
    for (uint32_t i = 0; i < run->bases.n_trees; i++) {
        const struct gl_tree *tree = &run->bases.trees[i];
        const uint8_t *layer = gl_layers_with(run, tree->root);

        for (gl_switch_id sw = 0; sw < run->graph->n_switches; sw++)
            if (layer[sw] >= first)
                tree->exits[sw] = GL_NO_EXIT;
    }
    for (gl_switch_id a = 0; a < run->graph->n_switches; a++)
        for (gl_switch_id b = 0; b < a; b++)
            if (gl_layers_with(run, a)[b] >= first)
                gl_set_layer(run, a, b, GL_NO_SL);
}

/* Pairs may have changed layers under the other variants' feet. */
static bool settle_bases(struct gl_run *run)
{
    if (run->n_variants > 1)
        gl_trim_forest(run, &run->bases);
    return gl_settle(run, &run->bases);
}

/* How many layers of shortest paths are worth squeezing into the run's. */
static unsigned most_layers_to_squeeze(const struct gl_run *run, bool on_torus)
{
    enum { LARGE_TORUS = 1000 };

    if (run->n_layers == 1 ||
        (on_torus && run->graph->n_switches > LARGE_TORUS))
        return run->n_layers;
    return 2 * run->n_layers;
}

struct gl_layout gl_plan_shortest(const struct gl_task *task,
                                  struct gl_search search, unsigned *n_needed)
{
    enum gl_fold fold = search.fold;
    bool from_grid = search.from_grid;
    unsigned n_layers = gl_layers_for(task, fold);
    bool on_torus = from_grid && gl_is_torus(task->graph.shape);
    struct gl_pairing pairing = {.relayer = true,
                                 .detours = fold != GL_FOLD_NONE};
    struct gl_run *run =
        gl_run_create(task, name_of(task, from_grid, "search"), fold,
                      fold == GL_FOLD_NONE ? GL_MAX_VLS : n_layers);

    if (!run || !(from_grid ? start_from_grid(run, n_layers, false)
                            : start_from_centre(run, search.n_spanned)))
        return conclude(run, false);
    if (from_grid)
        gl_unroute_detours(run);
    run->layers->patience = search.patience;
    if (!gl_place_pairs(run, &pairing))
        return conclude(run, false);

    unsigned n_used = gl_run_count_layers(run);

    *n_needed = pairing.gave_up || pairing.detours ? 0 : n_used;
    run->n_layers = n_layers;
    if (pairing.gave_up ||
        n_used > (search.may_detour ? most_layers_to_squeeze(run, on_torus)
                                    : n_layers))
        return (struct gl_layout){.run = run, .stretch = INFINITY};
    if (pairing.has_left)
        run->layers->patience = GL_PATIENT;
    if (n_used > n_layers) {
        pairing.detours = true;
        unroute_pairs_from_layer(run, n_layers);
        if (!gl_fit_forest(run, &run->bases, NULL) ||
            !gl_place_pairs(run, &pairing))
            return conclude(run, false);
    }
    run->when_stuck = GL_RELAYER;
    if (on_torus)
        gl_run_ration_rescues(run, GL_SHARE_BEFORE_ROUNDING);
    return conclude(run, settle_bases(run));
}

struct gl_layout gl_plan_grid(const struct gl_task *task, enum gl_fold fold)
{
    unsigned n_layers = gl_layers_for(task, fold);
    struct gl_pairing pairing = {.relayer = true, .detours = true};
    struct gl_run *run = gl_run_create(task, "grid", fold, n_layers);

    if (!run || !start_from_grid(run, n_layers, false))
        return conclude(run, false);
    if (!gl_forest_is_whole(run->graph, &run->bases)) {
        run->when_stuck = GL_RELAYER;
        if (!gl_place_pairs(run, &pairing) || !settle_bases(run))
            return conclude(run, false);
        if (!gl_forest_is_whole(run->graph, &run->bases))
            return conclude(run, true);
    } else if (n_layers >= gl_grid_layers(task->graph.shape)) {
        run->in_dimension_order = task->graph.has_equal_arcs;
        return conclude(run, true);
    }
    return conclude(run, gl_shorten(run));
}

struct gl_layout gl_plan_round_breaks(const struct gl_task *task,
                                      enum gl_fold fold)
{
    struct gl_run *run =
        gl_run_create(task, "grid", fold, gl_layers_for(task, fold));

    if (!run || !start_from_grid(run, run->n_layers, true))
        return conclude(run, false);
    run->when_stuck = GL_RELAYER;
    run->is_thrifty = true;
    if (!gl_settle(run, &run->bases))
        return conclude(run, false);
    return conclude(run, !gl_forest_is_whole(run->graph, &run->bases) ||
                             gl_shorten(run));
}

static bool seed_one_layer(struct gl_run *run, bool from_grid)
{
    if (!from_grid)
        return gl_span_from_centre(run) && gl_seed_layer(run);
    return start_from_grid(run, 1, false);
}

struct gl_layout gl_plan_escape(const struct gl_task *task, enum gl_fold fold,
                                unsigned n_layers)
{
    enum { MANY_SWITCHES = 300 };
    bool from_grid = task->graph.shape->kind == GL_SHAPE_GRID;
    struct gl_run *run =
        gl_run_create(task, name_of(task, from_grid, "escape"), fold, n_layers);

    if (!run || !seed_one_layer(run, from_grid))
        return conclude(run, false);
    run->when_stuck = GL_ESCAPE;
    gl_run_fill_layers(run, 0);
    if (!gl_settle(run, &run->bases))
        return conclude(run, false);
    if (from_grid && gl_untangling_rounds(run->graph) && !gl_untangle(run, 0))
        return conclude(run, false);
    if (n_layers == 1)
        return conclude(run, true);
    if (gl_relies_on_span(run->graph))
        gl_span_fill(run, n_layers);
    if (run->graph->n_switches > MANY_SWITCHES)
        run->layers->patience = GL_BRISK;
    gl_run_renew_effort(run);
    return conclude(run, gl_shorten(run));
}
