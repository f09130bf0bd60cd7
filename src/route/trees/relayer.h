/* After a switch of a base has moved, finds layers for the pairs whose paths
 * moved with it.  A pair that no longer fits its own layer may take another
 * that holds all its paths both ways. */
#ifndef GL_ROUTE_RELAYER_H
#define GL_ROUTE_RELAYER_H

#include "draft.h"

enum { GL_MOST_MOVED = 96 };

struct gl_move {
    const struct gl_tree *tree;
    uint32_t n_switches;
    gl_switch_id switches[GL_MOST_MOVED];
};

/* Lists 'top' and the switches behind it; false if there are too many. */
bool gl_move_list(struct gl_move *move, const struct gl_graph *graph,
                  const struct gl_tree *tree, gl_switch_id top);

/* Admits the listed pairs' paths and gives them their layers, or else changes
 * nothing and returns false. */
bool gl_move_settle(const struct gl_move *move, const struct gl_draft *draft,
                    unsigned search_budget);

#endif
