/* Each switch's exits that lead one hop nearer to a root.  Listing them once
 * spares all the root's trees a look at every arc. */
#ifndef GL_ROUTE_CHOICES_H
#define GL_ROUTE_CHOICES_H

#include "graph.h"

struct gl_choices {
    uint8_t *exits;  /* By switch, from where its arcs start. */
    uint8_t *counts; /* By switch. */
};

/* Check 'memory' for failure. */
static inline void gl_choices_init(struct gl_choices *choices,
                                   const struct gl_graph *graph,
                                   struct gl_arena *memory)
{
    choices->exits = GL_NEW(memory, graph->n_arcs, uint8_t);
    choices->counts = GL_NEW(memory, graph->n_switches, uint8_t);
}

static inline void gl_list_choices(const struct gl_choices *choices,
                                   const struct gl_graph *graph,
                                   const uint16_t *length, gl_switch_id sw)
{
    gl_arc_id first = graph->first_arc[sw];
    const uint16_t *heads = graph->heads + first;
    uint8_t *restrict exits = choices->exits + first;
    unsigned degree = graph->first_arc[sw + 1] - first, count = 0;

    for (unsigned exit = 0, nearer = length[sw] - 1U; exit < degree; exit++) {
        exits[count] = (uint8_t)exit;
        count += length[heads[exit]] == nearer;
    }
    choices->counts[sw] = (uint8_t)count;
}

static inline void gl_list_all_exits(const struct gl_choices *choices,
                                     const struct gl_graph *graph,
                                     gl_switch_id sw)
{
    GL_FOR_EACH_ARC (arc, graph, sw)
        choices->exits[arc] = graph->arcs[arc].exit;
    choices->counts[sw] =
        (uint8_t)(graph->first_arc[sw + 1] - graph->first_arc[sw]);
}

#endif
