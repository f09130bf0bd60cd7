/* The cycles run from the turn's second arc back to its first.  A set of nodes
 * grows from the second, always by the node that it has most traffic to, and
 * the turns that leave it at its lightest moment are evicted. */
#include "evict.h"

#include <math.h>
#include <string.h>

#include "base/util.h"
#include "heap.h"
#include "order.h"

/* In pairs of typical switches: what evicting any turn costs, and what is added
 * each time that one is forced, so that two cannot evict each other for ever.
 */
#define LEAST_WEIGHT 0.05F
#define GRUDGE 3.0F

#define IMMOVABLE 1e9F

/* Among dense layers, the way that looks best has to do. */
enum { EFFORT_OF_CHOOSING = 300000 };
#define HOP_HARM 2.0F

struct node {
    uint32_t search; /* The last in which it was on a way back. */
    uint32_t place;  /* In the set, or GL_NONE. */
    double inflow;   /* From the set. */
};

struct edge {
    struct gl_admission turn;
    uint32_t to;
};

struct gl_evictor {
    struct gl_run *run;
    float *weights; /* [state * n_turns + turn] */

    uint8_t *next_exit; /* By arc, on the path being forced. */
    float (*flow)[GL_N_SLS];
    float pair_weight;
    struct node *nodes;
    uint32_t search, *set;
    struct gl_heap heap;

    gl_switch_id *subtree;
};

void gl_evictor_weigh(struct gl_evictor *evictor, float sign)
{
    gl_weigh_view(evictor->run, sign, evictor->flow, evictor->weights);
}

struct gl_evictor *gl_evictor_create(struct gl_run *run,
                                     struct gl_arena *memory)
{
    const struct gl_graph *graph = run->graph;
    size_t n_weights = (size_t)run->layers->n_states * graph->n_turns;
    uint32_t n_nodes = gl_count_nodes(run->layers);
    float hosts = (float)graph->fabric->n_hosts / (float)graph->n_switches;
    struct gl_evictor *evictor = GL_NEW(memory, 1, struct gl_evictor);

    if (!evictor)
        return NULL;
    *evictor = (struct gl_evictor){
        .run = run,
        .weights = GL_NEW(memory, n_weights, float),

        .next_exit = GL_NEW_UNSET(memory, graph->n_arcs, uint8_t),
        .flow =
            gl_arena_alloc(memory, graph->n_switches, sizeof(*evictor->flow)),
        .pair_weight = hosts * hosts + GL_SWITCH_TRAFFIC,
        .nodes = GL_NEW(memory, n_nodes, struct node),
        .set = GL_NEW(memory, n_nodes, uint32_t),
        .heap.keys = GL_NEW(memory, n_weights + 1, uint64_t),
        .subtree = GL_NEW(memory, graph->n_switches, gl_switch_id),
    };
    if (memory->failed)
        return NULL;
    for (gl_switch_id root = 0; root < graph->n_switches; root++) {
        gl_view_open(&run->view, gl_base(run, 0, root));
        gl_evictor_weigh(evictor, 1);
    }
    return evictor;
}

static size_t index_of(const struct gl_evictor *evictor,
                       struct gl_admission turn)
{
    const struct gl_graph *graph = evictor->run->graph;

    return (size_t)turn.state * graph->n_turns +
           gl_turn(graph, turn.in, turn.out);
}

/* In pairs. */
static float price_of(const struct gl_evictor *evictor,
                      struct gl_admission turn)
{
    if (gl_span_states(evictor->run, turn.in, turn.out) >> turn.state & 1 ||
        evictor->next_exit[turn.in] == evictor->run->graph->arcs[turn.out].exit)
        return IMMOVABLE;
    return GL_MAX(evictor->weights[index_of(evictor, turn)], 0) /
               evictor->pair_weight +
           LEAST_WEIGHT;
}

/* Marks the nodes that lead to 'last' and rank no lower than 'first'. */
static void mark_ways_back(struct gl_evictor *evictor, uint32_t first,
                           uint32_t last)
{
    const struct gl_layers *layers = evictor->run->layers;
    const struct node unplaced = {++evictor->search, GL_NONE, 0};
    uint32_t neighbours[GL_MOST_NEIGHBOURS], *queue = evictor->set, tail = 0;

    evictor->nodes[queue[tail++] = last] = unplaced;
    for (uint32_t head = 0; head < tail; head++) {
        for (unsigned i = gl_list_neighbours(layers, queue[head], GL_BACKWARD,
                                             neighbours);
             i-- > 0;)
            if (evictor->nodes[neighbours[i]].search != evictor->search &&
                layers->rank[neighbours[i]] >= layers->rank[first])
                evictor->nodes[queue[tail++] = neighbours[i]] = unplaced;
    }
    evictor->run->rescue_effort -= 16 * (int64_t)tail;
}

/* Lists the turns from 'node' to marked nodes outside the set's first 'size'.
 */
static unsigned list_edges(const struct gl_evictor *evictor, uint32_t node,
                           uint32_t size, struct edge *edges)
{
    const struct gl_layers *layers = evictor->run->layers;
    const struct gl_graph *graph = layers->graph;
    gl_arc_id in = node % graph->n_arcs;
    gl_states here = layers->states_on[layers->axis[in]][node / graph->n_arcs];
    unsigned count = 0;

    GL_FOR_EACH_ARC (out, graph, graph->arcs[in].to) {
        GL_FOR_EACH_BIT (state,
                         layers->allowed[gl_turn(graph, in, out)] & here) {
            uint32_t to = gl_node_after(layers, in, out, state);

            if (evictor->nodes[to].search == evictor->search &&
                evictor->nodes[to].place >= size)
                edges[count++] = (struct edge){{in, out, state}, to};
        }
    }
    return count;
}

/* Weights that are not negative sort like their bits. */
static uint64_t key_of(float weight, uint32_t number)
{
    uint32_t bits;

    memcpy(&bits, &weight, sizeof(bits));
    return (uint64_t)bits << 32 | number;
}

/* Returns the size of the set at its lightest, and that weight. */
static uint32_t grow_set(struct gl_evictor *evictor, uint32_t first,
                         uint32_t last, double *weight)
{
    struct edge edges[GL_MOST_NEIGHBOURS];
    double cut = 0, lightest = IMMOVABLE;
    uint32_t size = 0, best_size = 0;

    gl_heap_push(&evictor->heap, first);
    while (evictor->heap.size) {
        uint32_t node = (uint32_t)gl_heap_pop(&evictor->heap);

        if (node == last || evictor->nodes[node].place != GL_NONE)
            continue;
        evictor->set[size] = node;
        evictor->nodes[node].place = size++;
        cut -= evictor->nodes[node].inflow;
        for (unsigned i = list_edges(evictor, node, size, edges); i-- > 0;) {
            struct node *to = &evictor->nodes[edges[i].to];
            float price = price_of(evictor, edges[i].turn);

            cut += price;
            to->inflow += price;
            gl_heap_push(&evictor->heap,
                         key_of((float)(1 / to->inflow), edges[i].to));
        }
        if (cut < lightest) {
            lightest = cut;
            best_size = size;
        }
    }
    *weight = lightest;
    return best_size;
}

static bool takes_turn(const struct gl_evictor *evictor,
                       const struct gl_tree *base, struct gl_admission turn)
{
    const struct gl_run *run = evictor->run;
    const struct gl_arc *in = &run->graph->arcs[turn.in];
    const uint8_t *layer = gl_layers_with(run, base->root);

    if (base->exits[in->from] != in->exit ||
        base->exits[in->to] != run->graph->arcs[turn.out].exit)
        return false;

    uint32_t count = gl_list_subtree(run->graph, base, in->from,
                                     evictor->subtree, run->graph->n_switches);
    bool takes = run->layers->colour || !count;

    for (uint32_t i = 0; i < count; i++)
        takes |= layer[evictor->subtree[i]] == turn.state;
    return takes;
}

static void evict_around_set(struct gl_evictor *evictor, uint32_t size,
                             bool *harmed)
{
    const struct gl_run *run = evictor->run;
    struct edge edges[GL_MOST_NEIGHBOURS];

    for (uint32_t k = 0; k < size; k++) {
        for (unsigned i = list_edges(evictor, evictor->set[k], size, edges);
             i-- > 0;) {
            gl_layers_evict(run->layers, edges[i].turn);
            for (gl_switch_id root = 0; root < run->graph->n_switches; root++)
                harmed[root] =
                    harmed[root] ||
                    takes_turn(evictor, gl_base(run, 0, root), edges[i].turn);
        }
    }
}

/* Returns the weight of the turns in the way, and evicts them if 'harmed' is
 * given. */
static double clear_way(struct gl_evictor *evictor, struct gl_admission turn,
                        bool *harmed)
{
    struct gl_layers *layers = evictor->run->layers;
    gl_states state = gl_state_of_layer((uint8_t)turn.state);
    uint32_t last = gl_node_of(layers, turn.in, turn.state);
    uint32_t first = gl_node_after(layers, turn.in, turn.out, turn.state);
    double weight;

    if (gl_layers_insist(layers, turn.in, turn.out, state))
        return 0;
    mark_ways_back(evictor, first, last);

    uint32_t size = grow_set(evictor, first, last, &weight);

    if (!harmed || !size)
        return weight;
    gl_layers_commit(layers);
    evict_around_set(evictor, size, harmed);
    evictor->weights[index_of(evictor, turn)] += GRUDGE * evictor->pair_weight;
    return gl_layers_insist(layers, turn.in, turn.out, state) ? weight
                                                              : IMMOVABLE;
}

/* The same for a path in the open view.  It stops once past 'limit'. */
static double clear_path(struct gl_evictor *evictor, gl_arc_id first,
                         double limit, bool *harmed)
{
    const struct gl_run *run = evictor->run;
    const struct gl_graph *graph = run->graph;
    const struct gl_tree *base = run->view.tree;
    gl_arc_id in = first;
    unsigned state = gl_layers_with(run, base->root)[graph->arcs[first].from];
    double weight = HOP_HARM * run->view.length[graph->arcs[first].to];

    GL_FOR_EACH_HOP (out, graph, base, graph->arcs[first].to) {
        if (weight >= limit)
            break;
        evictor->next_exit[in] = graph->arcs[out].exit;
        weight +=
            clear_way(evictor, (struct gl_admission){in, out, state}, harmed);
        state = run->layers->colour ? run->layers->colour[in] : state;
        in = out;
    }
    evictor->next_exit[first] = GL_NO_EXIT;
    GL_FOR_EACH_HOP (arc, graph, base, graph->arcs[first].to)
        evictor->next_exit[arc] = GL_NO_EXIT;
    if (!harmed)
        gl_layers_undo(run->layers, 0);
    gl_layers_commit(run->layers);
    return weight;
}

/* No less than the weight of the lightest cut, and quick to find. */
static float weight_around(const struct gl_evictor *evictor,
                           struct gl_admission turn)
{
    const struct gl_layers *layers = evictor->run->layers;
    const struct gl_graph *graph = layers->graph;
    float before = 0, after = 0;

    GL_FOR_EACH_ARC (back, graph, graph->arcs[turn.in].from)
        before +=
            price_of(evictor, (struct gl_admission){graph->arcs[back].reverse,
                                                    turn.in, turn.state});
    GL_FOR_EACH_ARC (next, graph, graph->arcs[turn.out].to)
        after += price_of(evictor,
                          (struct gl_admission){turn.out, next, turn.state});
    return GL_MIN(before, after);
}

static float guess_harm(const struct gl_evictor *evictor, gl_arc_id in)
{
    const struct gl_run *run = evictor->run;
    const struct gl_graph *graph = run->graph;
    unsigned state =
        gl_layers_with(run, run->view.tree->root)[graph->arcs[in].from];
    float harm = HOP_HARM * run->view.length[graph->arcs[in].to];

    GL_FOR_EACH_HOP (out, graph, run->view.tree, graph->arcs[in].to) {
        if (!(run->layers->allowed[gl_turn(graph, in, out)] >> state & 1))
            harm +=
                weight_around(evictor, (struct gl_admission){in, out, state});
        in = out;
    }
    return harm;
}

bool gl_force_switch(struct gl_evictor *evictor, gl_switch_id sw, bool *harmed)
{
    struct gl_run *run = evictor->run;
    int64_t last_effort = run->rescue_effort - EFFORT_OF_CHOOSING;
    uint64_t keys[GL_MAX_PORTS];
    struct gl_heap ways = {keys, 0};
    gl_arc_id best = GL_NONE;
    double least = IMMOVABLE;

    GL_FOR_EACH_ARC (arc, run->graph, sw)
        if (run->view.length[run->graph->arcs[arc].to] != GL_UNROUTED)
            gl_heap_push(&ways, key_of(guess_harm(evictor, arc), arc));
    while (ways.size && (best == GL_NONE || run->rescue_effort > last_effort)) {
        gl_arc_id arc = (gl_arc_id)gl_heap_pop(&ways);
        double weight = clear_path(evictor, arc, least, NULL);

        if (weight < least) {
            least = weight;
            best = arc;
        }
    }
    if (best == GL_NONE ||
        clear_path(evictor, best, IMMOVABLE, harmed) >= IMMOVABLE)
        return false;
    gl_view_attach(&run->view, best);
    return true;
}

void gl_force_span(struct gl_evictor *evictor, bool *harmed)
{
    const struct gl_run *run = evictor->run;
    const struct gl_graph *graph = run->graph;

    for (gl_arc_id in = 0; in < graph->n_arcs; in++) {
        if (!run->spans[in])
            continue;
        GL_FOR_EACH_ARC (out, graph, graph->arcs[in].to)
            GL_FOR_EACH_BIT (state, gl_span_states(run, in, out))
                clear_way(evictor, (struct gl_admission){in, out, state},
                          harmed);
    }
    gl_layers_commit(run->layers);
}
