#include "flows.h"

#include <math.h>
#include <string.h>

#include "base/util.h"
#include "path.h"
#include "reroute.h"
#include "restore.h"
#include "route/balance/negotiation.h"

enum { PRICED = 1 };

/* Links that one flow's search may try, and the steps of a phase of
 * negotiation for each flow that is new.  A part that returns counts as a few
 * flows.  bench/trial fattree:8x3,hosts=8 rings end start reaches full speed.
 */
enum { MOST_TRIES = 64, EFFORT_OF_A_FLOW = 30000, FLOWS_OF_A_RETURN = 16 };

struct placement {
    struct gl_mender *mender;
    struct gl_new_path path;
    const struct gl_tolls *tolls;
    unsigned n_tries;
};

static struct gl_row_state *row_to(const struct gl_mender *mender,
                                   gl_end_id end)
{
    return &mender->rows[mender->graph.fabric->ends[end].first_row];
}

static int compare_flows(const struct gl_flow *a, const struct gl_flow *b)
{
    return a->to != b->to ? GL_COMPARE(a->to, b->to)
                          : GL_COMPARE(a->from, b->from);
}

/* Both lists are sorted alike. */
static void carry_paths(const struct gl_mender *mender,
                        const struct gl_flow *flows, uint64_t *paths,
                        uint32_t count)
{
    uint32_t next = 0;

    for (uint32_t i = 0; i < mender->n_flows; i++) {
        const struct gl_flow *old = &mender->flows[i];
        struct gl_row_state *row = row_to(mender, old->to);

        while (next < count && compare_flows(&flows[next], old) < 0)
            next++;
        row->n_flows = 0;
        row->was_left |= row->is_present &&
                         (next == count || compare_flows(&flows[next], old));
        for (uint32_t k = next; k < count && !compare_flows(&flows[k], old);
             k++)
            paths[k] = mender->flow_paths[i];
    }
}

bool gl_take_flows(struct gl_mender *mender, const struct gl_subset *now,
                   const struct gl_demand *demand)
{
    const struct gl_fabric *whole = now->whole;
    struct gl_arena memory = {0};
    struct gl_flow *flows = GL_NEW(&memory, demand->n_flows, struct gl_flow);
    uint64_t *paths = GL_NEW(&memory, demand->n_flows, uint64_t);
    gl_end_id end = 0;

    if (memory.failed) {
        gl_arena_release(&memory);
        return false;
    }
    for (gl_switch_id sw = 0; sw < whole->n_switches; sw++)
        if (now->switches[sw] != GL_NONE)
            mender->list[now->switches[sw]] = sw;
    for (uint32_t i = 0; i < demand->n_flows; i++) {
        flows[i] = demand->flows[i];
        while (now->ends[end] != flows[i].to)
            end++;
        flows[i].to = end;
        flows[i].from = mender->list[flows[i].from];
    }
    carry_paths(mender, flows, paths, demand->n_flows);
    for (uint32_t i = 0; i < demand->n_flows; i++) {
        struct gl_row_state *row = row_to(mender, flows[i].to);

        if (!row->n_flows++)
            row->first_flow = i;
    }
    gl_arena_release(&mender->job_memory);
    mender->job_memory = memory;
    mender->flows = flows;
    mender->flow_paths = paths;
    mender->n_flows = demand->n_flows;
    return true;
}

static uint64_t digest_of_path(const struct gl_mender *mender,
                               const struct gl_flow *flow)
{
    uint64_t digest = 0;

    GL_FOR_EACH_HOP (link, &mender->graph, &row_to(mender, flow->to)->tree,
                     flow->from)
        digest = (digest + link->port) * UINT64_C(0x100000001b3);
    return digest;
}

void gl_note_flow_paths(const struct gl_mender *mender)
{
    for (uint32_t i = 0; i < mender->n_flows; i++)
        mender->flow_paths[i] = digest_of_path(mender, &mender->flows[i]);
}

static bool keeps_path(const struct gl_mender *mender,
                       const struct gl_flow *flow)
{

    return mender->flow_paths[flow - mender->flows] ==
           digest_of_path(mender, flow);
}

/* A part that returns may end any collision. */
static bool is_settled(void *context, const struct gl_flow *flow)
{
    const struct gl_mender *mender = ((struct placement *)context)->mender;

    return !mender->has_gained && keeps_path(mender, flow);
}

static const struct gl_tree *tree_to(void *context, gl_end_id end)
{
    return &row_to(((struct placement *)context)->mender, end)->tree;
}

void gl_pin_flows(const struct gl_mender *mender,
                  const struct gl_row_state *row, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        GL_FOR_EACH_HOP (link, &mender->graph, &row->tree,
                         mender->flows[row->first_flow + i].from)
            gl_spot(mender, link->from)->flags = GL_PINNED;
}

static float price_of_link(const struct placement *work,
                           const struct gl_link *link)
{
    return 1 + gl_toll(work->tolls, link) +
           (work->path.row->tree.ports[link->from] == link->port
                ? 0
                : GL_JOB_MOVE_PRICE);
}

static float price_of_route(const struct placement *work, gl_switch_id sw)
{
    float price = 0;

    GL_FOR_EACH_HOP (link, &work->mender->graph, &work->path.row->tree, sw)
        price += price_of_link(work, link);
    return price;
}

/* By links that lead nearer, or by the route as it is.  It ignores the CDG. */
static float least_price(const struct placement *work, gl_switch_id sw)
{
    struct gl_mender *mender = work->mender;
    const struct gl_tree *tree = &work->path.row->tree;
    const uint8_t *hops = gl_hops_to(mender->hops, tree->root);
    struct gl_spot *spot = gl_spot(mender, sw);

    if (spot->flags & PRICED)
        return spot->toll;

    float least = price_of_route(work, sw);

    /* No path beats one that is shortest and free. */
    if (!spot->flags && least > (float)hops[sw] + GL_JOB_MOVE_PRICE / 2) {
        GL_FOR_EACH_LINK (link, &mender->graph, sw) {
            if (hops[link->to] >= hops[sw] || !gl_may_cross(mender, tree, link))
                continue;

            float price = price_of_link(work, link);

            if (price + (float)hops[link->to] < least) {
                price += least_price(work, link->to);
                least = GL_MIN(least, price);
            }
        }
        mender->effort -= mender->graph.adjacency[sw].n_links;
    }
    spot->flags |= PRICED;
    return spot->toll = least;
}

/* Depth first, cheapest first, for a rest that costs less than 'limit'. */
static bool extend_path(struct placement *work, gl_switch_id sw, float limit)
{
    struct gl_mender *mender = work->mender;
    const struct gl_tree *tree = &work->path.row->tree;
    const uint8_t *hops = gl_hops_to(mender->hops, tree->root);
    struct gl_offer offers[GL_MAX_PORTS];
    float as_it_is = price_of_route(work, sw);
    unsigned count = 0;

    if (as_it_is < limit && as_it_is <= least_price(work, sw) &&
        gl_path_follow(&work->path))
        return true;
    GL_FOR_EACH_LINK (link, &mender->graph, sw) {
        float price = price_of_link(work, link);

        if (gl_spot(mender, sw)->flags & GL_PINNED ||
            hops[link->to] >=
                hops[sw] + (gl_is_tree(&mender->graph) ? 0 : GL_LEAST_DETOUR) ||
            price + (float)hops[link->to] >= limit)
            continue;
        offers[count] = (struct gl_offer){
            link, .price = price + least_price(work, link->to)};
        count += offers[count].price < limit;
    }
    for (unsigned i = 0; i < count && work->n_tries++ < MOST_TRIES; i++) {
        gl_cheapest_first(offers + i, count - i);

        const struct gl_link *link = offers[i].link;

        if (!gl_path_push(&work->path, link))
            continue;
        if (extend_path(work, link->to, limit - price_of_link(work, link)))
            return true;
        gl_path_pop(&work->path);
    }
    return as_it_is < limit && as_it_is > least_price(work, sw) &&
           gl_path_follow(&work->path);
}

static void route_flow(void *context, const struct gl_flow *flow,
                       const struct gl_tolls *tolls)
{
    struct placement *work = context;
    struct gl_mender *mender = work->mender;
    struct gl_row_state *row = row_to(mender, flow->to);

    work->path.row = row;
    work->path.n_links = work->n_tries = 0;
    work->tolls = tolls;
    gl_visit(mender);
    gl_pin_flows(mender, row,
                 (uint32_t)(flow - mender->flows) - row->first_flow);
    gl_route_cdg_conclude(
        mender->cdg,
        extend_path(work, flow->from,
                    price_of_route(work, flow->from) - GL_JOB_MOVE_PRICE / 2));
}

bool gl_place_flows(struct gl_mender *mender)
{
    struct placement work = {mender, .path.mender = mender};
    size_t mark = mender->n_logged;
    uint32_t n_new = mender->has_gained ? FLOWS_OF_A_RETURN : 0;

    for (uint32_t i = 0; i < mender->n_flows; i++)
        n_new += !keeps_path(mender, &mender->flows[i]);
    if (!n_new)
        return true;

    bool ok = gl_negotiate(&(struct gl_job_router){
        .graph = &mender->graph,
        .flows = mender->flows,
        .n_flows = mender->n_flows,
        .effort = &mender->effort,
        .most_effort =
            GL_MIN((int64_t)n_new * EFFORT_OF_A_FLOW, GL_EFFORT_OF_ANY_STAGE),
        .context = &work,
        .tree_to = tree_to,
        .is_settled = is_settled,

        .route = route_flow});

    /* Flows move to and fro while they negotiate. */
    ok = ok && gl_replay(mender, mark);

    gl_note_flow_paths(mender);
    return ok;
}
