/* Forces turns in, by evicting the lightest set of others that breaks all the
 * cycles which they would close.  Trees that lose a turn must be trimmed. */
#ifndef GL_ROUTE_EVICT_H
#define GL_ROUTE_EVICT_H

#include "cut.h"

struct gl_evictor {
    struct gl_draft *draft;
    struct gl_cutter cutter;
    float (*flow)[GL_N_SLS];

    /* By root: its base has lost a turn.  For the caller to clear. */
    bool *is_harmed;

    gl_states *evicted; /* By turn, for gl_trim_losers(). */
};

/* Weighs the turns by the first bases.  Check 'memory' for failure. */
void gl_evictor_init(struct gl_evictor *evictor, struct gl_draft *draft,
                     struct gl_arena *memory);

/* Adds or, with 'sign' -1, removes the weight of a first base. */
void gl_evictor_weigh(struct gl_evictor *evictor, gl_switch_id root,
                      float sign);

/* Routes 'sw', in the first base that the draft's view has begun, through the
 * neighbour whose path takes least harm to force.  Returns false if no path of
 * at most 'most_hops' can be forced. */
bool gl_force_switch(struct gl_evictor *evictor, gl_switch_id sw,
                     unsigned most_hops);

/* Forces the spanning forest's turns, which always can be. */
void gl_force_span(struct gl_evictor *evictor);

#endif
