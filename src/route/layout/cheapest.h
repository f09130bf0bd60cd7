/* Grows the bases of one sealed layer breadth first, by the cheapest ways. */
#ifndef GL_ROUTE_CHEAPEST_H
#define GL_ROUTE_CHEAPEST_H

#include "route/trees/draft.h"

/* Gives each switch of the empty bases the cheapest of the shortest paths that
 * fit, and sums the loads.  Switches that none reaches stay unrouted. */
bool gl_grow_cheapest_bases(struct gl_draft *draft);

#endif
