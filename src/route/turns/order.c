/* A turn against the order starts a search from both its ends, as in Haeupler
 * et al., "Incremental cycle detection".  If they meet there is a cycle;
 * otherwise the side that ends first moves past the other end. */
#include "order.h"

#include <stdlib.h>

#include "base/util.h"

/* One half of a search. */
struct side {
    uint32_t *nodes, n_nodes, n_expanded;
    uint32_t mark, opposite_mark;
    uint64_t goal;  /* The rank of the turn's other end. */
    uint64_t fence; /* The nearest rank beyond it that this side leads to. */
};

static unsigned list_by_bits(const struct gl_layers *layers, uint32_t node,
                             enum gl_heading heading, uint32_t *neighbours)
{
    const struct gl_graph *graph = layers->graph;
    uint64_t exits = layers->exits[heading][node];
    unsigned count = 0;

    if (!exits)
        return 0;

    gl_arc_id arc = node % graph->n_arcs;
    gl_arc_id first =
        graph->first_arc[heading == GL_FORWARD ? graph->heads[arc]
                                               : graph->arcs[arc].from];

    for (; exits; exits &= exits - 1) {
        gl_arc_id next = first + (unsigned)__builtin_ctzll(exits);

        neighbours[count++] =
            node - arc +
            (heading == GL_FORWARD ? next : graph->arcs[next].reverse);
    }
    return count;
}

unsigned gl_list_neighbours(const struct gl_layers *layers, uint32_t node,
                            enum gl_heading heading, uint32_t *neighbours)
{
    if (layers->visited)
        return list_by_bits(layers, node, heading, neighbours);

    const struct gl_graph *graph = layers->graph;
    gl_arc_id arc = node % graph->n_arcs;
    gl_states here = layers->states_on[layers->axis[arc]][node / graph->n_arcs];
    unsigned count = 0;

    if (heading == GL_FORWARD) {
        GL_FOR_EACH_ARC (out, graph, graph->arcs[arc].to)
            GL_FOR_EACH_BIT (state,
                             layers->allowed[gl_turn(graph, arc, out)] & here)
                neighbours[count++] = gl_node_after(layers, arc, out, state);
        return count;
    }
    GL_FOR_EACH_ARC (back, graph, graph->arcs[arc].from) {
        gl_arc_id in = graph->arcs[back].reverse;

        GL_FOR_EACH_BIT (state, layers->allowed[gl_turn(graph, in, arc)] &
                                    gl_states_before(layers, in, here))
            neighbours[count++] = gl_node_of(layers, in, state);
    }
    return count;
}

/* Ranks as seen from a side: they rise in the direction of its search. */
static uint64_t seen_from(enum gl_heading heading, uint64_t rank)
{
    return heading == GL_FORWARD ? rank : ~rank;
}

/* These return false on meeting the other side. */
static inline bool reach(struct gl_layers *layers, struct side *side,
                         enum gl_heading heading, uint32_t node)
{
    uint64_t rank = seen_from(heading, layers->rank[node]);

    if (rank > side->goal) {
        side->fence = GL_MIN(side->fence, rank);
    } else if (layers->seen[node] != side->mark) {
        if (layers->seen[node] == side->opposite_mark)
            return false;
        layers->seen[node] = side->mark;
        side->nodes[side->n_nodes++] = node;
    }
    return true;
}

static bool expand_by_list(struct gl_layers *layers, struct side *side,
                           enum gl_heading heading)
{
    uint32_t neighbours[GL_MOST_NEIGHBOURS];
    unsigned count = gl_list_neighbours(layers, side->nodes[side->n_expanded++],
                                        heading, neighbours);

    layers->effort -=
        count + layers->graph->n_turns / layers->graph->n_arcs / 4;
    for (unsigned i = 0; i < count; i++)
        if (!reach(layers, side, heading, neighbours[i]))
            return false;
    return true;
}

/* The hot loop: one AND drops all the neighbours that were looked at before. */
static inline bool expand_by_bits(struct gl_layers *layers, struct side *side,
                                  enum gl_heading heading, uint32_t first_node)
{
    const struct gl_graph *graph = layers->graph;
    uint32_t node = side->nodes[side->n_expanded++];
    const struct gl_arc *arc = &graph->arcs[node - first_node];
    gl_switch_id sw = heading == GL_FORWARD ? arc->to : arc->from;
    struct gl_visited_exits *visited = &layers->visited[sw];

    if (visited->search != layers->search)
        *visited = (struct gl_visited_exits){.search = layers->search};

    uint64_t exits = layers->exits[heading][node] & ~visited->exits[heading];

    visited->exits[heading] |= exits;
    for (layers->effort--; exits; exits &= exits - 1) {
        gl_arc_id next =
            graph->first_arc[sw] + (unsigned)__builtin_ctzll(exits);

        if (heading == GL_BACKWARD)
            next = graph->arcs[next].reverse;
        layers->effort--;
        if (!reach(layers, side, heading, first_node + next))
            return false;
    }
    return true;
}

static inline bool expand(struct gl_layers *layers, struct side *side,
                          enum gl_heading heading, uint32_t first_node)
{
    return layers->visited ? expand_by_bits(layers, side, heading, first_node)
                           : expand_by_list(layers, side, heading);
}

static int by_rank(const void *left, const void *right, void *ranks)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const uint64_t *rank = ranks;

    return rank[a] != rank[b] ? GL_COMPARE(rank[a], rank[b]) : GL_COMPARE(a, b);
}

/* Most sides are a few nodes, which a call to qsort would dwarf. */
static void sort_by_rank(uint64_t *rank, uint32_t *nodes, uint32_t n)
{
    enum { FEW = 48 };

    if (n > FEW) {
        qsort_r(nodes, n, sizeof(*nodes), by_rank, rank);
        return;
    }
    for (uint32_t i = 1; i < n; i++) {
        uint32_t node = nodes[i], place = i;

        for (; place > 0 && by_rank(&nodes[place - 1], &node, rank) > 0;
             place--)
            nodes[place] = nodes[place - 1];
        nodes[place] = node;
    }
}

/* Moves a finished side between its goal and its fence, if there is room. */
static bool move_side(struct gl_layers *layers, struct side *side,
                      enum gl_heading heading)
{
    uint32_t n = side->n_nodes;
    uint64_t step = GL_MIN((side->fence - side->goal) / (n + 1), GL_RANK_STEP);

    if (!step)
        return false;
    sort_by_rank(layers->rank, side->nodes, n);
    for (uint32_t i = 0; i < n; i++)
        layers->rank[side->nodes[heading == GL_FORWARD ? i : n - 1 - i]] =
            seen_from(heading, side->goal + (i + 1) * step);
    return true;
}

/* Unless lanes are folded, no turn leaves the one that starts at 'first_node'.
 */
static void spread_ranks(struct gl_layers *layers, uint32_t first_node)
{
    bool is_folded = layers->fold != GL_FOLD_NONE;
    uint32_t *nodes = layers->found[GL_FORWARD];
    uint32_t n = is_folded ? gl_count_nodes(layers) : layers->graph->n_arcs;

    for (uint32_t i = 0; i < n; i++)
        nodes[i] = is_folded ? i : first_node + i;
    qsort_r(nodes, n, sizeof(*nodes), by_rank, layers->rank);
    for (uint32_t i = 0; i < n; i++)
        layers->rank[nodes[i]] = GL_RANK_FLOOR + i * GL_RANK_STEP;
}

static struct side start_side(struct gl_layers *layers, enum gl_heading heading,
                              uint32_t start, uint32_t goal)
{
    struct side side = {
        .nodes = layers->found[heading],
        .n_nodes = 1,
        .mark = layers->search + (heading == GL_FORWARD),
        .opposite_mark = layers->search + (heading != GL_FORWARD),
        .goal = seen_from(heading, layers->rank[goal]),
        .fence = UINT64_MAX,
    };

    side.nodes[0] = start;
    layers->seen[start] = side.mark;
    return side;
}

bool gl_put_in_order(struct gl_layers *layers, uint32_t from, uint32_t to,
                     int64_t last_effort)
{
    while (layers->rank[from] >= layers->rank[to]) {
        uint32_t first_node = from - from % layers->graph->n_arcs;

        layers->search += 2;

        struct side ahead = start_side(layers, GL_FORWARD, to, from);
        struct side behind = start_side(layers, GL_BACKWARD, from, to);

        while (ahead.n_expanded < ahead.n_nodes &&
               behind.n_expanded < behind.n_nodes)
            if (layers->effort <= last_effort ||
                !expand(layers, &ahead, GL_FORWARD, first_node) ||
                !expand(layers, &behind, GL_BACKWARD, first_node))
                return false;
        if (ahead.n_expanded == ahead.n_nodes
                ? !move_side(layers, &ahead, GL_FORWARD)
                : !move_side(layers, &behind, GL_BACKWARD))
            spread_ranks(layers, first_node);
    }
    return true;
}
