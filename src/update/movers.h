/* The switches whose route to one LID an update can change: those whose entry
 * differs from the goal, and all that send through them.  After a fault they
 * are few, and the routes of the others need to be followed only once. */
#ifndef GL_UPDATE_MOVERS_H
#define GL_UPDATE_MOVERS_H

#include "model/fabric.h"

struct gl_movers {
    const gl_switch_id *ids; /* Ascending. */
    uint32_t count;
};

#define GL_FOR_EACH_MOVER(SW, MOVERS)                                          \
    for (gl_switch_id SW##_at = 0, SW;                                         \
         SW##_at < (MOVERS).count && ((SW) = (MOVERS).ids[SW##_at], 1);        \
         SW##_at++)

struct gl_mover_search {
    const struct gl_fabric *fabric;
    struct gl_movers everyone;
    gl_switch_id *found;
    bool *is_found;
    struct gl_arena *memory; /* Has the lists.  A failure shows here. */
};

void gl_mover_search_init(struct gl_mover_search *search,
                          const struct gl_fabric *fabric,
                          struct gl_arena *memory);

/* Returns 'everyone' in place of a list that would be larger than the row. */
struct gl_movers gl_find_movers(const struct gl_mover_search *search,
                                const uint8_t *held, const uint8_t *goal);

#endif
