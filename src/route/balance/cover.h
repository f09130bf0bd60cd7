/* Whether a switch has two disjoint paths among a few trees to one root. */
#ifndef GL_ROUTE_COVER_H
#define GL_ROUTE_COVER_H

#include "route/trees/draft.h"

struct gl_cover {
    const struct gl_graph *graph;
    struct gl_tree trees[GL_MAX_VARIANTS];
    unsigned n_trees;
    int64_t effort; /* Counts down the hops walked. */
    /* By link: the latest call that crossed it, with a low bit for each tree
     * that did. */
    uint64_t *users, call;
};

/* Check 'memory' for failure. */
void gl_cover_init(struct gl_cover *cover, const struct gl_graph *graph,
                   struct gl_arena *memory);

bool gl_is_covered(struct gl_cover *cover, gl_switch_id sw);

/* How many of 'switches' have hosts and are covered. */
uint32_t gl_count_covered(struct gl_cover *cover, const gl_switch_id *switches,
                          uint32_t n_switches);

#endif
