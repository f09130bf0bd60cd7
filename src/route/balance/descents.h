/* Gives each LID of a tree one path down from the top, the next in rotation.
 * Consecutive hosts then share no link, which is what shift traffic needs. */
#ifndef GL_ROUTE_DESCENTS_H
#define GL_ROUTE_DESCENTS_H

#include "route/trees/draft.h"

/* Returns the links of each row's path, lowest first and then NULL:
 * [row * n_levels + step].  NULL if 'memory' runs out. */
const struct gl_link **gl_plan_descents(const struct gl_draft *draft,
                                        struct gl_arena *memory);

#endif
