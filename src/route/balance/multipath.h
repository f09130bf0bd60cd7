/* LMC diversity.  A switch of one variant moves to another exit when that gives
 * more pairs two disjoint paths. */
#ifndef GL_ROUTE_MULTIPATH_H
#define GL_ROUTE_MULTIPATH_H

#include "route/trees/run.h"

/* Makes variants differ until pairs have two disjoint paths. */
bool gl_diversify(struct gl_run *run);

/* The share of host pairs with two disjoint paths among the variants, or -1 if
 * memory runs out. */
double gl_diversity(struct gl_run *run);

#endif
