#include "tree.h"

#include <string.h>

#include "base/util.h"

enum { UNSEEN = GL_UNROUTED - 1 };

void gl_view_init(struct gl_view *view, const struct gl_graph *graph,
                  struct gl_arena *memory)
{
    size_t n = graph->n_switches;

    *view = (struct gl_view){
        .graph = graph,
        .ordered_root = GL_NONE,
        .order = GL_NEW(memory, n, gl_switch_id),
        .arc = GL_NEW(memory, n, gl_arc_id),
        .parent = GL_NEW(memory, n, gl_switch_id),
        .length = GL_NEW(memory, n, uint16_t),
        .flow = GL_NEW(memory, n, float),
        .needs = GL_NEW(memory, n, gl_states),
        .has_children = GL_NEW(memory, n, bool),
        .fits = GL_NEW(memory, n, gl_states),
        .price = GL_NEW(memory, n, float),
        .scratch = GL_NEW(memory, n + 1, uint32_t),
    };
}

/* Returns whether every exit leads one hop nearer, as most trees' do. */
static bool unpack_exits(struct gl_view *view)
{
    const struct gl_graph *graph = view->graph;
    const struct gl_tree *tree = view->tree;
    const uint8_t *hops = gl_hops_to(graph->hops, tree->root);
    const uint8_t *exits = tree->exits;
    const gl_arc_id *first_arc = graph->first_arc;
    const uint16_t *heads = graph->heads;
    gl_arc_id *restrict arcs = view->arc;
    gl_switch_id *restrict parents = view->parent;
    uint16_t *restrict length = view->length;
    uint32_t n = graph->n_switches, nearer = 0;

    for (gl_switch_id sw = 0; sw < n; sw++) {
        gl_arc_id arc = GL_NONE;
        gl_switch_id parent = sw;

        if (exits[sw] != GL_NO_EXIT) {
            arc = first_arc[sw] + exits[sw];
            parent = heads[arc];
        }
        arcs[sw] = arc;
        parents[sw] = parent;
        nearer += hops[parent] < hops[sw];
    }
    for (gl_switch_id sw = 0; sw < n; sw++)
        length[sw] = hops[sw];
    return nearer + 1 == n;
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
                view->tree->exits[stack[depth]] = GL_NO_EXIT;
                view->arc[stack[depth]] = GL_NONE;
            }
            continue;
        }
        longest = GL_MAX(longest, length[at] + depth);
        for (uint16_t hops = length[at]; depth-- > 0;)
            length[stack[depth]] = ++hops;
    }
    return longest;
}

void gl_view_open(struct gl_view *view, const struct gl_tree *tree)
{
    uint32_t n = view->graph->n_switches, *next_place = view->scratch;
    const uint16_t *length = view->length;
    unsigned longest = view->graph->hops->diameter;

    view->tree = tree;
    view->is_shortest = unpack_exits(view);
    if (view->is_shortest && view->ordered_root == tree->root)
        return;
    view->ordered_root = view->is_shortest ? tree->root : GL_NONE;
    if (!view->is_shortest)
        longest = measure_lengths(view);
    memset(next_place, 0, (longest + 2) * sizeof(*next_place));
    for (gl_switch_id sw = 0; sw < n; sw++)
        if (length[sw] != GL_UNROUTED)
            next_place[length[sw] + 1]++;
    for (unsigned hops = 0; hops <= longest; hops++)
        next_place[hops + 1] += next_place[hops];
    view->n_routed = next_place[longest + 1];
    for (gl_switch_id sw = 0; sw < n; sw++)
        if (length[sw] != GL_UNROUTED)
            view->order[next_place[length[sw]]++] = sw;
}

void gl_view_sum_flows(struct gl_view *view)
{
    float weight = view->tree->weight;

    for (gl_switch_id sw = 0; sw < view->graph->n_switches; sw++)
        view->flow[sw] = view->graph->hosts[sw] * weight;
    for (uint32_t i = view->n_routed; i-- > 1;) {
        gl_switch_id sw = view->order[i];

        view->flow[view->parent[sw]] += view->flow[sw];
    }
}

void gl_view_sum_needs(struct gl_view *view, const struct gl_layers *layers,
                       const uint8_t *layer_of_pair)
{
    uint32_t n = view->graph->n_switches;
    gl_states *restrict needs = view->needs;
    bool *restrict has_children = view->has_children;

    memset(has_children, 0, n * sizeof(bool));
    for (gl_switch_id sw = 0; sw < n; sw++)
        needs[sw] = gl_state_of_layer(layer_of_pair[sw]);
    for (uint32_t i = view->n_routed; i-- > 1;) {
        gl_switch_id sw = view->order[i], parent = view->parent[sw];

        has_children[parent] = true;
        needs[parent] |= gl_states_after(layers, view->arc[sw], needs[sw]);
    }
}

void gl_view_add_load(const struct gl_view *view, float factor, double *load)
{
    for (uint32_t i = 1; i < view->n_routed; i++) {
        gl_switch_id sw = view->order[i];

        load[view->arc[sw]] += factor * view->flow[sw];
        if (gl_has_turn_loads(view->graph) && view->length[sw] > 1)
            load[gl_turn_load(view->graph, view->arc[sw],
                              view->arc[view->parent[sw]])] +=
                factor * view->flow[sw];
    }
}

void gl_view_attach(struct gl_view *view, gl_arc_id arc)
{
    const struct gl_arc *step = &view->graph->arcs[arc];

    view->tree->exits[step->from] = step->exit;
    view->arc[step->from] = arc;
    view->parent[step->from] = step->to;
    view->length[step->from] = (uint16_t)(view->length[step->to] + 1);
}

static bool is_refused(const struct gl_layers *layers,
                       const struct gl_tree *tree, gl_arc_id first,
                       gl_states states)
{
    const struct gl_graph *graph = layers->graph;
    gl_arc_id in = first;

    GL_FOR_EACH_HOP (out, graph, tree, graph->heads[first]) {
        if (layers->refused[gl_turn(graph, in, out)] & states)
            return true;
        states = gl_states_after(layers, in, states);
        in = out;
    }
    return false;
}

bool gl_admit_path(struct gl_layers *layers, const struct gl_tree *tree,
                   gl_arc_id first, gl_states states)
{
    const struct gl_graph *graph = layers->graph;
    gl_arc_id in = first;

    /* A known refusal anywhere saves the searches before it. */
    if (is_refused(layers, tree, first, states))
        return false;
    GL_FOR_EACH_HOP (out, graph, tree, graph->heads[first]) {
        if (states & ~layers->allowed[gl_turn(graph, in, out)] &&
            !gl_layers_admit(layers, in, out, states))
            return false;
        states = gl_states_after(layers, in, states);
        in = out;
    }
    return true;
}

static bool admit_children(const struct gl_view *view, struct gl_layers *layers,
                           gl_arc_id arc)
{
    const struct gl_graph *graph = view->graph;
    const struct gl_arc *out = &graph->arcs[arc];

    GL_FOR_EACH_ARC (back, graph, out->from) {
        gl_arc_id in = graph->arcs[back].reverse;
        gl_switch_id child = graph->arcs[back].to;

        if (view->arc[child] == in &&
            view->needs[child] &
                ~layers->allowed[out->first_turn + graph->arcs[back].exit] &&
            !gl_layers_admit(layers, in, arc, view->needs[child]))
            return false;
    }
    return true;
}

bool gl_admit_move(const struct gl_view *view, struct gl_layers *layers,
                   gl_arc_id arc)
{
    gl_switch_id sw = view->graph->arcs[arc].from;
    bool fits =
        (!view->has_children[sw] || admit_children(view, layers, arc)) &&
        gl_admit_path(layers, view->tree, arc, view->needs[sw]);

    if (layers->n_journal) {
        if (!fits)
            gl_layers_undo(layers, 0);
        gl_layers_commit(layers);
    }
    return fits;
}

bool gl_tree_is_whole(const struct gl_graph *graph, const struct gl_tree *tree)
{
    const uint8_t *hops = gl_hops_to(graph->hops, tree->root);
    uint32_t n_open = 0;

    for (gl_switch_id sw = 0; sw < graph->n_switches; sw++)
        n_open += (tree->exits[sw] == GL_NO_EXIT) & (hops[sw] != GL_NO_HOPS);
    return n_open == 1;
}

bool gl_trees_are_equal(const struct gl_graph *graph, const struct gl_tree *a,
                        const struct gl_tree *b)
{
    return a->root == b->root && !memcmp(a->exits, b->exits, graph->n_switches);
}

bool gl_forest_is_whole(const struct gl_graph *graph,
                        const struct gl_forest *forest)
{
    for (uint32_t i = 0; i < forest->n_trees; i++)
        if (!gl_tree_is_whole(graph, &forest->trees[i]))
            return false;
    return true;
}

uint32_t gl_list_subtree(const struct gl_graph *graph,
                         const struct gl_tree *tree, gl_switch_id top,
                         gl_switch_id *list, uint32_t room)
{
    uint32_t count = 1;

    list[0] = top;
    for (uint32_t i = 0; i < count; i++) {
        GL_FOR_EACH_ARC (back, graph, list[i]) {
            const struct gl_arc *arc = &graph->arcs[back];

            if (tree->exits[arc->to] != arc->return_exit)
                continue;
            if (count == room)
                return 0;
            list[count++] = arc->to;
        }
    }
    return count;
}

gl_states gl_refusals(const struct gl_layers *layers,
                      const struct gl_tree *tree, gl_switch_id sw)
{
    const struct gl_graph *graph = layers->graph;
    gl_arc_id in = gl_tree_arc(graph, tree, sw);
    gl_states refused = 0;

    GL_FOR_EACH_HOP (out, graph, tree, graph->arcs[in].to) {
        refused |= layers->refused[gl_turn(graph, in, out)];
        in = out;
    }
    return refused;
}
