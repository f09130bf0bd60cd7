/* The fewest hops from each switch to one, whatever the tables say. */
#ifndef GL_MEASURE_DISTANCES_H
#define GL_MEASURE_DISTANCES_H

#include "verify/walk.h"

struct gl_distances {
    uint32_t *hops;        /* GL_NONE from another island. */
    gl_switch_id *nearest; /* The island, nearest first. */
    uint32_t count;
};

/* Failure shows in 'memory'. */
void gl_distances_init(struct gl_distances *distances,
                       const struct gl_fabric *fabric, struct gl_arena *memory);
void gl_distances_to(struct gl_distances *distances,
                     const struct gl_atlas *atlas, gl_switch_id root);

#endif
