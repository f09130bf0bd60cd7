/* Completes one tree in layers that are fixed. */
#ifndef GL_ROUTE_COMPLETE_H
#define GL_ROUTE_COMPLETE_H

#include "grow.h"
#include "rescue.h"

struct gl_completion {
    struct gl_run *run;
    struct gl_rescue *rescue;
    struct gl_growth growth; /* Lists the switches that were left out. */
    bool *pinned;
};

/* Check 'memory' for failure. */
void gl_completion_init(struct gl_completion *completion, struct gl_run *run,
                        struct gl_arena *memory);

/* These return whether the tree is whole, and leave it open in the run's view.
 */

/* Grows shortest paths only. */
bool gl_complete_shortest(struct gl_completion *completion,
                          const struct gl_tree *tree);

/* Grows any paths, and moves a few switches for those that find none. */
bool gl_complete(struct gl_completion *completion, const struct gl_tree *tree);

/* After that has failed, moves the stuck switches onto their paths in 'safe', a
 * whole tree to the same root that fits. */
void gl_escape_along(struct gl_completion *completion,
                     const struct gl_tree *tree, const struct gl_tree *safe);

/* Completes 'tree' with new paths no longer than those of such a tree. */
void gl_complete_like(struct gl_completion *completion,
                      const struct gl_tree *tree, const struct gl_tree *safe);

#endif
