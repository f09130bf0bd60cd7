/* Spreads coordinates from the switches that have them to all others. */
#ifndef GL_SHAPE_GROW_H
#define GL_SHAPE_GROW_H

#include "lattice.h"

struct gl_lattice_growth {
    struct gl_lattice lattice;
    gl_switch_id *frontier; /* Unplaced switches with a placed neighbour. */
    uint32_t n_frontier;
    bool *marked;
};

/* Fills 'growth' from 'memory'.  False if that runs out. */
bool gl_lattice_growth_init(struct gl_lattice_growth *growth,
                            struct gl_geometry *geometry,
                            struct gl_arena *memory);

/* True if every switch has a point by the time the lattice's work count
 * reaches 'work_limit'. */
bool gl_grow(struct gl_lattice_growth *growth, uint64_t work_limit);

/* Takes off the switches that an odd cable or a guess may have misplaced, so
 * that they grow again with all their surroundings known.  'widely' takes their
 * neighbours too. */
void gl_prune(struct gl_lattice_growth *growth, bool widely);

#endif
