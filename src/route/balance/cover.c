#include "cover.h"

#include "base/util.h"

void gl_cover_init(struct gl_cover *cover, const struct gl_graph *graph,
                   struct gl_arena *memory)
{
    *cover = (struct gl_cover){
        .graph = graph,
        .users = GL_NEW(memory, graph->n_links, uint64_t),
    };
}

bool gl_is_covered(struct gl_cover *cover, gl_switch_id sw)
{
    const struct gl_graph *graph = cover->graph;
    uint64_t *restrict users = cover->users;
    uint64_t call = cover->call += 1U << GL_MAX_VARIANTS;
    bool covered = false;
    unsigned hops = 0;

    for (unsigned i = 0; i < cover->n_trees && !covered; i++) {
        const struct gl_tree tree = cover->trees[i];
        uint64_t touched = call;

        GL_FOR_EACH_HOP (link, graph, &tree, sw) {
            uint64_t earlier = GL_MAX(users[link->id], call);

            touched |= earlier;
            users[link->id] = earlier | 1U << i;
            hops++;
        }
        covered = touched != call + (1U << i) - 1;
    }
    cover->effort -= hops;
    return covered;
}

uint32_t gl_count_covered(struct gl_cover *cover, const gl_switch_id *switches,
                          uint32_t n_switches)
{
    uint32_t count = 0;

    for (uint32_t i = 0; i < n_switches; i++)
        count += cover->trees[0].senders[switches[i]] > 0 &&
                 gl_is_covered(cover, switches[i]);
    return count;
}
