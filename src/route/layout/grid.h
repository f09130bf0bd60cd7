/* Dimension order for meshes, tori and HyperX, with a layer bit for each ring's
 * dateline, or with the dateline in the choice of cable. */
#ifndef GL_ROUTE_GRID_H
#define GL_ROUTE_GRID_H

#include "route/trees/draft.h"

/* Proposes the bases, their pairs' layers and the escape tree, with as many
 * datelines as 'n_layers' allow.  Paths end at a fault or, with 'round_breaks',
 * take the other way round its ring. */
bool gl_propose_grid(struct gl_draft *draft, unsigned n_layers,
                     bool round_breaks);

/* The layers that give every ring a dateline. */
unsigned gl_grid_layers(const struct gl_shape *shape);

/* Whether the draft's scheme holds all shortest paths of the whole grid. */
bool gl_grid_has_room(const struct gl_draft *draft);

bool gl_grid_is_whole(const struct gl_shape *shape);

/* Whether some ring needs a dateline. */
bool gl_is_torus(const struct gl_shape *shape);

/* Whether most pairs of a torus have the layers that dimension order needs. */
bool gl_layers_follow_datelines(struct gl_draft *draft);

#endif
