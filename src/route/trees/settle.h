/* Completes the trees of a forest in the layers that pairs have.  In rising
 * order of harm: grow outwards through turns that fit; move a few switches;
 * force a path, evicting the light turns in its way; escape along the escape
 * tree, which always works where every layer holds it. */
#ifndef GL_ROUTE_SETTLE_H
#define GL_ROUTE_SETTLE_H

#include "draft.h"

struct gl_settling {
    unsigned search_budget;
    bool takes_first; /* Any path that fits will do, whatever its price. */
    bool is_thrifty;  /* Any detour is better than a new turn. */
    bool may_relayer; /* A stuck pair may try other layers. */
    bool may_evict;
    bool is_limited; /* It leaves gaps rather than paths too long for the SA. */
    unsigned share;  /* It gets one in so many of a stage's steps; 0 is all. */
};

/* Leaves the forest with gaps if it gives up.  Each switch's first tree in it
 * has the ports of its first base.  The loads must be the forest's, and stay
 * so. */
bool gl_settle(struct gl_draft *draft, const struct gl_forest *forest,
               const struct gl_settling *settling);

/* Routes again the paths of a whole forest that are too long for the SA, and
 * leaves long only those for which no room can be made. */
bool gl_settle_long_paths(struct gl_draft *draft,
                          const struct gl_forest *forest);

/* gl_fit_forest() for an escape tree that was only proposed, which it then
 * completes. */
bool gl_fit_with_escape_tree(struct gl_draft *draft,
                             const struct gl_forest *forest);

#endif
