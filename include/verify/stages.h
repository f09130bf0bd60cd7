/* The verifier's check of one stage of an update.  It shares no code with the
 * planner. */
#ifndef GL_VERIFY_STAGES_H
#define GL_VERIFY_STAGES_H

#include "model/transit.h"

struct gl_stage_check;

/* Returns a check for gl_stage_check_free(), or NULL if memory runs out.  It
 * keeps 'now', of which the tables and multicast may change between stages.
 * 'goal' is the 'ports' of the routing that the stages lead to, or NULL.  It
 * only saves time: a route that has reached it is not followed again, unless
 * it changes. */
struct gl_stage_check *gl_stage_check_create(const struct gl_snapshot *now,
                                             const uint8_t *goal,
                                             unsigned threads,
                                             struct gl_error *err);
void gl_stage_check_free(struct gl_stage_check *check);

/* Returns true if 'stage' keeps the promises in its header, for every subset of
 * its entries and of those that are unsure.  Otherwise fails with GL_UNSAFE or
 * GL_NO_MEMORY.  An empty stage tests the snapshot for credit loops. */
bool gl_verify_stage(struct gl_stage_check *check, const struct gl_stage *stage,
                     struct gl_error *err);

#endif
