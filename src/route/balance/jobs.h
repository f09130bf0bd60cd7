/* Gives each job's flows paths of their own, as far as the links allow.  A LID
 * that hears from few senders is free to take any path from them. */
#ifndef GL_ROUTE_JOBS_H
#define GL_ROUTE_JOBS_H

#include "route/trees/draft.h"

/* Works on whole rows, whose loads are counted and stay so.  Flows that
 * 'settled' (may be NULL) has too, and that take the paths they had, move only
 * to make room for others. */
bool gl_route_jobs(struct gl_draft *draft, const struct gl_demand *settled);

/* Whether 'demand' has a flow between the same ends. */
bool gl_has_flow(const struct gl_demand *demand, const struct gl_flow *flow);

#endif
