#include "complete.h"

#include <string.h>

enum { RESCUE_ROUNDS = 4 };

void gl_completion_init(struct gl_completion *completion, struct gl_run *run,
                        struct gl_arena *memory)
{
    size_t n = run->graph->n_switches;

    *completion = (struct gl_completion){
        .run = run,
        .rescue = gl_rescue_create(run, memory),
        .growth.unrouted = GL_NEW(memory, n, gl_switch_id),
        .growth.most_hops = GL_NEW(memory, n, uint16_t),
        .pinned = GL_NEW(memory, n, bool),
    };
}

bool gl_complete_shortest(struct gl_completion *completion,
                          const struct gl_tree *tree)
{
    const struct gl_graph *graph = completion->run->graph;
    const uint8_t *hops = gl_hops_to(graph->hops, tree->root);

    for (gl_switch_id sw = 0; sw < graph->n_switches; sw++)
        completion->growth.most_hops[sw] = hops[sw];
    return gl_grow_tree(completion->run, &completion->growth, tree,
                        GL_ANY_NUMBER);
}

/* A rescued switch often opens a way for its neighbours: let those grow. */
static bool is_next_to_pinned(const struct gl_completion *completion,
                              gl_switch_id sw)
{
    const struct gl_run *run = completion->run;

    GL_FOR_EACH_ARC (arc, run->graph, sw) {
        gl_switch_id next = run->graph->arcs[arc].to;

        if (completion->pinned[next] && run->view.length[next] == GL_UNROUTED)
            return true;
    }
    return false;
}

static bool rescue_in_other_layer(struct gl_completion *completion,
                                  gl_switch_id sw)
{
    struct gl_run *run = completion->run;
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
        if (fits && gl_rescue(completion->rescue, sw, completion->pinned))
            return true;
    }
    gl_set_layer(run, root, sw, own);
    return false;
}

static bool rescue_some(struct gl_completion *completion, bool last_round)
{
    bool progress = false;

    gl_view_sum_flows(&completion->run->view);
    for (uint32_t i = 0; i < completion->growth.n_unrouted; i++) {
        gl_switch_id sw = completion->growth.unrouted[i];

        if (!completion->pinned[sw] &&
            (last_round || !is_next_to_pinned(completion, sw)))
            progress |= gl_rescue(completion->rescue, sw, completion->pinned) ||
                        rescue_in_other_layer(completion, sw);
    }
    return progress;
}

/* Thrift lets all that can follow one new path before it opens the next. */
static bool grow(struct gl_completion *completion, const struct gl_tree *tree)
{
    struct gl_run *run = completion->run;
    struct gl_growth *growth = &completion->growth;
    uint32_t n_left = UINT32_MAX;

    if (!run->is_thrifty)
        return gl_grow_tree(run, growth, tree, GL_ANY_NUMBER);
    for (uint32_t new_paths = 0; !gl_grow_tree(run, growth, tree, new_paths);
         new_paths++) {
        if (growth->n_unrouted == n_left)
            return false;
        n_left = growth->n_unrouted;
    }
    return true;
}

bool gl_complete(struct gl_completion *completion, const struct gl_tree *tree)
{
    struct gl_run *run = completion->run;
    size_t n = run->graph->n_switches;

    memset(completion->growth.most_hops, 0xff,
           n * sizeof(*completion->growth.most_hops));
    memset(completion->pinned, 0, n * sizeof(*completion->pinned));

    /* Traffic to a switch without hosts should not use up the layers. */
    if (run->graph->hosts[tree->root] == 0 &&
        gl_grow_tree(run, &completion->growth, tree, 0))
        return true;
    for (unsigned round = 0;; round++) {
        if (grow(completion, tree))
            return true;
        if (round == RESCUE_ROUNDS ||
            !rescue_some(completion, round >= RESCUE_ROUNDS / 2))
            return false;
    }
}

void gl_escape_along(struct gl_completion *completion,
                     const struct gl_tree *tree, const struct gl_tree *safe)
{
    const struct gl_graph *graph = completion->run->graph;

    /* A switch on such a path is never trimmed, so each round adds some. */
    while (!gl_grow_tree(completion->run, &completion->growth, tree,
                         GL_ANY_NUMBER))
        for (uint32_t i = 0; i < completion->growth.n_unrouted; i++)
            GL_FOR_EACH_HOP (arc, graph, safe, completion->growth.unrouted[i])
                tree->exits[graph->arcs[arc].from] = graph->arcs[arc].exit;
}

void gl_complete_like(struct gl_completion *completion,
                      const struct gl_tree *tree, const struct gl_tree *safe)
{
    struct gl_run *run = completion->run;

    gl_view_open(&run->view, safe);
    memcpy(completion->growth.most_hops, run->view.length,
           run->graph->n_switches * sizeof(*completion->growth.most_hops));
    gl_escape_along(completion, tree, safe);
}
