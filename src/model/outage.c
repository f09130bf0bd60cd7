/* Copies of a fabric with parts left out. */
#include "model/fabric.h"

static bool is_out(const bool *flags, uint32_t part)
{
    return flags && flags[part];
}

static void list_survivors(const struct gl_fabric *fabric,
                           const struct gl_outage *outage,
                           struct gl_fabric_spec *spec)
{
    const struct gl_switch *switches = fabric->switches;

    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++)
        if (!is_out(outage->switches, sw))
            spec->switches[spec->n_switches++] = (struct gl_switch_spec){
                switches[sw].guid, switches[sw].n_ports};
    for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++) {
        const struct gl_channel *link = &fabric->channels[ch];

        if (ch < link->reverse && !is_out(outage->channels, ch) &&
            !is_out(outage->channels, link->reverse) &&
            !is_out(outage->switches, link->from) &&
            !is_out(outage->switches, link->to))
            spec->links[spec->n_links++] = (struct gl_link_spec){
                {switches[link->from].guid, switches[link->to].guid},
                {link->from_port, link->to_port},
                link->rate};
    }
    for (gl_end_id id = 0; id < fabric->n_ends; id++) {
        const struct gl_end *end = &fabric->ends[id];

        if (!is_out(outage->ends, id) && !is_out(outage->switches, end->sw))
            spec->ends[spec->n_ends++] = (struct gl_end_spec){
                end->guid, switches[end->sw].guid, end->lid, end->n_lids,
                end->port, end->is_aggregator};
    }
}

struct gl_fabric *gl_fabric_without(const struct gl_fabric *fabric,
                                    const struct gl_outage *outage,
                                    struct gl_error *err)
{
    struct gl_arena scratch = {0};
    struct gl_fabric *copy = NULL;
    struct gl_fabric_spec spec = {
        .switches = GL_NEW(&scratch, fabric->n_switches, struct gl_switch_spec),
        .links = GL_NEW(&scratch, fabric->n_channels / 2, struct gl_link_spec),
        .ends = GL_NEW(&scratch, fabric->n_ends, struct gl_end_spec),
    };

    if (scratch.failed) {
        gl_fail_memory(err, "the fabric");
    } else {
        list_survivors(fabric, outage, &spec);
        copy = gl_fabric_create(&spec, err);
    }
    gl_arena_release(&scratch);
    return copy;
}
