/* The search for a credit loop while entries may hold either of two ports. */
#ifndef GL_VERIFY_STAGES_LOOP_H
#define GL_VERIFY_STAGES_LOOP_H

#include <string.h>

#include "model/transit.h"

/* The routes to one LID.  Each switch may use either port. */
struct gl_row_in_transit {
    const struct gl_end *to; /* NULL if nobody owns the LID. */
    const uint8_t *ports[2];

    /* By switch: its route is followed at each stage.  NULL for none.  Routes
     * from the others may never pass such a switch. */
    const bool *is_moving;
    bool is_recorded; /* The routes of all others are. */
    bool has_arrived; /* Those that were moving are to be recorded too. */
};

/* The first such switch from 'sw' on, or else 'n_switches'. */
static inline gl_switch_id gl_next_moving(const struct gl_row_in_transit *row,
                                          gl_switch_id sw, uint32_t n_switches)
{
    const bool *found = row->is_moving
                            ? memchr(row->is_moving + sw, true, n_switches - sw)
                            : NULL;

    return found ? (gl_switch_id)(found - row->is_moving) : n_switches;
}

struct gl_loop_search;

/* NULL if 'memory' runs out.  Keeps 'now' and 'rows'. */
struct gl_loop_search *gl_loop_search_create(const struct gl_snapshot *now,
                                             struct gl_row_in_transit *rows,
                                             unsigned threads,
                                             struct gl_arena *memory);

/* Returns a channel that is in or behind a credit loop, or GL_NONE.  The
 * dependencies of routes that do not move are recorded for all later calls. */
gl_channel_id gl_find_loop_in_transit(struct gl_loop_search *search);

void gl_erase_record(struct gl_loop_search *search);

#endif
