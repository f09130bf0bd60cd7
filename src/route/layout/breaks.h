/* Where a torus's rings are broken.  A broken ring closes no cycle, so the
 * other way round it is safe in any layer. */
#ifndef GL_ROUTE_BREAKS_H
#define GL_ROUTE_BREAKS_H

#include "route/graph/graph.h"

struct gl_breaks {
    const struct gl_shape *shape;

    /* The hops that a ring goes on for, at most once round:
     * [(switch * n_axes + axis) * 2 + upwards]. */
    uint16_t *reach;
};

/* Returns false if 'memory' runs out. */
bool gl_find_breaks(struct gl_breaks *breaks, const struct gl_graph *graph,
                    struct gl_arena *memory);

/* Whether only the other way round leads from 'sw' to coordinate 'to'. */
bool gl_must_turn_round(const struct gl_breaks *breaks, gl_switch_id sw,
                        unsigned axis, unsigned to, bool upwards);

#endif
