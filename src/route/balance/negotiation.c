/* Flows on overfull links are routed again, round after round.  While that
 * pays, the flow that came first must leave the link, even for another that is
 * as full, and so passes the collision on until it meets a free link.  On a fat
 * tree those are the alternating paths of an edge colouring.  Links that stay
 * overfull get dearer, as in PathFinder (McMurchie and Ebeling). */
#include "negotiation.h"

#include <math.h>
#include <string.h>

#include "base/util.h"

/* Rates that add up to 1 may round to a little more. */
#define FULL 1.001F

/* All set by bench/trial fattree:8x3,hosts=8 rings, which reaches full speed.
 * A collision costs TOLL hops, less where a tree has more ways round it.  PUSH
 * more is asked of the flow that is to leave; GRUDGE of that stays on the link,
 * and fades from round to round. */
#define TOLL 2.0F
#define CHEAPER_A_LEVEL_UP 4
#define PUSH 0.9F
#define GRUDGE 0.1F
#define REMEMBERED 0.7F
#define PROGRESS 0.97

enum { MOST_MARKED = 16, FUTILE_MOVES = 1000, RESTS_ONE_IN = 4 };

struct negotiation {
    const struct gl_job_router *router;
    struct gl_tolls tolls;
    float *usage, *weight, *grudge; /* By link. */

    /* By link: the last flow to come of those that may move, or NULL. */
    const struct gl_flow **newcomer;
    uint64_t random;
};

/* The flows to one port. */
struct fan {
    const struct gl_flow *flows;
    uint32_t count;
    const struct gl_tree *tree;
};

/* Steps from {0} through all of them. */
static bool next_fan(const struct gl_job_router *router, struct fan *fan)
{
    const struct gl_flow *end = router->flows + router->n_flows;

    fan->flows = fan->flows ? fan->flows + fan->count : router->flows;
    if (fan->flows == end)
        return false;
    for (fan->count = 1; fan->flows + fan->count < end &&
                         fan->flows[fan->count].to == fan->flows->to;)
        fan->count++;
    fan->tree = router->tree_to(router->context, fan->flows->to);
    return true;
}

static void count_flow(struct negotiation *work, const struct fan *fan,
                       const struct gl_flow *flow, float sign, bool contests)
{
    GL_FOR_EACH_HOP (link, work->router->graph, fan->tree, flow->from) {
        work->usage[link->id] += sign * flow->rate * link->slowness;
        if (contests)
            work->newcomer[link->id] = flow;
    }
}

/* Changes the grudge of each overfull link where the fan is to give way, and
 * returns whether there is one. */
static bool mark_collisions(const struct negotiation *work,
                            const struct fan *fan,
                            const struct gl_link **marked, uint32_t *n_marked,
                            bool is_pushing)
{
    *n_marked = 0;
    for (uint32_t i = 0; i < fan->count; i++) {
        GL_FOR_EACH_HOP (link, work->router->graph, fan->tree,
                         fan->flows[i].from) {
            const struct gl_flow *newcomer = work->newcomer[link->id];

            if (work->usage[link->id] > FULL && newcomer &&
                *n_marked < MOST_MARKED &&
                (!is_pushing || newcomer->to != fan->flows->to))
                marked[(*n_marked)++] = link;
        }
    }
    return *n_marked > 0;
}

static void reroute(struct negotiation *work, const struct fan *fan)
{
    const struct gl_job_router *router = work->router;

    for (uint32_t i = 0; i < fan->count; i++)
        count_flow(work, fan, &fan->flows[i], -1, false);
    if (router->open)
        router->open(router->context, fan->tree);
    for (uint32_t i = 0; i < fan->count; i++) {
        work->tolls.rate = fan->flows[i].rate;
        router->route(router->context, &fan->flows[i], &work->tolls);
        count_flow(work, fan, &fan->flows[i], 1, false);
    }
    for (uint32_t i = 0; i < fan->count; i++)
        count_flow(work, fan, &fan->flows[i], -1, false);
    if (router->close)
        router->close(router->context);
    for (uint32_t i = 0; i < fan->count; i++)
        count_flow(work, fan, &fan->flows[i], 1, true);
}

/* Returns how many fans were held up. */
static uint32_t run_round(struct negotiation *work, bool is_pushing)
{
    const struct gl_link *marked[MOST_MARKED];
    float push = is_pushing ? PUSH : 0;
    uint32_t n_held = 0, n_marked;

    for (struct fan fan = {0};
         *work->router->effort > 0 && next_fan(work->router, &fan);) {
        /* Pushing a fan of small flows only scatters them. */
        if ((is_pushing && fan.count > 1) ||
            !mark_collisions(work, &fan, marked, &n_marked, is_pushing))
            continue;
        n_held++;

        /* At one pace, two collisions would chase each other round a cycle. */
        if (is_pushing && !gl_random_below(&work->random, RESTS_ONE_IN))
            continue;
        for (uint32_t i = 0; i < n_marked; i++)
            work->grudge[marked[i]->id] += push;
        reroute(work, &fan);
        for (uint32_t i = 0; i < n_marked; i++)
            work->grudge[marked[i]->id] -= push * (1 - GRUDGE);
    }
    return n_held;
}

static double excess(const struct negotiation *work)
{
    double sum = 0;

    for (uint32_t id = 0; id < work->router->graph->n_links; id++) {
        float over = GL_MAX(work->usage[id] - FULL, 0);

        sum += work->weight[id] * over * over;
        work->grudge[id] *= REMEMBERED;
    }
    return sum;
}

/* Goes on until so many reroutings have brought no new low. */
static uint32_t negotiate(struct negotiation *work, bool is_pushing,
                          uint32_t search_budget, double share)
{
    double lowest = excess(work);

    *work->router->effort =
        (int64_t)(share * (double)work->router->most_effort);
    memset(work->grudge, 0, work->router->graph->n_links * sizeof(float));
    uint32_t n_held = 1;

    for (uint32_t n_futile = 0; n_held && n_futile <= search_budget;) {
        n_held = run_round(work, is_pushing);
        *work->router->effort -= work->router->n_flows;

        double now = excess(work);

        n_futile = now < PROGRESS * lowest ? 0 : n_futile + n_held;
        lowest = now < PROGRESS * lowest ? now : lowest;
    }
    return n_held;
}

/* A collision high in a tree can be undone without touching the links below,
 * so those come first. */
static void weigh_links(const struct negotiation *work)
{
    const struct gl_graph *graph = work->router->graph;
    const uint8_t *level = graph->shape->level;

    GL_FOR_ALL_LINKS (link, graph)
        work->weight[link->id] =
            TOLL / (float)(gl_is_tree(graph)
                               ? pow(CHEAPER_A_LEVEL_UP,
                                     GL_MIN(level[link->from], level[link->to]))
                               : 1);
}

static void run(struct negotiation *work)
{
    const struct gl_job_router *router = work->router;
    uint32_t n_fans = 0;

    for (struct fan fan = {0}; next_fan(router, &fan); n_fans++)
        for (const struct gl_flow *flow = fan.flows;
             flow < fan.flows + fan.count; flow++)
            count_flow(work, &fan, flow, 1,
                       !router->is_settled(router->context, flow));
    weigh_links(work);

    /* Only a tree has a free link for every flow, however many collide. */
    if (2 * negotiate(work, false, 0, 1) < n_fans ||
        gl_is_tree(router->graph)) {
        negotiate(work, true, FUTILE_MOVES, 1);
        negotiate(work, false, 0, 0.5);
    }
}

bool gl_negotiate(const struct gl_job_router *router)
{
    size_t n_links = router->graph->n_links;
    struct gl_arena scratch = {0};

    if (!router->n_flows)
        return true;

    struct negotiation work = {
        .router = router,
        .usage = GL_NEW(&scratch, n_links, float),
        .weight = GL_NEW(&scratch, n_links, float),
        .grudge = GL_NEW(&scratch, n_links, float),
        .newcomer = GL_NEW(&scratch, n_links, const struct gl_flow *)};
    bool ok = !scratch.failed;

    work.tolls = (struct gl_tolls){work.usage, work.weight, work.grudge, 0};
    if (ok)
        run(&work);
    gl_arena_release(&scratch);
    return ok;
}
