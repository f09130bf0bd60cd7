/* Whether the fabric can spare a cable. */
#include "base/util.h"
#include "learn/health.h"

enum { DRAINS_ONE_IN = 4 };

struct search {
    const struct gl_fabric *fabric;
    uint32_t *hops; /* By switch. */
    gl_switch_id *queue;
    uint32_t count;
};

static void reach(struct search *search, gl_switch_id sw, uint32_t hops)
{
    if (search->hops[sw] == GL_NONE)
        search->hops[search->queue[search->count++] = sw] = hops;
}

/* 'is_closed' may be NULL. */
static void spread(struct search *search, const bool *is_closed)
{
    for (uint32_t i = 0; i < search->count; i++)
        GL_FOR_EACH_OUT_CHANNEL (ch, search->fabric, search->queue[i])
            if (!is_closed || !is_closed[ch])
                reach(search, search->fabric->channels[ch].to,
                      search->hops[search->queue[i]] + 1);
}

static bool is_within_share(const struct gl_fabric *fabric,
                            const uint32_t *level, const bool *is_closed,
                            gl_channel_id cable)
{
    const struct gl_channel *channel = &fabric->channels[cable];
    unsigned n_alike = 0, n_closed = 0;

    GL_FOR_EACH_OUT_CHANNEL (ch, fabric, channel->from) {
        if (level[fabric->channels[ch].to] == level[channel->to]) {
            n_alike++;
            n_closed += is_closed[ch];
        }
    }
    return n_closed < n_alike && n_closed <= GL_MAX(n_alike / DRAINS_ONE_IN, 1);
}

enum gl_drain_verdict gl_judge_drain(const struct gl_fabric *fabric,
                                     const bool *is_drained,
                                     gl_channel_id cable,
                                     struct gl_arena *scratch)
{
    const struct gl_channel *channel = &fabric->channels[cable];
    uint32_t n = fabric->n_switches;
    gl_switch_id *queue = GL_NEW(scratch, n, gl_switch_id);
    struct search around = {fabric, GL_NEW_UNSET(scratch, n, uint32_t), queue,
                            0};
    struct search levels = {fabric, GL_NEW_UNSET(scratch, n, uint32_t), queue,
                            0};
    bool *is_closed = GL_COPY(scratch, fabric->n_channels, is_drained);

    if (scratch->failed)
        return GL_WOULD_CUT_OFF;
    is_closed[cable] = is_closed[channel->reverse] = true;
    reach(&around, channel->from, 0);
    spread(&around, is_closed);
    if (around.hops[channel->to] == GL_NONE)
        return GL_WOULD_CUT_OFF;
    for (gl_switch_id sw = 0; sw < n; sw++)
        if (fabric->switches[sw].n_hosts)
            reach(&levels, sw, 0);
    spread(&levels, NULL);
    return is_within_share(fabric, levels.hops, is_closed, cable) &&
                   is_within_share(fabric, levels.hops, is_closed,
                                   channel->reverse)
               ? GL_MAY_DRAIN
               : GL_OVER_THE_SHARE;
}
