/* The search plan: nearest pairs first, choosing both next hops and the layer
 * together.  A pair with no room waits for a round that allows longer paths. */
#include <string.h>

#include "base/util.h"
#include "run.h"

enum { NO_LENGTH = 0xff };

struct pair {
    uint16_t a, b;
};

struct way {
    gl_arc_id arc;
    float price;
    gl_states allowed, refused;
};

/* The ways from one switch of a pair to the other, cheapest first. */
struct direction {
    const struct gl_tree *tree;
    gl_switch_id from;
    unsigned n_ways;
    gl_states allowed, unrefused; /* On some way. */
    struct way ways[GL_MAX_PORTS];
};

struct search {
    struct gl_run *run;
    struct gl_pairing *pairing;
    uint8_t *length; /* [root * n_switches + switch] */
    unsigned longest;
    struct pair *pending;
    size_t n_pending;
    struct direction there, back;
};

static uint8_t *lengths_to(const struct search *search, gl_switch_id root)
{
    return search->length + (size_t)root * search->run->graph->n_switches;
}

static void add_way(const struct gl_run *run, struct direction *direction,
                    gl_arc_id first, unsigned length)
{
    const struct gl_graph *graph = run->graph;
    struct way way = {first, gl_crowding(run, first), GL_ALL_STATES, 0};
    gl_arc_id in = first;
    unsigned place = direction->n_ways;

    GL_FOR_EACH_HOP (out, graph, direction->tree, graph->arcs[first].to) {
        gl_turn_id turn = gl_turn(graph, in, out);

        way.allowed &= run->layers->allowed[turn];
        way.refused |= run->layers->refused[turn];
        way.price += gl_crowding(run, out);
        in = out;
    }
    way.price *= (float)(length * length);
    for (; place > 0 && direction->ways[place - 1].price > way.price; place--)
        direction->ways[place] = direction->ways[place - 1];
    direction->ways[place] = way;
    direction->n_ways++;
    direction->allowed |= way.allowed;
    direction->unrefused |= (gl_states)~way.refused;
}

static void list_ways(const struct search *search, struct direction *direction,
                      gl_switch_id from, gl_switch_id root, unsigned most_hops)
{
    const struct gl_graph *graph = search->run->graph;
    const uint8_t *length = lengths_to(search, root);

    direction->tree = gl_base(search->run, 0, root);
    direction->from = from;
    direction->n_ways = 0;
    direction->allowed = direction->unrefused = 0;
    if (length[from] != NO_LENGTH) {
        add_way(search->run, direction,
                gl_tree_arc(graph, direction->tree, from), length[from]);
        return;
    }
    GL_FOR_EACH_ARC (arc, graph, from) {
        unsigned onward = length[graph->arcs[arc].to];

        if (onward < most_hops)
            add_way(search->run, direction, arc, onward + 1);
    }
}

/* Returns the cheapest way that 'layer' allows as it is, or else the cheapest
 * that it admits. */
static const struct way *fit_way(struct gl_layers *layers,
                                 const struct direction *direction,
                                 gl_states layer)
{
    const struct way *end = direction->ways + direction->n_ways;
    unsigned mark = layers->n_journal;

    for (const struct way *way = direction->ways; way < end; way++)
        if (way->allowed & layer)
            return way;
    for (const struct way *way = direction->ways; way < end; way++) {
        if (!(way->refused & layer) &&
            gl_admit_path(layers, direction->tree, way->arc, layer))
            return way;
        gl_layers_undo(layers, mark);
    }
    return NULL;
}

static void take_way(struct search *search, const struct direction *direction,
                     const struct way *way)
{
    const struct gl_graph *graph = search->run->graph;
    const struct gl_tree *tree = direction->tree;
    uint8_t *length = lengths_to(search, tree->root);
    double flow = graph->hosts[direction->from] * tree->weight;

    if (length[direction->from] != NO_LENGTH)
        return;
    tree->exits[direction->from] = graph->arcs[way->arc].exit;
    length[direction->from] = (uint8_t)(length[graph->arcs[way->arc].to] + 1);
    search->longest = GL_MAX(search->longest, length[direction->from]);
    GL_FOR_EACH_HOP (arc, graph, tree, direction->from)
        search->run->load[arc] += flow;
}

static bool place_in(struct search *search, unsigned layer)
{
    struct gl_layers *layers = search->run->layers;
    gl_states state = gl_state_of_layer((uint8_t)layer);
    const struct way *there = fit_way(layers, &search->there, state);
    const struct way *back =
        there ? fit_way(layers, &search->back, state) : NULL;

    if (!back) {
        gl_layers_undo(layers, 0);
        return false;
    }
    gl_layers_commit(layers);
    take_way(search, &search->there, there);
    take_way(search, &search->back, back);
    gl_set_layer(search->run, search->there.from, search->back.from, layer);
    return true;
}

static float price_in(const struct direction *direction, unsigned layer)
{
    const struct way *way = direction->ways;

    while (!(way->allowed >> layer & 1))
        way++;
    return way->price;
}

static unsigned cheapest_layer(const struct search *search, gl_states layers)
{
    unsigned best = GL_NO_SL;
    float lowest = 0;

    GL_FOR_EACH_BIT (layer, layers) {
        float price =
            price_in(&search->there, layer) + price_in(&search->back, layer);

        if (best == GL_NO_SL || price < lowest) {
            lowest = price;
            best = layer;
        }
    }
    return best;
}

static gl_states layers_open_to(const struct search *search, struct pair pair)
{
    uint8_t layer = gl_layers_with(search->run, pair.a)[pair.b];

    if (layer != GL_NO_SL && !search->pairing->relayer)
        return gl_state_of_layer(layer);
    return (gl_states)((1U << search->run->n_layers) - 1);
}

static bool place_pair(struct search *search, struct pair pair,
                       unsigned most_hops)
{
    gl_states open = layers_open_to(search, pair);

    list_ways(search, &search->there, pair.b, pair.a, most_hops);
    open &= search->there.unrefused;
    if (!open)
        return false;
    list_ways(search, &search->back, pair.a, pair.b, most_hops);
    open &= search->back.unrefused;

    gl_states ready = open & search->there.allowed & search->back.allowed;

    if (ready)
        return place_in(search, cheapest_layer(search, ready));
    GL_FOR_EACH_BIT (layer, open)
        if (place_in(search, layer))
            return true;
    return false;
}

static void measure_bases(struct search *search)
{
    struct gl_run *run = search->run;
    uint32_t n = run->graph->n_switches;

    for (gl_switch_id root = 0; root < n; root++) {
        uint8_t *length = lengths_to(search, root);

        gl_view_open(&run->view, gl_base(run, 0, root));
        for (gl_switch_id sw = 0; sw < n; sw++) {
            if (run->view.length[sw] >= NO_LENGTH - 1) {
                run->view.tree->exits[sw] = GL_NO_EXIT;
                length[sw] = NO_LENGTH;
            } else {
                length[sw] = (uint8_t)run->view.length[sw];
                search->longest = GL_MAX(search->longest, length[sw]);
            }
        }
        gl_view_sum_flows(&run->view);
        gl_view_add_load(&run->view, 1, run->load);
    }
}

/* Counts the pairs to place, and lists them if there is a list. */
static size_t list_pending(const struct search *search)
{
    const struct gl_run *run = search->run;
    uint32_t n = run->graph->n_switches;
    size_t count = 0;

    for (gl_switch_id a = 0; a < n; a++) {
        const uint8_t *hops = gl_hops_to(run->graph->hops, a);
        const uint8_t *layer = gl_layers_with(run, a);
        const uint8_t *length = lengths_to(search, a);

        for (gl_switch_id b = 0; b < n; b++) {
            bool open = length[b] == NO_LENGTH || layer[b] == GL_NO_SL;

            /* Once, though both directions may be open. */
            if (!open || a == b || hops[b] == GL_NO_HOPS ||
                (b < a && (layer[b] == GL_NO_SL ||
                           lengths_to(search, b)[a] == NO_LENGTH)))
                continue;
            if (search->pending)
                search->pending[count] =
                    (struct pair){(uint16_t)a, (uint16_t)b};
            count++;
        }
    }
    return count;
}

/* Returns false at a pair that must not wait. */
static bool place_round(struct search *search, unsigned most_hops)
{
    const struct gl_hops *hops = search->run->graph->hops;
    size_t waiting = 0;

    for (size_t i = 0; i < search->n_pending; i++) {
        struct pair pair = search->pending[i];
        bool due = gl_hops_to(hops, pair.a)[pair.b] <= most_hops;

        if (due && place_pair(search, pair, most_hops))
            continue;
        if (due && !search->pairing->detours)
            return false;
        search->pending[waiting++] = pair;
    }
    search->n_pending = waiting;
    return true;
}

/* A stranded pair gets a layer in which at least one direction has hope. */
static void pick_last_layers(struct search *search)
{
    for (size_t i = 0; i < search->n_pending; i++) {
        struct pair pair = search->pending[i];
        const uint8_t *layer = gl_layers_with(search->run, pair.a);

        if (layer[pair.b] != GL_NO_SL)
            continue;
        list_ways(search, &search->there, pair.b, pair.a, NO_LENGTH - 1);
        list_ways(search, &search->back, pair.a, pair.b, NO_LENGTH - 1);

        unsigned hopeful = layers_open_to(search, pair) &
                           (search->there.allowed | search->back.allowed);

        gl_set_layer(search->run, pair.a, pair.b,
                     hopeful ? (unsigned)__builtin_ctz(hopeful) : 0);
    }
}

static void place_all(struct search *search)
{
    unsigned most_hops = 1;

    for (; search->n_pending && most_hops <= search->longest + 1 &&
           most_hops < NO_LENGTH - 1;
         most_hops++)
        if (!place_round(search, most_hops))
            return;
    pick_last_layers(search);
}

bool gl_place_pairs(struct gl_run *run, struct gl_pairing *pairing)
{
    size_t n = run->graph->n_switches;
    struct gl_arena scratch = {0};
    struct search search = {.run = run,
                            .pairing = pairing,
                            .length = GL_NEW(&scratch, n * n, uint8_t)};

    if (search.length) {
        memset(run->load, 0, run->graph->n_arcs * sizeof(*run->load));
        measure_bases(&search);
        search.n_pending = list_pending(&search);
        search.pending = GL_NEW(&scratch, search.n_pending, struct pair);
    }

    bool ok = !scratch.failed;

    if (ok) {
        list_pending(&search);
        place_all(&search);
        pairing->n_left = search.n_pending;
    }
    gl_arena_release(&scratch);
    return ok;
}
