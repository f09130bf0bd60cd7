/* Balancing turns one safe tree for each switch, its base, into a tree for
 * every LID, its row, with the load spread evenly.
 *
 * Each row starts as a copy of its base.  A trunk's traffic is dealt onto its
 * cables, and a fat tree's rows get d-mod-k spreading (dmodk.h, spines.h).
 * Local search does the rest: a switch moves to another link, with all that
 * flows through it, if that lowers the price of trees/loads.h and the cycle
 * check admits the turns (improve.h, balance.h).  The same move sets a port's
 * LIDs apart (multipath.h), and jobs get paths of their own last (jobs.h).
 *
 * The routes are whole and safe after every move, so balancing may stop
 * wherever its effort runs out. */
#ifndef GL_ROUTE_ROWS_H
#define GL_ROUTE_ROWS_H

#include "route/trees/draft.h"

/* Fills the rows in 'forest' from the bases and balances them, as suits the
 * shape.  The loads must be those of the other rows, and end as those of all.
 */
bool gl_fill_rows(struct gl_draft *draft, const struct gl_forest *forest);

/* Where the rows get a single pass, one over the bases does most of what a
 * second would, for a part of the work.  The loads must be the bases'. */
bool gl_balance_bases(struct gl_draft *draft);

/* A load over rate that no routes can stay below. */
double gl_least_peak(const struct gl_draft *draft);

#endif
