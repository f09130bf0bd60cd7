/* One threaded pass over a forest for its loads and the turns that it uses.
 * Flows are multiples of 1/128, so sums are exact in any order. */
#ifndef GL_ROUTE_TALLY_H
#define GL_ROUTE_TALLY_H

#include "run.h"

/* The run's 'load', from the routed parts of a forest. */

void gl_clear_loads(struct gl_run *run);
void gl_add_loads(struct gl_run *run, const struct gl_forest *forest);
void gl_sum_loads(struct gl_run *run, const struct gl_forest *forest);

/* Sums the loads, and marks the forest's turns as allowed, unchecked. */
void gl_wish_used_turns(struct gl_run *run, const struct gl_forest *forest);

#endif
