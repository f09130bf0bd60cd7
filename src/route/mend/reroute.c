#include "reroute.h"

#include <stdlib.h>
#include <string.h>

#include "base/util.h"

uint32_t gl_weigh_branch(struct gl_mender *mender, const struct gl_tree *tree,
                         gl_switch_id top)
{
    const struct gl_graph *graph = &mender->graph;
    const gl_switch_id *branch = mender->branch;
    struct gl_spot *spots = mender->spots;
    uint32_t count =
        gl_list_branch(graph, tree, top, mender->branch, graph->n_switches);

    for (uint32_t i = 0; i < count; i++) {
        spots[branch[i]].flow = gl_own_flow(tree, branch[i]);
        spots[branch[i]].depth = 0;
    }
    for (uint32_t i = count; i-- > 1;) {
        const struct gl_spot *spot = &spots[branch[i]];
        struct gl_spot *next = &spots[gl_next_link(graph, tree, branch[i])->to];

        next->flow += spot->flow;
        if (spot->depth >= next->depth)
            next->depth = (uint8_t)GL_MIN(spot->depth + 1, UINT8_MAX);
    }
    mender->effort -= count;
    return count;
}

void gl_load_route(struct gl_mender *mender, const struct gl_tree *tree,
                   gl_switch_id sw, float flow)
{
    if (flow != 0)
        GL_FOR_EACH_HOP (link, &mender->graph, tree, sw)
            mender->loads.flow[link->id] += flow;
}

bool gl_arrives(const struct gl_mender *mender, const struct gl_tree *tree,
                gl_switch_id sw)
{
    GL_FOR_EACH_HOP (link, &mender->graph, tree, sw)
        sw = link->to;
    return tree->ports[sw] != GL_NO_PORT;
}

/* A port's LIDs should leave by different neighbours. */
static float price_of_sharing(const struct gl_graph *graph,
                              const struct gl_tree *tree,
                              const struct gl_link *link)
{
    float price = 0;

    for (unsigned offset = 0; offset < tree->n_lids; offset++) {
        struct gl_tree sibling = gl_sibling(graph, tree, offset);
        const struct gl_link *other = gl_next_link(graph, &sibling, link->from);

        if (offset != tree->offset && other && other->to == link->to)
            price += GL_SHARING_PRICE * (other == link ? 1.0F : 0.5F);
    }
    return price;
}

struct gl_offer gl_offer(const struct gl_mender *mender,
                         const struct gl_tree *tree, const struct gl_link *link,
                         float flow)
{
    const struct gl_loads *loads = &mender->loads;
    struct gl_offer offer = {.link = link};
    gl_switch_id last = link->from;

    for (const struct gl_link *hop = link; hop;
         hop = gl_next_link(&mender->graph, tree, last)) {
        float usage = gl_usage(loads, hop) + flow * hop->slowness;

        if (hop->to == link->from || !gl_may_cross(mender, tree, hop))
            break;
        offer.length++;
        offer.price += gl_price(loads, hop, usage, 0);
        offer.peak = GL_MAX(offer.peak, usage);
        last = hop->to;
    }
    if (last != tree->root || tree->ports[last] == GL_NO_PORT)
        offer.length = GL_NO_ROUTE;
    else if (tree->n_lids > 1)
        offer.price += price_of_sharing(&mender->graph, tree, link);
    return offer;
}

void gl_cheapest_first(struct gl_offer *offers, unsigned count)
{
    struct gl_offer *best = offers, first = *offers;

    for (unsigned i = 1; i < count; i++)
        if (offers[i].price < best->price)
            best = &offers[i];
    *offers = *best;
    *best = first;
}

bool gl_mender_admit(struct gl_mender *mender, const struct gl_link *in,
                     const struct gl_link *out, gl_states lanes)
{
    if (!(lanes & ~gl_turn(mender->cdg, in, out)->allowed))
        return true;
    mender->has_tried_turn[out->id] = true;
    return gl_admit((struct gl_cycle_check){mender->cdg, mender->search_budget},
                    in, out, lanes);
}

gl_states gl_lanes_on(const struct gl_mender *mender,
                      const struct gl_tree *tree, const struct gl_link *link)
{
    gl_states lanes = 1;

    if (mender->in_use->n_lanes > 1)
        GL_FOR_EACH_LINK (back, &mender->graph, link->from)
            if (tree->ports[back->to] == back->return_port)
                lanes |= gl_lane_after(mender, back->reverse, link);
    return lanes;
}

/* A link's lane follows from the turn before it, so a new link bears on the
 * turns at the next two switches, and on none beyond. */
static bool admit_ahead(struct gl_mender *mender, const struct gl_tree *tree,
                        const struct gl_link *link)
{
    const struct gl_link *next = gl_next_link(&mender->graph, tree, link->to);
    const struct gl_link *third =
        next ? gl_next_link(&mender->graph, tree, next->to) : NULL;

    return (!next || gl_mender_admit(mender, link, next, 1)) &&
           (!third || gl_mender_admit(mender, next, third,
                                      gl_lane_after(mender, link, next)));
}

static bool admit_behind(struct gl_mender *mender, const struct gl_tree *tree,
                         const struct gl_link *in, const struct gl_link *link)
{
    const struct gl_link *next = gl_next_link(&mender->graph, tree, link->to);

    return (!next || gl_mender_admit(mender, link, next,
                                     gl_lane_after(mender, in, link))) &&
           gl_mender_admit(mender, in, link, gl_lanes_on(mender, tree, in));
}

static void write_entry(struct gl_mender *mender, const struct gl_tree *tree,
                        gl_switch_id sw, uint8_t port, float flow)
{
    gl_load_route(mender, tree, sw, -flow);
    tree->ports[sw] = port;
    gl_load_route(mender, tree, sw, flow);
}

/* A failure shows in the mender's memory. */
static bool make_room_in_log(struct gl_mender *mender)
{
    if (mender->n_logged < mender->log_size)
        return true;

    size_t size = 2 * mender->log_size + mender->graph.n_switches;
    struct gl_reroute *log = realloc(mender->log, size * sizeof(*log));

    mender->memory.failed |= !log;
    if (log) {
        mender->log = log;
        mender->log_size = size;
    }
    return log != NULL;
}

void gl_set_entry(struct gl_mender *mender, struct gl_row_state *row,
                  gl_switch_id sw, uint8_t port, float flow)
{
    if (make_room_in_log(mender))
        mender->log[mender->n_logged++] = (struct gl_reroute){
            gl_row_number(mender, row), sw, row->tree.ports[sw], port};
    write_entry(mender, &row->tree, sw, port, flow);
    row->is_displaced = true;
}

bool gl_try_reroute(struct gl_mender *mender, struct gl_row_state *row,
                    const struct gl_offer *offer, bool may_cut)
{
    const struct gl_tree *tree = &row->tree;
    const struct gl_link *link = offer->link;
    const struct gl_spot *spots = mender->spots;
    gl_switch_id sw = link->from, cuts[GL_MAX_PORTS];
    unsigned n_cuts = 0;

    if (offer->length == GL_NO_ROUTE || !admit_ahead(mender, tree, link))
        return false;
    GL_FOR_EACH_LINK (back, &mender->graph, sw) {
        if (tree->ports[back->to] != back->return_port ||
            admit_behind(mender, tree, back->reverse, link))
            continue;
        if (!may_cut)
            return false;
        cuts[n_cuts++] = back->to;
    }
    gl_weigh_branch(mender, tree, sw);
    if (offer->length + spots[sw].depth > GL_MAX_PATH_HOPS)
        return false;

    float flow = spots[sw].flow;

    for (unsigned i = 0; i < n_cuts; i++) {
        gl_set_entry(mender, row, cuts[i], GL_NO_PORT, spots[cuts[i]].flow);
        flow -= spots[cuts[i]].flow;
    }
    gl_set_entry(mender, row, sw, link->port, flow);
    return true;
}

void gl_undo_reroutes(struct gl_mender *mender, size_t mark)
{
    while (mender->n_logged > mark && !mender->memory.failed) {
        const struct gl_reroute *last = &mender->log[--mender->n_logged];
        const struct gl_tree *tree = &mender->rows[last->row].tree;

        gl_weigh_branch(mender, tree, last->sw);
        write_entry(mender, tree, last->sw, last->from,
                    mender->spots[last->sw].flow);
    }
}

void gl_visit(struct gl_mender *mender)
{
    if (++mender->visit)
        return;
    memset(mender->spots, 0, mender->graph.n_switches * sizeof(struct gl_spot));
    mender->visit = 1;
}
