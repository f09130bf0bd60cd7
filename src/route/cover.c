#include "cover.h"

void gl_cover_init(struct gl_cover *cover, const struct gl_graph *graph,
                   struct gl_arena *memory)
{
    *cover = (struct gl_cover){
        .graph = graph,
        .users = GL_NEW(memory, graph->n_arcs, uint8_t),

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
            cover->effort--;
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

uint32_t gl_count_covered(struct gl_cover *cover, const gl_switch_id *switches,
                          uint32_t n_switches)
{
    uint32_t count = 0;

    for (uint32_t i = 0; i < n_switches; i++)
        count += cover->graph->hosts[switches[i]] > 0 &&
                 gl_is_covered(cover, switches[i]);
    return count;
}
