/* The first spread of a fat tree's rows.  Each LID has a main path down from
 * the top, and every sender joins it as early as it can. */
#ifndef GL_ROUTE_SPINES_H
#define GL_ROUTE_SPINES_H

#include "route/trees/draft.h"

/* 'forest' has rows that are copies of their bases, and whose loads are not
 * counted yet.  Counts them. */
bool gl_spread_over_spines(struct gl_draft *draft,
                           const struct gl_forest *forest);

#endif
