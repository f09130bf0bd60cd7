/* Fits candidate paths into the CDG.  If their turns hold no cycle they are
 * taken whole; otherwise the lightest turn of each cycle gives way.  Weights
 * are by [state * n_turns + turn]. */
#ifndef GL_ROUTE_FIT_H
#define GL_ROUTE_FIT_H

#include "draft.h"

/* Adds a tree's traffic to 'weights', times 'sign'.  'flow' is scratch space,
 * by switch. */
void gl_weigh_tree(struct gl_view *view, const struct gl_tree *tree, float sign,
                   float (*flow)[GL_N_SLS], float *weights);

/* Starts the turns anew, with the escape tree and then, heaviest first, those
 * that have a weight above 0. */
bool gl_fit_weights(struct gl_draft *draft, unsigned search_budget,
                    const float *weights);

/* Starts them anew from the escape tree and what 'forest' takes, unroutes the
 * switches that do not fit, and sums the loads. */
bool gl_fit_forest(struct gl_draft *draft, const struct gl_forest *forest);

/* Unroutes the switches whose paths cannot be admitted, and takes their flows
 * off the loads. */
void gl_trim(struct gl_view *view, const struct gl_tree *tree);

/* The same for the trees that take a turn which is in 'had' (by number), and
 * not allowed. */
void gl_trim_losers(struct gl_draft *draft, const struct gl_forest *forest,
                    const gl_states *had);

#endif
