/* Lays out a fabric from nothing.  The shape picks the first plan; others are
 * tried only where that one detours. */
#ifndef GL_ROUTE_FRESH_H
#define GL_ROUTE_FRESH_H

#include "plans.h"

/* Returns the best draft, balanced, or NULL if memory runs out.  Fills in what
 * the report advises. */
struct gl_draft *gl_lay_out(const struct gl_task *task,
                            struct gl_route_report *report);

#endif
