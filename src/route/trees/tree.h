/* The routes of all switches towards one LID. */
#ifndef GL_ROUTE_TREE_H
#define GL_ROUTE_TREE_H

#include "route/turns/layers.h"

struct gl_tree {
    gl_switch_id root;
    float weight;   /* The traffic that each host sends to it. */
    uint8_t *exits; /* By switch; GL_NO_EXIT at the root and where unrouted. */

    /* The trees of a port's LIDs have their exits one after the other. */
    uint8_t offset, n_lids;
    uint8_t variant; /* The base it starts from, modulo their number. */
};

/* Whether every switch of the root's island has an exit. */
bool gl_tree_is_whole(const struct gl_graph *graph, const struct gl_tree *tree);

bool gl_trees_are_equal(const struct gl_graph *graph, const struct gl_tree *a,
                        const struct gl_tree *b);

struct gl_forest {
    struct gl_tree *trees;
    uint32_t n_trees;
};

bool gl_forest_is_whole(const struct gl_graph *graph,
                        const struct gl_forest *forest);

/* Lists 'top' and then the switches whose path passes it.  Returns how many, or
 * 0 if that is more than 'room'. */
uint32_t gl_list_subtree(const struct gl_graph *graph,
                         const struct gl_tree *tree, gl_switch_id top,
                         gl_switch_id *list, uint32_t room);

/* The layers known to refuse a turn on the path from 'sw'. */
gl_states gl_refusals(const struct gl_layers *layers,
                      const struct gl_tree *tree, gl_switch_id sw);

enum { GL_UNROUTED = 0xffff };

/* A tree unpacked for work.  Arrays are by switch, except for 'order'. */
struct gl_view {
    const struct gl_graph *graph;
    const struct gl_tree *tree;
    gl_switch_id *order; /* The routed switches, nearest first. */
    uint32_t n_routed;
    bool is_shortest; /* Whole and with no detour, when it was opened. */

    /* The root whose shortest trees 'order' suits.  Whoever changes 'order'
     * sets it to GL_NONE. */
    gl_switch_id ordered_root;
    gl_arc_id *arc;
    gl_switch_id *parent;
    uint16_t *length;
    float *flow;      /* What leaves the switch for the root. */
    gl_states *needs; /* The states of that traffic. */
    bool *has_children;
    gl_states *fits; /* For the view's user. */
    float *price;    /* Likewise. */
    uint32_t *scratch;
};

/* Check 'memory' for failure. */
void gl_view_init(struct gl_view *view, const struct gl_graph *graph,
                  struct gl_arena *memory);

/* Unpacks 'tree', first removing the exits that do not lead to its root. */
void gl_view_open(struct gl_view *view, const struct gl_tree *tree);

/* Fills 'flow'. */
void gl_view_sum_flows(struct gl_view *view);

/* Fills 'has_children', and 'needs' from the layer of each switch's pair with
 * the root. */
void gl_view_sum_needs(struct gl_view *view, const struct gl_layers *layers,
                       const uint8_t *layer_of_pair);

/* Adds 'flow', times 'factor', to the loads of the tree's arcs. */
void gl_view_add_load(const struct gl_view *view, float factor, double *load);

/* Routes a switch through 'arc', whose far end is routed. */
void gl_view_attach(struct gl_view *view, gl_arc_id arc);

/* Admits the turns of the path that starts with 'first' and then follows
 * 'tree'.  On failure the caller undoes the admissions. */
bool gl_admit_path(struct gl_layers *layers, const struct gl_tree *tree,
                   gl_arc_id first, gl_states states);

/* Admits what it takes for a switch of the open view, with 'needs' filled, to
 * leave by 'arc' with all that flows through it.  Changes nothing on failure,
 * and leaves the move to the caller. */
bool gl_admit_move(const struct gl_view *view, struct gl_layers *layers,
                   gl_arc_id arc);

/* The tree of the same port's LID at 'offset'. */
static inline struct gl_tree gl_sibling(const struct gl_graph *graph,
                                        const struct gl_tree *tree,
                                        unsigned offset)
{
    struct gl_tree sibling = *tree;

    sibling.exits += ((ptrdiff_t)offset - tree->offset) * graph->n_switches;
    sibling.offset = (uint8_t)offset;
    return sibling;
}

static inline gl_arc_id gl_tree_arc(const struct gl_graph *graph,
                                    const struct gl_tree *tree, gl_switch_id sw)
{
    return graph->first_arc[sw] + tree->exits[sw];
}

/* Empty for GL_NO_SL. */
static inline gl_states gl_state_of_layer(uint8_t layer)
{
    return layer < GL_N_SLS ? (gl_states)(1U << layer) : 0;
}

/* The states in which 'arc' and the route on from its far end are usable,
 * where 'fits' has that answer for the far end, and a turn is usable in the
 * states of by_turn[turn] ^ flip. */
static inline gl_states gl_view_extend(const struct gl_view *view,
                                       const struct gl_layers *layers,
                                       gl_arc_id arc, const gl_states *by_turn,
                                       gl_states flip)
{
    gl_switch_id next = view->graph->heads[arc];

    if (next == view->tree->root)
        return GL_ALL_STATES;
    return (by_turn[gl_turn(view->graph, arc, view->arc[next])] ^ flip) &
           gl_states_before(layers, arc, view->fits[next]);
}

/* With 'fits' meaning that every turn is allowed. */
static inline gl_states gl_view_allowed(const struct gl_view *view,
                                        const struct gl_layers *layers,
                                        gl_arc_id arc)
{
    return gl_view_extend(view, layers, arc, layers->allowed, 0);
}

/* With 'fits' meaning that no turn is known to be refused. */
static inline gl_states gl_view_unrefused(const struct gl_view *view,
                                          const struct gl_layers *layers,
                                          gl_arc_id arc)
{
    return gl_view_extend(view, layers, arc, layers->refused, GL_ALL_STATES);
}

/* Visits the arcs from switch SW to the root of TREE. */
#define GL_FOR_EACH_HOP(ARC, GRAPH, TREE, SW)                                  \
    for (gl_arc_id ARC##_at = (SW), (ARC) = 0;                                 \
         ARC##_at != (TREE)->root &&                                           \
         ((ARC) = gl_tree_arc(GRAPH, TREE, ARC##_at), 1);                      \
         ARC##_at = (GRAPH)->heads[ARC])

#endif
