/* A dependency against the order starts a search from both its ends, after the
 * two-way search of Haeupler, Kavitha, Mathew, Sen and Tarjan ("Incremental
 * Cycle Detection, Topological Ordering, and Strong Component Maintenance",
 * 2012).  If the sides meet there is a cycle; otherwise the side that ends
 * first moves past the other end. */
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
    gl_vertex_id *vertices;
    uint32_t n_vertices, n_expanded;
    uint32_t mark, opposite_mark;
    int64_t goal;  /* The rank of the turn's other end. */
    int64_t fence; /* The nearest rank beyond it that this side leads to. */
};

struct gl_order *gl_order_create(const struct gl_graph *graph, unsigned n_lanes,
                                 struct gl_arena *memory)
{
    struct gl_order *order = GL_NEW(memory, 1, struct gl_order);
    size_t n_vertices = (size_t)graph->n_links * n_lanes;

    if (order)
        *order = (struct gl_order){
            .vertices = GL_NEW(memory, n_vertices, struct gl_vertex),
            .found = {gl_arena_reserve(memory, n_vertices,
                                       sizeof(gl_vertex_id)),
                      gl_arena_reserve(memory, n_vertices,
                                       sizeof(gl_vertex_id))},
            .in_degree = gl_arena_reserve(memory, n_vertices, sizeof(uint32_t)),
            .visited = GL_NEW(memory, graph->n_switches, struct gl_visited),
            .n_used_lanes = 1};
    return order;
}

static size_t count_vertices(const struct gl_route_cdg *cdg)
{
    return (size_t)cdg->order->n_used_lanes * cdg->graph->n_links;
}

static gl_vertex_id vertex_numbered(const struct gl_graph *graph, size_t number)
{
    return gl_vertex_of(&graph->links[number % graph->n_links],
                        (unsigned)(number / graph->n_links));
}

void gl_order_note(struct gl_route_cdg *cdg,
                   struct gl_turn_dependency dependency)
{
    gl_vertex_id from = gl_vertex_before(cdg, dependency);
    gl_vertex_id to = gl_vertex_after(cdg, dependency);

    gl_vertex(cdg, from)->hints[GL_FORWARD] |=
        UINT64_C(1) << dependency.out->exit % HINT_BITS;
    gl_vertex(cdg, to)->hints[GL_BACKWARD] |=
        UINT64_C(1) << dependency.in->entry % HINT_BITS;
    cdg->order->n_used_lanes =
        GL_MAX(cdg->order->n_used_lanes, 1U + GL_MAX(from.lane, to.lane));
}

void gl_order_forget(struct gl_route_cdg *cdg)
{
    for (size_t i = count_vertices(cdg); i-- > 0;)
        memset(cdg->order->vertices[i].hints, 0, sizeof(uint64_t[2]));
}

/* The states in which the turn between a vertex's arc and 'arc', which leaves
 * the switch between them, is allowed and touches the vertex. */
static inline gl_states states_with(const struct gl_route_cdg *cdg,
                                    const struct gl_link *own, gl_states here,
                                    const struct gl_link *arc,
                                    enum gl_heading heading)
{
    if (heading == GL_FORWARD)
        return gl_turn(cdg, own, arc)->allowed & here;

    const struct gl_turn *turn = &cdg->all[own->first_turn + arc->exit];

    return turn->allowed & gl_states_before(cdg, turn, here);
}

static inline struct gl_turn_dependency
dependency_with(const struct gl_link *own, const struct gl_link *arc,
                enum gl_heading heading, unsigned state)
{
    return heading == GL_FORWARD
               ? (struct gl_turn_dependency){own, arc, state}
               : (struct gl_turn_dependency){arc->reverse, own, state};
}

#define FOR_EACH_HINT(ARC, HUB, HINTS)                                         \
    for (uint64_t left = (HINTS); left; left &= left - 1)                      \
        for (const struct gl_link *(ARC) =                                     \
                 (HUB)->links + __builtin_ctzll(left);                         \
             (ARC); (ARC) = (ARC)->exit + HINT_BITS < (HUB)->n_arcs            \
                                ? (ARC) + HINT_BITS                            \
                                : NULL)

unsigned gl_list_dependencies(const struct gl_route_cdg *cdg, gl_vertex_id id,
                              enum gl_heading heading,
                              struct gl_turn_dependency *list)
{
    const struct gl_link *own = &cdg->graph->links[id.link];
    const struct gl_adjacency *adjacent =
        &cdg->graph->adjacency[heading == GL_FORWARD ? own->to : own->from];
    gl_states here = gl_states_on(cdg, own, id.lane);
    unsigned count = 0;

    FOR_EACH_HINT (arc, adjacent, gl_vertex(cdg, id)->hints[heading])
        GL_FOR_EACH_BIT (state, states_with(cdg, own, here, arc, heading))
            list[count++] = dependency_with(own, arc, heading, state);
    return count;
}

/* The lane on 'out' after a turn in 'state'.  A constant 'fold' leaves the
 * loops over all turns no more than they need. */
static inline unsigned lane_after(const struct gl_route_cdg *cdg,
                                  enum gl_fold fold, uint32_t out,
                                  struct gl_turn turn, unsigned state)
{
    return fold == GL_FOLD_BY_TURN   ? turn.lane
           : fold == GL_FOLD_BY_AXIS ? cdg->lane_of[cdg->axis[out]][state]
                                     : state;
}

/* Sets the hints for the turns at one switch, and counts those into each
 * vertex. */
__attribute__((always_inline)) static inline void
note_switch(const struct gl_route_cdg *cdg, enum gl_fold fold, gl_switch_id sw)
{
    const struct gl_graph *graph = cdg->graph;
    struct gl_order *order = cdg->order;
    unsigned n_arcs = graph->adjacency[sw].n_arcs, lanes = 1;
    uint64_t forward[GL_N_SLS][GL_MAX_PORTS];

    for (unsigned state = 0; state < cdg->n_states; state++)
        memset(forward[state], 0, n_arcs * sizeof(**forward));
    GL_FOR_EACH_ARC (out, graph, sw) {
        const struct gl_turn *turns = &cdg->all[out->first_turn];
        uint64_t exit = UINT64_C(1) << out->exit % HINT_BITS;
        uint64_t backward[GL_N_SLS] = {0};
        uint32_t in_degree[GL_N_SLS] = {0};
        unsigned here = 0;

        for (unsigned entry = 0; entry < n_arcs; entry++) {
            GL_FOR_EACH_BIT (state, turns[entry].allowed) {
                unsigned lane =
                    lane_after(cdg, fold, out->id, turns[entry], state);

                forward[state][entry] |= exit;
                backward[lane] |= UINT64_C(1) << entry % HINT_BITS;
                in_degree[lane]++;
                here |= 1U << lane;
            }
        }
        GL_FOR_EACH_BIT (lane, here) {
            size_t number = gl_vertex_number(cdg, gl_vertex_of(out, lane));

            order->vertices[number].hints[GL_BACKWARD] = backward[lane];
            order->in_degree[number] = in_degree[lane];
        }
        lanes |= here;
    }
    for (unsigned state = 0; state < cdg->n_states; state++) {
        GL_FOR_EACH_ARC (back, graph, sw) {
            unsigned lane = gl_lane(cdg, back->reverse, state);

            if (!forward[state][back->exit])
                continue;
            gl_vertex(cdg, gl_vertex_of(back->reverse, lane))
                ->hints[GL_FORWARD] |= forward[state][back->exit];
            lanes |= 1U << lane;
        }
    }
    while (lanes >> order->n_used_lanes)
        order->n_used_lanes++;
}

/* Takes the turns out of a vertex off the counts, and queues the vertices that
 * are left with none.  Returns the new end of the queue. */
__attribute__((always_inline)) static inline size_t
release(const struct gl_route_cdg *cdg, enum gl_fold fold, gl_vertex_id id,
        size_t tail)
{
    const struct gl_link *own = &cdg->graph->links[id.link];
    const struct gl_adjacency hub = cdg->graph->adjacency[own->to];
    const struct gl_turn *turns = gl_turn(cdg, own, hub.links);
    gl_vertex_id *queue = cdg->order->found[GL_FORWARD];
    uint32_t *in_degree = cdg->order->in_degree, first = hub.links->id;
    gl_states here = gl_states_on(cdg, own, id.lane);
    size_t n_links = cdg->graph->n_links;

    for (uint64_t left = gl_vertex(cdg, id)->hints[GL_FORWARD]; left;) {
        unsigned hint = HINT_BITS - 1 - (unsigned)__builtin_clzll(left);

        left ^= UINT64_C(1) << hint;
        for (size_t exit = hint; exit < hub.n_arcs; exit += HINT_BITS) {
            struct gl_turn turn = turns[exit * hub.n_arcs];
            uint32_t out = first + (uint32_t)exit;

            GL_FOR_EACH_BIT (state, turn.allowed & here) {
                unsigned lane = lane_after(cdg, fold, out, turn, state);
                uint32_t *count = &in_degree[lane * n_links + out];

                if (*count && !--*count)
                    queue[tail++] = gl_vertex_of(hub.links + exit, lane);
            }
        }
    }
    return tail;
}

/* Kahn's algorithm.  It walks on through cycles, so that even then first ranks
 * are a good start for admitting the same turns one by one. */
__attribute__((always_inline)) static inline bool
rank_all(struct gl_route_cdg *cdg, enum gl_fold fold)
{
    struct gl_order *order = cdg->order;
    gl_vertex_id *queue = order->found[GL_FORWARD];
    uint32_t *in_degree = order->in_degree;
    size_t tail = 0, victim = 0;
    bool is_acyclic = true;

    memset(in_degree, 0,
           sizeof(*in_degree) * cdg->n_lanes * cdg->graph->n_links);
    for (gl_switch_id sw = 0; sw < cdg->graph->n_switches; sw++)
        note_switch(cdg, fold, sw);

    size_t n = count_vertices(cdg);

    for (size_t i = 0; i < n; i++)
        if (!in_degree[i])
            queue[tail++] = vertex_numbered(cdg->graph, i);
    for (size_t head = 0; head < n; head++) {
        if (head == tail) {
            while (!in_degree[victim])
                victim++;
            in_degree[victim] = 0;
            queue[tail++] = vertex_numbered(cdg->graph, victim);
            is_acyclic = false;
        }
        tail = release(cdg, fold, queue[head], tail);
    }
    for (size_t i = 0; (is_acyclic || !order->is_ranked) && i < n; i++)
        gl_vertex(cdg, queue[i])->rank = (int64_t)i * RANK_STEP;
    order->is_ranked = true;
    return is_acyclic;
}

bool gl_order_rank(struct gl_route_cdg *cdg)
{
    return cdg->fold == GL_FOLD_NONE      ? rank_all(cdg, GL_FOLD_NONE)
           : cdg->fold == GL_FOLD_BY_TURN ? rank_all(cdg, GL_FOLD_BY_TURN)
                                          : rank_all(cdg, GL_FOLD_BY_AXIS);
}

static int64_t seen_from(enum gl_heading heading, int64_t rank)
{
    return heading == GL_FORWARD ? rank : -rank;
}

/* These return false on meeting the other side. */
static inline bool reach(struct gl_route_cdg *cdg, struct side *side,
                         enum gl_heading heading, gl_vertex_id id)
{
    struct gl_vertex *vertex = gl_vertex(cdg, id);
    int64_t rank = seen_from(heading, vertex->rank);

    cdg->effort--;
    if (rank > side->goal) {
        side->fence = GL_MIN(side->fence, rank);
    } else if (vertex->mark != side->mark) {
        if (vertex->mark == side->opposite_mark)
            return false;
        vertex->mark = side->mark;
        side->vertices[side->n_vertices++] = id;
    }
    return true;
}

/* The hot loop.  Unless lanes are folded a search stays in one, so one AND
 * drops all the neighbours that were looked at before. */
__attribute__((always_inline)) static inline bool
expand(struct gl_route_cdg *cdg, struct side *side, enum gl_heading heading)
{
    gl_vertex_id id = side->vertices[side->n_expanded++];
    const struct gl_link *own = &cdg->graph->links[id.link];
    gl_switch_id sw = heading == GL_FORWARD ? own->to : own->from;
    const struct gl_adjacency *adjacent = &cdg->graph->adjacency[sw];
    struct gl_visited *visited = &cdg->order->visited[sw];
    gl_states here = gl_states_on(cdg, own, id.lane);
    uint64_t remembers =
        cdg->fold == GL_FOLD_NONE && adjacent->n_arcs <= HINT_BITS;

    if (visited->search != cdg->order->search)
        *visited = (struct gl_visited){.search = cdg->order->search};
    cdg->effort--;
    FOR_EACH_HINT (arc, adjacent,
                   gl_vertex(cdg, id)->hints[heading] &
                       ~visited->arcs[heading]) {
        GL_FOR_EACH_BIT (state, states_with(cdg, own, here, arc, heading)) {
            struct gl_turn_dependency dependency =
                dependency_with(own, arc, heading, state);

            visited->arcs[heading] |= remembers << arc->exit % HINT_BITS;
            if (!reach(cdg, side, heading,
                       heading == GL_FORWARD
                           ? gl_vertex_after(cdg, dependency)
                           : gl_vertex_before(cdg, dependency)))
                return false;
        }
    }
    return true;
}

static int by_rank(const void *left, const void *right, void *cdg)
{
    const struct gl_vertex *a = gl_vertex(cdg, *(const gl_vertex_id *)left);
    const struct gl_vertex *b = gl_vertex(cdg, *(const gl_vertex_id *)right);

    return a->rank != b->rank ? GL_COMPARE(a->rank, b->rank) : GL_COMPARE(a, b);
}

/* Most sides are a few vertices, which a call to qsort would dwarf. */
static void sort_by_rank(struct gl_route_cdg *cdg, gl_vertex_id *vertices,
                         size_t n)
{
    enum { FEW = 48 };

    if (n > FEW) {
        qsort_r(vertices, n, sizeof(*vertices), by_rank, cdg);
        return;
    }
    for (size_t i = 1; i < n; i++) {
        gl_vertex_id vertex = vertices[i];
        size_t place = i;

        for (; place > 0 && by_rank(&vertices[place - 1], &vertex, cdg) > 0;
             place--)
            vertices[place] = vertices[place - 1];
        vertices[place] = vertex;
    }
}

/* Moves a finished side between its goal and its fence, if there is room. */
static bool move_side(struct gl_route_cdg *cdg, struct side *side,
                      enum gl_heading heading)
{
    uint32_t n = side->n_vertices;
    int64_t step = GL_MIN((side->fence - side->goal) / (n + 1), RANK_STEP);

    if (step <= 0)
        return false;
    sort_by_rank(cdg, side->vertices, n);
    for (uint32_t i = 0; i < n; i++)
        gl_vertex(cdg, side->vertices[heading == GL_FORWARD ? i : n - 1 - i])
            ->rank = seen_from(heading, side->goal + (i + 1) * step);
    return true;
}

/* Unless lanes are folded, no turn leaves 'lane'. */
static void spread_ranks(struct gl_route_cdg *cdg, unsigned lane)
{
    size_t n_links = cdg->graph->n_links;
    bool is_folded = cdg->fold != GL_FOLD_NONE;
    size_t n = is_folded ? n_links * cdg->n_lanes : n_links;
    gl_vertex_id *vertices = cdg->order->found[GL_FORWARD];

    for (size_t i = 0; i < n; i++)
        vertices[i] =
            vertex_numbered(cdg->graph, is_folded ? i : lane * n_links + i);
    sort_by_rank(cdg, vertices, n);
    for (size_t i = 0; i < n; i++)
        gl_vertex(cdg, vertices[i])->rank = (int64_t)i * RANK_STEP;
}

static struct side start_side(struct gl_route_cdg *cdg, enum gl_heading heading,
                              gl_vertex_id start, gl_vertex_id goal)
{
    struct gl_order *order = cdg->order;
    struct side side = {
        .vertices = order->found[heading],
        .n_vertices = 1,
        .mark = order->search + (heading == GL_FORWARD),
        .opposite_mark = order->search + (heading != GL_FORWARD),
        .goal = seen_from(heading, gl_vertex(cdg, goal)->rank),
        .fence = NO_FENCE,
    };

    side.vertices[0] = start;
    gl_vertex(cdg, start)->mark = side.mark;
    return side;
}

bool gl_put_in_order(struct gl_route_cdg *cdg,
                     struct gl_turn_dependency dependency, int64_t last_effort)
{
    gl_vertex_id from = gl_vertex_before(cdg, dependency);
    gl_vertex_id to = gl_vertex_after(cdg, dependency);

    while (gl_vertex(cdg, from)->rank >= gl_vertex(cdg, to)->rank) {
        cdg->order->search += 2;

        struct side ahead = start_side(cdg, GL_FORWARD, to, from);
        struct side behind = start_side(cdg, GL_BACKWARD, from, to);

        while (ahead.n_expanded < ahead.n_vertices &&
               behind.n_expanded < behind.n_vertices)
            if (cdg->effort <= last_effort ||
                !expand(cdg, &ahead, GL_FORWARD) ||
                !expand(cdg, &behind, GL_BACKWARD))
                return false;
        if (ahead.n_expanded == ahead.n_vertices
                ? !move_side(cdg, &ahead, GL_FORWARD)
                : !move_side(cdg, &behind, GL_BACKWARD))
            spread_ranks(cdg, from.lane);
    }
    return true;
}
