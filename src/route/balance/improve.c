#include "improve.h"

#include <math.h>
#include <string.h>

#include "base/util.h"
#include "route/trees/relayer.h"

enum {
    TRIES = 3,
    MOST_RECOUNTED = 32,
    SIBLING_GROUP = 16,
    STEPS_FOR_A_SWITCH = 5
};

struct option {
    const struct gl_link *link;
    float price;
};

void gl_improver_init(struct gl_improver *improver,
                      const struct gl_draft *draft,
                      const struct gl_moving *moving, struct gl_arena *memory)
{
    const struct gl_graph *graph = draft->graph;

    *improver =
        (struct gl_improver){.draft = draft,
                             .moving = moving,
                             .nearer = gl_nearer_create(graph, memory),
                             .recent = GL_NEW(memory, graph->n_links, float),
                             .recent_weight = 1};
    gl_cover_init(&improver->cover, graph, memory);
}

/* Whether all switches that have two disjoint paths keep them. */
static bool keeps_cover(struct gl_improver *improver,
                        const struct gl_link *link)
{
    const struct gl_view *view = improver->view;
    uint8_t *port = &view->tree->ports[link->from], old = *port;
    gl_switch_id moved[MOST_RECOUNTED];

    if (!improver->cover.n_trees || view->flow[link->from] <= 0)
        return true;

    uint32_t n_moved = gl_list_branch(view->graph, view->tree, link->from,
                                      moved, MOST_RECOUNTED);

    for (uint32_t i = 0; i < n_moved; i++) {
        *port = link->port;

        bool keeps = view->tree->senders[moved[i]] <= 0 ||
                     gl_is_covered(&improver->cover, moved[i]);

        *port = old;
        if (!keeps && gl_is_covered(&improver->cover, moved[i]))
            return false;
    }
    return n_moved > 0;
}

/* For the port's other LIDs that leave by the same link or neighbour.  On a
 * grid one is as bad as many: mixing dimension orders evenly costs bandwidth.
 */
static float price_of_sharing(const struct gl_view *view,
                              const struct gl_link *link)
{
    const struct gl_tree *tree = view->tree;
    unsigned first = (unsigned)tree->offset / SIBLING_GROUP * SIBLING_GROUP;
    unsigned end = GL_MIN(tree->n_lids, first + SIBLING_GROUP);
    unsigned n_same = 0, n_beside = 0;

    for (unsigned offset = first; offset < end; offset++) {
        struct gl_tree sibling = gl_sibling(view->graph, tree, offset);
        const struct gl_link *other =
            gl_next_link(view->graph, &sibling, link->from);

        if (offset != tree->offset && other && other->to == link->to) {
            n_same += other == link;
            n_beside++;
        }
    }
    if (gl_is_tree(view->graph))
        return GL_TREE_SHARING_PRICE * (float)n_beside;
    if (n_same && tree->n_lids <= link->n_cables) /* Each can have its own. */
        return GL_TREE_SHARING_PRICE;
    if (gl_is_grid(view->graph) && link->n_cables == 1)
        return n_same ? GL_SHARING_PRICE : 0;
    return GL_SHARING_PRICE * (float)(n_same + n_beside) / 2;
}

static float price_of_recent(const struct gl_improver *improver, uint32_t link)
{
    return improver->recent[link] * improver->per_recent;
}

/* For each of 'change' flows of this tree that come to 'link' or leave it. */
static float price_of_change(const struct gl_improver *improver,
                             const struct gl_link *link, float own,
                             float change)
{
    const struct gl_loads *loads = improver->view->loads;

    if (change > 0 &&
        gl_usage(loads, link) + change * link->slowness >= improver->ceiling)
        return INFINITY;
    return gl_price(loads, link,
                    gl_usage(loads, link) + change / 2 * link->slowness,
                    (1 + improver->moving->pull) * (own + change / 2)) +
           price_of_recent(improver, link->id) +
           (link == improver->busy ? improver->bounty : 0);
}

/* Walks the old and the new path until they meet. */
static float gain_of_move(const struct gl_improver *improver,
                          const struct gl_link *link)
{
    const struct gl_view *view = improver->view;
    gl_switch_id sw = link->from, old = view->parent[sw], new = link->to;
    float flow = view->flow[sw];
    float gain = price_of_change(improver, view->link[sw], flow, -flow) -
                 price_of_change(improver, link, 0, flow);

    if (view->tree->offset)
        gain += price_of_sharing(view, view->link[sw]) -
                price_of_sharing(view, link);
    while (old != new) {
        if (view->length[old] >= view->length[new]) {
            gain += price_of_change(improver, view->link[old], view->flow[old],
                                    -flow);
            old = view->parent[old];
        } else {
            gain -= price_of_change(improver, view->link[new], view->flow[new],
                                    flow);
            new = view->parent[new];
        }
    }
    return gain;
}

static bool move(const struct gl_improver *improver, const struct gl_link *link)
{
    struct gl_view *view = improver->view;
    unsigned search_budget = improver->moving->search_budget;

    if (improver->moving->may_relayer) {
        uint8_t *port = &view->tree->ports[link->from], old = *port;
        struct gl_move pairs;

        *port = link->port;

        bool fits = gl_move_list(&pairs, view->graph, view->tree, link->from) &&
                    gl_move_settle(&pairs, improver->draft, search_budget);

        *port = old;
        if (!fits)
            return false;
        view->has_children[link->from] = false; /* They are admitted. */
    }
    return gl_view_attach(view, search_budget, link);
}

/* The few links that look cheaper than 'limit', cheapest first. */
struct options {
    struct option best[TRIES];
    unsigned count, most_hops;
    float limit;
};

/* Switches still to come, which may lie behind this one, have an infinite
 * price. */
static inline void consider(const struct gl_improver *improver,
                            struct options *options, struct gl_choice choice)
{
    const struct gl_view *view = improver->view;
    float price = view->price[choice.to] + view->loads->price[choice.link] +
                  price_of_recent(improver, choice.link);

    if (price >= options->limit)
        return;

    const struct gl_link *link = &view->graph->links[choice.link];

    if (view->tree->offset)
        price += price_of_sharing(view, link);
    if (price >= options->limit || link == view->link[link->from] ||
        view->length[choice.to] >= options->most_hops ||
        view->parent[choice.to] == link->from)
        return;

    if (view->cdg->is_sealed &&
        gl_own_needs(view, link->from) & ~gl_view_fits(view, link))
        return;

    unsigned place = options->count < TRIES ? options->count++ : TRIES - 1;

    for (; place > 0 && options->best[place - 1].price > price; place--)
        options->best[place] = options->best[place - 1];
    options->best[place] = (struct option){link, price};
    if (options->count == TRIES)
        options->limit = options->best[TRIES - 1].price;
}

static inline float price_of_path(const struct gl_improver *improver,
                                  gl_switch_id sw)
{
    const struct gl_view *view = improver->view;
    const struct gl_link *link = view->link[sw];

    return view->price[link->to] + view->loads->price[link->id] +
           price_of_recent(improver, link->id) -
           (1 + improver->moving->pull) * view->flow[sw] * link->slowness *
               view->loads->per_mean;
}

static void try_options(struct gl_improver *improver,
                        const struct options *options, gl_switch_id sw)
{
    float least_gain = improver->moving->least_gain;

    for (unsigned i = 0; i < options->count; i++) {
        const struct gl_link *link = options->best[i].link;
        float gain = gain_of_move(improver, link) - least_gain;

        if (gain > 0 && keeps_cover(improver, link) && move(improver, link)) {
            improver->gain += gain * improver->view->flow[sw];
            return;
        }
    }
}

/* Returns whether it moved. */
static inline bool improve_switch(struct gl_improver *improver, gl_switch_id sw,
                                  const struct gl_choice *choices,
                                  unsigned n_choices)
{
    struct gl_view *view = improver->view;
    const struct gl_link *link = view->link[sw];
    float price = price_of_path(improver, sw);
    struct options options;

    options.count = 0;
    options.most_hops = view->length[sw] + improver->slack;
    options.limit = price + improver->bounty - improver->moving->least_gain;
    if (view->tree->offset)
        options.limit += price_of_sharing(view, link);
    if (view->flow[sw] == 0 && improver->moving->spares_idle) {
        view->price[sw] = price;
        return false;
    }
    if (choices) {
        for (unsigned i = 0; n_choices > 1 && i < n_choices; i++)
            consider(improver, &options, choices[i]);
    } else {
        const uint8_t *hops = gl_hops_to(view->graph->hops, view->tree->root);

        GL_FOR_EACH_LINK (other, view->graph, sw) {
            if (hops[other->to] >= options.most_hops || other == link)
                continue;
            gl_view_know(view, other->to);
            consider(improver, &options,
                     (struct gl_choice){other->id, other->to});
        }
    }
    if (options.count)
        try_options(improver, &options, sw);
    view->price[sw] =
        link == view->link[sw] ? price : price_of_path(improver, sw);
    return link != view->link[sw];
}

static void watch_siblings(struct gl_cover *cover, const struct gl_tree *tree)
{
    unsigned n_trees = GL_MIN(tree->n_lids, GL_MAX_VARIANTS);

    cover->n_trees = 0;
    if (n_trees < 2 || tree->offset >= n_trees)
        return;
    for (unsigned i = 0; i < n_trees; i++) {
        cover->trees[i] = gl_sibling(cover->graph, tree, i);
        if (!gl_tree_is_whole(cover->graph, &cover->trees[i]))
            return;
    }
    cover->n_trees = n_trees;
}

static void remember_flows(struct gl_improver *improver)
{
    const struct gl_view *view = improver->view;
    uint32_t n_links = view->graph->n_links;
    float weight = improver->recent_weight *= GL_RECENCY;

    for (uint32_t i = 1; i < view->n_listed; i++) {
        const struct gl_link *link = view->link[view->order[i]];
        float usage = view->flow[link->from] * link->slowness * weight;

        improver->recent[link->id] += usage;
        improver->recent_total += usage;
    }
    if (weight > 1e20F) {
        for (uint32_t id = 0; id < n_links; id++)
            improver->recent[id] /= weight;
        improver->recent_total /= weight;
        improver->recent_weight = 1;
    }
    if (improver->recent_total > 0)
        improver->per_recent = improver->moving->shift_price *
                               GL_MIN(view->loads->slack, 10) * (float)n_links /
                               improver->recent_total;
}

void gl_improve_tree(struct gl_improver *improver, struct gl_view *view,
                     const struct gl_tree *tree)
{
    const uint8_t *hops = gl_hops_to(view->graph->hops, tree->root);
    const uint32_t *first = improver->nearer.first;

    if (tree->weight == 0)
        return;
    improver->view = view;
    improver->ceiling = 1 / view->loads->per_peak;
    gl_view_open(view, tree);
    gl_view_sum_flows(view);
    gl_view_sum_needs(view);
    watch_siblings(&improver->cover, tree);
    gl_list_nearer(&improver->nearer, view->graph, tree->root);
    for (gl_switch_id sw = 0; sw < view->graph->n_switches; sw++)
        view->price[sw] = INFINITY;
    view->price[tree->root] = 0;
    for (uint32_t i = 1; i < view->n_listed; i++) {
        gl_switch_id sw = view->order[i];

        view->length[sw] = (uint16_t)(view->length[view->parent[sw]] + 1);
        view->fits[sw] |= gl_view_fits(view, view->link[sw]);
        improve_switch(improver, sw,
                       view->length[sw] > hops[sw]
                           ? NULL
                           : improver->nearer.choices + first[sw],
                       first[sw + 1] - first[sw]);
    }
    if (improver->moving->shift_price > 0)
        remember_flows(improver);
}

uint32_t gl_improve_branch(struct gl_improver *improver, struct gl_view *view,
                           const struct gl_tree *tree,
                           const struct gl_link *busy, float goal)
{
    improver->view = view;
    improver->ceiling = gl_usage(view->loads, busy);
    improver->busy = busy;
    improver->bounty = improver->moving->may_lengthen ? GL_BOUNTY : 0;
    gl_view_open_branch(view, tree, busy->from);
    watch_siblings(&improver->cover, tree);

    int deepest = view->length[view->order[view->n_listed - 1]];
    uint32_t steps = view->n_listed;

    for (uint32_t i = 0;
         i < view->n_listed && gl_usage(view->loads, busy) > goal; i++) {
        gl_switch_id sw = view->order[i];

        int length = view->length[view->parent[sw]] + 1;
        int room = GL_MAX_PATH_HOPS - (deepest + length - view->length[sw]);

        view->length[sw] = (uint16_t)length;
        view->fits[sw] |= gl_view_fits(view, view->link[sw]);
        improver->slack =
            improver->moving->may_lengthen && room >= GL_LEAST_DETOUR
                ? GL_LEAST_DETOUR
                : 0;
        steps +=
            STEPS_FOR_A_SWITCH + (improver->slack ? (uint32_t)length / 4 : 0);
        if (improve_switch(improver, sw, NULL, 0) && !i)
            break;
    }
    return steps;
}

void gl_improve_top(struct gl_improver *improver, struct gl_view *view,
                    const struct gl_tree *tree, gl_switch_id sw)
{
    improver->view = view;
    improver->ceiling = 1 / view->loads->per_peak;
    gl_view_open_branch(view, tree, sw);
    watch_siblings(&improver->cover, tree);
    improve_switch(improver, sw, NULL, 0);
}
