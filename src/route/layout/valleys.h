/* The paths of a fat tree that go down and then up again.  One lane holds all
 * the others, so only these can need further lanes. */
#ifndef GL_ROUTE_VALLEYS_H
#define GL_ROUTE_VALLEYS_H

#include "route/trees/draft.h"

enum { GL_VALLEY_LANES = 4 };

/* The share of the pairs with traffic whose shortest paths all have a valley.
 * With a draft that folds by turn and has all turns in lane 0, it also wishes
 * for one such path each, and moves just the turns up to its last valley to
 * other lanes. */
double gl_find_valleys(const struct gl_task *task, struct gl_draft *draft,
                       struct gl_arena *memory);

#endif
