/* The tree plan's first spread.  Each LID gets a main path down from the top,
 * and every sender joins it as early as it can. */
#ifndef GL_ROUTE_SPINES_H
#define GL_ROUTE_SPINES_H

#include "route/trees/run.h"

/* Spreads the trees of 'forest', whose loads are not counted yet,
 * over a fat tree's spines in turn, and counts their loads. */
bool gl_spread_over_spines(struct gl_run *run, const struct gl_forest *forest);

#endif
