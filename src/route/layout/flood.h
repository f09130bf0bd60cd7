/* Grows the bases of one lane breadth first, sixteen in a vector.
 *
 * A turn surely fits if the link out ranks above the link in, in the order of
 * the CDG.  So one byte says which links may lead into a switch's path, and one
 * comparison tests a link for all sixteen roots. */
#ifndef GL_ROUTE_FLOOD_H
#define GL_ROUTE_FLOOD_H

#include "route/trees/draft.h"

/* Gives each switch of a tree's empty bases the shortest path that fits, by
 * up-down turns if it has the choice, and sums the loads.  Switches that no
 * such path reaches stay unrouted. */
bool gl_flood_bases(struct gl_draft *draft);

#endif
