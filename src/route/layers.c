/* An incremental topological order.  A turn against the order starts a search
 * from both its ends (as in Haeupler et al., "Incremental cycle detection");
 * if they meet there is a cycle, else the side that ends first is moved. */
#include "layers.h"

#include <stdlib.h>
#include <string.h>

#include "base/util.h"

enum { FORWARD, BACKWARD };

#define RANK_STEP (UINT64_C(1) << 38)
#define RANK_FLOOR (UINT64_C(1) << 62)

enum { SEARCH_EFFORT = 20000 };

/* One half of a search. */
struct side {
    uint32_t *nodes, n_nodes, n_expanded;
    uint32_t mark, opposite_mark;
    uint64_t goal;  /* The rank of the turn's other end. */
    uint64_t fence; /* The nearest rank beyond it that this side leads to. */
};

static uint32_t node_of(const struct gl_layers *layers, gl_arc_id arc,
                        unsigned state)
{
    return layers->lane_of[layers->axis[arc]][state] * layers->graph->n_arcs +
           arc;
}

static uint32_t node_after(const struct gl_layers *layers, gl_arc_id in,
                           gl_arc_id out, unsigned state)
{
    return node_of(layers, out, layers->colour ? layers->colour[in] : state);
}

static uint32_t count_nodes(const struct gl_layers *layers)
{
    return layers->graph->n_arcs * layers->n_lanes;
}

enum { MAX_NEIGHBOURS = GL_MAX_PORTS * GL_N_SLS };

/* Lists the nodes that 'node' waits for, or that wait for it. */
static inline unsigned list_neighbours(const struct gl_layers *layers,
                                       uint32_t node, int direction,
                                       uint32_t *neighbours)
{
    const struct gl_graph *graph = layers->graph;
    gl_arc_id arc = node % graph->n_arcs;
    gl_states here = layers->states_on[layers->axis[arc]][node / graph->n_arcs];
    unsigned count = 0;

    if (direction == FORWARD) {
        const gl_states *allowed =
            layers->allowed + graph->arcs[arc].first_turn;

        GL_FOR_EACH_ARC (out, graph, graph->arcs[arc].to)
            GL_FOR_EACH_BIT (state, *allowed++ & here)
                neighbours[count++] = node_after(layers, arc, out, state);
        return count;
    }
    GL_FOR_EACH_ARC (back, graph, graph->arcs[arc].from) {
        gl_arc_id in = graph->arcs[back].reverse;

        GL_FOR_EACH_BIT (state, layers->allowed[gl_turn(graph, in, arc)] &
                                    gl_states_before(layers, in, here))
            neighbours[count++] = node_of(layers, in, state);
    }
    return count;
}

/* Ranks as seen from a side: they rise in the direction of its search. */
static uint64_t seen_from(int direction, uint64_t rank)
{
    return direction == FORWARD ? rank : ~rank;
}

/* Returns false on meeting the other side. */
static inline bool reach(struct gl_layers *layers, struct side *side,
                         int direction, uint32_t node)
{
    uint64_t rank = seen_from(direction, layers->rank[node]);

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

/* Unfolded, a search never leaves its lane.  This is the hot loop. */
static inline bool expand_in_lane(struct gl_layers *layers, struct side *side,
                                  int direction, unsigned lane)
{
    const struct gl_graph *graph = layers->graph;
    uint32_t first_node = lane * graph->n_arcs, found[GL_MAX_PORTS], count = 0;
    const struct gl_arc *arc =
        &graph->arcs[side->nodes[side->n_expanded++] - first_node];
    gl_switch_id sw = direction == FORWARD ? arc->to : arc->from;

    GL_FOR_EACH_ARC (other, graph, sw) {
        const struct gl_arc *step = &graph->arcs[other];

        found[count] = direction == FORWARD ? other : step->reverse;
        count += layers->allowed[direction == FORWARD
                                     ? arc->first_turn + step->exit
                                     : graph->arcs[step->reverse].first_turn +
                                           arc->exit] >>
                     lane &
                 1U;
    }
    layers->effort -= count + graph->first_arc[sw + 1] - graph->first_arc[sw];
    for (uint32_t i = 0; i < count; i++)
        if (!reach(layers, side, direction, first_node + found[i]))
            return false;
    return true;
}

static inline bool expand(struct gl_layers *layers, struct side *side,
                          int direction, unsigned lane)
{
    if (layers->fold == GL_FOLD_NONE)
        return expand_in_lane(layers, side, direction, lane);

    uint32_t neighbours[MAX_NEIGHBOURS];
    unsigned count = list_neighbours(layers, side->nodes[side->n_expanded++],
                                     direction, neighbours);

    layers->effort -= count + layers->graph->n_turns / layers->graph->n_arcs;
    for (unsigned i = 0; i < count; i++)
        if (!reach(layers, side, direction, neighbours[i]))
            return false;
    return true;
}

static int by_rank(const void *left, const void *right, void *ranks)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const uint64_t *rank = ranks;

    return rank[a] != rank[b] ? GL_COMPARE(rank[a], rank[b]) : GL_COMPARE(a, b);
}

/* Moves a finished side between its goal and its fence, if there is room. */
static bool move_side(struct gl_layers *layers, struct side *side,
                      int direction)
{
    uint32_t n = side->n_nodes;
    uint64_t step = GL_MIN((side->fence - side->goal) / (n + 1), RANK_STEP);

    if (!step)
        return false;
    qsort_r(side->nodes, n, sizeof(*side->nodes), by_rank, layers->rank);
    for (uint32_t i = 0; i < n; i++)
        layers->rank[side->nodes[direction == FORWARD ? i : n - 1 - i]] =
            seen_from(direction, side->goal + (i + 1) * step);
    return true;
}

static void spread_ranks(struct gl_layers *layers)
{
    uint32_t *nodes = layers->found[FORWARD], n = count_nodes(layers);

    for (uint32_t node = 0; node < n; node++)
        nodes[node] = node;
    qsort_r(nodes, n, sizeof(*nodes), by_rank, layers->rank);
    for (uint32_t i = 0; i < n; i++)
        layers->rank[nodes[i]] = RANK_FLOOR + i * RANK_STEP;
    layers->effort -= 16 * (int64_t)n;
}

static struct side start_side(struct gl_layers *layers, int direction,
                              uint32_t start, uint32_t goal)
{
    struct side side = {
        .nodes = layers->found[direction],
        .n_nodes = 1,
        .mark = layers->search + (direction == FORWARD),
        .opposite_mark = layers->search + (direction != FORWARD),
        .goal = seen_from(direction, layers->rank[goal]),
        .fence = UINT64_MAX,
    };

    side.nodes[0] = start;
    layers->seen[start] = side.mark;
    return side;
}

/* Ranks 'from' below 'to', unless 'to' leads to 'from'.  Gives up when the
 * effort falls to 'last_effort'. */
static bool put_in_order(struct gl_layers *layers, uint32_t from, uint32_t to,
                         int64_t last_effort)
{
    while (layers->rank[from] >= layers->rank[to]) {
        unsigned lane = from / layers->graph->n_arcs;

        layers->search += 2;

        struct side ahead = start_side(layers, FORWARD, to, from);
        struct side behind = start_side(layers, BACKWARD, from, to);

        while (ahead.n_expanded < ahead.n_nodes &&
               behind.n_expanded < behind.n_nodes)
            if (layers->effort <= last_effort ||
                !expand(layers, &ahead, FORWARD, lane) ||
                !expand(layers, &behind, BACKWARD, lane))
                return false;
        if (ahead.n_expanded == ahead.n_nodes
                ? !move_side(layers, &ahead, FORWARD)
                : !move_side(layers, &behind, BACKWARD))
            spread_ranks(layers);
    }
    return true;
}

static bool add_turn(struct gl_layers *layers, gl_arc_id in, gl_arc_id out,
                     gl_states states, bool bounded)
{
    gl_turn_id turn = gl_turn(layers->graph, in, out);

    GL_FOR_EACH_BIT (state, states & ~(unsigned)layers->allowed[turn]) {
        gl_states bit = (gl_states)(1U << state);
        int64_t last_effort =
            bounded ? GL_MAX(layers->effort - SEARCH_EFFORT, 0) : INT64_MIN;

        if (!put_in_order(layers, node_of(layers, in, state),
                          node_after(layers, in, out, state), last_effort)) {
            layers->refused[turn] |= bit;
            return false;
        }
        layers->allowed[turn] |= bit;
        layers->refused[turn] &= (gl_states)~bit;
        if (layers->n_journal < GL_JOURNAL_SIZE)
            layers->journal[layers->n_journal++] =
                (struct gl_admission){turn, bit};
    }
    return true;
}

bool gl_layers_admit(struct gl_layers *layers, gl_arc_id in, gl_arc_id out,
                     gl_states states)
{
    return !(layers->refused[gl_turn(layers->graph, in, out)] & states) &&
           add_turn(layers, in, out, states, true);
}

bool gl_layers_insist(struct gl_layers *layers, gl_arc_id in, gl_arc_id out,
                      gl_states states)
{
    return add_turn(layers, in, out, states, false);
}

void gl_layers_commit(struct gl_layers *layers)
{
    if (layers->n_journal) /* Threads share frozen layers: no stray write. */
        layers->n_journal = 0;
}

void gl_layers_undo(struct gl_layers *layers, unsigned mark)
{
    while (layers->n_journal > mark) {
        const struct gl_admission *last = &layers->journal[--layers->n_journal];

        layers->allowed[last->turn] &= (gl_states)~last->state;
    }
}

void gl_layers_clear(struct gl_layers *layers)
{
    size_t size = layers->graph->n_turns * sizeof(gl_states);

    memset(layers->allowed, 0, size);
    memset(layers->refused, 0, size);
    layers->n_journal = 0;
    layers->frozen = false;
}

/* Kahn's algorithm.  It walks on through cycles, so that the ranks are a good
 * start for admitting the same turns one by one. */
bool gl_layers_rank(struct gl_layers *layers)
{
    uint32_t neighbours[MAX_NEIGHBOURS];
    uint32_t *queue = layers->found[FORWARD];
    uint32_t *waiters = layers->found[BACKWARD];
    uint32_t n = count_nodes(layers), tail = 0, victim = 0;
    bool acyclic = true;

    memset(waiters, 0, n * sizeof(*waiters));
    for (uint32_t node = 0; node < n; node++)
        for (unsigned i = list_neighbours(layers, node, FORWARD, neighbours);
             i-- > 0;)
            waiters[neighbours[i]]++;
    for (uint32_t node = 0; node < n; node++)
        if (!waiters[node])
            queue[tail++] = node;
    for (uint32_t head = 0; head < n; head++) {
        if (head == tail) {
            while (!waiters[victim])
                victim++;
            waiters[victim] = 0;
            queue[tail++] = victim;
            acyclic = false;
        }
        layers->rank[queue[head]] = RANK_FLOOR + head * RANK_STEP;
        for (unsigned i =
                 list_neighbours(layers, queue[head], FORWARD, neighbours);
             i-- > 0;)
            if (waiters[neighbours[i]] && !--waiters[neighbours[i]])
                queue[tail++] = neighbours[i];
    }
    return acyclic;
}

void gl_layers_close(struct gl_layers *layers, gl_states states)
{
    for (gl_turn_id turn = 0; turn < layers->graph->n_turns; turn++)
        layers->refused[turn] |= states & (gl_states)~layers->allowed[turn];
}

void gl_layers_freeze(struct gl_layers *layers)
{
    const struct gl_graph *graph = layers->graph;

    for (gl_arc_id in = 0; in < graph->n_arcs; in++) {
        GL_FOR_EACH_ARC (out, graph, graph->arcs[in].to) {
            gl_turn_id turn = gl_turn(graph, in, out);
            gl_states open = (gl_states)~layers->refused[turn];

            for (unsigned state = 0; state < layers->n_states; state++)
                if (layers->rank[node_of(layers, in, state)] <
                    layers->rank[node_after(layers, in, out, state)])
                    layers->allowed[turn] |= open & (gl_states)(1U << state);
        }
    }
    gl_layers_close(layers, GL_ALL_STATES);
    layers->n_journal = 0;
    layers->frozen = true;
}

/* Folding by axis keeps the bit of the arc's own axis and, on more than two
 * lanes, the bits that follow it. */
static void map_states_to_lanes(struct gl_layers *layers)
{
    for (unsigned axis = 0; axis < GL_AXIS_BITS; axis++) {
        for (unsigned state = 0; state < layers->n_states; state++) {
            unsigned lane = state;

            if (layers->fold == GL_FOLD_BY_AXIS)
                lane = (state << GL_AXIS_BITS | state) >> axis &
                       (layers->n_lanes - 1);
            layers->lane_of[axis][state] = (uint8_t)lane;
            layers->states_on[axis][lane] |= (gl_states)(1U << state);
        }
    }
}

/* A colour depends only on the GUID of the switch that the arc leaves, so no
 * fault changes it. */
static void colour_arcs(struct gl_layers *layers)
{
    const struct gl_graph *graph = layers->graph;

    for (gl_arc_id arc = 0; arc < graph->n_arcs; arc++) {
        uint64_t seed = graph->fabric->switches[graph->arcs[arc].from].guid;

        layers->colour[arc] =
            (uint8_t)(1 + gl_random_below(&seed, layers->n_lanes - 1));
    }
}

struct gl_layers *gl_layers_create(const struct gl_graph *graph,
                                   enum gl_fold fold, unsigned n_states,
                                   unsigned n_lanes, struct gl_arena *memory)
{
    struct gl_layers *layers = GL_NEW(memory, 1, struct gl_layers);
    size_t n_nodes = (size_t)graph->n_arcs * n_lanes;

    if (!layers)
        return NULL;
    layers->graph = graph;
    layers->fold = fold;
    layers->n_states = n_states;
    layers->n_lanes = n_lanes;
    layers->axis = GL_NEW(memory, graph->n_arcs, uint8_t);
    if (fold == GL_FOLD_BY_TURN)
        layers->colour = GL_NEW(memory, graph->n_arcs, uint8_t);
    layers->allowed = GL_NEW(memory, graph->n_turns, gl_states);
    layers->refused = GL_NEW(memory, graph->n_turns, gl_states);
    layers->rank = GL_NEW(memory, n_nodes, uint64_t);
    layers->seen = GL_NEW(memory, n_nodes, uint32_t);
    layers->found[FORWARD] = GL_NEW(memory, n_nodes, uint32_t);
    layers->found[BACKWARD] = GL_NEW(memory, n_nodes, uint32_t);
    if (memory->failed)
        return NULL;
    map_states_to_lanes(layers);
    if (layers->colour)
        colour_arcs(layers);
    for (size_t node = 0; node < n_nodes; node++)
        layers->rank[node] = RANK_FLOOR;
    return layers;
}
