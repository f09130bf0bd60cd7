/* D-mod-k spreading (Zahavi, "D-Mod-K Routing Providing Non-Blocking Traffic
 * for Shift Permutations on Real Life Fat Trees", 2010): each LID of a tree
 * gets one main path down from the top, so that consecutive hosts share no
 * link.  Links take turns by their use so far, not by a formula, which also
 * suits trees with faults. */
#ifndef GL_ROUTE_DMODK_H
#define GL_ROUTE_DMODK_H

#include "route/trees/draft.h"

/* Returns the links of each row's path, lowest first and then NULL:
 * [row * n_levels + step].  NULL if 'memory' runs out. */
const struct gl_link **gl_dmodk_paths(const struct gl_draft *draft,
                                      struct gl_arena *memory);

#endif
