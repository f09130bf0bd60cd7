/* The switches as a simple graph: parallel cables count once. */
#ifndef GL_SHAPE_NEIGHBOURS_H
#define GL_SHAPE_NEIGHBOURS_H

#include "model/fabric.h"

/* An arc is an index into 'to': a switch and one of its neighbours.  Each
 * switch's neighbours are in GUID order. */
struct gl_neighbours {
    uint32_t n_switches, n_arcs;
    uint32_t *first; /* By switch, with one entry past the last. */
    gl_switch_id *to;
};

/* Fills 'graph' from 'memory'.  False if that runs out. */
bool gl_neighbours_init(struct gl_neighbours *graph,
                        const struct gl_fabric *fabric,
                        struct gl_arena *memory);

static inline uint32_t gl_degree(const struct gl_neighbours *graph,
                                 gl_switch_id sw)
{
    return graph->first[sw + 1] - graph->first[sw];
}

/* Reevaluates its arguments. */
#define GL_FOR_EACH_ARC(ARC, GRAPH, SW)                                        \
    for (uint32_t ARC = (GRAPH)->first[SW]; (ARC) < (GRAPH)->first[(SW) + 1];  \
         (ARC)++)

#endif
