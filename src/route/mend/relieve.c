#include "relieve.h"

#include <string.h>

#include "base/util.h"
#include "flows.h"
#include "reroute.h"
#include "route/graph/heap.h"

/* A pass aims this far below the peak, and is the last if it leaves this much
 * of it. */
#define STEP 0.93
#define STANDSTILL 0.995

/* Once a link is stuck, others need only get this far below it. */
#define NEAR 0.99F

enum { EFFORT = 200000, TRIES = 3, ROWS_FOR_A_STEP = 16 };

struct relief {
    struct gl_mender *mender;
    const struct gl_link *busy;
    float aim;
    unsigned detour; /* The hops that a route may gain. */
    uint32_t next_row;
};

static bool is_busy(const struct relief *relief)
{
    return gl_usage(&relief->mender->loads, relief->busy) > relief->aim;
}

/* No link may end up as busy as the one that it relieves. */
static unsigned list_offers(const struct relief *relief,
                            const struct gl_tree *tree, gl_switch_id sw,
                            float flow, struct gl_offer *offers)
{
    struct gl_mender *mender = relief->mender;
    const uint8_t *hops = gl_hops_to(mender->hops, tree->root);
    unsigned most = gl_path_length(&mender->graph, tree, sw) + relief->detour;
    float ceiling =
        GL_MAX(relief->aim, NEAR * gl_usage(&mender->loads, relief->busy));
    unsigned count = 0;

    gl_load_route(mender, tree, sw, -flow);
    GL_FOR_EACH_LINK (link, &mender->graph, sw) {
        if (hops[link->to] >= most || link->port == tree->ports[sw])
            continue;
        offers[count] = gl_offer(mender, tree, link, flow);
        count += offers[count].length <= most && offers[count].peak <= ceiling;
        mender->effort--;
    }
    gl_load_route(mender, tree, sw, flow);
    return count;
}

static bool move_away(const struct relief *relief, struct gl_row_state *row,
                      gl_switch_id sw, float flow)
{
    struct gl_mender *mender = relief->mender;
    struct gl_offer offers[GL_MAX_PORTS];
    unsigned count = list_offers(relief, &row->tree, sw, flow, offers);

    for (unsigned i = 0; i < GL_MIN(count, TRIES); i++) {
        gl_cheapest_first(offers + i, count - i);
        if (gl_route_cdg_conclude(
                mender->cdg, gl_try_reroute(mender, row, &offers[i], false)))
            return true;
    }
    return false;
}

enum { HAS_LEFT = 1 };

/* The top first, since that moves most with one entry.  Jobs keep their paths.
 */
static void relieve_in_row(const struct relief *relief,
                           struct gl_row_state *row)
{
    struct gl_mender *mender = relief->mender;
    uint32_t count = gl_weigh_branch(mender, &row->tree, relief->busy->from);

    memcpy(mender->list, mender->branch, count * sizeof(*mender->list));
    gl_visit(mender);
    gl_pin_flows(mender, row, row->n_flows);
    for (uint32_t i = 0; i < count && is_busy(relief); i++) {
        gl_switch_id sw = mender->list[i];
        struct gl_spot *spot = gl_spot(mender, sw);
        const struct gl_link *own =
            gl_next_link(&mender->graph, &row->tree, sw);

        if (gl_spot(mender, own->to)->flags == HAS_LEFT ||
            (spot->flow > 0 && !spot->flags &&
             move_away(relief, row, sw, spot->flow)))
            spot->flags = HAS_LEFT;
        if (!i && spot->flags == HAS_LEFT)
            break;
    }
}

/* The rows take turns, so that no LID gets all the detours. */
static void relieve_link(struct relief *relief)
{
    struct gl_mender *mender = relief->mender;
    const struct gl_link *busy = relief->busy;
    uint32_t n_rows = mender->graph.fabric->n_rows;
    size_t n = mender->graph.n_switches;

    for (uint32_t i = 0; i < n_rows; i++) {
        uint32_t number = relief->next_row;
        struct gl_row_state *row = &mender->rows[number];

        relief->next_row = number + 1 < n_rows ? number + 1 : 0;
        if (mender->ports[number * n + busy->from] != busy->port ||
            row->tree.weight == 0)
            continue;
        relieve_in_row(relief, row);
        if (!is_busy(relief) || mender->effort <= 0)
            break;
    }
    mender->effort -= n_rows / ROWS_FOR_A_STEP;
}

/* The busiest link first. */
static void run_pass(struct relief *relief, float peak)
{
    struct gl_mender *mender = relief->mender;
    struct gl_heap heap = {mender->keys, 0};

    GL_FOR_ALL_LINKS (link, &mender->graph) {
        float usage = gl_usage(&mender->loads, link);

        if (usage > relief->aim)
            gl_heap_push(&heap, gl_heap_key(GL_MAX(peak - usage, 0), link->id));
    }
    while (heap.size && mender->effort > 0) {
        relief->busy = &mender->graph.links[(uint32_t)gl_heap_pop(&heap)];
        if (is_busy(relief))
            relieve_link(relief);
        relief->aim =
            GL_MAX(relief->aim, NEAR * gl_usage(&mender->loads, relief->busy));
    }
}

double gl_relieve_busy_links(struct gl_mender *mender)
{
    struct relief relief = {.mender = mender};
    double peak = gl_peak_load(&mender->loads);

    mender->effort = EFFORT;
    while (peak > mender->goal && mender->effort > 0 &&
           relief.detour <= GL_LEAST_DETOUR) {
        double standstill = STANDSTILL * peak;

        relief.aim = (float)GL_MAX(mender->goal, STEP * peak);
        mender->loads.per_peak = 1 / relief.aim;
        run_pass(&relief, (float)peak);
        peak = gl_peak_load(&mender->loads);
        if (peak > standstill)
            relief.detour += GL_LEAST_DETOUR;
    }
    return peak;
}
