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

static uint32_t key_of(const struct gl_cover *cover, const struct gl_link *link)
{
    return cover->by_trunk ? link->arc->id - link->arc->cable : link->id;
}

bool gl_is_covered(struct gl_cover *cover, gl_switch_id sw)
{
    const struct gl_graph *graph = cover->graph;
    uint64_t *restrict users = cover->users;
    uint64_t call = cover->call += 1U << GL_MAX_VARIANTS;
    bool covered = false;

    for (unsigned i = 0; i < cover->n_trees && !covered; i++) {
        const struct gl_tree tree = cover->trees[i];
        uint64_t touched = call;
        unsigned hops = 0;

        GL_FOR_EACH_HOP (link, graph, &tree, sw) {
            uint64_t earlier = GL_MAX(users[key_of(cover, link)], call);

            touched |= earlier;
            users[key_of(cover, link)] = earlier | 1U << i;
            hops++;
        }
        covered = touched != call + (1U << i) - 1;
        cover->lengths[i] = hops;
        cover->effort -= hops;
    }
    return covered;
}

unsigned gl_length_if_apart(struct gl_cover *cover, unsigned variant,
                            const struct gl_link *first)
{
    const struct gl_tree tree = cover->trees[variant];
    uint64_t touched = cover->call | 1U << variant;
    uint64_t all = cover->call | gl_first_states(cover->n_trees);
    unsigned length = 0;

    for (const struct gl_link *link = first; link;
         link = gl_next_link(cover->graph, &tree, link->to)) {
        touched |= GL_MAX(cover->users[key_of(cover, link)], cover->call);
        cover->effort--;
        length++;
        if (touched == all || link->to == first->from)
            return GL_UNROUTED;
    }
    return length;
}
