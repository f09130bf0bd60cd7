/* Grows a tree outwards from its root through turns that fit. */
#ifndef GL_ROUTE_GROW_H
#define GL_ROUTE_GROW_H

#include "run.h"

struct gl_growth {
    uint16_t *most_hops;    /* By switch; set by the caller. */
    gl_switch_id *unrouted; /* Those left out, with room for all. */
    uint32_t n_unrouted;
};

#define GL_ANY_NUMBER UINT32_MAX

/* Opens 'tree' in the run's view, keeps what fits and grows it, with new turns
 * for up to 'new_paths' switches.  Returns whether it is whole. */
bool gl_grow_tree(struct gl_run *run, struct gl_growth *growth,
                  const struct gl_tree *tree, uint32_t new_paths);

#endif
