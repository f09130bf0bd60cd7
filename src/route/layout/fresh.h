/* Lays out a fabric that has no history.
 *
 * A strategy (strategies.h) proposes one tree for each switch, and finish.h
 * balances the result.  The shape picks the first strategy:
 *
 *   tree       up-down paths on one lane (Schroeder et al., "Autonet", 1991)
 *   grid       dimension order with datelines (Dally and Seitz, 1987)
 *   irregular  the turns that shortest paths need most, admitted first
 *
 * By default there is one layer, and each turn picks the next lane
 * (lanes.h), so the routes are safe on any SL.  Per-pair layers are LASH
 * (pairs.h).
 *
 * Others are tried where the first falls short.  Two tables in fresh.c say for
 * each shape which strategy is due when, and how it is compared (compare.h). */
#ifndef GL_ROUTE_FRESH_H
#define GL_ROUTE_FRESH_H

#include "strategies.h"

/* Returns the best draft, balanced, or NULL if memory runs out.  Fills in what
 * the report advises. */
struct gl_draft *gl_lay_out(const struct gl_task *task,
                            struct gl_route_report *report);

#endif
