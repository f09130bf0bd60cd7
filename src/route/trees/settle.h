/* Completes trees in layers that are fixed.  In rising order of harm: grow
 * outwards through turns that fit; move a few switches; evict the light turns
 * that are in the way; put the spanning forest in every layer and escape along
 * it, which always works. */
#ifndef GL_ROUTE_SETTLE_H
#define GL_ROUTE_SETTLE_H

#include "run.h"

/* Routes all that is unrouted in 'forest', in the layers that pairs
 * have.  'load' must be the forest's, and stays so. */
bool gl_settle(struct gl_run *run, const struct gl_forest *forest);

#endif
