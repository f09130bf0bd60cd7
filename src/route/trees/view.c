#include "view.h"

#include <math.h>
#include <string.h>

#include "base/invariant.h"
#include "base/util.h"

enum { UNSEEN = GL_UNROUTED - 1 };

void gl_view_init(struct gl_view *view, struct gl_route_cdg *cdg,
                  struct gl_loads *loads, struct gl_pair_layers pairs,
                  struct gl_arena *memory)
{
    size_t n = cdg->graph->n_switches;

    *view = (struct gl_view){
        .graph = cdg->graph,
        .cdg = cdg,
        .loads = loads,
        .pairs = pairs,
        .order = GL_NEW(memory, n, gl_switch_id),
        .link = GL_NEW(memory, n, const struct gl_link *),
        .parent = GL_NEW(memory, n, uint16_t),
        .length = GL_NEW(memory, n, uint16_t),
        .flow = GL_NEW(memory, n, float),
        .price = GL_NEW(memory, n, float),
        .needs = GL_NEW(memory, n, gl_states),
        .fits = GL_NEW(memory, n, gl_states),
        .has_children = GL_NEW(memory, n, bool),
        .known_in = GL_NEW(memory, n, uint32_t),
        .ordered_root = GL_NONE,
        .scratch = GL_NEW(memory, n + 1, uint32_t),
    };
}

static void aim_at(struct gl_view *view, const struct gl_tree *tree)
{
    view->tree = tree;
    view->layer = view->pairs.matrix + tree->root * view->pairs.stride;
}

/* Returns whether 'length' is right for the whole tree, as it mostly is. */
static bool unpack_ports(struct gl_view *view)
{
    const struct gl_adjacency *adjacency = view->graph->adjacency;
    const uint8_t *ports = view->tree->ports;
    const uint16_t *length = view->length;
    const struct gl_link **restrict links = view->link;
    uint16_t *restrict parents = view->parent;
    uint32_t n = view->graph->n_switches, n_right = 0;

    for (gl_switch_id sw = 0; sw < n; sw++) {
        const struct gl_link *link = ports[sw] <= adjacency[sw].n_ports
                                         ? adjacency[sw].at_port[ports[sw]]
                                         : NULL;
        gl_switch_id parent = link ? link->to : sw;

        links[sw] = link;
        parents[sw] = (uint16_t)parent;
        n_right += length[parent] + 1 == length[sw];
    }
    return n_right + 1 == n;
}

/* Returns the greatest length. */
static unsigned measure_lengths(struct gl_view *view)
{
    uint32_t n = view->graph->n_switches, *stack = view->scratch;
    uint16_t *length = view->length;
    unsigned longest = 0;

    for (gl_switch_id sw = 0; sw < n; sw++)
        length[sw] = UNSEEN;
    length[view->tree->root] = 0;
    for (gl_switch_id sw = 0; sw < n; sw++) {
        gl_switch_id at = sw;
        uint32_t depth = 0;

        /* A dead end or a loop runs into one of these marks. */
        for (; length[at] == UNSEEN; at = view->parent[at]) {
            length[at] = GL_UNROUTED;
            stack[depth++] = at;
        }
        if (length[at] == GL_UNROUTED) {
            while (depth-- > 0) {
                view->tree->ports[stack[depth]] = GL_NO_PORT;
                view->link[stack[depth]] = NULL;
            }
            continue;
        }
        longest = GL_MAX(longest, length[at] + depth);
        for (uint16_t hops = length[at]; depth-- > 0;)
            length[stack[depth]] = ++hops;
    }
    return longest;
}

static void sort_by_length(struct gl_view *view, unsigned longest)
{
    uint32_t n = view->graph->n_switches, *next_place = view->scratch;
    const uint16_t *length = view->length;

    memset(next_place, 0, (longest + 2) * sizeof(*next_place));
    for (gl_switch_id sw = 0; sw < n; sw++)
        if (length[sw] != GL_UNROUTED)
            next_place[length[sw] + 1]++;
    for (unsigned hops = 0; hops <= longest; hops++)
        next_place[hops + 1] += next_place[hops];
    view->n_listed = next_place[longest + 1];
    view->longest = GL_MAX(view->longest, longest);
    for (gl_switch_id sw = 0; sw < n; sw++)
        if (length[sw] != GL_UNROUTED)
            view->order[next_place[length[sw]]++] = sw;
}

void gl_view_open(struct gl_view *view, const struct gl_tree *tree)
{
    const struct gl_hops *all_hops = view->graph->hops;
    const uint8_t *hops = gl_hops_to(all_hops, tree->root);
    bool is_ordered = view->ordered_root == tree->root;

    GL_INVARIANT(tree->ports[tree->root] == GL_NO_PORT);
    aim_at(view, tree);
    view->knows_all = true;
    view->ordered_root = tree->root;
    for (gl_switch_id sw = 0; !is_ordered && sw < all_hops->n_switches; sw++)
        view->length[sw] = hops[sw];
    if (!unpack_ports(view))
        sort_by_length(view, measure_lengths(view));
    else if (!is_ordered)
        sort_by_length(view, all_hops->diameter);
}

void gl_view_sum_flows(struct gl_view *view)
{
    const struct gl_tree tree = *view->tree;
    const gl_switch_id *order = view->order;
    float *restrict flow = view->flow;

    if (view->knows_all)
        for (gl_switch_id sw = 0; sw < view->graph->n_switches; sw++)
            flow[sw] = gl_own_flow(&tree, sw);
    for (uint32_t i = view->n_listed; i-- > 1;)
        flow[view->parent[order[i]]] += flow[order[i]];
}

void gl_view_sum_needs(struct gl_view *view)
{
    const struct gl_route_cdg *cdg = view->cdg;
    uint32_t n = view->graph->n_switches;
    gl_states *restrict needs = view->needs;

    if (view->knows_all) {
        memset(view->has_children, 0, n * sizeof(bool));
        for (gl_switch_id sw = 0; sw < n; sw++)
            needs[sw] = gl_own_needs(view, sw);
    }
    for (uint32_t i = view->n_listed; i-- > 1;) {
        gl_switch_id sw = view->order[i], parent = view->parent[sw];

        view->has_children[parent] = true;
        view->fits[sw] = needs[sw];
        if (cdg->fold != GL_FOLD_BY_TURN)
            needs[parent] |= needs[sw];
        else if (view->link[parent])
            needs[parent] |= gl_state(
                gl_turn(cdg, view->link[sw], view->link[parent])->lane);
    }
    view->fits[view->order[0]] = needs[view->order[0]];
}

void gl_view_add_loads(struct gl_view *view, float factor)
{
    for (uint32_t i = 1; i < view->n_listed; i++) {
        gl_switch_id sw = view->order[i];

        if (view->flow[sw] > 0)
            gl_add_load(view->loads, view->link[sw], factor * view->flow[sw]);
    }
}

static void note(struct gl_view *view, gl_switch_id sw,
                 const struct gl_link *link)
{
    view->known_in[sw] = view->epoch;
    view->link[sw] = link;
    view->parent[sw] = link ? link->to : (uint16_t)sw;
    view->flow[sw] = gl_own_flow(view->tree, sw);
    view->needs[sw] = view->fits[sw] = gl_own_needs(view, sw);
    view->has_children[sw] = false;
    view->length[sw] = GL_UNROUTED;
    view->price[sw] = INFINITY;
}

void gl_view_begin(struct gl_view *view, const struct gl_tree *tree)
{
    aim_at(view, tree);
    view->knows_all = false;
    view->ordered_root = GL_NONE;
    view->epoch++;
    note(view, tree->root, NULL);
    view->length[tree->root] = 0;
    view->price[tree->root] = 0;
}

static void follow_parent(struct gl_view *view, gl_switch_id sw)
{
    const struct gl_link *link = view->link[sw];

    view->length[sw] = (uint16_t)(view->length[link->to] + 1);
    view->longest = GL_MAX(view->longest, view->length[sw]);
    view->price[sw] = view->price[link->to] + view->loads->price[link->id];
    view->fits[sw] |= gl_view_fits(view, link);
}

void gl_view_learn(struct gl_view *view, gl_switch_id sw)
{
    uint32_t depth = 0;

    for (; view->known_in[sw] != view->epoch; sw = view->parent[sw]) {
        note(view, sw, gl_next_link(view->graph, view->tree, sw));
        if (view->link[sw])
            view->scratch[depth++] = sw;
    }
    GL_INVARIANT(!depth || view->length[sw] != GL_UNROUTED);
    while (depth-- > 0)
        follow_parent(view, view->scratch[depth]);
}

/* Adds to the loads from a switch on, and to the flows of those that follow. */
static void shift_flow(struct gl_view *view, gl_switch_id sw, float flow)
{
    if (flow == 0)
        return;
    for (const struct gl_link *link = view->link[sw]; link;
         link = view->link[link->to]) {
        gl_add_load(view->loads, link, flow);
        view->flow[link->to] += flow;
    }
}

void gl_view_open_branch(struct gl_view *view, const struct gl_tree *tree,
                         gl_switch_id top)
{
    const struct gl_graph *graph = view->graph;

    gl_view_begin(view, tree);
    gl_view_learn(view, gl_next_link(graph, tree, top)->to);
    view->n_listed =
        gl_list_branch(graph, tree, top, view->order, graph->n_switches);
    for (uint32_t i = 0; i < view->n_listed; i++) {
        gl_switch_id sw = view->order[i];

        note(view, sw, gl_next_link(graph, tree, sw));
        view->length[sw] = (uint16_t)(view->length[view->parent[sw]] + 1);
    }
    gl_view_sum_flows(view);
    gl_view_sum_needs(view);
    for (gl_switch_id sw = top; view->link[sw]; sw = view->parent[sw])
        view->flow[view->parent[sw]] += view->flow[top];
}

void gl_view_cut(struct gl_view *view, const struct gl_tree *tree,
                 gl_switch_id top)
{
    gl_view_open_branch(view, tree, top);
    shift_flow(view, top, -view->flow[top]);
    gl_view_add_loads(view, -1);
    for (uint32_t i = 0; i < view->n_listed; i++)
        tree->ports[view->order[i]] = GL_NO_PORT;
    gl_view_begin(view, tree);
}

/* Adds to 'needs' the states in which the children's traffic would go on. */
static bool admit_children(const struct gl_view *view,
                           struct gl_cycle_check check,
                           const struct gl_link *out, gl_states *needs)
{
    GL_FOR_EACH_LINK (back, view->graph, out->from) {
        if (view->tree->ports[back->to] != back->return_port)
            continue;

        gl_states states = view->needs[back->to];

        if (!gl_admit(check, back->reverse, out, states))
            return false;
        *needs |= gl_states_after(
            view->cdg, gl_turn(view->cdg, back->reverse, out), states);
    }
    return true;
}

enum walk { LOOK_FOR_REFUSALS, ADMIT, NOTE_FITS };

/* Follows a path as far as 'states' are not known to fit it. */
static inline bool walk(struct gl_view *view, struct gl_cycle_check check,
                        const struct gl_link *in, gl_states states,
                        enum walk purpose)
{
    for (const struct gl_link *out; states && (out = view->link[in->to]);
         in = out) {
        const struct gl_turn *turn = gl_turn(view->cdg, in, out);

        if (purpose == LOOK_FOR_REFUSALS ? turn->refused & states
            : purpose == ADMIT           ? !gl_admit(check, in, out, states)
                                         : false)
            return false;
        states = gl_states_after(view->cdg, turn, states) &
                 (gl_states)~view->fits[out->from];
        if (purpose == NOTE_FITS)
            view->fits[out->from] |= states;
    }
    return true;
}

bool gl_view_attach(struct gl_view *view, unsigned search_budget,
                    const struct gl_link *link)
{
    struct gl_cycle_check check = {view->cdg, search_budget};
    gl_switch_id sw = link->from;
    gl_states needs = gl_own_needs(view, sw);
    uint16_t length = (uint16_t)(view->length[link->to] + 1);

    GL_INVARIANT(view->length[link->to] != GL_UNROUTED);
    if (!gl_route_cdg_conclude(
            view->cdg, (check.cdg->is_sealed ||
                        walk(view, check, link, needs, LOOK_FOR_REFUSALS)) &&
                           (!view->has_children[sw] ||
                            admit_children(view, check, link, &needs)) &&
                           walk(view, check, link, needs, ADMIT)))
        return false;
    walk(view, check, link, needs, NOTE_FITS);
    shift_flow(view, sw, -view->flow[sw]);
    if (length != view->length[sw])
        view->ordered_root = GL_NONE;
    view->tree->ports[sw] = link->port;
    view->link[sw] = link;
    view->parent[sw] = link->to;
    view->needs[sw] = view->fits[sw] = needs;
    view->has_children[link->to] = true;
    shift_flow(view, sw, view->flow[sw]);
    follow_parent(view, sw);
    return true;
}
