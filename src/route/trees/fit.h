/* Turns wishes into layers.  Wishes without a cycle are taken whole; otherwise
 * the lightest turn of each cycle gives way. */
#ifndef GL_ROUTE_FIT_H
#define GL_ROUTE_FIT_H

#include "run.h"

/* From wished-for turns to layers. */

/* What a pair of switches weighs besides its hosts' traffic. */
#define GL_SWITCH_TRAFFIC 0.01F

/* Adds to weights[state * n_turns + turn] the traffic of the run's open view,
 * times 'sign'.  'flow' is scratch space, by switch. */
void gl_weigh_view(struct gl_run *run, float sign, float (*flow)[GL_N_SLS],
                   float *weights);

/* Rebuilds the layers from the spanning forest and then, heaviest first, the
 * turns with a weight above 0 in weights[state * n_turns + turn]. */
bool gl_fit_weights(struct gl_run *run, const float *weights,
                    unsigned n_states);

/* Rebuilds the layers from what 'forest' uses, with the turns in 'urgent' (by
 * turn; may be NULL) first, and unroutes the switches that no longer fit.  Like
 * gl_trim_forest(), it sums the forest's loads. */
bool gl_fit_forest(struct gl_run *run, const struct gl_forest *forest,
                   const gl_states *urgent);

/* The same after completing the spanning forest. */
bool gl_fit_with_span(struct gl_run *run, const struct gl_forest *forest);

/* Unroutes the switches of the open view whose paths cannot be admitted. */
void gl_trim(struct gl_run *run);
void gl_trim_forest(struct gl_run *run, const struct gl_forest *forest);

#endif
