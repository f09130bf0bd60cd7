/* Finds the lightest set of turns that breaks all the cycles which another turn
 * would close.  Weights are in pairs of typical switches. */
#ifndef GL_ROUTE_CUT_H
#define GL_ROUTE_CUT_H

#include "route/graph/heap.h"
#include "run.h"

#define GL_IMMOVABLE 1e9F

struct gl_cutter {
    struct gl_run *run;
    float *weights; /* [state * n_turns + turn] */
    float pair_weight;

    /* By arc: the exit of a turn that must stay, or GL_NO_EXIT.  The spanning
     * forest's turns always do. */
    uint8_t *kept_exit;

    /* The latest cut leaves the first 'size' nodes of 'set'. */
    uint32_t *set, size;

    struct gl_cut_node *nodes;
    uint32_t search;
    struct gl_heap heap;
};

/* Starts with no weights.  Check 'memory' for failure. */
void gl_cutter_init(struct gl_cutter *cutter, struct gl_run *run,
                    struct gl_arena *memory);

float gl_weight_of_turn(const struct gl_cutter *cutter,
                        struct gl_admission turn);
void gl_add_to_turn(struct gl_cutter *cutter, struct gl_admission turn,
                    float pairs);

/* For a turn that closes a cycle.  Returns GL_IMMOVABLE if there is no cut. */
double gl_find_cut(struct gl_cutter *cutter, struct gl_admission turn);

/* Lists the turns of the latest cut that leave its node number 'place'. */
unsigned gl_list_cut(const struct gl_cutter *cutter, uint32_t place,
                     struct gl_admission *turns);

#endif
