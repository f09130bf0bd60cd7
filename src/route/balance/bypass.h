/* Second paths on a torus with one layer.  There a third of the shortest ones
 * would close a cycle, and the least detour mostly does not. */
#ifndef GL_ROUTE_BYPASS_H
#define GL_ROUTE_BYPASS_H

#include "route/trees/draft.h"

/* Moves only the further variants, and only for pairs that have two shortest
 * ways to start. */
bool gl_find_bypasses(struct gl_draft *draft);

#endif
