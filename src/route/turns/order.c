/* A turn against the order starts a search from both its ends, as in Haeupler
 * et al., "Incremental cycle detection".  If they meet there is a cycle;
 * otherwise the side that ends first moves past the other end. */
#include "order.h"

#include <stdlib.h>
#include <string.h>

#include "base/util.h"

#define RANK_STEP (INT64_C(1) << 36)
#define NO_FENCE (INT64_MAX / 2)

enum { HINT_BITS = 64 };

/* The arcs of one switch that the current search has looked at, by heading. */
struct gl_visited {
    uint64_t arcs[2];
    uint32_t search;
};

/* One half of a search.  Its ranks rise in its own heading. */
struct side {
    gl_node_id *nodes;
    uint32_t n_nodes, n_expanded;
    uint32_t mark, opposite_mark;
    int64_t goal;  /* The rank of the turn's other end. */
    int64_t fence; /* The nearest rank beyond it that this side leads to. */
};

struct gl_order *gl_order_create(const struct gl_graph *graph, unsigned n_lanes,
                                 struct gl_arena *memory)
{
    struct gl_order *order = GL_NEW(memory, 1, struct gl_order);
    size_t n_nodes = (size_t)graph->n_links * n_lanes;

    if (order)
        *order = (struct gl_order){
            .nodes = GL_NEW(memory, n_nodes, struct gl_node),
            .found = {gl_arena_reserve(memory, n_nodes, sizeof(gl_node_id)),
                      gl_arena_reserve(memory, n_nodes, sizeof(gl_node_id))},
            .waiters = gl_arena_reserve(memory, n_nodes, sizeof(uint32_t)),
            .visited = GL_NEW(memory, graph->n_switches, struct gl_visited),
            .n_used_lanes = 1};
    return order;
}

static size_t count_nodes(const struct gl_turns *turns)
{
    return (size_t)turns->order->n_used_lanes * turns->graph->n_links;
}

static gl_node_id node_numbered(const struct gl_graph *graph, size_t number)
{
    return gl_node_of(&graph->links[number % graph->n_links],
                      (unsigned)(number / graph->n_links));
}

void gl_order_note(struct gl_turns *turns, struct gl_passage passage)
{
    gl_node_id from = gl_node_before(turns, passage);
    gl_node_id to = gl_node_after(turns, passage);

    gl_node(turns, from)->hints[GL_FORWARD] |= UINT64_C(1)
                                               << passage.out->exit % HINT_BITS;
    gl_node(turns, to)->hints[GL_BACKWARD] |= UINT64_C(1)
                                              << passage.in->entry % HINT_BITS;
    turns->order->n_used_lanes =
        GL_MAX(turns->order->n_used_lanes, 1U + GL_MAX(from.lane, to.lane));
}

void gl_order_forget(struct gl_turns *turns)
{
    for (size_t i = count_nodes(turns); i-- > 0;)
        memset(turns->order->nodes[i].hints, 0, sizeof(uint64_t[2]));
}

/* The states in which the turn between a node's arc and 'arc', which leaves
 * the switch between them, is allowed and touches the node. */
static inline gl_states states_with(const struct gl_turns *turns,
                                    const struct gl_link *own, gl_states here,
                                    const struct gl_link *arc,
                                    enum gl_heading heading)
{
    if (heading == GL_FORWARD)
        return gl_turn(turns, own, arc)->allowed & here;

    const struct gl_turn *turn = &turns->all[own->first_turn + arc->exit];

    return turn->allowed & gl_states_before(turns, turn, here);
}

static inline struct gl_passage passage_with(const struct gl_link *own,
                                             const struct gl_link *arc,
                                             enum gl_heading heading,
                                             unsigned state)
{
    return heading == GL_FORWARD
               ? (struct gl_passage){own, arc, state}
               : (struct gl_passage){arc->reverse, own, state};
}

#define FOR_EACH_HINT(ARC, HUB, HINTS)                                         \
    for (uint64_t left = (HINTS); left; left &= left - 1)                      \
        for (const struct gl_link *(ARC) =                                     \
                 (HUB)->links + __builtin_ctzll(left);                         \
             (ARC); (ARC) = (ARC)->exit + HINT_BITS < (HUB)->n_arcs            \
                                ? (ARC) + HINT_BITS                            \
                                : NULL)

unsigned gl_list_passages(const struct gl_turns *turns, gl_node_id id,
                          enum gl_heading heading, struct gl_passage *list)
{
    const struct gl_link *own = &turns->graph->links[id.link];
    const struct gl_hub *hub =
        &turns->graph->hubs[heading == GL_FORWARD ? own->to : own->from];
    gl_states here = gl_states_on(turns, own, id.lane);
    unsigned count = 0;

    FOR_EACH_HINT (arc, hub, gl_node(turns, id)->hints[heading])
        GL_FOR_EACH_BIT (state, states_with(turns, own, here, arc, heading))
            list[count++] = passage_with(own, arc, heading, state);
    return count;
}

/* Kahn's algorithm.  It walks on through cycles, so that even then first ranks
 * are a good start for admitting the same turns one by one. */
bool gl_order_rank(struct gl_turns *turns)
{
    struct gl_order *order = turns->order;
    struct gl_passage list[GL_MOST_NEIGHBOURS];
    gl_node_id *queue = order->found[GL_FORWARD];
    uint32_t *waiters = order->waiters;
    size_t n = count_nodes(turns), tail = 0, victim = 0;
    bool is_acyclic = true;

    memset(waiters, 0, n * sizeof(*waiters));
    GL_FOR_EACH_TURN (in, out, turns->graph)
        GL_FOR_EACH_BIT (state, gl_turn(turns, in, out)->allowed)
            waiters[gl_node_number(
                turns,
                gl_node_after(turns, (struct gl_passage){in, out, state}))]++;
    for (size_t i = 0; i < n; i++)
        if (!waiters[i])
            queue[tail++] = node_numbered(turns->graph, i);
    for (size_t head = 0; head < n; head++) {
        if (head == tail) {
            while (!waiters[victim])
                victim++;
            waiters[victim] = 0;
            queue[tail++] = node_numbered(turns->graph, victim);
            is_acyclic = false;
        }
        for (unsigned i =
                 gl_list_passages(turns, queue[head], GL_FORWARD, list);
             i-- > 0;) {
            gl_node_id next = gl_node_after(turns, list[i]);
            uint32_t *count = &waiters[gl_node_number(turns, next)];

            if (*count && !--*count)
                queue[tail++] = next;
        }
    }
    for (size_t i = 0; (is_acyclic || !order->is_ranked) && i < n; i++)
        gl_node(turns, queue[i])->rank = (int64_t)i * RANK_STEP;
    order->is_ranked = true;
    return is_acyclic;
}

static int64_t seen_from(enum gl_heading heading, int64_t rank)
{
    return heading == GL_FORWARD ? rank : -rank;
}

/* These return false on meeting the other side. */
static inline bool reach(struct gl_turns *turns, struct side *side,
                         enum gl_heading heading, gl_node_id id)
{
    struct gl_node *node = gl_node(turns, id);
    int64_t rank = seen_from(heading, node->rank);

    turns->effort--;
    if (rank > side->goal) {
        side->fence = GL_MIN(side->fence, rank);
    } else if (node->mark != side->mark) {
        if (node->mark == side->opposite_mark)
            return false;
        node->mark = side->mark;
        side->nodes[side->n_nodes++] = id;
    }
    return true;
}

/* The hot loop.  Unless lanes are folded a search stays in one, so one AND
 * drops all the neighbours that were looked at before. */
__attribute__((always_inline)) static inline bool
expand(struct gl_turns *turns, struct side *side, enum gl_heading heading)
{
    gl_node_id id = side->nodes[side->n_expanded++];
    const struct gl_link *own = &turns->graph->links[id.link];
    gl_switch_id sw = heading == GL_FORWARD ? own->to : own->from;
    const struct gl_hub *hub = &turns->graph->hubs[sw];
    struct gl_visited *visited = &turns->order->visited[sw];
    gl_states here = gl_states_on(turns, own, id.lane);
    uint64_t remembers =
        turns->fold == GL_FOLD_NONE && hub->n_arcs <= HINT_BITS;

    if (visited->search != turns->order->search)
        *visited = (struct gl_visited){.search = turns->order->search};
    turns->effort--;
    FOR_EACH_HINT (arc, hub,
                   gl_node(turns, id)->hints[heading] &
                       ~visited->arcs[heading]) {
        GL_FOR_EACH_BIT (state, states_with(turns, own, here, arc, heading)) {
            struct gl_passage passage = passage_with(own, arc, heading, state);

            visited->arcs[heading] |= remembers << arc->exit % HINT_BITS;
            if (!reach(turns, side, heading,
                       heading == GL_FORWARD ? gl_node_after(turns, passage)
                                             : gl_node_before(turns, passage)))
                return false;
        }
    }
    return true;
}

static int by_rank(const void *left, const void *right, void *turns)
{
    const struct gl_node *a = gl_node(turns, *(const gl_node_id *)left);
    const struct gl_node *b = gl_node(turns, *(const gl_node_id *)right);

    return a->rank != b->rank ? GL_COMPARE(a->rank, b->rank) : GL_COMPARE(a, b);
}

/* Most sides are a few nodes, which a call to qsort would dwarf. */
static void sort_by_rank(struct gl_turns *turns, gl_node_id *nodes, size_t n)
{
    enum { FEW = 48 };

    if (n > FEW) {
        qsort_r(nodes, n, sizeof(*nodes), by_rank, turns);
        return;
    }
    for (size_t i = 1; i < n; i++) {
        gl_node_id node = nodes[i];
        size_t place = i;

        for (; place > 0 && by_rank(&nodes[place - 1], &node, turns) > 0;
             place--)
            nodes[place] = nodes[place - 1];
        nodes[place] = node;
    }
}

/* Moves a finished side between its goal and its fence, if there is room. */
static bool move_side(struct gl_turns *turns, struct side *side,
                      enum gl_heading heading)
{
    uint32_t n = side->n_nodes;
    int64_t step = GL_MIN((side->fence - side->goal) / (n + 1), RANK_STEP);

    if (step <= 0)
        return false;
    sort_by_rank(turns, side->nodes, n);
    for (uint32_t i = 0; i < n; i++)
        gl_node(turns, side->nodes[heading == GL_FORWARD ? i : n - 1 - i])
            ->rank = seen_from(heading, side->goal + (i + 1) * step);
    return true;
}

/* Unless lanes are folded, no turn leaves 'lane'. */
static void spread_ranks(struct gl_turns *turns, unsigned lane)
{
    size_t n_links = turns->graph->n_links;
    bool is_folded = turns->fold != GL_FOLD_NONE;
    size_t n = is_folded ? n_links * turns->n_lanes : n_links;
    gl_node_id *nodes = turns->order->found[GL_FORWARD];

    for (size_t i = 0; i < n; i++)
        nodes[i] =
            node_numbered(turns->graph, is_folded ? i : lane * n_links + i);
    sort_by_rank(turns, nodes, n);
    for (size_t i = 0; i < n; i++)
        gl_node(turns, nodes[i])->rank = (int64_t)i * RANK_STEP;
}

static struct side start_side(struct gl_turns *turns, enum gl_heading heading,
                              gl_node_id start, gl_node_id goal)
{
    struct gl_order *order = turns->order;
    struct side side = {
        .nodes = order->found[heading],
        .n_nodes = 1,
        .mark = order->search + (heading == GL_FORWARD),
        .opposite_mark = order->search + (heading != GL_FORWARD),
        .goal = seen_from(heading, gl_node(turns, goal)->rank),
        .fence = NO_FENCE,
    };

    side.nodes[0] = start;
    gl_node(turns, start)->mark = side.mark;
    return side;
}

bool gl_put_in_order(struct gl_turns *turns, struct gl_passage passage,
                     int64_t last_effort)
{
    gl_node_id from = gl_node_before(turns, passage);
    gl_node_id to = gl_node_after(turns, passage);

    while (gl_node(turns, from)->rank >= gl_node(turns, to)->rank) {
        turns->order->search += 2;

        struct side ahead = start_side(turns, GL_FORWARD, to, from);
        struct side behind = start_side(turns, GL_BACKWARD, from, to);

        while (ahead.n_expanded < ahead.n_nodes &&
               behind.n_expanded < behind.n_nodes)
            if (turns->effort <= last_effort ||
                !expand(turns, &ahead, GL_FORWARD) ||
                !expand(turns, &behind, GL_BACKWARD))
                return false;
        if (ahead.n_expanded == ahead.n_nodes
                ? !move_side(turns, &ahead, GL_FORWARD)
                : !move_side(turns, &behind, GL_BACKWARD))
            spread_ranks(turns, from.lane);
    }
    return true;
}
