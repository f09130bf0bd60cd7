#include "pairs.h"

#include "base/util.h"
#include "next_hops.h"

struct search {
    struct gl_draft *draft;
    const struct gl_pairing *pairing;
    enum gl_placed outcome;
    struct gl_lengths lengths;
    struct gl_pair *pending;
    size_t n_pending;
    struct gl_direction there, back;
};

static bool is_routed(const struct search *search, gl_switch_id from,
                      gl_switch_id root)
{
    return gl_base(search->draft, 0, root)->ports[from] != GL_NO_PORT;
}

/* A direction that is routed stays as it is: others depend on it. */
static void list_next_hops(struct search *search,
                           struct gl_direction *direction, gl_switch_id from,
                           gl_switch_id root, unsigned most_hops)
{
    gl_list_next_hops(search->draft, &search->lengths, direction, from, root,
                      is_routed(search, from, root) ? 0 : most_hops);
}

/* Returns the best way that 'layer' allows as it is, or else the best that it
 * admits. */
static const struct gl_hop_option *
fit_next_hop(struct gl_cycle_check check, const struct gl_direction *direction,
             gl_states layer)
{
    const struct gl_hop_option *end =
        direction->next_hops + direction->n_next_hops;
    unsigned mark = check.cdg->n_journal;

    for (const struct gl_hop_option *hop = direction->next_hops; hop < end;
         hop++)
        if (hop->allowed & layer)
            return hop;
    for (const struct gl_hop_option *hop = direction->next_hops; hop < end;
         hop++) {
        if (!(hop->refused & layer) &&
            gl_admit_path(check, direction->tree, hop->link, layer))
            return hop;
        gl_route_cdg_undo(check.cdg, mark);
    }
    return NULL;
}

static void take_next_hop(struct search *search,
                          const struct gl_direction *direction,
                          const struct gl_hop_option *hop)
{
    const struct gl_graph *graph = search->draft->graph;
    const struct gl_tree *tree = direction->tree;
    float flow = gl_own_flow(tree, direction->from);

    if (tree->ports[direction->from] != GL_NO_PORT)
        return;
    tree->ports[direction->from] = hop->link->port;
    direction->length[direction->from] = hop->length;
    search->lengths.longest = GL_MAX(search->lengths.longest, hop->length);
    GL_FOR_EACH_HOP (link, graph, tree, direction->from)
        gl_add_load(&search->draft->loads, link, flow);
}

static bool place_in(struct search *search, unsigned layer)
{
    struct gl_cycle_check check =
        gl_cycle_check_of(search->draft, search->pairing->search_budget);
    gl_states state = gl_state(layer);
    const struct gl_hop_option *there =
        fit_next_hop(check, &search->there, state);
    const struct gl_hop_option *back =
        there ? fit_next_hop(check, &search->back, state) : NULL;

    if (!gl_route_cdg_conclude(check.cdg, back))
        return false;
    take_next_hop(search, &search->there, there);
    take_next_hop(search, &search->back, back);
    gl_set_layer(search->draft, search->there.from, search->back.from, layer);
    return true;
}

static float price_in(const struct gl_direction *direction, unsigned layer)
{
    const struct gl_hop_option *hop = direction->next_hops;

    while (!(hop->allowed >> layer & 1))
        hop++;
    return hop->price * (float)(hop->length * hop->length);
}

static unsigned cheapest_layer(const struct search *search, gl_states layers)
{
    unsigned best = GL_NO_LAYER;
    float lowest = 0;

    GL_FOR_EACH_BIT (layer, layers) {
        float price =
            price_in(&search->there, layer) + price_in(&search->back, layer);

        if (best == GL_NO_LAYER || price < lowest) {
            lowest = price;
            best = layer;
        }
    }
    return best;
}

static gl_states layers_open_to(const struct search *search,
                                struct gl_pair pair)
{
    unsigned layer = gl_layer_of(search->draft, pair.a, pair.b);

    if (layer != GL_NO_LAYER && !search->pairing->may_relayer)
        return gl_state(layer);
    return gl_first_states(search->pairing->n_layers);
}

static bool place_pair(struct search *search, struct gl_pair pair,
                       unsigned most_hops)
{
    gl_states open = layers_open_to(search, pair);

    list_next_hops(search, &search->there, pair.b, pair.a, most_hops);
    open &= search->there.unrefused;
    if (!open)
        return false;
    list_next_hops(search, &search->back, pair.a, pair.b, most_hops);
    open &= search->back.unrefused;

    gl_states ready = open & search->there.allowed & search->back.allowed;

    if (ready)
        return place_in(search, cheapest_layer(search, ready));

    GL_FOR_EACH_BIT (layer, open)
        if (place_in(search, layer))
            return true;
    return false;
}

static bool is_open(const struct search *search, gl_switch_id from,
                    gl_switch_id root)
{
    return gl_layer_of(search->draft, root, from) == GL_NO_LAYER ||
           !is_routed(search, from, root);
}

/* Counts the pairs to place, and lists them if there is a list. */
static size_t list_pending(const struct search *search)
{
    const struct gl_graph *graph = search->draft->graph;
    struct gl_pair pair = {0};
    size_t count = 0;

    while (gl_next_pair(&pair, graph->n_switches)) {
        if (gl_hops_to(graph->hops, pair.a)[pair.b] == GL_NO_HOPS ||
            !(is_open(search, pair.b, pair.a) ||
              is_open(search, pair.a, pair.b)))
            continue;
        if (search->pending)
            search->pending[count] = pair;
        count++;
    }
    return count;
}

/* Returns false at a pair that must not wait. */
static bool place_round(struct search *search, unsigned most_hops)
{
    const struct gl_graph *graph = search->draft->graph;
    const struct gl_demand *demand = &search->draft->task->demand;
    size_t waiting = 0, n_due = 0;

    for (size_t i = 0; i < search->n_pending; i++) {
        struct gl_pair pair = search->pending[i];
        bool due = gl_hops_to(graph->hops, pair.a)[pair.b] <= most_hops;

        if (due && n_due++ % graph->n_links == 0)
            gl_loads_rescale(&search->draft->loads, 0);
        if (due && place_pair(search, pair, most_hops))
            continue;
        if (due && !search->pairing->may_detour &&
            gl_has_traffic(demand, pair.a) && gl_has_traffic(demand, pair.b))
            return false;
        search->pending[waiting++] = pair;
    }
    search->n_pending = waiting;
    return true;
}

/* Longer paths need ever more layers.  If a large fabric's nearest pairs have
 * taken several, finding out that the rest do not fit would be slow. */
static bool is_hopeless(const struct search *search, size_t n_pairs)
{
    enum { SEVERAL_LAYERS = 4 };

    if (search->pairing->may_detour ||
        search->draft->graph->n_switches < GL_LARGE_FABRIC)
        return false;

    unsigned n_used = gl_count_layers(search->draft);

    return n_used >= SEVERAL_LAYERS &&
           n_used * n_pairs > (n_pairs - search->n_pending) * GL_N_SLS;
}

static void place_all(struct search *search)
{
    size_t n_pairs = search->n_pending;
    for (unsigned most_hops = 1;
         search->n_pending && most_hops <= search->lengths.longest + 1 &&
         most_hops < GL_NO_LENGTH - 1;
         most_hops++) {
        if (is_hopeless(search, n_pairs) || !place_round(search, most_hops)) {
            search->outcome = GL_GAVE_UP;
            return;
        }
    }

    /* The first layer holds the escape tree, so it leads everywhere. */
    for (size_t i = 0; i < search->n_pending; i++) {
        struct gl_pair pair = search->pending[i];

        if (gl_layer_of(search->draft, pair.a, pair.b) == GL_NO_LAYER)
            gl_set_layer(search->draft, pair.a, pair.b, 0);
    }
    search->outcome = GL_PLACED;
}

enum gl_placed gl_place_pairs(struct gl_draft *draft,
                              const struct gl_pairing *pairing)
{
    struct gl_arena scratch = {0};
    struct search search = {.draft = draft, .pairing = pairing};

    if (gl_measure_bases(draft, &search.lengths, &scratch)) {
        search.n_pending = list_pending(&search);
        search.pending = GL_NEW(&scratch, search.n_pending, struct gl_pair);
    }

    if (!scratch.failed) {
        list_pending(&search);
        place_all(&search);
    }
    gl_arena_release(&scratch);
    return search.outcome;
}
