/* The links that lead nearer to one root, by switch.  Listing them once spares
 * all the root's trees a look at every link. */
#ifndef GL_ROUTE_NEARER_H
#define GL_ROUTE_NEARER_H

#include "route/graph/graph.h"

struct gl_choice {
    uint32_t link;
    gl_switch_id to;
};

struct gl_nearer {
    struct gl_choice *choices;
    uint32_t *first; /* By switch, and one more. */
    gl_switch_id root;
};

/* Check 'memory' for failure. */
static inline struct gl_nearer gl_nearer_create(const struct gl_graph *graph,
                                                struct gl_arena *memory)
{
    return (struct gl_nearer){
        GL_NEW(memory, graph->n_links + 1, struct gl_choice),
        GL_NEW(memory, graph->n_switches + 1, uint32_t), GL_NONE};
}

static inline void gl_list_nearer(struct gl_nearer *nearer,
                                  const struct gl_graph *graph,
                                  gl_switch_id root)
{
    const uint8_t *hops = gl_hops_to(graph->hops, root);
    uint32_t count = 0;

    if (root == nearer->root)
        return;
    nearer->root = root;
    for (gl_switch_id sw = 0; sw < graph->n_switches; sw++) {
        GL_FOR_EACH_LINK (link, graph, sw) {
            nearer->choices[count] = (struct gl_choice){link->id, link->to};
            count += hops[link->to] < hops[sw];
        }
        nearer->first[sw + 1] = count;
    }
}

#define GL_FOR_EACH_NEARER(CHOICE, NEARER, SW)                                 \
    for (const struct gl_choice *                                              \
             CHOICE = (NEARER)->choices + (NEARER)->first[SW],                 \
            *CHOICE##_end = (NEARER)->choices + (NEARER)->first[(SW) + 1];     \
         (CHOICE) < CHOICE##_end; (CHOICE)++)

#endif
