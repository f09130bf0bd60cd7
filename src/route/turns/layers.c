#include "layers.h"

#include <string.h>

#include "base/util.h"
#include "order.h"

enum { EXIT_BITS = 64 };

/* Keeps 'exits' equal to 'allowed' after a turn has come or gone. */
static void flip_exits(struct gl_layers *layers, gl_arc_id in, gl_arc_id out,
                       unsigned state)
{
    const struct gl_graph *graph = layers->graph;
    size_t first_node = (size_t)state * graph->n_arcs;

    if (!layers->visited)
        return;
    layers->exits[GL_FORWARD][first_node + in] ^= UINT64_C(1)
                                                  << graph->arcs[out].exit;
    layers->exits[GL_BACKWARD][first_node + out] ^=
        UINT64_C(1) << graph->arcs[in].return_exit;
}

static void clear_exits(struct gl_layers *layers)
{
    for (int heading = 0; layers->visited && heading < 2; heading++)
        memset(layers->exits[heading], 0,
               gl_count_nodes(layers) * sizeof(uint64_t));
}

static void copy_exits(struct gl_layers *layers)
{
    const struct gl_graph *graph = layers->graph;
    uint64_t *restrict forward = layers->exits[GL_FORWARD];
    uint64_t *restrict backward = layers->exits[GL_BACKWARD];
    size_t n_arcs = graph->n_arcs;

    clear_exits(layers);
    for (gl_arc_id out = 0; layers->visited && out < n_arcs; out++) {
        const gl_states *allowed =
            layers->allowed + graph->arcs[out].first_turn;
        uint64_t exit = UINT64_C(1) << graph->arcs[out].exit, entry = 1;

        GL_FOR_EACH_ARC (back, graph, graph->arcs[out].from) {
            GL_FOR_EACH_BIT (state, *allowed++) {
                forward[state * n_arcs + graph->arcs[back].reverse] |= exit;
                backward[state * n_arcs + out] |= entry;
            }
            entry <<= 1;
        }
    }
}

static bool add_turn(struct gl_layers *layers, gl_arc_id in, gl_arc_id out,
                     gl_states states, bool bounded)
{
    gl_turn_id turn = gl_turn(layers->graph, in, out);

    GL_FOR_EACH_BIT (state, states & ~(unsigned)layers->allowed[turn]) {
        gl_states bit = (gl_states)(1U << state);
        int64_t last_effort =
            bounded ? GL_MAX(layers->effort - layers->patience, 0) : INT64_MIN;

        if (!gl_put_in_order(layers, gl_node_of(layers, in, state),
                             gl_node_after(layers, in, out, state),
                             last_effort)) {
            layers->refused[turn] |= bit;
            return false;
        }
        layers->allowed[turn] |= bit;
        flip_exits(layers, in, out, state);
        layers->refused[turn] &= (gl_states)~bit;
        if (layers->n_journal < GL_JOURNAL_SIZE)
            layers->journal[layers->n_journal++] =
                (struct gl_admission){in, out, state};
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

void gl_layers_evict(struct gl_layers *layers, struct gl_admission turn)
{
    layers->allowed[gl_turn(layers->graph, turn.in, turn.out)] &=
        (gl_states) ~(1U << turn.state);
    flip_exits(layers, turn.in, turn.out, turn.state);
}

void gl_layers_undo(struct gl_layers *layers, unsigned mark)
{
    while (layers->n_journal > mark)
        gl_layers_evict(layers, layers->journal[--layers->n_journal]);
}

void gl_layers_clear(struct gl_layers *layers)
{
    size_t size = layers->graph->n_turns * sizeof(gl_states);

    memset(layers->allowed, 0, size);
    memset(layers->refused, 0, size);
    clear_exits(layers);
    layers->n_journal = 0;
    layers->frozen = false;
}

/* Kahn's algorithm.  It walks on through cycles, so that even then first ranks
 * are a good start for admitting the same turns one by one. */
bool gl_layers_rank(struct gl_layers *layers)
{
    uint32_t neighbours[GL_MOST_NEIGHBOURS];
    uint32_t *queue = layers->found[GL_FORWARD];
    uint32_t *waiters = layers->found[GL_BACKWARD];
    uint32_t n = gl_count_nodes(layers), tail = 0, victim = 0;
    bool acyclic = true;

    copy_exits(layers);
    memset(waiters, 0, n * sizeof(*waiters));
    for (uint32_t node = 0; node < n; node++)
        for (unsigned i =
                 gl_list_neighbours(layers, node, GL_FORWARD, neighbours);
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

        for (unsigned i = gl_list_neighbours(layers, queue[head], GL_FORWARD,
                                             neighbours);
             i-- > 0;)
            if (waiters[neighbours[i]] && !--waiters[neighbours[i]])
                queue[tail++] = neighbours[i];
    }
    if (acyclic || !layers->ranked)
        for (uint32_t i = 0; i < n; i++)
            layers->rank[queue[i]] = GL_RANK_FLOOR + i * GL_RANK_STEP;
    layers->ranked = true;
    return acyclic;
}

void gl_layers_trust_ranks(struct gl_layers *layers)
{
    layers->ranked = true;
    copy_exits(layers);
}

void gl_layers_close(struct gl_layers *layers, gl_states states)
{
    for (gl_turn_id turn = 0; turn < layers->graph->n_turns; turn++)
        layers->refused[turn] |= states & (gl_states)~layers->allowed[turn];
}

void gl_layers_reopen(struct gl_layers *layers)
{
    memset(layers->refused, 0, layers->graph->n_turns * sizeof(gl_states));
}

void gl_layers_freeze(struct gl_layers *layers)
{
    const struct gl_graph *graph = layers->graph;

    for (gl_arc_id in = 0; in < graph->n_arcs; in++) {
        GL_FOR_EACH_ARC (out, graph, graph->arcs[in].to) {
            gl_turn_id turn = gl_turn(graph, in, out);
            gl_states open = (gl_states)~layers->refused[turn];

            for (unsigned state = 0; state < layers->n_states; state++)
                if (layers->rank[gl_node_of(layers, in, state)] <
                    layers->rank[gl_node_after(layers, in, out, state)])
                    layers->allowed[turn] |= open & (gl_states)(1U << state);
        }
    }
    gl_layers_close(layers, GL_ALL_STATES);
    copy_exits(layers);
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

static bool has_few_exits(const struct gl_graph *graph)
{
    for (gl_arc_id arc = 0; arc < graph->n_arcs; arc++)
        if (graph->arcs[arc].exit >= EXIT_BITS)
            return false;
    return true;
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
    layers->patience = GL_PATIENT;
    layers->n_states = n_states;
    layers->n_lanes = n_lanes;
    layers->axis = GL_NEW(memory, graph->n_arcs, uint8_t);
    if (fold == GL_FOLD_BY_TURN)
        layers->colour = GL_NEW(memory, graph->n_arcs, uint8_t);
    layers->allowed = GL_NEW(memory, graph->n_turns, gl_states);
    layers->refused = GL_NEW(memory, graph->n_turns, gl_states);
    layers->rank = GL_NEW(memory, n_nodes, uint64_t);
    if (fold == GL_FOLD_NONE && has_few_exits(graph)) {
        layers->exits[GL_FORWARD] = GL_NEW(memory, n_nodes, uint64_t);
        layers->exits[GL_BACKWARD] = GL_NEW(memory, n_nodes, uint64_t);
        layers->visited =
            GL_NEW(memory, graph->n_switches, struct gl_visited_exits);
    }
    layers->seen = GL_NEW(memory, n_nodes, uint32_t);
    layers->found[GL_FORWARD] = GL_NEW(memory, n_nodes, uint32_t);
    layers->found[GL_BACKWARD] = GL_NEW(memory, n_nodes, uint32_t);
    if (memory->failed)
        return NULL;
    map_states_to_lanes(layers);
    if (layers->colour)
        colour_arcs(layers);
    for (size_t node = 0; node < n_nodes; node++)
        layers->rank[node] = GL_RANK_FLOOR;
    return layers;
}
