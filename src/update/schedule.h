/* How to go on when no entry can change, as moves and then as stages. */
#ifndef GL_UPDATE_SCHEDULE_H
#define GL_UPDATE_SCHEDULE_H

#include "ledger.h"

/* The moves that are still to make. */
struct gl_schedule {
    struct gl_move_made *moves;
    uint32_t n_moves;
};

/* Sets 'n_left' as gl_update_find_schedule() does.  The moves live as long as
 * the planner.  Returns false if memory runs out. */
bool gl_schedule_find(struct gl_schedule *schedule, struct gl_planner *planner,
                      const struct gl_schedule_rules *rules, uint64_t *n_left);

/* Moves as many as it can into the stage that the planner has started, and
 * returns whether any of them halts a route. */
bool gl_schedule_fill(struct gl_schedule *schedule, struct gl_planner *planner);

#endif
