/* A row costs a step for each sender, not for each link.  Nearly all senders
 * lie below the main path, and learn their way to it from above.  Only those
 * that a fault has cut off compare all their ways. */
#include "spines.h"

#include <math.h>
#include <string.h>

#include "base/util.h"
#include "dmodk.h"

/* Hops off the main path cost 1, and for their load a fraction that breaks
 * ties.  A plain way up this dear is compared with the others. */
#define BUSY_PRICE 1.5
#define TIE_BREAKING 64

/* A link.  It has the number of its reverse, so that those into a switch lie
 * together. */
struct hop {
    double load;
    float per_load;
    uint16_t from, to;
    uint8_t port;
    bool climbs, rises; /* The second means to a higher level. */
};

/* A switch. */
struct stop {
    /* For one row. */
    uint32_t offered_in, decided_in;
    struct hop *hop;
    double price, flow;
    const struct hop *main;

    /* For one root. */
    uint16_t length;
    uint8_t n_ways; /* 0 until they are listed. */
    bool is_entered_from_above;

    bool is_free; /* All its up-down turns are allowed. */
};

struct spreader {
    struct gl_draft *draft;
    const struct gl_graph *graph;
    const struct gl_tree *tree;
    uint32_t epoch;
    struct hop *hops;
    struct hop **ways; /* By link: each switch's that lead nearer. */
    double *prices;    /* Of those ways. */
    struct stop *stops;
    gl_switch_id *senders, *queue, *decided;
    uint32_t n_senders, n_decided;
    bool has_one_state;
};

static struct hop *hop_of(const struct spreader *work,
                          const struct gl_link *link)
{
    return &work->hops[link->reverse->id];
}

static const struct gl_link *link_of(const struct spreader *work,
                                     const struct hop *hop)
{
    return work->graph->links[hop - work->hops].reverse;
}

static unsigned count_siblings(const struct spreader *work,
                               const struct hop *hop)
{
    const struct gl_graph *graph = work->graph;
    unsigned count = 0;

    for (unsigned offset = 0; offset < work->tree->offset; offset++) {
        struct gl_tree sibling = gl_sibling(graph, work->tree, offset);
        const struct gl_link *other = gl_next_link(graph, &sibling, hop->from);

        count += other && other->to == hop->to;
    }
    return count;
}

static inline double price_of(const struct spreader *work,
                              const struct hop *hop, bool is_main)
{
    double price = is_main ? 0 : 1 + (hop->load + 1) * hop->per_load;

    return work->tree->offset ? price + GL_TREE_SHARING_PRICE *
                                            (double)count_siblings(work, hop)
                              : price;
}

/* The cycle check for a move: of the turn onward, and of those into it. */
static bool admit(const struct spreader *work, const struct gl_link *link)
{
    const struct gl_graph *graph = work->graph;
    struct gl_cycle_check check =
        gl_cycle_check_of(work->draft, GL_SHORT_SEARCH);

    if (!work->has_one_state)
        return gl_view_attach(&work->draft->view, GL_SHORT_SEARCH, link);

    const struct gl_link *onward = gl_next_link(graph, work->tree, link->to);
    bool fits = !onward || gl_admit(check, link, onward, 1);

    GL_FOR_EACH_LINK (back, graph, link->from)
        fits = fits && (work->tree->ports[back->to] != back->return_port ||
                        gl_admit(check, back->reverse, link, 1));
    return gl_route_cdg_conclude(check.cdg, fits);
}

/* The far end must be decided.  Up-down turns mostly need no check. */
static inline bool take(const struct spreader *work, const struct hop *hop)
{
    const struct stop *from = &work->stops[hop->from];
    const struct stop *to = &work->stops[hop->to];
    bool is_plain = from->is_free && to->is_free &&
                    (hop->climbs ? !from->is_entered_from_above
                                 : !to->hop || !to->hop->climbs);

    if (!is_plain && work->tree->ports[hop->from] != hop->port &&
        !admit(work, link_of(work, hop)))
        return false;
    work->tree->ports[hop->from] = hop->port;
    return true;
}

static void conclude(struct spreader *work, gl_switch_id sw)
{
    work->stops[sw].decided_in = work->epoch;
    work->stops[sw].flow = gl_own_flow(work->tree, sw);
    work->decided[work->n_decided++] = sw;
}

static struct hop **list_ways(const struct spreader *work, gl_switch_id sw)
{
    const struct gl_graph *graph = work->graph;
    struct stop *stop = &work->stops[sw];
    struct hop **ways =
        work->ways + (graph->adjacency[sw].links - graph->links);

    if (!stop->n_ways)
        GL_FOR_EACH_LINK (link, graph, sw)
            if (work->stops[link->to].length < stop->length)
                ways[stop->n_ways++] = hop_of(work, link);
    return ways;
}

/* Gives a switch the cheapest way that fits.  That of its base always does. */
static void compare_ways(struct spreader *work, gl_switch_id sw)
{
    struct hop **ways = list_ways(work, sw);
    struct stop *stop = &work->stops[sw];
    double *prices = work->prices + (ways - work->ways);
    unsigned best = 0;

    for (unsigned i = 0; i < stop->n_ways; i++) {
        const struct stop *next = &work->stops[ways[i]->to];

        if (next->decided_in != work->epoch)
            compare_ways(work, ways[i]->to);
        prices[i] =
            next->price + price_of(work, ways[i], ways[i] == stop->main);
        best = prices[i] < prices[best] ? i : best;
    }
    while (!take(work, ways[best])) {
        prices[best] = INFINITY;
        for (unsigned i = 0; i < stop->n_ways; i++)
            best = prices[i] < prices[best] ? i : best;
    }
    stop->hop = ways[best];
    stop->price = prices[best];
    conclude(work, sw);
}

/* Offers the switches below 'sw' their links up to it, and queues new ones. */
static uint32_t offer_ways_up(const struct spreader *work, gl_switch_id sw,
                              uint32_t tail)
{
    const struct gl_adjacency *adjacent = &work->graph->adjacency[sw];
    struct hop *first = work->hops + (adjacent->links - work->graph->links);
    const struct stop above = work->stops[sw];

    for (struct hop *hop = first; hop < first + adjacent->n_links; hop++) {
        struct stop *stop = &work->stops[hop->from];

        if (!hop->rises || stop->length <= above.length ||
            stop->decided_in == work->epoch)
            continue;

        double price = above.price + price_of(work, hop, false);

        if (stop->offered_in != work->epoch)
            work->queue[tail++] = hop->from;
        else if (price >= stop->price)
            continue;
        stop->offered_in = work->epoch;
        stop->hop = hop;
        stop->price = price;
    }
    return tail;
}

/* Leads all switches below one of the main path to it. */
static void gather_below(struct spreader *work, gl_switch_id top)
{
    const uint8_t *level = work->graph->shape->level;
    uint32_t tail = offer_ways_up(work, top, 0);

    for (uint32_t head = 0; head < tail; head++) {
        gl_switch_id sw = work->queue[head];
        const struct stop *stop = &work->stops[sw];

        if (stop->decided_in != work->epoch) {
            if (stop->price - work->stops[stop->hop->to].price >= BUSY_PRICE ||
                !take(work, stop->hop))
                continue;
            conclude(work, sw);
        }
        if (level[sw] > 0)
            tail = offer_ways_up(work, sw, tail);
    }
}

/* Notes what all rows of a root have in common. */
static void open_root(const struct spreader *work)
{
    const struct gl_view *view = &work->draft->view;

    for (gl_switch_id sw = 0; sw < work->graph->n_switches; sw++) {
        work->stops[sw].length = view->length[sw];
        work->stops[sw].n_ways = 0;
        work->stops[sw].is_entered_from_above = false;
    }
    for (uint32_t i = 1; i < view->n_listed; i++) {
        const struct gl_link *link = view->link[view->order[i]];

        work->stops[link->to].is_entered_from_above |=
            !gl_climbs(work->graph, link);
    }
}

static void spread_row(struct spreader *work, const struct gl_link **main_path)
{
    struct stop *stops = work->stops;

    work->epoch++;
    work->n_decided = 0;
    stops[work->tree->root].hop = NULL;
    stops[work->tree->root].price = 0;
    conclude(work, work->tree->root);
    for (const struct gl_link **link = main_path; *link; link++)
        stops[(*link)->from].main = hop_of(work, *link);
    for (const struct gl_link **link = main_path; *link; link++) {
        if (stops[(*link)->from].decided_in != work->epoch)
            compare_ways(work, (*link)->from);
        gather_below(work, (*link)->from);
    }
    for (uint32_t i = 0; i < work->n_senders; i++)
        if (stops[work->senders[i]].decided_in != work->epoch &&
            stops[work->senders[i]].length != GL_UNROUTED)
            compare_ways(work, work->senders[i]);
    for (const struct gl_link **link = main_path; *link; link++)
        stops[(*link)->from].main = NULL;
    for (uint32_t i = work->n_decided; i-- > 1;) {
        const struct stop *stop = &stops[work->decided[i]];

        stop->hop->load += stop->flow;
        stops[stop->hop->to].flow += stop->flow;
    }
}

static bool allows_up_down_turns(const struct gl_draft *draft, gl_switch_id sw)
{
    const struct gl_graph *graph = draft->graph;
    bool climbs[GL_MAX_PORTS] = {0};
    unsigned n_arcs = graph->adjacency[sw].n_arcs, allowed = 1;

    GL_FOR_EACH_ARC (out, graph, sw)
        climbs[out->exit] = gl_climbs(graph, out);
    GL_FOR_EACH_ARC (out, graph, sw)
        for (unsigned entry = 0; entry < n_arcs; entry++)
            allowed &= draft->cdg->all[out->first_turn + entry].allowed |
                       (entry == out->exit) |
                       (climbs[entry] & climbs[out->exit]);
    return allowed && !graph->adjacency[sw].is_drained;
}

static void survey(struct spreader *work)
{
    const struct gl_draft *draft = work->draft;
    const struct gl_graph *graph = work->graph;
    const uint8_t *level = graph->shape->level;
    float n_hosts = 1;

    for (gl_switch_id sw = 0; sw < graph->n_switches; sw++) {
        n_hosts += draft->demand->senders[sw];
        work->senders[work->n_senders] = sw;
        work->n_senders += gl_has_traffic(draft->demand, sw);
        work->stops[sw].is_free =
            work->has_one_state && allows_up_down_turns(draft, sw);
    }
    GL_FOR_ALL_LINKS (link, graph)
        *hop_of(work, link) =
            (struct hop){draft->loads.flow[link->id],
                         link->slowness * (float)graph->n_links / TIE_BREAKING /
                             n_hosts / n_hosts,
                         link->from,
                         link->to,
                         link->port,
                         gl_climbs(graph, link),
                         level[link->to] > level[link->from]};
}

bool gl_spread_over_spines(struct gl_draft *draft,
                           const struct gl_forest *forest)
{
    const struct gl_graph *graph = draft->graph;
    size_t n = graph->n_switches;
    struct gl_arena scratch = {0};
    const struct gl_link **main_paths = gl_dmodk_paths(draft, &scratch);
    struct spreader work = {
        draft,
        graph,
        .hops = GL_NEW(&scratch, graph->n_links, struct hop),
        .ways = GL_NEW(&scratch, graph->n_links, struct hop *),
        .prices = GL_NEW(&scratch, graph->n_links, double),
        .stops = GL_NEW(&scratch, n, struct stop),
        .senders = GL_NEW(&scratch, n, gl_switch_id),
        .queue = GL_NEW(&scratch, n, gl_switch_id),
        .decided = GL_NEW(&scratch, n, gl_switch_id),
        .has_one_state = draft->cdg->n_states == 1};

    if (scratch.failed) {
        gl_arena_release(&scratch);
        return false;
    }
    survey(&work);
    GL_FOR_EACH_TREE (tree, forest) {
        size_t row = gl_row_of(draft, tree);
        bool is_new_root = !work.tree || work.tree->root != tree->root;

        work.tree = tree;
        if (is_new_root || !work.has_one_state)
            gl_view_open(&draft->view, tree);
        if (is_new_root)
            open_root(&work);
        if (!work.has_one_state) {
            gl_view_sum_needs(&draft->view);
            memset(draft->view.flow, 0, n * sizeof(*draft->view.flow));
        }
        spread_row(&work, main_paths + row * graph->shape->n_levels);
    }
    GL_FOR_ALL_LINKS (link, graph)
        draft->loads.flow[link->id] = hop_of(&work, link)->load;
    gl_loads_rescale(&draft->loads, 0);
    gl_arena_release(&scratch);
    return true;
}
