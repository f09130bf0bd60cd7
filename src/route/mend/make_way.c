/* A dry run evicts the lightest turns in the tree's way, admits the tree, and
 * finds other routes for those that took them.  Then the CDG is put back as it
 * really is, and the routes move there by safe reroutes. */
#include "make_way.h"

#include <limits.h>

#include "base/util.h"
#include "multicast.h"
#include "regrow.h"
#include "reroute.h"
#include "restore.h"
#include "route/cdg/order.h"
#include "route/trees/cut.h"
#include "turns.h"

enum { MOST_CANDIDATES = 32, MOST_EVICTIONS = 1024 };

struct clearance {
    struct gl_mender *mender;
    struct gl_cutter cutter;
    unsigned n_refused, n_evicted;
    struct gl_turn_dependency evicted[MOST_EVICTIONS];
};

static bool fix_turn(void *context, const struct gl_link *in,
                     const struct gl_link *out, gl_states lanes)
{
    struct clearance *work = context;

    GL_FOR_EACH_BIT (lane, lanes)
        gl_add_to_turn(&work->cutter,
                       (struct gl_turn_dependency){in, out, lane},
                       GL_IMMOVABLE);
    return true;
}

static void weigh_turns(struct clearance *work)
{
    const struct gl_mender *mender = work->mender;
    const struct gl_dependencies *in_use = mender->in_use;

    GL_FOR_EACH_TURN (in, out, &mender->graph)
        GL_FOR_EACH_BIT (lane, gl_turn(mender->cdg, in, out)->allowed)
            gl_add_to_turn(&work->cutter,
                           (struct gl_turn_dependency){in, out, lane},
                           in_use->uses[(size_t)lane * in_use->n_turns +
                                        gl_turn_in_use(mender, in, out)]);
}

static bool count_refusals(void *context, const struct gl_link *in,
                           const struct gl_link *out, gl_states lanes)
{
    struct clearance *work = context;

    GL_FOR_EACH_BIT (lane, lanes)
        work->n_refused +=
            !gl_mender_admit(work->mender, in, out, gl_state(lane));
    return true;
}

/* That with the fewest turns refused, or NULL if the fabric is split. */
static const struct gl_link *easiest_join(struct clearance *work)
{
    struct gl_mender *mender = work->mender;
    const struct gl_link *best = NULL;
    unsigned fewest = UINT_MAX;

    for (unsigned i = 0, n = gl_list_joins(mender, MOST_CANDIDATES); i < n;
         i++) {
        work->n_refused = 0;
        gl_for_each_copy_by(mender, mender->links[i], count_refusals, work);
        gl_route_cdg_conclude(mender->cdg, false);
        if (work->n_refused < fewest) {
            fewest = work->n_refused;
            best = mender->links[i];
        }
    }
    return best;
}

static bool evict_for(struct clearance *work, struct gl_turn_dependency turn)
{
    struct gl_turn_dependency list[GL_MOST_NEIGHBOURS];

    if (gl_find_cut(&work->cutter, turn) >= GL_IMMOVABLE)
        return false;
    for (uint32_t place = 0; place < work->cutter.size; place++) {
        for (unsigned i = gl_list_cut(&work->cutter, place, list); i-- > 0;) {
            if (work->n_evicted == MOST_EVICTIONS)
                return false;
            gl_route_cdg_evict(work->mender->cdg, list[i]);
            work->evicted[work->n_evicted++] = list[i];
        }
    }
    return true;
}

static bool admit(struct gl_mender *mender, struct gl_turn_dependency turn)
{
    mender->has_tried_turn[turn.out->id] = true;
    return gl_route_cdg_conclude(
        mender->cdg,
        gl_admit((struct gl_cycle_check){mender->cdg, GL_FULL_SEARCH}, turn.in,
                 turn.out, gl_state(turn.state)));
}

static bool force_turn(void *context, const struct gl_link *in,
                       const struct gl_link *out, gl_states lanes)
{
    struct clearance *work = context;

    GL_FOR_EACH_BIT (lane, lanes) {
        struct gl_turn_dependency turn = {in, out, lane};

        if (!admit(work->mender, turn) &&
            !(evict_for(work, turn) && admit(work->mender, turn)))
            return false;
    }
    return fix_turn(work, in, out, lanes);
}

static bool force_tree(struct clearance *work)
{
    struct gl_mender *mender = work->mender;

    weigh_turns(work);
    while (!gl_join_multicast(mender)) {
        gl_for_each_copy(mender, fix_turn, work);

        const struct gl_link *link = easiest_join(work);

        if (!link || !gl_for_each_copy_by(mender, link, force_turn, work))
            return false;
    }
    return true;
}

/* For the rows that took an evicted turn, the link into it counts as drained.
 */
static void move_routes(const struct clearance *work, uint8_t *use)
{
    struct gl_mender *mender = work->mender;
    uint8_t *real_use = mender->use;

    for (unsigned i = 0; i < work->n_evicted; i++) {
        const struct gl_turn_dependency *turn = &work->evicted[i];
        const struct gl_link *in = turn->in;

        use[in->id] = GL_LINK_DRAINED;
        GL_FOR_EACH_ROW (row, mender)
            row->is_open |=
                row->is_present && row->tree.ports[in->from] == in->port &&
                row->tree.ports[in->to] == turn->out->port &&
                gl_lanes_on(mender, &row->tree, in) >> turn->state & 1;
    }
    mender->use = use;
    mender->has_drains = true;
    gl_regrow_rows(mender);
    mender->use = real_use;
    GL_FOR_EACH_ROW (row, mender)
        row->is_open = false;
}

bool gl_make_way_for_multicast(struct gl_mender *mender)
{
    struct gl_arena scratch = {0};
    struct clearance *work = GL_NEW(&scratch, 1, struct clearance);
    uint8_t *use = GL_COPY(&scratch, mender->graph.n_links, mender->use);

    if (work) {
        work->mender = mender;
        gl_cutter_init_bare(&work->cutter, mender->cdg, &scratch);
    }

    bool ok = work && !scratch.failed;

    if (ok && force_tree(work))
        move_routes(work, use);
    gl_unjoin_multicast(mender);
    gl_forget_unused_turns(mender);

    /* These fit, since the CDG now holds nothing that is not in use. */
    for (unsigned i = 0; ok && i < work->n_evicted; i++) {
        struct gl_turn_dependency turn = work->evicted[i];

        if (gl_lanes_in_use(mender->in_use,
                            gl_turn_in_use(mender, turn.in, turn.out)) >>
                turn.state &
            1)
            admit(mender, turn);
    }
    gl_arena_release(&scratch);
    return ok && gl_replay(mender, 0);
}
