/* Completes trees in layers that are fixed.  In rising order of harm: grow
 * outwards through turns that fit; move a few switches; evict the light turns
 * that are in the way; put the spanning forest in every layer and escape along
 * it, which always works. */
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "grow.h"
#include "rescue.h"

enum { RESCUE_ROUNDS = 8, FEW_EVICTIONS = 6, MOST_EVICTIONS = 24 };

struct settling {
    struct gl_run *run;
    struct gl_rescue *rescue;
    struct gl_growth growth;
    uint64_t *agenda; /* Sort keys that end in a tree's number. */
    bool *pinned, *has_demanded;
    uint8_t *span_exits;
    gl_states *urgent; /* By turn. */
    bool may_escape;
};

/* A rescued switch often opens a way for its neighbours: let those grow. */
static bool is_next_to_pinned(const struct settling *settling, gl_switch_id sw)
{
    const struct gl_run *run = settling->run;

    GL_FOR_EACH_ARC (arc, run->graph, sw) {
        gl_switch_id next = run->graph->arcs[arc].to;

        if (settling->pinned[next] && run->view.length[next] == GL_UNROUTED)
            return true;
    }
    return false;
}

static bool rescue_in_other_layer(struct settling *settling, gl_switch_id sw)
{
    struct gl_run *run = settling->run;
    gl_switch_id root = run->view.tree->root;
    const struct gl_tree *back = gl_base(run, 0, sw);
    uint8_t own = gl_layers_with(run, root)[sw];

    if (run->when_stuck != GL_RELAYER || run->n_variants > 1)
        return false;
    for (unsigned layer = 0; layer < run->n_layers; layer++) {
        bool fits =
            layer != own && (back->exits[root] == GL_NO_EXIT ||
                             gl_admit_path(run->layers, back,
                                           gl_tree_arc(run->graph, back, root),
                                           gl_state_of_layer((uint8_t)layer)));

        if (!fits)
            gl_layers_undo(run->layers, 0);
        gl_layers_commit(run->layers);
        gl_set_layer(run, root, sw, layer);
        if (fits && gl_rescue(settling->rescue, sw, settling->pinned))
            return true;
    }
    gl_set_layer(run, root, sw, own);
    return false;
}

static bool rescue_some(struct settling *settling, bool last_round)
{
    bool progress = false;

    gl_view_sum_flows(&settling->run->view);
    for (uint32_t i = 0; i < settling->growth.n_unrouted; i++) {
        gl_switch_id sw = settling->growth.unrouted[i];

        if (!settling->pinned[sw] &&
            (last_round || !is_next_to_pinned(settling, sw)))
            progress |= gl_rescue(settling->rescue, sw, settling->pinned) ||
                        rescue_in_other_layer(settling, sw);
    }
    return progress;
}

/* Moves the stuck switches onto their paths in 'safe', a tree that fits. */
static void escape(struct settling *settling, const struct gl_tree *tree,
                   const struct gl_tree *safe)
{
    const struct gl_graph *graph = settling->run->graph;

    /* A switch on such a path is never trimmed, so each round adds some. */
    while (!gl_grow_tree(settling->run, &settling->growth, tree, true))
        for (uint32_t i = 0; i < settling->growth.n_unrouted; i++)
            GL_FOR_EACH_HOP (arc, graph, safe, settling->growth.unrouted[i])
                tree->exits[graph->arcs[arc].from] = graph->arcs[arc].exit;
}

static bool complete_base(struct settling *settling, const struct gl_tree *tree)
{
    struct gl_run *run = settling->run;
    size_t n = run->graph->n_switches;

    memset(settling->growth.most_hops, 0xff,
           n * sizeof(*settling->growth.most_hops));
    memset(settling->pinned, 0, n * sizeof(*settling->pinned));

    /* Traffic to a switch without hosts should not use up the layers. */
    if (run->graph->hosts[tree->root] == 0 &&
        gl_grow_tree(settling->run, &settling->growth, tree, false))
        return true;
    for (unsigned round = 0;; round++) {
        if (gl_grow_tree(settling->run, &settling->growth, tree, true))
            return true;
        if (round == RESCUE_ROUNDS ||
            !rescue_some(settling, round >= RESCUE_ROUNDS / 2))
            break;
    }
    if (settling->may_escape) {
        struct gl_tree span = {.root = tree->root,
                               .exits = settling->span_exits};

        gl_span_exits(run, span.root, span.exits, run->view.scratch);
        escape(settling, tree, &span);
        return true;
    }
    gl_switch_id stuck = settling->growth.unrouted[0];

    /* One demand often frees the same switch in other trees. */
    if (settling->has_demanded[stuck])
        return false;
    settling->has_demanded[stuck] = true;
    gl_view_sum_flows(&run->view);
    /* Undoing a rescue would only trade one stuck switch for another. */
    if (!gl_rescue_demand(settling->rescue, stuck, settling->pinned,
                          settling->urgent)) {
        memset(settling->pinned, 0, n * sizeof(*settling->pinned));
        gl_rescue_demand(settling->rescue, stuck, settling->pinned,
                         settling->urgent);
    }
    return false;
}

/* The base of its switch is whole, so the tree can always do as well. */
static void complete_after_base(struct settling *settling,
                                const struct gl_tree *tree)
{
    struct gl_run *run = settling->run;
    const struct gl_tree *base = gl_base(run, 0, tree->root);

    gl_view_open(&run->view, base);
    memcpy(settling->growth.most_hops, run->view.length,
           run->graph->n_switches * sizeof(*settling->growth.most_hops));
    escape(settling, tree, base);
}

static void add_load(struct gl_run *run, const struct gl_tree *tree, float sign)
{
    gl_view_open(&run->view, tree);
    gl_view_sum_flows(&run->view);
    gl_view_add_load(&run->view, sign, run->load);
}

static bool is_base(const struct gl_run *run, const struct gl_tree *tree)
{
    return tree->exits == gl_base(run, 0, tree->root)->exits;
}

static int ascending(const void *left, const void *right)
{
    return GL_COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* Whichever trees come first decide which turns the layers gain.  Those that
 * carry jobs get the most room, and neighbours tend to want the same turns. */
static uint32_t list_incomplete(struct settling *settling,
                                const struct gl_forest *forest)
{
    const struct gl_run *run = settling->run;
    const uint8_t *hops = gl_hops_to(run->graph->hops, run->pivot);
    uint32_t count = 0;

    for (uint32_t i = 0; i < forest->n_trees; i++) {
        const struct gl_tree *tree = &forest->trees[i];
        uint64_t stage =
            is_base(run, tree) ? !gl_carries_jobs(run->graph, tree->root) : 2;

        if (!gl_tree_is_whole(run->graph, tree))
            settling->agenda[count++] =
                (stage << 8 | hops[tree->root]) << 32 | i;
    }
    qsort(settling->agenda, count, sizeof(*settling->agenda), ascending);
    return count;
}

static bool grow_shortest(struct settling *settling, const struct gl_tree *tree)
{
    const struct gl_graph *graph = settling->run->graph;
    const uint8_t *hops = gl_hops_to(graph->hops, tree->root);

    for (gl_switch_id sw = 0; sw < graph->n_switches; sw++)
        settling->growth.most_hops[sw] = hops[sw];
    return gl_grow_tree(settling->run, &settling->growth, tree,
                        graph->hosts[tree->root] > 0);
}

/* Shortest paths claim their turns before any detour does. */
static bool complete_all(struct settling *settling,
                         const struct gl_forest *forest)
{
    struct gl_run *run = settling->run;
    uint32_t count = list_incomplete(settling, forest);
    bool stuck = false;

    memset(settling->has_demanded, 0, run->graph->n_switches * sizeof(bool));

    for (int detours = 0; detours < 2; detours++) {
        for (uint32_t i = 0; i < count; i++) {
            const struct gl_tree *tree =
                &forest->trees[(uint32_t)settling->agenda[i]];

            if (!is_base(run, tree) && (stuck || !detours))
                break;
            if (gl_tree_is_whole(run->graph, tree))
                continue;
            add_load(run, tree, -1);
            if (!detours)
                grow_shortest(settling, tree);
            else if (is_base(run, tree))
                stuck |= !complete_base(settling, tree);
            else
                complete_after_base(settling, tree);
            add_load(run, tree, 1);
        }
    }
    return !stuck;
}

/* Each round is a pass over all pairs, so large fabrics get fewer. */
static unsigned count_rounds(const struct gl_graph *graph)
{
    enum { PAIRS_IN_ALL = 30000000 };
    size_t n_pairs = (size_t)graph->n_switches * graph->n_switches;

    return (unsigned)GL_MIN(MOST_EVICTIONS, 2 + PAIRS_IN_ALL / n_pairs);
}

/* Makes room until the bases are whole or the run gives up. */
static bool make_room(struct settling *settling, const struct gl_forest *bases)
{
    struct gl_run *run = settling->run;
    bool may_give_up =
        run->when_stuck == GL_GIVE_UP || run->when_stuck == GL_RELAYER;

    for (unsigned round = 1;; round++) {
        if (may_give_up && round == FEW_EVICTIONS) {
            gl_trim_forest(run, bases); /* Takes back the demands. */
            return true;
        }
        if (round == count_rounds(run->graph) || run->rescue_effort <= 0) {
            settling->may_escape = true;
            run->span_layers |=
                (gl_states)((1U << gl_run_count_layers(run)) - 1);
        }
        if (!gl_fit_forest(run, bases,
                           settling->may_escape ? NULL : settling->urgent))
            return false;

        if (complete_all(settling, bases))
            return true;
    }
}

/* Other trees can always follow their base, so their turns give way first. */
static bool settle(struct settling *settling, const struct gl_forest *forest)
{
    struct gl_run *run = settling->run;
    struct gl_forest bases = {run->bases.trees, run->graph->n_switches};

    settling->may_escape = run->when_stuck == GL_ESCAPE;
    if (complete_all(settling, forest))
        return true;
    if (!make_room(settling, &bases))
        return false;
    if (forest->n_trees > bases.n_trees &&
        gl_forest_is_whole(run->graph, &bases)) {
        gl_trim_forest(run, forest);
        complete_all(settling, forest);
    }
    return true;
}

bool gl_settle(struct gl_run *run, const struct gl_forest *forest)
{
    size_t n = run->graph->n_switches;
    struct gl_arena scratch = {0};
    struct settling settling = {
        .run = run,
        .rescue = gl_rescue_create(run, &scratch),
        .growth.unrouted = GL_NEW(&scratch, n, gl_switch_id),
        .agenda = GL_NEW(&scratch, forest->n_trees + n, uint64_t),
        .has_demanded = GL_NEW(&scratch, n, bool),
        .pinned = GL_NEW(&scratch, n, bool),
        .span_exits = GL_NEW(&scratch, n, uint8_t),
        .growth.most_hops = GL_NEW(&scratch, n, uint16_t),
        .urgent = GL_NEW(&scratch, run->graph->n_turns, gl_states),
    };
    bool ok = !scratch.failed && settle(&settling, forest);

    gl_arena_release(&scratch);
    return ok;
}
