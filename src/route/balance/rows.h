/* From the bases to a balanced tree for every LID. */
#ifndef GL_ROUTE_ROWS_H
#define GL_ROUTE_ROWS_H

#include "route/trees/run.h"

/* Balances 'forest', whose loads are counted, as suits the shape. */
bool gl_even_out(struct gl_run *run, const struct gl_forest *forest);

/* Fills the empty rows in 'forest' from the bases and balances them.  'load'
 * holds the other rows' traffic. */
bool gl_fill_rows(struct gl_run *run, const struct gl_forest *forest);

#endif
