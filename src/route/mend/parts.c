#include "parts.h"

#include <string.h>

#include "reroute.h"
#include "route/graph/drain.h"

static void drain_switch(const struct gl_graph *graph, gl_switch_id sw,
                         uint8_t *use)
{
    GL_FOR_EACH_LINK (link, graph, sw)
        if (use[link->reverse->id] == GL_LINK_OPEN)
            use[link->reverse->id] = GL_LINK_ENDS_ROUTES;
}

bool gl_find_link_uses(const struct gl_mender *mender,
                       const struct gl_subset *now, const struct gl_site *site,
                       uint8_t *use, struct gl_arena *scratch)
{
    uint32_t n_drained;
    const bool *is_drained =
        gl_find_drained_cables(now->part, site, &n_drained, scratch);

    if (!is_drained)
        return false;
    for (uint32_t id = 0; id < mender->graph.n_links; id++) {
        gl_channel_id ch = now->channels[mender->channel_of_link[id]];

        use[id] = ch == GL_NONE                            ? GL_LINK_LOST
                  : is_drained[ch] || mender->is_stray[id] ? GL_LINK_DRAINED
                                                           : GL_LINK_OPEN;
    }
    for (uint32_t i = 0; i < site->drained.count; i++) {
        const struct gl_part *part = &site->drained.parts[i];
        gl_switch_id sw = gl_find_switch(now->whole, part->guid);

        if (sw != GL_NONE && !part->port)
            drain_switch(&mender->graph, sw, use);
    }
    return true;
}

static void close_links_of(struct gl_mender *mender, gl_switch_id sw)
{
    const uint8_t *port = mender->ports + sw;

    GL_FOR_EACH_ROW (row, mender) {
        const struct gl_link *link = gl_link_at(&mender->graph, sw, *port);

        port += mender->graph.n_switches;
        if (!link || gl_may_cross(mender, &row->tree, link))
            continue;
        row->is_open |= mender->has_switch[sw];
        if (mender->use[link->id] != GL_LINK_LOST)
            continue;
        gl_weigh_branch(mender, &row->tree, sw);
        gl_load_route(mender, &row->tree, sw, -mender->spots[sw].flow);
        row->tree.ports[sw] = GL_NO_PORT;
        row->is_displaced = true;
    }
}

void gl_take_parts(struct gl_mender *mender, const struct gl_subset *now,
                   const uint8_t *use)
{
    const struct gl_graph *graph = &mender->graph;
    bool has_new_switch = false;
    uint32_t n_closing = 0;

    for (gl_switch_id sw = 0; sw < graph->n_switches; sw++) {
        bool closes = false;

        has_new_switch |=
            !mender->has_switch[sw] && now->switches[sw] != GL_NONE;
        mender->has_switch[sw] = now->switches[sw] != GL_NONE;
        GL_FOR_EACH_LINK (link, graph, sw) {
            unsigned was = mender->use[link->id], is = use[link->id];

            closes |= is > was;
            mender->has_gained |= is < was;
            mender->has_drains |= is > was && is != GL_LINK_LOST;
            mender->use[link->id] = (uint8_t)is;
        }
        if (closes)
            mender->list[n_closing++] = sw;
    }
    mender->has_lost = n_closing > 0;
    for (uint32_t i = 0; i < n_closing; i++)
        close_links_of(mender, mender->list[i]);
    if (has_new_switch)
        GL_FOR_EACH_ROW (row, mender)
            row->is_open = row->is_present;
}

/* A switch passes its flow on once all that send to it have. */
static void add_row(struct gl_mender *mender, const struct gl_tree *tree,
                    float sign)
{
    uint32_t *n_waiting = mender->list;
    const struct gl_graph *graph = &mender->graph;
    const struct gl_link **links = mender->links;
    struct gl_spot *spots = mender->spots;
    uint32_t n = graph->n_switches, tail = 0;

    memset(n_waiting, 0, n * sizeof(*n_waiting));
    for (gl_switch_id sw = 0; sw < n; sw++) {
        spots[sw].flow = sign * gl_own_flow(tree, sw);
        links[sw] = gl_next_link(graph, tree, sw);
        if (links[sw])
            n_waiting[links[sw]->to]++;
    }
    for (gl_switch_id sw = 0; sw < n; sw++) {
        mender->branch[tail] = sw;
        tail += !n_waiting[sw];
    }
    for (uint32_t head = 0; head < tail; head++) {
        gl_switch_id sw = mender->branch[head];
        const struct gl_link *link = links[sw];

        if (!link)
            continue;
        mender->loads.flow[link->id] += spots[sw].flow;
        spots[link->to].flow += spots[sw].flow;
        mender->branch[tail] = link->to;
        tail += !--n_waiting[link->to];
    }
}

static void drop_row(struct gl_mender *mender, struct gl_row_state *row)
{
    if (row->tree.weight > 0)
        add_row(mender, &row->tree, -1);
    memset(row->tree.ports, GL_NO_PORT, mender->graph.n_switches);
    *row = (struct gl_row_state){.tree = row->tree};
    row->tree.weight = 0;
}

static void set_senders(struct gl_mender *mender, float *senders,
                        gl_switch_id sw, float count)
{
    float change = count - senders[sw];

    senders[sw] = count;
    if (change != 0)
        GL_FOR_EACH_ROW (row, mender)
            if (row->tree.senders == senders)
                gl_load_route(mender, &row->tree, sw,
                              change * row->tree.weight);
}

static void add_rows_of(struct gl_mender *mender, const struct gl_end *end,
                        const struct gl_receiver *receiver)
{
    for (unsigned i = 0; i < end->n_lids; i++) {
        struct gl_row_state *row = &mender->rows[end->first_row + i];
        struct gl_tree *tree = &row->tree;

        *tree = (struct gl_tree){
            .root = end->sw,
            .weight =
                receiver->role == GL_ROLE_IDLE ? 0 : 1.0F / (float)end->n_lids,
            .senders = mender->senders[receiver->role == GL_ROLE_STORAGE],
            .ports = mender->ports +
                     (size_t)(end->first_row + i) * mender->graph.n_switches,
            .offset = (uint8_t)i,
            .n_lids = (uint8_t)end->n_lids};
        row->is_present = true;

        /* Only at the very first are its entries there already. */
        row->is_open = row->is_displaced = tree->ports[end->sw] == GL_NO_PORT;
        mender->has_gained |= row->is_open;
        if (!row->is_open && tree->weight > 0)
            add_row(mender, tree, 1);
    }
}

void gl_take_demand(struct gl_mender *mender, const struct gl_subset *now,
                    const struct gl_demand *demand)
{
    const struct gl_fabric *whole = now->whole;

    GL_FOR_EACH_ROW (row, mender)
        if (row->is_present && now->rows[gl_row_number(mender, row)] == GL_NONE)
            drop_row(mender, row);
    for (gl_switch_id sw = 0; sw < whole->n_switches; sw++) {
        gl_switch_id at = now->switches[sw];
        float n_compute = 0;

        GL_FOR_EACH_END (id, whole, sw)
            n_compute += (float)(now->ends[id] != GL_NONE &&
                                 demand->receivers[now->ends[id]].role ==
                                     GL_ROLE_COMPUTE);
        set_senders(mender, mender->senders[0], sw,
                    at == GL_NONE ? 0 : demand->senders[at]);
        set_senders(mender, mender->senders[1], sw, n_compute);
    }
    for (gl_end_id id = 0; id < whole->n_ends; id++)
        if (now->ends[id] != GL_NONE &&
            !mender->rows[whole->ends[id].first_row].is_present)
            add_rows_of(mender, &whole->ends[id],
                        &demand->receivers[now->ends[id]]);
}
