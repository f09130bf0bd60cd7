/* Passes of local search over a forest.  Large ones are split into a fixed
 * number of shards, whatever the thread count, which work in frozen layers and
 * see each other's moves after every batch. */
#ifndef GL_ROUTE_BALANCE_H
#define GL_ROUTE_BALANCE_H

#include "route/trees/run.h"

/* Moves switches to cheaper exits.  'load' must be current. */
struct gl_balancing {
    /* If above 0, only paths that detour or cross an arc with more load over
     * rate than this may move. */
    double overload;

    bool after_fault; /* Overloaded paths may grow longer. */
    bool relayer;     /* For the bases: pairs may change layers. */
    /* Until this many moves are made, other paths may move too. */
    uint64_t free_moves;
};

/* 'forest' has each switch's trees together. */
bool gl_balance(struct gl_run *run, const struct gl_forest *forest,
                const struct gl_balancing *balancing);

#endif
