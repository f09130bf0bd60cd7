#include "restore.h"

#include <math.h>
#include <string.h>

#include "base/util.h"
#include "reroute.h"

enum { SEEN = 1, RESTORED = 2 };

/* Entries that one call to memcmp passes over. */
enum { STRIDE = 64 };

struct restoration {
    struct gl_mender *mender;
    struct gl_row_state *row;
    const uint8_t *first;
    float ceiling;
    bool only_shortens, was_refused;
};

/* Short of the whole first route, a first port is worth only a shorter one. */
static bool go_back(struct restoration *work, const struct gl_link *link,
                    bool is_whole)
{
    struct gl_mender *mender = work->mender;
    const struct gl_tree *tree = &work->row->tree;
    gl_switch_id sw = link->from;
    struct gl_offer offer = gl_offer(mender, tree, link, 0);
    bool arrives = gl_arrives(mender, tree, sw);

    if (offer.length == GL_NO_ROUTE || (!arrives && !is_whole) ||
        (arrives && (!is_whole || work->only_shortens) &&
         offer.length >= gl_path_length(&mender->graph, tree, sw)))
        return false;
    if (arrives && work->ceiling < INFINITY) {
        gl_weigh_branch(mender, tree, sw);

        float flow = mender->spots[sw].flow;

        gl_load_route(mender, tree, sw, -flow);
        offer = gl_offer(mender, tree, link, flow);
        gl_load_route(mender, tree, sw, flow);
        if (flow > 0 && offer.peak > work->ceiling)
            return false;
    }

    bool moves = gl_route_cdg_conclude(
        mender->cdg, gl_try_reroute(mender, work->row, &offer, false));

    work->was_refused |= !moves;
    return moves;
}

/* Returns whether the switch's whole route is the first one afterwards. */
static bool restore_route(struct restoration *work, gl_switch_id sw)
{
    struct gl_mender *mender = work->mender;
    const struct gl_tree *tree = &work->row->tree;
    struct gl_spot *spot = gl_spot(mender, sw);

    if (spot->flags || sw == tree->root)
        return spot->flags != SEEN;
    spot->flags = SEEN;

    const struct gl_link *link =
        gl_link_at(&mender->graph, sw, work->first[sw]);

    if (!link || !gl_may_cross(mender, tree, link))
        return false;

    bool is_whole = restore_route(work, link->to);

    if ((tree->ports[sw] == link->port || go_back(work, link, is_whole)) &&
        is_whole)
        spot->flags = RESTORED;
    return spot->flags == RESTORED;
}

static void restore_row(struct restoration *work)
{
    struct gl_mender *mender = work->mender;
    struct gl_row_state *row = work->row;
    const uint8_t *first = work->first;
    const uint8_t *ports = row->tree.ports;
    gl_switch_id root = row->tree.root, n = mender->graph.n_switches;

    if (ports[root] != first[root])
        gl_set_entry(mender, row, root, first[root], 0);
    gl_visit(mender);
    for (gl_switch_id from = 0; from < n; from += STRIDE) {
        gl_switch_id end = GL_MIN(from + STRIDE, n);

        if (memcmp(ports + from, first + from, end - from) == 0)
            continue;
        for (gl_switch_id sw = from; sw < end; sw++)
            if (ports[sw] != first[sw])
                restore_route(work, sw);
    }
}

bool gl_restore(struct gl_mender *mender, struct gl_row_state *row,
                float ceiling)
{
    const uint8_t *first =
        gl_ports_to(mender->first, gl_row_number(mender, row));
    struct restoration work = {mender, row, first, ceiling,
                               .only_shortens = row->n_flows && !row->was_left};

    restore_row(&work);
    row->is_displaced =
        memcmp(row->tree.ports, first, mender->graph.n_switches) != 0;
    return work.was_refused;
}

bool gl_replay(struct gl_mender *mender, size_t mark)
{
    size_t n = mender->graph.n_switches;
    struct gl_arena scratch = {0};
    uint8_t **goals = GL_NEW(&scratch, mender->graph.fabric->n_rows, uint8_t *);

    for (size_t i = mark; i < mender->n_logged && !scratch.failed; i++) {
        uint32_t row = mender->log[i].row;

        if (!goals[row])
            goals[row] = GL_COPY(&scratch, n, mender->rows[row].tree.ports);
    }

    bool ok = !scratch.failed;

    if (ok) {
        gl_undo_reroutes(mender, mark);
        GL_FOR_EACH_ROW (row, mender)
            if (goals[gl_row_number(mender, row)])
                restore_row(&(struct restoration){
                    mender, row, goals[gl_row_number(mender, row)],
                    .ceiling = INFINITY});
    }
    gl_arena_release(&scratch);
    return ok;
}
