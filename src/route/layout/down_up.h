/* The traffic of a tree that has to go down and then up again.  One lane
 * holds all up-down paths, so only this can gain from further lanes. */
#ifndef GL_ROUTE_DOWN_UP_H
#define GL_ROUTE_DOWN_UP_H

#include "route/graph/task.h"

/* The flows that have a down-up turn on all their shortest paths; -1 if memory
 * runs out. */
double gl_count_down_up_flows(const struct gl_task *task);

#endif
