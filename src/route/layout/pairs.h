/* The search plan: nearest pairs first, choosing both next hops and the layer
 * together.  A pair with no room waits for a round that allows longer paths. */
#ifndef GL_ROUTE_PAIRS_H
#define GL_ROUTE_PAIRS_H

#include "route/trees/run.h"

/* Routes the unrouted pairs of the first bases and picks layers for
 * those that have none or, if 'relayer', for all of them.  Without 'detours' it
 * stops at the first pair with no room on a shortest path.  Every pair it
 * leaves has a layer; 'has_left' tells of them. */
struct gl_pairing {
    bool relayer, detours;
    bool gave_up, has_left;
};
bool gl_place_pairs(struct gl_run *run, struct gl_pairing *pairing);

#endif
