/* The cycles run from the turn's second arc back to its first.  A set of nodes
 * grows from the second, always by the node that it has most traffic to, and
 * the cut is the turns that leave it at its lightest moment. */
#include "cut.h"

#include "base/util.h"
#include "fit.h"
#include "route/turns/order.h"
#include "span.h"

/* Even of a turn that no base takes. */
#define LEAST_WEIGHT 0.05F

struct gl_cut_node {
    uint32_t search; /* The last in which it was on a way back. */
    uint32_t place;  /* In the set, or GL_NONE. */
    double inflow;   /* From the set. */
};

void gl_cutter_init(struct gl_cutter *cutter, struct gl_run *run,
                    struct gl_arena *memory)
{
    const struct gl_graph *graph = run->graph;
    size_t n_weights = (size_t)run->layers->n_states * graph->n_turns;
    uint32_t n_nodes = gl_count_nodes(run->layers);
    float hosts = (float)graph->fabric->n_hosts / (float)graph->n_switches;

    /* Unless lanes are folded, a cut stays within one state. */
    size_t n_edges =
        run->layers->fold == GL_FOLD_NONE ? graph->n_turns : n_weights;

    *cutter = (struct gl_cutter){
        .run = run,
        .weights = GL_NEW(memory, n_weights, float),
        .pair_weight = hosts * hosts + GL_SWITCH_TRAFFIC,
        .kept_exit = GL_NEW_UNSET(memory, graph->n_arcs, uint8_t),
        .set = GL_NEW(memory, n_nodes, uint32_t),
        .nodes = GL_NEW(memory, n_nodes, struct gl_cut_node),
        .heap.keys = GL_NEW(memory, n_edges + 1, uint64_t),
    };
}

static size_t index_of(const struct gl_cutter *cutter, struct gl_admission turn)
{
    const struct gl_graph *graph = cutter->run->graph;

    return (size_t)turn.state * graph->n_turns +
           gl_turn(graph, turn.in, turn.out);
}

float gl_weight_of_turn(const struct gl_cutter *cutter,
                        struct gl_admission turn)
{
    if (gl_span_states(cutter->run, turn.in, turn.out) >> turn.state & 1 ||
        cutter->kept_exit[turn.in] == cutter->run->graph->arcs[turn.out].exit)
        return GL_IMMOVABLE;
    return GL_MAX(cutter->weights[index_of(cutter, turn)], 0) /
               cutter->pair_weight +
           LEAST_WEIGHT;
}

void gl_add_to_turn(struct gl_cutter *cutter, struct gl_admission turn,
                    float pairs)
{
    cutter->weights[index_of(cutter, turn)] += pairs * cutter->pair_weight;
}

/* Marks the nodes that lead to 'last' and rank no lower than 'first'. */
static void mark_ways_back(struct gl_cutter *cutter, uint32_t first,
                           uint32_t last)
{
    const struct gl_layers *layers = cutter->run->layers;
    const struct gl_cut_node unplaced = {++cutter->search, GL_NONE, 0};
    uint32_t neighbours[GL_MOST_NEIGHBOURS], *queue = cutter->set, tail = 0;

    cutter->nodes[queue[tail++] = last] = unplaced;
    for (uint32_t head = 0; head < tail; head++) {
        for (unsigned i = gl_list_neighbours(layers, queue[head], GL_BACKWARD,
                                             neighbours);
             i-- > 0;)
            if (cutter->nodes[neighbours[i]].search != cutter->search &&
                layers->rank[neighbours[i]] >= layers->rank[first])
                cutter->nodes[queue[tail++] = neighbours[i]] = unplaced;
    }
    cutter->run->rescue_effort -= 16 * (int64_t)tail;
}

static uint32_t end_of(const struct gl_cutter *cutter, struct gl_admission turn)
{
    return gl_node_after(cutter->run->layers, turn.in, turn.out, turn.state);
}

unsigned gl_list_cut(const struct gl_cutter *cutter, uint32_t place,
                     struct gl_admission *turns)
{
    const struct gl_layers *layers = cutter->run->layers;
    const struct gl_graph *graph = layers->graph;
    uint32_t node = cutter->set[place];
    gl_arc_id in = node % graph->n_arcs;
    gl_states here = layers->states_on[layers->axis[in]][node / graph->n_arcs];
    unsigned count = 0;

    GL_FOR_EACH_ARC (out, graph, graph->arcs[in].to) {
        GL_FOR_EACH_BIT (state,
                         layers->allowed[gl_turn(graph, in, out)] & here) {
            struct gl_admission turn = {in, out, state};
            const struct gl_cut_node *to = &cutter->nodes[end_of(cutter, turn)];

            if (to->search == cutter->search && to->place >= cutter->size)
                turns[count++] = turn;
        }
    }
    return count;
}

/* Returns how much heavier that makes the cut. */
static double add_to_set(struct gl_cutter *cutter, uint32_t node)
{
    struct gl_admission turns[GL_MOST_NEIGHBOURS];
    double change = -cutter->nodes[node].inflow;
    uint32_t place = cutter->size++;

    cutter->set[place] = node;
    cutter->nodes[node].place = place;
    for (unsigned i = gl_list_cut(cutter, place, turns); i-- > 0;) {
        uint32_t to = end_of(cutter, turns[i]);
        float weight = gl_weight_of_turn(cutter, turns[i]);

        change += weight;
        cutter->nodes[to].inflow += weight;
        gl_heap_push(&cutter->heap,
                     gl_heap_key((float)(1 / cutter->nodes[to].inflow), to));
    }
    return change;
}

double gl_find_cut(struct gl_cutter *cutter, struct gl_admission turn)
{
    uint32_t first = end_of(cutter, turn);
    uint32_t last = gl_node_of(cutter->run->layers, turn.in, turn.state);
    uint32_t best_size = 0;

    /* Rounding must not make an immovable turn look movable. */
    double weight = 0, lightest = GL_IMMOVABLE / 2;

    mark_ways_back(cutter, first, last);
    cutter->size = 0;
    gl_heap_push(&cutter->heap, first);
    while (cutter->heap.size) {
        uint32_t node = (uint32_t)gl_heap_pop(&cutter->heap);

        if (node == last || cutter->nodes[node].place != GL_NONE)
            continue;
        weight += add_to_set(cutter, node);
        if (weight < lightest) {
            lightest = weight;
            best_size = cutter->size;
        }
    }
    cutter->size = best_size;
    return best_size ? lightest : GL_IMMOVABLE;
}
