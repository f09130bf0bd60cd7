/* Finds the lightest set of turns that breaks all the cycles which another turn
 * would close.  Weights are in pairs of typical switches. */
#ifndef GL_ROUTE_CUT_H
#define GL_ROUTE_CUT_H

#include "draft.h"
#include "route/cdg/order.h"
#include "route/graph/heap.h"

#define GL_IMMOVABLE 1e9F

struct gl_cutter {
    const struct gl_route_cdg *cdg;
    const struct gl_draft *draft; /* May be NULL. */
    float *weights;               /* [state * n_turns + turn] */
    float pair_weight;

    /* By link: NULL, or the arc of a turn from it that must stay.  The escape
     * tree's turns always do. */
    const struct gl_link **kept;

    /* The latest cut leaves the first 'size' vertices of 'set'. */
    gl_vertex_id *set;
    uint32_t size;

    int64_t effort; /* Counts down; the caller sets it. */
    struct gl_cut_vertex *vertices;
    uint32_t search;
    struct gl_heap heap;
};

/* Starts with no weights.  Check 'memory' for failure. */
void gl_cutter_init(struct gl_cutter *cutter, const struct gl_draft *draft,
                    struct gl_arena *memory);

/* The same for a CDG without a draft, so with no escape tree. */
void gl_cutter_init_bare(struct gl_cutter *cutter,
                         const struct gl_route_cdg *cdg,
                         struct gl_arena *memory);

void gl_add_to_turn(struct gl_cutter *cutter, struct gl_turn_dependency turn,
                    float pairs);

/* For a turn that closes a cycle.  Returns GL_IMMOVABLE if there is no cut. */
double gl_find_cut(struct gl_cutter *cutter, struct gl_turn_dependency turn);

/* Lists the turns of the latest cut that leave its vertex number 'place'. */
unsigned gl_list_cut(const struct gl_cutter *cutter, uint32_t place,
                     struct gl_turn_dependency *list);

#endif
