/* Hill climbing for bases whose pairs cannot change layers.  The turns that
 * early detours took often block better ones.  So force a detouring pair onto a
 * shortest path, evict what is in its way, grow all detours again, and keep the
 * result if traffic collides less. */
#ifndef GL_ROUTE_UNTANGLE_H
#define GL_ROUTE_UNTANGLE_H

#include "route/trees/run.h"

/* Shortens the bases without changing any pair's layer, and leaves
 * only their turns in the layers. */
bool gl_untangle(struct gl_run *run, unsigned attempt);

#endif
