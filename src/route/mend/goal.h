/* The peak load that the mender aims for.  It follows from the first tables and
 * the parts that are away, so it cannot creep up from event to event. */
#ifndef GL_ROUTE_MEND_GOAL_H
#define GL_ROUTE_MEND_GOAL_H

#include "state.h"

void gl_note_first_load(struct gl_mender *mender);
void gl_set_goal(struct gl_mender *mender);

/* Whether a peak is so far above the goal that gl_route() should take over. */
bool gl_is_poor(const struct gl_mender *mender, double peak);

#endif
