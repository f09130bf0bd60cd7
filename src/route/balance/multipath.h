/* LMC diversity: the variants of a base move apart until pairs have two
 * disjoint paths. */
#ifndef GL_ROUTE_MULTIPATH_H
#define GL_ROUTE_MULTIPATH_H

#include "route/trees/draft.h"

bool gl_diversify(struct gl_draft *draft);

/* The share of host pairs with two disjoint paths among the variants, or -1 if
 * memory runs out. */
double gl_diversity(struct gl_draft *draft);

#endif
