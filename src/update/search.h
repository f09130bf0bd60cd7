/* Finds a schedule when no entry can take its port in the goal.
 *
 * A move that is refused raises the price of the dependencies on its cycle that
 * the goal does without, and routes try other ports to get off dear
 * dependencies.  When that has stopped helping, the lightest routes in the way
 * halt. */
#ifndef GL_UPDATE_SEARCH_H
#define GL_UPDATE_SEARCH_H

#include "ledger.h"

struct gl_search_result {
    uint32_t n_moves; /* The first so many of the ledger's are the schedule. */
    uint64_t harm;    /* The weight of the routes that they halt. */

    /* Entries that they leave off the goal; GL_NO_SCHEDULE if they do not give
     * what is needed. */
    uint64_t n_left;
};

/* Spends the effort of a new ledger, in which a lack of memory shows. */
struct gl_search_result
gl_search_schedule(struct gl_ledger *ledger,
                   const struct gl_schedule_rules *rules, uint64_t seed);

#endif
