#include "strategies.h"

#include <math.h>

#include "base/util.h"
#include "cheapest.h"
#include "dodge.h"
#include "flood.h"
#include "grid.h"
#include "lanes.h"
#include "pairs.h"
#include "route/balance/improve.h"
#include "route/trees/escape.h"
#include "route/trees/fit.h"
#include "route/trees/settle.h"
#include "route/trees/tally.h"
#include "seed.h"

static struct gl_layout conclude(struct gl_draft *draft, bool ok)
{
    draft = gl_draft_if(draft, ok);
    if (!draft)
        return (struct gl_layout){0};
    return (struct gl_layout){
        .draft = draft,
        .stretch = gl_forest_is_whole(draft->graph, &draft->bases)
                       ? gl_stretch(draft, &draft->bases)
                       : INFINITY};
}

static const char *name_of(const struct gl_task *task, bool from_grid,
                           const char *otherwise)
{
    if (from_grid)
        return "grid";
    return gl_is_tree(task->graph) ? "tree" : otherwise;
}

static struct gl_scheme scheme_of(const struct gl_task *task, enum gl_fold fold)
{
    return (struct gl_scheme){.fold = fold,
                              .n_layers = gl_layers_for(task, fold)};
}

static bool start_from_grid(struct gl_draft *draft, unsigned n_layers,
                            bool round_breaks)
{
    return gl_propose_grid(draft, n_layers, round_breaks) &&
           gl_fit_with_escape_tree(draft, &draft->bases);
}

static bool start_from_centre(struct gl_draft *draft, unsigned n_escape_layers)
{
    if (gl_is_tree(draft->graph))
        return gl_seed_layer(draft);
    gl_escape_from_centre(draft);
    gl_escape_complete(draft);
    gl_escape_admit(draft, gl_first_states(n_escape_layers));
    return true;
}

static void unroute_detours(struct gl_draft *draft)
{
    GL_FOR_EACH_TREE (tree, &draft->bases) {
        const uint8_t *hops = gl_hops_to(draft->graph->hops, tree->root);

        gl_view_open(&draft->view, tree);
        for (gl_switch_id sw = 0; sw < draft->graph->n_switches; sw++)
            if (draft->view.length[sw] > hops[sw])
                tree->ports[sw] = GL_NO_PORT;
    }
}

static void unroute_pairs_from_layer(struct gl_draft *draft, unsigned first)
{
    uint32_t n = draft->graph->n_switches;

    GL_FOR_EACH_TREE (tree, &draft->bases)
        for (gl_switch_id sw = 0; sw < n; sw++)
            if (gl_layer_of(draft, tree->root, sw) >= first)
                tree->ports[sw] = GL_NO_PORT;
    for (gl_switch_id a = 0; a < n; a++)
        for (gl_switch_id b = 0; b < a; b++)
            if (gl_layer_of(draft, a, b) >= first)
                gl_set_layer(draft, a, b, GL_NO_LAYER);
}

/* Pairs may have changed layers under the other variants' feet. */
static bool settle_bases(struct gl_draft *draft, unsigned share)
{
    const struct gl_settling settling = {GL_LONG_SEARCH, .may_relayer = true,
                                         .may_evict = true, .share = share};

    for (uint32_t i = draft->graph->n_switches; i < draft->bases.n_trees; i++)
        gl_trim(&draft->view, &draft->bases.trees[i]);
    return gl_settle(draft, &draft->bases, &settling);
}

/* How many layers of shortest paths are worth squeezing into 'n_layers'. */
static unsigned most_layers_to_squeeze(const struct gl_draft *draft,
                                       unsigned n_layers, bool on_torus)
{
    return n_layers == 1 ||
                   (on_torus && draft->graph->n_switches > GL_LARGE_FABRIC)
               ? n_layers
               : 2 * n_layers;
}

struct gl_layout gl_search_strategy(const struct gl_task *task,
                                    struct gl_search search, unsigned *n_needed)
{
    struct gl_scheme scheme = scheme_of(task, search.fold);
    unsigned n_layers = scheme.n_layers;
    bool on_torus = search.from_grid && gl_is_torus(task->graph->shape);
    bool is_folded = search.fold != GL_FOLD_NONE;

    /* It counts the layers that it would need, beyond those that there are. */
    scheme.n_layers = is_folded ? n_layers : GL_MAX_VLS;

    struct gl_draft *draft = gl_draft_create(
        task, name_of(task, search.from_grid, "search"), scheme);

    if (!draft ||
        !(search.from_grid ? start_from_grid(draft, n_layers, false)
                           : start_from_centre(draft, search.n_escape_layers)))
        return conclude(draft, false);
    if (search.from_grid)
        unroute_detours(draft);

    enum gl_placed placed = gl_place_pairs(
        draft, &(struct gl_pairing){search.search_budget, scheme.n_layers, true,
                                    is_folded});
    unsigned n_used = gl_count_layers(draft);

    if (placed == GL_OUT_OF_MEMORY)
        return conclude(draft, false);
    *n_needed = placed == GL_GAVE_UP || is_folded ? 0 : n_used;
    draft->scheme.n_layers = n_layers;
    if (placed == GL_GAVE_UP ||
        n_used > (search.may_detour
                      ? most_layers_to_squeeze(draft, n_layers, on_torus)
                      : n_layers))
        return (struct gl_layout){.draft = draft, .stretch = INFINITY};
    if (n_used > n_layers) {
        unroute_pairs_from_layer(draft, n_layers);
        if (!gl_fit_forest(draft, &draft->bases) ||
            !gl_place_pairs(draft, &(struct gl_pairing){GL_LONG_SEARCH,
                                                        n_layers, true, true}))
            return conclude(draft, false);
    }
    return conclude(
        draft, settle_bases(draft, on_torus ? GL_SHARE_BEFORE_ROUNDING : 1));
}

static bool is_even(const struct gl_draft *draft)
{
    return gl_grid_is_whole(draft->graph->shape) && gl_grid_has_room(draft) &&
           draft->graph->has_equal_links &&
           !draft->graph->has_drained_switches &&
           gl_forest_is_whole(draft->graph, &draft->bases);
}

/* The move of balancing, on empty links, where only length counts.  It takes
 * the stretch of torus:20x20 sls=16 vls=2 from 1.12 to 1.04. */
static bool cut_detours(struct gl_draft *draft)
{
    enum { PASSES = 4 };
    const struct gl_moving moving = {GL_LONG_SEARCH, GL_CLEAR_GAIN,
                                     .may_relayer = true};
    struct gl_arena scratch = {0};
    struct gl_improver improver;

    if (!gl_forest_is_whole(draft->graph, &draft->bases))
        return true;
    gl_improver_init(&improver, draft, &moving, &scratch);

    bool ok = !scratch.failed;

    /* Fitting anew drops the turns that the detours have left. */
    for (unsigned pass = 0; ok && pass < PASSES; pass++) {
        gl_loads_clear(&draft->loads);
        draft->cdg->effort = gl_effort_of_stage(draft->graph);
        GL_FOR_EACH_TREE (tree, &draft->bases)
            gl_improve_tree(&improver, &draft->view, tree);
        ok = gl_fit_forest(draft, &draft->bases);
    }
    gl_arena_release(&scratch);
    return ok;
}

struct gl_layout gl_grid_strategy(const struct gl_task *task, enum gl_fold fold)
{
    struct gl_scheme scheme = scheme_of(task, fold);
    struct gl_draft *draft = gl_draft_create(task, "grid", scheme);

    if (!draft || !start_from_grid(draft, scheme.n_layers, false))
        return conclude(draft, false);
    draft->is_even = is_even(draft);
    if (!gl_forest_is_whole(draft->graph, &draft->bases) &&
        !(gl_place_pairs(draft,
                         &(struct gl_pairing){GL_LONG_SEARCH, scheme.n_layers,
                                              true, true}) &&
          settle_bases(draft, 1)))
        return conclude(draft, false);
    return conclude(draft, gl_grid_has_room(draft) || cut_detours(draft));
}

struct gl_layout gl_round_breaks_strategy(const struct gl_task *task,
                                          enum gl_fold fold,
                                          const struct gl_past *past)
{
    struct gl_draft *draft =
        gl_draft_create(task, "grid", scheme_of(task, fold));
    const struct gl_settling thrift = {GL_LONG_SEARCH, .is_thrifty = true,
                                       .may_relayer = !past, .may_evict = true};

    if (!draft || !gl_propose_grid(draft, draft->scheme.n_layers, true))
        return conclude(draft, false);
    if (past)
        gl_keep_past(draft, past);
    return conclude(draft, gl_fit_with_escape_tree(draft, &draft->bases) &&
                               gl_settle(draft, &draft->bases, &thrift) &&
                               (past || cut_detours(draft)));
}

static bool seed_one_layer(struct gl_draft *draft, bool by_axes,
                           const struct gl_past *past)
{
    if (draft->scheme.fold == GL_FOLD_BY_TURN)
        gl_choose_lanes(draft, by_axes);
    if (past)
        gl_keep_past(draft, past);
    if (draft->memory.failed)
        return false;
    if (!by_axes)
        return gl_seed_layer(draft);
    if (!(draft->scheme.fold == GL_FOLD_BY_TURN && !draft->scheme.by_cable
              ? gl_propose_dodges(draft)
              : gl_propose_grid(draft, 1, false)) ||
        !gl_fit_with_escape_tree(draft, &draft->bases))
        return false;
    draft->is_even = is_even(draft) && draft->scheme.fold == GL_FOLD_BY_TURN;
    return true;
}

struct gl_layout gl_escape_strategy(const struct gl_task *task,
                                    struct gl_scheme scheme, bool by_axes,
                                    const struct gl_past *past)
{
    const struct gl_graph *graph = task->graph;
    struct gl_draft *draft =
        gl_draft_create(task, name_of(task, by_axes, "escape"), scheme);
    const struct gl_settling settling = {GL_LONG_SEARCH,
                                         .takes_first = gl_is_tree(graph)};

    if (!draft || !seed_one_layer(draft, by_axes, past))
        return conclude(draft, false);
    if (gl_is_tree(graph) && draft->cdg->n_states == 1) {
        if (!gl_flood_bases(draft))
            return conclude(draft, false);
    } else if (!by_axes) {
        gl_route_cdg_seal(draft->cdg);
        if (!gl_grow_cheapest_bases(draft))
            return conclude(draft, false);
    }
    return conclude(draft, gl_settle(draft, &draft->bases, &settling));
}
