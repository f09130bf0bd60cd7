/* A quick figure for choosing between finished drafts. */
#ifndef GL_ROUTE_ESTIMATE_H
#define GL_ROUTE_ESTIMATE_H

#include "route/trees/draft.h"

/* The mean share of the fastest link that hosts get in random pairings, by
 * sampling; -1 if memory runs out. */
double gl_estimate_bandwidth(struct gl_draft *draft);

/* One figure for comparing drafts; lower is better.  It is the peak load over
 * the cube of that bandwidth, which as a mean differs far less than a peak
 * does.  Negative if memory runs out. */
double gl_congestion(struct gl_draft *draft);

#endif
