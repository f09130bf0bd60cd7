/* Forces a turn into the layers, by evicting the lightest set of turns that
 * breaks all the cycles it would close. */
#ifndef GL_ROUTE_EVICT_H
#define GL_ROUTE_EVICT_H

#include "run.h"

struct gl_evictor;

/* Weighs the turns by the first bases.  NULL if 'memory' runs out. */
struct gl_evictor *gl_evictor_create(struct gl_run *run,
                                     struct gl_arena *memory);

/* Adds or, with 'sign' -1, removes the weight of the base in the run's view. */
void gl_evictor_weigh(struct gl_evictor *evictor, float sign);

/* Routes 'sw', in the base that the run's view has open, through the neighbour
 * whose path takes least harm to force.  Sets 'harmed' (by root) for the bases
 * that lose a turn.  Returns false if no path can be forced. */
bool gl_force_switch(struct gl_evictor *evictor, gl_switch_id sw, bool *harmed);

/* Forces the spanning forest's turns, which always can be. */
void gl_force_span(struct gl_evictor *evictor, bool *harmed);

#endif
