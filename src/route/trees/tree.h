/* The routes of all switches towards one LID.  A switch that has a port in a
 * tree arrives at its root, except in trees that are only proposed. */
#ifndef GL_ROUTE_TREE_H
#define GL_ROUTE_TREE_H

#include "route/cdg/cdg.h"

struct gl_tree {
    gl_switch_id root;
    float weight; /* Switch s sends senders[s] times this. */
    const float *senders;
    uint8_t *ports; /* By switch; GL_NO_PORT at the root and where unrouted. */

    /* NULL, or the ports that it had, by the switches' earlier numbers. */
    const uint8_t *former;

    /* The trees of a port's LIDs have their ports one after the other. */
    uint8_t offset, n_lids;
    uint8_t variant; /* The base it starts from, modulo their number. */
};

struct gl_forest {
    struct gl_tree *trees;
    uint32_t n_trees;
};

#define GL_FOR_EACH_TREE(TREE, FOREST)                                         \
    for (const struct gl_tree *TREE = (FOREST)->trees;                         \
         (TREE) < (FOREST)->trees + (FOREST)->n_trees; (TREE)++)

/* Whether every switch of the root's island has a port. */
bool gl_tree_is_whole(const struct gl_graph *graph, const struct gl_tree *tree);
bool gl_forest_is_whole(const struct gl_graph *graph,
                        const struct gl_forest *forest);

/* Lists 'top' and then the switches whose path passes it, nearest first.
 * Returns how many, or 0 if that is more than 'room'. */
uint32_t gl_list_branch(const struct gl_graph *graph,
                        const struct gl_tree *tree, gl_switch_id top,
                        gl_switch_id *list, uint32_t room);

/* Admits the turns of the path that starts with 'first' and then follows
 * 'tree'.  The caller concludes. */
bool gl_admit_path(struct gl_cycle_check check, const struct gl_tree *tree,
                   const struct gl_link *first, gl_states states);

/* The states in which some turn of such a path is known to be refused. */
gl_states gl_refusals(const struct gl_route_cdg *cdg,
                      const struct gl_tree *tree, const struct gl_link *first);

unsigned gl_path_length(const struct gl_graph *graph,
                        const struct gl_tree *tree, gl_switch_id sw);

/* The tree of the same port's LID at 'offset'. */
static inline struct gl_tree gl_sibling(const struct gl_graph *graph,
                                        const struct gl_tree *tree,
                                        unsigned offset)
{
    struct gl_tree sibling = *tree;

    sibling.ports += ((ptrdiff_t)offset - tree->offset) * graph->n_switches;
    sibling.offset = (uint8_t)offset;
    return sibling;
}

/* NULL at the root and where unrouted. */
static inline const struct gl_link *gl_next_link(const struct gl_graph *graph,
                                                 const struct gl_tree *tree,
                                                 gl_switch_id sw)
{
    return gl_link_at(graph, sw, tree->ports[sw]);
}

static inline bool gl_is_routed(const struct gl_tree *tree, gl_switch_id sw)
{
    return tree->ports[sw] != GL_NO_PORT || sw == tree->root;
}

static inline float gl_own_flow(const struct gl_tree *tree, gl_switch_id sw)
{
    return tree->senders[sw] * tree->weight;
}

/* Visits the links from switch SW to the root of TREE. */
#define GL_FOR_EACH_HOP(LINK, GRAPH, TREE, SW)                                 \
    for (const struct gl_link *LINK = gl_next_link(GRAPH, TREE, SW); (LINK);   \
         (LINK) = gl_next_link(GRAPH, TREE, (LINK)->to))

#endif
