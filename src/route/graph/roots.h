/* A tree's levels as the site has named them. */
#ifndef GL_ROUTE_ROOTS_H
#define GL_ROUTE_ROOTS_H

#include "model/site.h"
#include "shape/shape.h"

/* Returns a shape that borrows from 'shape' and has the site's roots on its top
 * level; or 'shape' itself, unless it is a tree whose switches all reach one of
 * them; or NULL if 'memory' runs out. */
const struct gl_shape *gl_shape_under_roots(const struct gl_fabric *fabric,
                                            const struct gl_hops *hops,
                                            const struct gl_shape *shape,
                                            const struct gl_site *site,
                                            struct gl_arena *memory);

#endif
