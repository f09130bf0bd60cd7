#include "update/drained.h"

#include <string.h>

struct gl_drain_review {
    const struct gl_fabric *fabric;
    const struct gl_routing *routing;
    bool *switch_is_drained, *channel_is_drained, *is_crossed;
    bool *in_bulk; /* By switch: in the largest piece that the drains leave. */

    bool *seen;
    gl_switch_id *queue;
    gl_end_id *dependants;
};

static void mark_part(struct gl_drain_review *review, struct gl_part part)
{
    const struct gl_fabric *fabric = review->fabric;
    gl_switch_id sw = gl_find_switch(fabric, part.guid);

    if (sw == GL_NONE)
        return;
    review->switch_is_drained[sw] |= !part.port;
    GL_FOR_EACH_OUT_CHANNEL (ch, fabric, sw)
        if (!part.port || fabric->channels[ch].from_port == part.port)
            review->channel_is_drained[ch] =
                review->channel_is_drained[fabric->channels[ch].reverse] = true;
}

static void mark_crossed(struct gl_drain_review *review, gl_channel_id ch)
{
    review->is_crossed[ch] = true;
    review->is_crossed[review->fabric->channels[ch].reverse] = true;
}

/* Follows the routes that leave an undrained switch by a drained channel. */
static void follow_into(struct gl_drain_review *review, gl_channel_id first)
{
    const struct gl_fabric *fabric = review->fabric;
    const struct gl_channel *link = &fabric->channels[first];

    for (const struct gl_end *to = fabric->ends;
         to < fabric->ends + fabric->n_ends; to++) {
        if (review->switch_is_drained[to->sw] &&
            (!to->port || to->is_aggregator))
            continue;
        for (unsigned i = 0; i < to->n_lids; i++) {
            const uint8_t *ports =
                gl_ports_to(review->routing, to->first_row + i);
            gl_channel_id ch =
                ports[link->from] == link->from_port ? first : GL_NONE;

            while (ch != GL_NONE && review->channel_is_drained[ch]) {
                gl_switch_id next = fabric->channels[ch].to;

                mark_crossed(review, ch);
                ch = gl_channel_at(fabric, next, ports[next]);
            }
        }
    }
}

/* A link of the tree is in use if undrained switches lie on both its sides. */
static void follow_multicast(struct gl_drain_review *review, uint32_t *below)
{
    const struct gl_fabric *fabric = review->fabric;
    const gl_channel_id *parents = review->routing->multicast_parent;

    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++) {
        gl_switch_id at = sw;

        for (; parents[at] != GL_NONE; at = fabric->channels[parents[at]].to)
            below[at] += !review->switch_is_drained[sw];
        below[at] += !review->switch_is_drained[sw];
        review->queue[sw] = at;
    }
    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++)
        if (below[sw] && below[sw] < below[review->queue[sw]])
            mark_crossed(review, parents[sw]);
}

/* Lists in 'queue', after the first 'count', the switches not seen yet that
 * they lead to: outside the bulk, or else without a drained channel. */
static uint32_t flood(struct gl_drain_review *review, uint32_t count,
                      bool outside)
{
    const struct gl_fabric *fabric = review->fabric;

    for (uint32_t i = 0; i < count; i++)
        review->seen[review->queue[i]] = true;
    for (uint32_t i = 0; i < count; i++)
        GL_FOR_EACH_OUT_CHANNEL (ch, fabric, review->queue[i]) {
            gl_switch_id next = fabric->channels[ch].to;

            if (review->seen[next] ||
                (outside ? review->in_bulk[next]
                         : review->channel_is_drained[ch]))
                continue;
            review->seen[next] = true;
            review->queue[count++] = next;
        }
    return count;
}

static void find_bulk(struct gl_drain_review *review)
{
    const struct gl_fabric *fabric = review->fabric;
    uint32_t most = 0;

    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++) {
        if (review->seen[sw] || review->switch_is_drained[sw])
            continue;
        review->queue[0] = sw;

        uint32_t count = flood(review, 1, false), size = count;

        for (uint32_t i = 0; i < count; i++)
            size += fabric->switches[review->queue[i]].n_hosts;
        if (size <= most)
            continue;
        most = size;
        memset(review->in_bulk, 0, fabric->n_switches);
        for (uint32_t i = 0; i < count; i++)
            review->in_bulk[review->queue[i]] = true;
    }
}

struct gl_drain_review *gl_review_drains(const struct gl_fabric *fabric,
                                         const struct gl_routing *routing,
                                         struct gl_parts drained,
                                         struct gl_arena *memory)
{
    uint32_t n = fabric->n_switches, *below = GL_NEW(memory, n, uint32_t);
    struct gl_drain_review review = {
        .fabric = fabric,
        .routing = routing,
        .switch_is_drained = GL_NEW(memory, n, bool),
        .channel_is_drained = GL_NEW(memory, fabric->n_channels, bool),
        .is_crossed = GL_NEW(memory, fabric->n_channels, bool),
        .in_bulk = GL_NEW(memory, n, bool),
        .seen = GL_NEW(memory, n, bool),
        .queue = GL_NEW(memory, n + 1, gl_switch_id),
        .dependants = GL_NEW(memory, fabric->n_ends, gl_end_id),
    };

    if (memory->failed)
        return NULL;
    for (uint32_t i = 0; i < drained.count; i++)
        mark_part(&review, drained.parts[i]);
    for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++)
        if (review.channel_is_drained[ch] &&
            !review.switch_is_drained[fabric->channels[ch].from])
            follow_into(&review, ch);
    follow_multicast(&review, below);
    find_bulk(&review);
    return GL_COPY(memory, 1, &review);
}

/* A switch stands for itself only where it has no hosts and is not drained. */
static void list_ends(struct gl_drain_review *review, gl_switch_id sw,
                      unsigned only_port, struct gl_part_use *use)
{
    const struct gl_fabric *fabric = review->fabric;
    bool is_bare =
        !fabric->switches[sw].n_hosts && !review->switch_is_drained[sw];

    GL_FOR_EACH_END (id, fabric, sw) {
        const struct gl_end *end = &fabric->ends[id];

        if (only_port ? end->port == only_port
                      : (end->port ? !end->is_aggregator : is_bare))
            review->dependants[use->n_dependants++] = id;
    }
}

static void list_cut_off(struct gl_drain_review *review, gl_switch_id sw,
                         gl_channel_id cable, struct gl_part_use *use)
{
    gl_switch_id far =
        cable == GL_NONE ? sw : review->fabric->channels[cable].to;
    uint32_t count = 0;

    memset(review->seen, 0, review->fabric->n_switches);
    if (!review->in_bulk[sw])
        review->queue[count++] = sw;
    if (far != sw && !review->in_bulk[far])
        review->queue[count++] = far;
    count = flood(review, count, true);
    for (uint32_t i = 0; i < count; i++)
        list_ends(review, review->queue[i], 0, use);
}

struct gl_part_use gl_use_of_part(struct gl_drain_review *review,
                                  struct gl_part part)
{
    const struct gl_fabric *fabric = review->fabric;
    gl_switch_id sw = gl_find_switch(fabric, part.guid);
    struct gl_part_use use = {.dependants = review->dependants};

    if (sw == GL_NONE)
        return use;

    gl_channel_id cable = gl_channel_at(fabric, sw, part.port);

    GL_FOR_EACH_OUT_CHANNEL (ch, fabric, sw)
        use.is_crossed |= review->is_crossed[ch] && (!part.port || ch == cable);
    if (use.is_crossed)
        list_cut_off(review, sw, cable, &use);
    else
        list_ends(review, sw, part.port, &use);
    use.is_present = !part.port || cable != GL_NONE || use.n_dependants;
    return use;
}
