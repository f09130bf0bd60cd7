/* Lowers the price of a forest whose loads are counted, by moving switches. */
#ifndef GL_ROUTE_BALANCE_H
#define GL_ROUTE_BALANCE_H

#include "improve.h"

/* Up to so many passes over all trees.  Seals the turns of a large forest. */
bool gl_balance(struct gl_draft *draft, const struct gl_forest *forest,
                const struct gl_moving *moving, unsigned most_passes);

/* Moves only paths that cross a link with more load over rate than 'goal', the
 * worst first.  It follows branches, and never passes over a table. */
bool gl_relieve(struct gl_draft *draft, const struct gl_forest *forest,
                const struct gl_moving *moving, double goal);

/* Draws traffic onto the links of some channels, by moving only the switches
 * that they start at. */
bool gl_attract(struct gl_draft *draft, const struct gl_moving *moving,
                const gl_channel_id *channels, uint32_t n_channels);

#endif
