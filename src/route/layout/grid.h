/* The grid plan: dimension order, with a layer bit for each ring's dateline,
 * which lies between its last position and its first. */
#ifndef GL_ROUTE_GRID_H
#define GL_ROUTE_GRID_H

#include "route/trees/run.h"

/* Dimension order, with as many datelines as the layers allow.  Paths
 * end at a fault or, with 'round_breaks', take the other way round its ring. */
bool gl_wish_grid(struct gl_run *run, unsigned n_layers, bool round_breaks);
unsigned gl_grid_layers(const struct gl_shape *shape);
bool gl_grid_is_whole(const struct gl_shape *shape);

/* Whether some ring needs a dateline. */
bool gl_is_torus(const struct gl_shape *shape);

/* Whether most pairs of a torus have the layers that dimension order needs. */
bool gl_layers_follow_datelines(struct gl_run *run);

void gl_unroute_detours(struct gl_run *run);

#endif
