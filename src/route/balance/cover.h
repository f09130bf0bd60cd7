/* Whether a switch has two disjoint paths among a few trees to one root. */
#ifndef GL_ROUTE_COVER_H
#define GL_ROUTE_COVER_H

#include "route/trees/draft.h"

struct gl_cover {
    const struct gl_graph *graph;
    struct gl_tree trees[GL_MAX_VARIANTS];
    unsigned n_trees;
    bool by_trunk;                     /* Parallel cables count as one link. */
    unsigned lengths[GL_MAX_VARIANTS]; /* Of the latest call's paths. */
    int64_t effort;                    /* Counts down the hops walked. */
    /* By link: the latest call that crossed it, with a low bit for each tree
     * that did. */
    uint64_t *users, call;
};

/* Check 'memory' for failure. */
void gl_cover_init(struct gl_cover *cover, const struct gl_graph *graph,
                   struct gl_arena *memory);

bool gl_is_covered(struct gl_cover *cover, gl_switch_id sw);

/* After gl_is_covered() has failed for the switch that 'first' leaves: the
 * length of the path by that link in one tree, if it would be disjoint from
 * another tree's, and else GL_UNROUTED. */
unsigned gl_length_if_apart(struct gl_cover *cover, unsigned variant,
                            const struct gl_link *first);

#endif
