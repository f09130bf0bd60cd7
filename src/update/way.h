/* A way on from where no entry can change, as moves and then as stages. */
#ifndef GL_UPDATE_WAY_H
#define GL_UPDATE_WAY_H

#include "ledger.h"

/* The moves that are still to make. */
struct gl_way {
    struct gl_move_made *moves;
    uint32_t n_moves;
};

/* Sets 'n_left' as gl_update_find_way() does.  The moves live as long as the
 * planner.  Returns false if memory runs out. */
bool gl_way_find(struct gl_way *way, struct gl_planner *planner,
                 const struct gl_way_rules *rules, uint64_t *n_left);

/* Moves as many as it can into the stage that the planner has started, and
 * returns whether any of them halts a route. */
bool gl_way_fill(struct gl_way *way, struct gl_planner *planner);

#endif
