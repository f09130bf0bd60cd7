/* Local search on one LID's tree: a switch moves, with all that flows through
 * it, to the exit that lowers the total cost. */
#ifndef GL_ROUTE_IMPROVE_H
#define GL_ROUTE_IMPROVE_H

#include "balance.h"
#include "cost.h"
#include "cover.h"
#include "route/graph/choices.h"

struct gl_improver {
    struct gl_run *run;
    const struct gl_balancing *goal;
    struct gl_costs costs;
    struct gl_cover cover;
    /* For shortest paths to 'listed_root'; all exits if that is GL_NONE. */
    struct gl_choices choices;
    gl_switch_id listed_root;

    bool *overloaded; /* By switch: its path crosses an overloaded arc. */
    uint64_t n_moves;
    double gain; /* Adds up over all moves. */
};

void gl_improve_tree(struct gl_improver *improver, const struct gl_tree *tree);

#endif
