/* A quick figure for choosing between finished layouts. */
#ifndef GL_ROUTE_ESTIMATE_H
#define GL_ROUTE_ESTIMATE_H

#include "route/trees/run.h"

/* The mean share of the fastest link that hosts get in random
 * pairings, by sampling; -1 if memory runs out. */
double gl_estimate_bandwidth(struct gl_run *run);

#endif
