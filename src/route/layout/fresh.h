/* Lays out a fabric that has no past.  The shape picks the first plan; others
 * are tried only where that one detours. */
#ifndef GL_ROUTE_FRESH_H
#define GL_ROUTE_FRESH_H

#include "route/trees/run.h"

/* The best layout for a fabric with no past, balanced. */
struct gl_run *gl_lay_out(const struct gl_task *task,
                          struct gl_route_report *report);

#endif
