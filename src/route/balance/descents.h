/* Gives each LID of a tree one path down from the top, the next in rotation.
 * Consecutive hosts then share no link, which is what shift traffic needs. */
#ifndef GL_ROUTE_DESCENTS_H
#define GL_ROUTE_DESCENTS_H

#include "route/trees/tree.h"

struct gl_rotation {
    const struct gl_graph *graph;
    uint32_t clock;
    uint32_t *descents; /* By arc: the LIDs whose path it is on. */
    uint32_t *last_used, *plane_last_used; /* By switch. */

    /* By switch: the first top switch above it.  Spines of different pods that
     * agree in this meet at the top, and rotate as one. */
    gl_switch_id *plane;
};

/* Check 'memory' for failure. */
void gl_rotation_init(struct gl_rotation *rotation,
                      const struct gl_graph *graph, struct gl_arena *memory);

/* Lists the arcs of the tree's main path, lowest first, and returns how many.
 */
unsigned gl_next_main_path(struct gl_rotation *rotation,
                           const struct gl_tree *tree, gl_arc_id *path);

#endif
