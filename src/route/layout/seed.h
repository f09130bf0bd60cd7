/* Fills one layer with turns, before there are any paths. */
#ifndef GL_ROUTE_SEED_H
#define GL_ROUTE_SEED_H

#include "route/trees/draft.h"

/* Admits the escape tree, and the turns that shortest paths would want most if
 * they split evenly or, in one lane of a tree, all that go up and then down. */
bool gl_seed_layer(struct gl_draft *draft);

#endif
