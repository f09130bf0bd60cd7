#include "verify/trace.h"

struct gl_trace gl_trace(const struct gl_fabric *fabric,
                         const struct gl_routing *routing, gl_end_id from,
                         unsigned dlid, unsigned sl, struct gl_hop *hops)
{
    const struct gl_end *end = &fabric->ends[from];

    return gl_trace_from(fabric, routing, end->sw, end->port, dlid, sl, hops);
}

/* Cuts a trace that has run into a circle where it first returns. */
static struct gl_trace close_circle(const struct gl_fabric *fabric,
                                    struct gl_trace trace,
                                    const struct gl_hop *hops)
{
    const struct gl_channel *channels = fabric->channels;
    uint32_t period = 1, start = 0;

    while (channels[hops[trace.n_hops - period].channel].from != trace.last)
        period++;
    while (channels[hops[start].channel].from !=
           channels[hops[start + period - 1].channel].to)
        start++;
    return (struct gl_trace){.fate = GL_CIRCLES,
                             .last = channels[hops[start].channel].from,
                             .n_hops = start + period};
}

struct gl_trace gl_trace_from(const struct gl_fabric *fabric,
                              const struct gl_routing *routing, gl_switch_id sw,
                              unsigned in, unsigned dlid, unsigned sl,
                              struct gl_hop *hops)
{
    const struct gl_end *to = &fabric->ends[fabric->end_of_lid[dlid]];
    const uint8_t *ports = gl_ports_to(routing, to->first_row + dlid - to->lid);
    struct gl_trace trace = {.last = sw};

    while (trace.n_hops < fabric->n_switches) {
        unsigned out = ports[trace.last];
        gl_channel_id ch = gl_channel_at(fabric, trace.last, out);

        if (ch == GL_NONE && (trace.last != to->sw || out != to->port)) {
            trace.fate = out == GL_NO_PORT ? GL_NO_ENTRY : GL_WRONG_PORT;
            return trace;
        }

        uint8_t vl = (uint8_t)gl_vl_of(
            gl_sl2vl_at(fabric, routing, trace.last, in, out), sl % GL_N_SLS);

        if (ch == GL_NONE) {
            trace.last_vl = vl;
            return trace;
        }
        hops[trace.n_hops++] = (struct gl_hop){ch, vl};
        trace.last = fabric->channels[ch].to;
        in = fabric->channels[ch].to_port;
    }
    return close_circle(fabric, trace, hops);
}

const char *gl_fate_text(enum gl_fate fate)
{
    static const char *const texts[] = {
        [GL_ARRIVES] = "arrives",
        [GL_NO_ENTRY] = "meets no entry",
        [GL_WRONG_PORT] = "leaves by a wrong port",
        [GL_CIRCLES] = "goes round in a circle",
    };

    return texts[fate];
}
