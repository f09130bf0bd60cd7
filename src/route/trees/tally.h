/* One threaded pass over a forest, for its loads and the turns that it takes.
 * It also removes the ports that lead nowhere. */
#ifndef GL_ROUTE_TALLY_H
#define GL_ROUTE_TALLY_H

#include "draft.h"

/* Adds to the draft's loads, or replaces them. */
void gl_add_loads(struct gl_draft *draft, const struct gl_forest *forest);
void gl_sum_loads(struct gl_draft *draft, const struct gl_forest *forest);

/* Sums the loads, and returns the states in which the forest takes each turn,
 * by number.  NULL if 'memory' runs out. */
gl_states *gl_list_used_turns(struct gl_draft *draft,
                              const struct gl_forest *forest,
                              struct gl_arena *memory);

#endif
