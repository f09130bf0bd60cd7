/* From the bases to a balanced tree for every LID. */
#ifndef GL_ROUTE_ROWS_H
#define GL_ROUTE_ROWS_H

#include "route/trees/draft.h"

/* Fills the rows in 'forest' from the bases and balances them, as suits the
 * shape.  The loads must be those of the other rows, and end as those of all.
 */
bool gl_fill_rows(struct gl_draft *draft, const struct gl_forest *forest);

/* A load over rate that no routes can stay below. */
double gl_least_peak(const struct gl_draft *draft);

#endif
