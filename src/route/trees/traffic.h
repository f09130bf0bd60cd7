/* Seeds the first layer from the traffic that shortest paths would put on each
 * turn if they split evenly. */
#ifndef GL_ROUTE_TRAFFIC_H
#define GL_ROUTE_TRAFFIC_H

#include "run.h"

/* Fills the first layer with the turns that shortest paths want
 * most, or for a tree with its up-then-down turns. */
bool gl_seed_layer(struct gl_run *run);

/* Makes a tree's valleys give way first in the first layer. */
void gl_discount_valleys(const struct gl_graph *graph, float *weights);

/* Refuses further valleys in a large tree's first layer: they rarely fit, and
 * finding that out is slow. */
void gl_refuse_valleys(struct gl_run *run);

/* Whether a tree's bases take jobs' traffic down and then up again. */
bool gl_jobs_cross_valleys(struct gl_run *run);

#endif
