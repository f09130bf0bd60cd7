#include "cover.h"

void gl_cover_init(struct gl_cover *cover, const struct gl_graph *graph,
                   struct gl_arena *memory)
{
    *cover = (struct gl_cover){
        .graph = graph,
        .users = GL_NEW(memory, graph->n_arcs, uint8_t),
        .subtree = GL_NEW(memory, graph->n_switches, gl_switch_id),
    };
}

bool gl_is_covered(struct gl_cover *cover, gl_switch_id sw)
{
    const struct gl_graph *graph = cover->graph;
    bool covered = false;
    unsigned walked = 0;

    for (; walked < cover->n_trees && !covered; walked++) {
        unsigned touched = 0;

        GL_FOR_EACH_HOP (arc, graph, &cover->trees[walked], sw) {
            touched |= cover->users[arc];
            cover->users[arc] |= (uint8_t)(1U << walked);
        }
        covered = touched != (1U << walked) - 1;
    }
    while (walked-- > 0)
        GL_FOR_EACH_HOP (arc, graph, &cover->trees[walked], sw)
            cover->users[arc] = 0;
    return covered;
}

void gl_cover_list_subtree(struct gl_cover *cover, const struct gl_tree *tree,
                           gl_switch_id top)
{
    const struct gl_graph *graph = cover->graph;

    cover->subtree[0] = top;
    cover->n_subtree = 1;
    for (uint32_t i = 0; i < cover->n_subtree; i++) {
        GL_FOR_EACH_ARC (back, graph, cover->subtree[i]) {
            const struct gl_arc *in = &graph->arcs[graph->arcs[back].reverse];

            if (tree->exits[in->from] == in->exit)
                cover->subtree[cover->n_subtree++] = in->from;
        }
    }
}

uint32_t gl_count_covered(struct gl_cover *cover)
{
    uint32_t count = 0;

    for (uint32_t i = 0; i < cover->n_subtree; i++)
        count += cover->graph->hosts[cover->subtree[i]] > 0 &&
                 gl_is_covered(cover, cover->subtree[i]);
    return count;
}
