/* Finds a path for a switch that no neighbour's route will take, by moving a
 * few other switches onto it. */
#ifndef GL_ROUTE_RESCUE_H
#define GL_ROUTE_RESCUE_H

#include "run.h"

struct gl_rescue;

/* NULL if 'memory' runs out. */
struct gl_rescue *gl_rescue_create(struct gl_run *run, struct gl_arena *memory);

/* Lets later searches find long paths too. */
void gl_rescue_deepen(struct gl_rescue *rescue);

/* Routes 'sw' in the run's open view, and pins the switches on its path so
 * that later rescues leave them.  Paths through the moved switches may no
 * longer fit: reopen and trim the view afterwards. */
bool gl_rescue(struct gl_rescue *rescue, gl_switch_id sw, bool *pinned);

#endif
