/* Tells the routes that must be followed at each stage from those that are
 * final, whose dependencies the search for a loop may keep on record. */
#ifndef GL_VERIFY_STAGES_ROUTES_H
#define GL_VERIFY_STAGES_ROUTES_H

#include "stages_loop.h"

struct gl_route_sorter {
    const struct gl_snapshot *now;
    const uint8_t *goal; /* If NULL, no route is final. */
    struct gl_row_in_transit *rows;
    gl_switch_id *queue;
    bool *everyone;
    bool moves_whole_rows;
    struct gl_arena *memory; /* A failure of either function shows here. */
};

void gl_route_sorter_init(struct gl_route_sorter *sorter,
                          const struct gl_snapshot *now, const uint8_t *goal,
                          struct gl_row_in_transit *rows,
                          struct gl_arena *memory);

/* Before each search.  Erases the record if a route on it has changed. */
void gl_sort_routes(struct gl_route_sorter *sorter,
                    struct gl_loop_search *search);

#endif
