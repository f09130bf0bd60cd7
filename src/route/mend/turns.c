#include "turns.h"

#include "base/util.h"
#include "route/cdg/order.h"

uint32_t gl_turn_in_use(const struct gl_mender *mender,
                        const struct gl_link *in, const struct gl_link *out)
{
    return gl_turn_between(mender->in_use,
                           mender->channel_of_link[in->reverse->id],
                           mender->channel_of_link[out->id]);
}

bool gl_adopt_dependencies(struct gl_mender *mender, struct gl_arena *scratch)
{
    gl_states *lanes = GL_NEW(scratch, mender->graph.n_turns, gl_states);

    if (!lanes)
        return false;
    GL_FOR_EACH_TURN (in, out, &mender->graph) {
        uint32_t turn = gl_turn_in_use(mender, in, out);

        gl_turn(mender->cdg, in, out)->lane = mender->in_use->lane_after[turn];
        lanes[gl_turn_number(in, out)] =
            (gl_states)gl_lanes_in_use(mender->in_use, turn);
    }

    /* A cycle leaves it without ranks, which the verifier then refuses. */
    gl_route_cdg_adopt(mender->cdg, lanes);
    return true;
}

void gl_forget_unused_turns(struct gl_mender *mender)
{
    bool *has_lost = mender->in_use->has_lost_turn;

    for (uint32_t id = 0; id < mender->graph.n_links; id++) {
        const struct gl_link *out = &mender->graph.links[id];

        if (!mender->has_tried_turn[id] &&
            !has_lost[mender->channel_of_link[id]])
            continue;
        mender->has_tried_turn[id] = has_lost[mender->channel_of_link[id]] =
            false;
        GL_FOR_EACH_LINK (back, &mender->graph, out->from) {
            struct gl_turn *turn = gl_turn(mender->cdg, back->reverse, out);
            unsigned lanes = gl_lanes_in_use(
                mender->in_use, gl_turn_in_use(mender, back->reverse, out));

            turn->allowed &= (gl_states)lanes;
            turn->refused = 0;
        }
    }
}

const int64_t *gl_mender_ranks(struct gl_mender *mender)
{
    const struct gl_route_cdg *cdg = mender->cdg;
    size_t n_links = mender->graph.n_links;

    if (mender->ranked_at == cdg->order->search)
        return NULL;
    mender->ranked_at = cdg->order->search;
    for (unsigned lane = 0; lane < cdg->n_lanes; lane++)
        GL_FOR_ALL_LINKS (link, &mender->graph)
            mender->ranks[lane * n_links + mender->channel_of_link[link->id]] =
                gl_vertex(cdg, gl_vertex_of(link, lane))->rank;
    return mender->ranks;
}
