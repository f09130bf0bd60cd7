/* Work on a forest's trees, shared out so that the result does not depend on
 * the thread count.  A fixed number of shards work in sealed turns, on loads of
 * their own, and see each other's changes after every batch. */
#ifndef GL_ROUTE_SHARDS_H
#define GL_ROUTE_SHARDS_H

#include "draft.h"

/* 'view' has the loads to go by.  A switch's trees come to one shard. */
typedef void gl_tree_work(void *context, unsigned shard, struct gl_view *view,
                          const struct gl_tree *tree);

static inline bool gl_is_worth_threads(const struct gl_graph *graph,
                                       const struct gl_forest *forest)
{
    return (uint64_t)forest->n_trees * graph->n_switches >= GL_THREADED_ENTRIES;
}

/* Visits every tree of 'forest', which has each switch's trees together, with
 * prices that follow the draft's loads.  Unless the turns are sealed there is
 * one shard, with the draft's own view.  Otherwise the others may be crowding
 * the same links, so a shard counts its changes 'echo' times: 1, 2 or 4. */
void gl_work_in_shards(struct gl_draft *draft, const struct gl_forest *forest,
                       unsigned echo, gl_tree_work *work, void *context);

#endif
