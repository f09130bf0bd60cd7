/* A routed switch offers its path to all neighbours at once, because the turns
 * into one link lie together in memory. */
#include "cheapest.h"

#include "base/util.h"
#include "route/trees/shards.h"

/* For a path that only a first hop may join, as the switches behind it would
 * have to detour.  Without it dragonfly:10x6,hosts=1 has a stretch of 1.006. */
#define CLOSED_PRICE 4.0F

struct arc {
    uint32_t back; /* The number of its reverse. */
    uint16_t to;
};

/* A switch's best path so far. */
struct path {
    float price, flow;
    uint32_t link;
    gl_states fits;
    uint16_t length;
};

struct growth {
    struct arc *arcs; /* By link. */
    struct path *paths[GL_N_WORKERS];
};

/* Returns the new end of the queue. */
static uint32_t offer(const struct gl_view *view, const struct arc *all_arcs,
                      struct path *paths, gl_switch_id sw, uint32_t tail)
{
    const struct gl_graph *graph = view->graph;
    const struct gl_adjacency *adjacent = &graph->adjacency[sw];
    const struct arc *arcs = all_arcs + (adjacent->links - graph->links);
    unsigned all = gl_first_states(view->cdg->n_states);
    float per_closed = CLOSED_PRICE / (float)view->cdg->n_states;
    const struct path own = paths[sw];
    const struct gl_turn *turns =
        own.length ? &view->cdg->all[graph->links[own.link].first_turn] : NULL;

    for (unsigned i = 0; i < adjacent->n_links; i++) {
        struct path *path = &paths[arcs[i].to];

        if (path->length <= own.length)
            continue;

        const struct gl_turn *turn =
            turns ? &turns[adjacent->links[i].exit] : NULL;
        gl_states fits =
            turn ? turn->allowed & gl_states_before(view->cdg, turn, own.fits)
                 : GL_ALL_STATES;

        if (!(fits & 1))
            continue;

        float price =
            own.price + view->loads->price[arcs[i].back] +
            per_closed * (float)__builtin_popcount(all & ~(unsigned)fits);

        if (path->length == GL_UNROUTED)
            view->scratch[tail++] = arcs[i].to;
        else if (price >= path->price)
            continue;
        *path = (struct path){price, 0, arcs[i].back, fits, own.length + 1};
    }
    return tail;
}

static void grow_base(void *context, unsigned shard, struct gl_view *view,
                      const struct gl_tree *tree)
{
    const struct growth *growth = context;
    const struct gl_graph *graph = view->graph;
    struct path *paths = growth->paths[shard];
    gl_switch_id *queue = view->scratch;
    uint32_t tail = 1;

    for (gl_switch_id sw = 0; sw < graph->n_switches; sw++)
        paths[sw].length = GL_UNROUTED;
    paths[queue[0] = tree->root] = (struct path){0};
    for (uint32_t head = 0; head < tail; head++)
        tail = offer(view, growth->arcs, paths, queue[head], tail);
    view->longest = GL_MAX(view->longest, paths[queue[tail - 1]].length);
    while (--tail > 0) {
        struct path *path = &paths[queue[tail]];
        const struct gl_link *link = &graph->links[path->link];

        tree->ports[link->from] = link->port;
        path->flow += gl_own_flow(tree, link->from);
        paths[link->to].flow += path->flow;
        gl_add_load(view->loads, link, path->flow);
    }
}

bool gl_grow_cheapest_bases(struct gl_draft *draft)
{
    const struct gl_graph *graph = draft->graph;
    struct gl_arena scratch = {0};
    struct growth growth = {.arcs =
                                GL_NEW(&scratch, graph->n_links, struct arc)};

    for (unsigned i = 0; i < GL_N_WORKERS; i++)
        growth.paths[i] = GL_NEW(&scratch, graph->n_switches, struct path);

    bool ok = !scratch.failed;

    if (ok) {
        GL_FOR_ALL_LINKS (link, graph)
            growth.arcs[link->id] = (struct arc){link->reverse->id, link->to};
        gl_work_in_shards(draft, &draft->bases, GL_N_WORKERS, grow_base,
                          &growth);
    }
    gl_arena_release(&scratch);
    return ok;
}
