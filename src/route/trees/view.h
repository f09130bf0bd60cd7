/* One tree, unpacked for work.  A view is opened on the whole tree, or else on
 * none of it, and then learns just the switches that it is asked about, so that
 * work on a branch never passes over a table.  One thread at a time. */
#ifndef GL_ROUTE_VIEW_H
#define GL_ROUTE_VIEW_H

#include "loads.h"
#include "tree.h"

/* A pair's layer, or GL_NO_LAYER while it has none.  Never an SL. */
typedef struct {
    uint8_t number;
} gl_layer;
enum { GL_NO_LAYER = 0xff, GL_UNROUTED = 0xffff };

/* The layers of all pairs of switches: symmetric.  With only one layer, all
 * switches share a row. */
struct gl_pair_layers {
    gl_layer *matrix;
    size_t stride;
};

/* Arrays are by switch, and valid for known switches, except for 'order'. */
struct gl_view {
    const struct gl_graph *graph;
    struct gl_route_cdg *cdg;
    struct gl_loads *loads;
    struct gl_pair_layers pairs;

    const struct gl_tree *tree;
    const gl_layer *layer; /* Of each switch's pair with the root. */
    gl_switch_id *order;   /* The listed switches, nearest first. */
    uint32_t n_listed;

    const struct gl_link **link; /* NULL at the root and where unrouted. */
    uint16_t *parent, *length;
    float *flow;      /* What leaves the switch for the root. */
    float *price;     /* Of its path. */
    gl_states *needs; /* The states of what leaves it. */
    gl_states *fits;  /* States in which its path is known to be allowed. */
    bool *has_children;

    unsigned longest; /* Of all the paths that it has ever seen. */
    bool knows_all;
    uint32_t epoch, *known_in;
    gl_switch_id ordered_root; /* Whose last tree 'order' and 'length' suit. */
    uint32_t *scratch;
};

/* Check 'memory' for failure. */
void gl_view_init(struct gl_view *view, struct gl_route_cdg *cdg,
                  struct gl_loads *loads, struct gl_pair_layers pairs,
                  struct gl_arena *memory);

/* Lists all routed switches, with 'link', 'parent' and 'length', after removing
 * the ports that do not lead to the root. */
void gl_view_open(struct gl_view *view, const struct gl_tree *tree);

/* For the listed switches, these fill 'flow'; and 'needs', 'fits' and
 * 'has_children'.  'fits' takes for granted that the tree's turns are allowed.
 */
void gl_view_sum_flows(struct gl_view *view);
void gl_view_sum_needs(struct gl_view *view);

/* Adds 'flow', times 'factor', to the loads of the listed switches' links. */
void gl_view_add_loads(struct gl_view *view, float factor);

/* Knows only the root of a tree whose turns are allowed. */
void gl_view_begin(struct gl_view *view, const struct gl_tree *tree);

/* The same, and lists a branch, with flows and needs, and an infinite price. */
void gl_view_open_branch(struct gl_view *view, const struct gl_tree *tree,
                         gl_switch_id top);

void gl_view_learn(struct gl_view *view, gl_switch_id sw);

static inline void gl_view_know(struct gl_view *view, gl_switch_id sw)
{
    if (!view->knows_all && view->known_in[sw] != view->epoch)
        gl_view_learn(view, sw);
}

/* Sends a switch out by 'link', with all that flows through it, if the cycle
 * check admits the turns that this takes, and changes nothing otherwise.  This
 * is the one way to attach a branch, or to move one.  Both ends of 'link' and
 * the switch's children must be known, and the far end not behind the switch.
 * Lengths and prices behind it are left to the caller. */
bool gl_view_attach(struct gl_view *view, unsigned search_budget,
                    const struct gl_link *link);

/* Unroutes a switch and all behind it, takes their flows off the loads, and
 * leaves them listed in a view that knows nothing else. */
void gl_view_cut(struct gl_view *view, const struct gl_tree *tree,
                 gl_switch_id top);

static inline gl_states gl_own_needs(const struct gl_view *view,
                                     gl_switch_id sw)
{
    return gl_state(view->layer[sw].number);
}

/* The states in which 'link', and the path on from it, are known to be allowed.
 */
static inline gl_states gl_view_fits(const struct gl_view *view,
                                     const struct gl_link *link)
{
    const struct gl_link *onward = view->link[link->to];

    if (!onward)
        return GL_ALL_STATES;

    const struct gl_turn *turn = gl_turn(view->cdg, link, onward);

    return turn->allowed &
           gl_states_before(view->cdg, turn, view->fits[link->to]);
}

#endif
