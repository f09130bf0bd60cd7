/* The search for a credit loop while entries may hold either of two ports. */
#ifndef GL_CHECK_STAGES_LOOP_H
#define GL_CHECK_STAGES_LOOP_H

#include "model/transit.h"

/* The routes to one LID.  Each switch may use either port. */
struct gl_row_in_transit {
    const struct gl_end *to; /* NULL if nobody owns the LID. */
    const uint8_t *ports[2];
    enum gl_row_state { GL_ROW_MOVING, GL_ROW_ARRIVED, GL_ROW_RECORDED } state;
};

struct gl_loop_search;

/* NULL if 'memory' runs out.  Keeps 'now' and 'rows'. */
struct gl_loop_search *gl_loop_search_create(const struct gl_snapshot *now,
                                             struct gl_row_in_transit *rows,
                                             unsigned threads,
                                             struct gl_arena *memory);

/* Returns a channel that is in or behind a credit loop, or GL_NONE.  The waits
 * of rows that have arrived are recorded for all later calls. */
gl_channel_id gl_find_loop_in_transit(struct gl_loop_search *search);

#endif
