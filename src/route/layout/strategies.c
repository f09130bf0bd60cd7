#include "strategies.h"

#include <math.h>
#include <string.h>

#include "base/util.h"
#include "dodge.h"
#include "grid.h"
#include "lanes.h"
#include "pairs.h"
#include "route/trees/escape.h"
#include "route/trees/fit.h"
#include "route/trees/settle.h"
#include "route/trees/tally.h"
#include "seed.h"
#include "shorten.h"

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

/* Further layers share the same entries, and give a repair no more room.
 * random:150x4 sls=16 vls=15 dead. */
enum { MOST_ROOMY_LAYERS = 8 };

double gl_crowding(const struct gl_graph *graph, unsigned n_layers)
{
    uint64_t n_taken = 0;

    if (gl_is_tree(graph) ||
        (gl_is_grid(graph) &&
         (graph->shape->n_axes != 2 || gl_grid_is_whole(graph->shape))))
        return 0;
    for (gl_switch_id a = 0; a < graph->n_switches; a++) {
        const uint8_t *hops = gl_hops_to(graph->hops, a);

        for (gl_switch_id b = 0; b < graph->n_switches; b++)
            n_taken += hops[b] && hops[b] != GL_NO_HOPS ? hops[b] - 1U : 0;
    }
    return (double)n_taken / GL_MAX(graph->n_turns - graph->n_arcs, 1) /
           GL_MIN(n_layers, MOST_ROOMY_LAYERS);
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
        draft,
        &(struct gl_pairing){search.search_budget, scheme.n_layers, true,
                             is_folded || search.persists,
                             search.leaves_room ? search.n_escape_layers : 0});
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
    if (search.leaves_room)
        draft->escape_layers = 1;
    if (n_used > n_layers || search.leaves_room) {
        unroute_pairs_from_layer(draft, n_layers);
        if (!gl_fit_forest(draft, &draft->bases) ||
            !gl_place_pairs(
                draft,
                &(struct gl_pairing){GL_LONG_SEARCH, n_layers, true, true, 0}))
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
                                              true, true, 0}) &&
          settle_bases(draft, 1)))
        return conclude(draft, false);
    return conclude(draft,
                    gl_grid_has_room(draft) ||
                        !gl_forest_is_whole(draft->graph, &draft->bases) ||
                        gl_shorten(draft, GL_LONG_SEARCH));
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
    if (!gl_fit_with_escape_tree(draft, &draft->bases) ||
        !gl_settle(draft, &draft->bases, &thrift))
        return conclude(draft, false);
    return conclude(draft,
                    past || !gl_forest_is_whole(draft->graph, &draft->bases) ||
                        gl_shorten(draft, GL_LONG_SEARCH));
}

static bool seed_one_layer(struct gl_draft *draft, bool by_axes,
                           const struct gl_past *past)
{
    size_t n = draft->graph->n_switches;

    if (draft->scheme.fold == GL_FOLD_BY_TURN)
        gl_choose_lanes(draft, by_axes);
    if (past)
        gl_keep_past(draft, past);
    memset(draft->pairs.matrix, 0, n * draft->pairs.stride * sizeof(gl_layer));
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
    if (!by_axes && scheme.n_layers == 1)
        gl_route_cdg_seal(draft->cdg);
    if (!gl_settle(draft, &draft->bases, &settling))
        return conclude(draft, false);
    if (scheme.n_layers == 1)
        return conclude(draft, true);
    if (gl_crowding(graph, scheme.n_layers) > GL_CROWDED)
        gl_escape_admit(draft, gl_first_states(scheme.n_layers));
    return conclude(draft, gl_shorten(draft, graph->n_switches > GL_SMALL_FABRIC
                                                 ? GL_SHORT_SEARCH
                                                 : GL_LONG_SEARCH));
}
