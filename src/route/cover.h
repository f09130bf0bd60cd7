/* Whether a switch has two disjoint paths among a few trees to one root. */
#ifndef GL_ROUTE_COVER_H
#define GL_ROUTE_COVER_H

#include "run.h"

struct gl_cover {
    const struct gl_graph *graph;
    struct gl_tree trees[GL_MAX_VARIANTS];
    unsigned n_trees;
    uint8_t *users;        /* By arc; zero between calls. */
    gl_switch_id *subtree; /* What gl_cover_list_subtree() found. */
    uint32_t n_subtree;
};

/* Check 'memory' for failure. */
void gl_cover_init(struct gl_cover *cover, const struct gl_graph *graph,
                   struct gl_arena *memory);

bool gl_is_covered(struct gl_cover *cover, gl_switch_id sw);

/* Lists the switches whose path in 'tree' passes 'top', and 'top' first. */
void gl_cover_list_subtree(struct gl_cover *cover, const struct gl_tree *tree,
                           gl_switch_id top);

/* How many listed switches have hosts and are covered. */
uint32_t gl_count_covered(struct gl_cover *cover);

#endif
