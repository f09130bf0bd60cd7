/* Which of the inferred flows are held back by a link that they share. */
#include <math.h>

#include "infer.h"

/* A link holds flows back if they would take more than FULL of it, and it
 * carries BUSY of its rate already.  Jobs also compute, so that need not be
 * much.  Its counter must bear out CONFIRMED of what the flows account for. */
#define FULL 1.2F
#define BUSY 0.25F
#define CONFIRMED 0.8F

/* It must also be so much busier than their receivers' own links, or those are
 * the limit. */
#define BOTTLENECK 1.15F

/* With so much more in the traffic file than there is on the links, the router
 * makes way for flows that do not exist. */
#define STALE 1.05

/* Where more flows collide than one in so many, the fabric has no room. */
enum { STUCK_ONE_IN = 6 };

struct link {
    float asked, explained, busiest_port;
};

/* Returns the number of channels.  The tables may have loops and gaps. */
static unsigned trace(const struct gl_fabric *fabric,
                      const struct gl_routing *routing,
                      const struct gl_stream *stream,
                      gl_channel_id path[GL_MAX_PATH_HOPS])
{
    const uint8_t *ports =
        gl_ports_to(routing, fabric->ends[stream->to].first_row);
    gl_switch_id sw = fabric->ends[stream->from].sw;
    unsigned length = 0;

    while (length < GL_MAX_PATH_HOPS &&
           (path[length] = gl_channel_at(fabric, sw, ports[sw])) != GL_NONE)
        sw = fabric->channels[path[length++]].to;
    return length;
}

static bool is_full(const struct gl_observation *seen, gl_channel_id ch,
                    struct link link, float room)
{
    return link.asked > FULL * room &&
           seen->load[ch] > BOTTLENECK * link.busiest_port * room &&
           seen->load[ch] > BUSY * room &&
           seen->load[ch] - seen->background * seen->uniform[ch] >
               CONFIRMED * (1 - seen->background) * link.explained;
}

struct gl_held gl_find_held(const struct gl_evidence *evidence,
                            const struct gl_routing *routing,
                            struct gl_streams streams, struct gl_arena *memory)
{
    const struct gl_fabric *fabric = evidence->fabric;
    const struct gl_observation *seen = evidence->seen;
    const struct gl_stream *end = streams.items + streams.count;
    struct link *links = GL_NEW(memory, fabric->n_channels, struct link);
    struct gl_held held = {.is_held = GL_NEW(memory, fabric->n_ends, bool)};
    struct gl_held stuck = {.is_held = GL_NEW(memory, fabric->n_ends, bool),
                            .are_told = true};
    bool is_stale = evidence->told->n_learned > STALE * streams.count;
    gl_channel_id path[GL_MAX_PATH_HOPS];
    float fastest = 0;

    if (memory->failed)
        return held;
    for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++)
        fastest = fmaxf(fastest, (float)fabric->channels[ch].rate);
    for (const struct gl_stream *stream = streams.items; stream < end;
         stream++) {
        for (unsigned hop = trace(fabric, routing, stream, path); hop-- > 0;) {
            struct link *link = &links[path[hop]];

            link->asked += stream->rate;
            link->explained += stream->measured;
            link->busiest_port =
                fmaxf(link->busiest_port, seen->received[stream->to] /
                                              evidence->line_rates[stream->to]);
        }
    }
    for (const struct gl_stream *stream = streams.items; stream < end;
         stream++) {
        bool is_held = false;

        for (unsigned hop = trace(fabric, routing, stream, path); hop-- > 0;)
            is_held |=
                is_full(seen, path[hop], links[path[hop]],
                        (float)fabric->channels[path[hop]].rate / fastest);
        if (!is_held)
            continue;

        struct gl_held *kind =
            is_stale || !gl_is_told(fabric, evidence->told, stream) ? &held
                                                                    : &stuck;

        kind->is_held[stream->to] = true;
        kind->n_streams++;
    }
    return held.n_streams || STUCK_ONE_IN * stuck.n_streams > streams.count
               ? held
               : stuck;
}
