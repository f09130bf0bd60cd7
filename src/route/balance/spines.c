#include "spines.h"

#include <math.h>
#include <string.h>

#include "base/util.h"
#include "dmodk.h"
#include "nearer.h"
#include "route/trees/shards.h"

/* Hops off the main path cost 1, and for their load a fraction that breaks
 * ties.  A plain way up this dear is compared with the others. */
#define BUSY_PRICE 1.5F
#define TIE_BREAKING 64.0F

struct spreader {
    struct gl_view *view;
    struct gl_nearer nearer;
    float per_load;
    const struct gl_link **main_link; /* By switch: on the main path. */

    /* By switch: the arc by which it plainly joins the main path, if any, and
     * whether traffic may pass it. */
    const struct gl_link **plain;
    bool *has_several, *matters;
    char gap[64];
};

struct spreading {
    const struct gl_draft *draft;
    const struct gl_link **main_paths;
    struct spreader spreaders[GL_N_WORKERS];
};

static unsigned count_siblings(const struct gl_view *view,
                               const struct gl_link *link)
{
    unsigned count = 0;

    for (unsigned offset = 0; offset < view->tree->offset; offset++) {
        struct gl_tree sibling = gl_sibling(view->graph, view->tree, offset);
        const struct gl_link *other =
            gl_next_link(view->graph, &sibling, link->from);

        count += other && other->arc == link->arc;
    }
    return count;
}

static inline float price_of_hop(const struct spreader *spreader,
                                 const struct gl_link *link)
{
    const struct gl_view *view = spreader->view;
    float price = link == spreader->main_link[link->from]
                      ? 0
                      : 1 + (gl_usage(view->loads, link) + link->slowness) *
                                spreader->per_load;

    return view->tree->offset ? price + GL_TREE_SHARING_PRICE *
                                            (float)count_siblings(view, link)
                              : price;
}

struct bid {
    const struct gl_link *link;
    float price;
};

static inline void consider(const struct spreader *spreader, struct bid *best,
                            const struct gl_link *link, bool must_fit)
{
    const struct gl_view *view = spreader->view;
    float price = view->price[link->to] + price_of_hop(spreader, link);

    if (price < best->price &&
        !(must_fit && view->needs[link->from] & ~gl_view_fits(view, link)))
        *best = (struct bid){link, price};
}

static void join_main_path(const struct spreader *spreader, gl_switch_id sw)
{
    struct gl_view *view = spreader->view;
    const struct gl_link *plain = spreader->plain[sw], *now = view->link[sw];
    struct bid kept = {now, view->price[now->to] + price_of_hop(spreader, now)};

    for (int must_fit = 0; must_fit < 2; must_fit++) {
        struct bid best = kept;

        /* A trunk's cables rotate only if the base's has no head start. */
        if (plain && plain->arc == now->arc)
            best.price = INFINITY;
        for (unsigned i = 0; plain && i < plain->n_cables; i++)
            consider(spreader, &best, plain = plain->next_cable, must_fit);
        if (!plain)
            GL_FOR_EACH_NEARER (way, &spreader->nearer, sw)
                if (view->length[way->to] < view->length[sw] &&
                    view->price[way->to] < best.price)
                    consider(spreader, &best, &view->graph->links[way->link],
                             must_fit);
        if (best.link == now ||
            gl_view_attach(view, GL_SHORT_SEARCH, best.link)) {
            kept = best;
            break;
        }
    }
    view->price[sw] = kept.price;
}

/* Notes the way up to 'top' for all switches below it. */
static void offer_way_up(const struct spreader *spreader, gl_switch_id top)
{
    const struct gl_view *view = spreader->view;
    const uint8_t *level = view->graph->shape->level;
    gl_switch_id *queue = view->scratch;
    uint32_t tail = 0;

    queue[tail++] = top;
    for (uint32_t head = 0; head < tail; head++) {
        gl_switch_id sw = queue[head];

        GL_FOR_EACH_ARC (down, view->graph, sw) {
            gl_switch_id below = down->to;

            if (level[below] >= level[sw] ||
                view->length[below] != view->length[sw] + 1)
                continue;
            if (spreader->plain[below])
                spreader->has_several[below] = true;
            else if (level[below] > 0)
                queue[tail++] = below;
            spreader->plain[below] = down->reverse;
        }
    }
}

/* Most senders have one plain way up to the main path.  Switches off those ways
 * carry no traffic, and keep the ports of the base. */
static void find_what_matters(const struct spreader *spreader)
{
    const struct gl_view *view = spreader->view;
    bool *matters = spreader->matters;

    for (gl_switch_id sw = 0; sw < view->graph->n_switches; sw++)
        matters[sw] = view->tree->senders[sw] > 0;
    for (uint32_t i = view->n_listed; i-- > 1;) {
        gl_switch_id sw = view->order[i];
        const struct gl_link *plain = spreader->plain[sw];

        if (!matters[sw])
            continue;
        matters[view->parent[sw]] = true;
        if (plain && !spreader->has_several[sw] &&
            price_of_hop(spreader, plain) < BUSY_PRICE) {
            matters[plain->to] = true;
            continue;
        }
        spreader->plain[sw] = NULL;
        GL_FOR_EACH_NEARER (way, &spreader->nearer, sw)
            matters[way->to] = true;
    }
}

static void spread_tree(void *context, unsigned shard, struct gl_view *view,
                        const struct gl_tree *tree)
{
    struct spreading *spreading = context;
    struct spreader *spreader = &spreading->spreaders[shard];
    size_t n = view->graph->n_switches;
    size_t row = (size_t)(tree->ports - spreading->draft->routing->ports) / n;
    const struct gl_link **main_path =
        spreading->main_paths + row * view->graph->shape->n_levels;

    spreader->view = view;
    gl_view_open(view, tree);
    gl_view_sum_needs(view);
    gl_list_nearer(&spreader->nearer, view->graph, tree->root);
    memset(view->flow, 0, n * sizeof(*view->flow));
    memset(spreader->plain, 0, n * sizeof(const struct gl_link *));
    memset(spreader->has_several, 0, n * sizeof(bool));
    for (const struct gl_link **link = main_path; *link; link++) {
        spreader->main_link[(*link)->from] = *link;
        offer_way_up(spreader, (*link)->from);
    }
    find_what_matters(spreader);
    view->price[tree->root] = 0;
    for (uint32_t i = 1; i < view->n_listed; i++)
        if (spreader->matters[view->order[i]])
            join_main_path(spreader, view->order[i]);
    for (const struct gl_link **link = main_path; *link; link++)
        spreader->main_link[(*link)->from] = NULL;
    gl_view_sum_flows(view);
    gl_view_add_loads(view, 1);
}

bool gl_spread_over_spines(struct gl_draft *draft,
                           const struct gl_forest *forest)
{
    const struct gl_graph *graph = draft->graph;
    size_t n = graph->n_switches;
    struct gl_arena scratch = {0};
    struct spreading spreading = {
        .draft = draft, .main_paths = gl_dmodk_paths(draft, &scratch)};
    float senders = 1;

    for (gl_switch_id sw = 0; sw < n; sw++)
        senders += draft->demand->senders[sw];
    for (unsigned i = 0; i < GL_N_WORKERS; i++)
        spreading.spreaders[i] = (struct spreader){
            .nearer = gl_nearer_create(graph, &scratch),
            .per_load =
                (float)graph->n_links / TIE_BREAKING / (senders * senders),
            .main_link = GL_NEW(&scratch, n, const struct gl_link *),
            .plain = GL_NEW(&scratch, n, const struct gl_link *),
            .has_several = GL_NEW(&scratch, n, bool),
            .matters = GL_NEW(&scratch, n, bool)};

    bool ok = !scratch.failed;

    if (ok && gl_is_worth_threads(graph, forest))
        gl_route_cdg_seal(draft->cdg);
    if (ok)
        gl_work_in_shards(draft, forest, GL_N_WORKERS, spread_tree, &spreading);
    gl_arena_release(&scratch);
    return ok;
}
