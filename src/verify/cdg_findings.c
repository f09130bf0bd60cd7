/* Reads VLs, drops and lost routes off the records. */
#include "base/util.h"
#include "cdg.h"

unsigned gl_turn_vls(const struct gl_cdg *cdg, gl_channel_id in,
                     gl_channel_id out, gl_flows scope)
{
    const struct gl_atlas *atlas = &cdg->atlas;
    const struct gl_channel *channel = &atlas->fabric->channels[in];
    _Atomic gl_flows *records = &cdg->taken[gl_turn_at(cdg, in, out)];
    unsigned vls = 0;

    if (cdg->vl_follows_in_port) {
        for (unsigned vl = 0; vl < cdg->n_records; vl++)
            vls |= (unsigned)!!(gl_read_flows(&records[vl]) & scope) << vl;
        return vls;
    }

    gl_sl2vl table = gl_sl2vl_at(atlas->fabric, atlas->routing, channel->from,
                                 0, channel->from_port);

    GL_FOR_EACH_BIT (sl, gl_sls_of(gl_read_flows(records) & scope))
        vls |= 1U << gl_vl_of(table, sl);
    return vls;
}

uint16_t gl_cdg_vls(const struct gl_cdg *cdg)
{
    const struct gl_fabric *fabric = cdg->atlas.fabric;
    unsigned vls = 0;

    for (gl_channel_id in = 0; in < fabric->n_channels; in++) {
        gl_switch_id sw = fabric->channels[in].to;

        vls |= gl_turn_vls(cdg, in, fabric->n_channels + sw, GL_GIVEN_FLOWS);
        GL_FOR_EACH_OUT_CHANNEL (out, fabric, sw)
            vls |= gl_turn_vls(cdg, in, out, GL_GIVEN_FLOWS);
    }
    return (uint16_t)vls;
}

uint64_t gl_cdg_drops(const struct gl_cdg *cdg, struct gl_drop *drops,
                      unsigned room, gl_flows *flows)
{
    const struct gl_fabric *fabric = cdg->atlas.fabric;
    uint64_t count = 0;

    *flows = 0;
    for (gl_switch_id sw = 0; cdg->dropped && sw < fabric->n_switches; sw++) {
        unsigned ports = fabric->switches[sw].n_ports + 1U;

        for (unsigned pair = 0; pair < ports * ports; pair++) {
            uint8_t in = (uint8_t)(pair / ports), out = (uint8_t)(pair % ports);
            gl_sl2vl table =
                gl_sl2vl_at(fabric, cdg->atlas.routing, sw, in, out);
            gl_flows here =
                gl_read_flows(&cdg->dropped[gl_port_pair(fabric, sw, in, out)]);

            *flows |= here;
            GL_FOR_EACH_BIT (sl, here & GL_GIVEN_FLOWS)
                if (count++ < room)
                    *drops++ = (struct gl_drop){sw,
                                                in,
                                                out,
                                                (uint8_t)sl,
                                                (uint8_t)gl_vl_of(table, sl),
                                                false};
        }
    }
    return count;
}

static struct gl_lost_route first_lost_route(const struct gl_atlas *atlas,
                                             unsigned lid, bool from_hosts,
                                             struct gl_hop *hops)
{
    const struct gl_fabric *fabric = atlas->fabric;
    gl_switch_id island =
        atlas->island[fabric->ends[fabric->end_of_lid[lid]].sw];

    for (gl_switch_id sw = island;; sw++) {
        if (atlas->island[sw] != island || (from_hosts && !atlas->hosts_at[sw]))
            continue;

        struct gl_trace trace =
            gl_trace_from(fabric, atlas->routing, sw, 0, lid, 0, hops);

        if (trace.fate != GL_ARRIVES)
            return (struct gl_lost_route){sw, trace.last, (uint16_t)lid,
                                          trace.fate};
    }
}

bool gl_cdg_lost_routes(const struct gl_cdg *cdg, struct gl_lost_route *lost,
                        uint32_t room, uint32_t *found)
{
    const struct gl_fabric *fabric = cdg->atlas.fabric;
    enum gl_loss worst =
        cdg->n_lost_between_hosts ? GL_LOSS_BETWEEN_HOSTS : GL_LOSS_AT_SWITCHES;
    struct gl_arena scratch = {0};

    *found = 0;
    if (!cdg->n_lost)
        return true;

    struct gl_hop *hops = GL_NEW(&scratch, fabric->n_switches, struct gl_hop);

    if (!hops)
        return false;
    for (unsigned lid = 1; lid <= fabric->max_lid && *found < room; lid++) {
        gl_end_id id = fabric->end_of_lid[lid];

        if (id != GL_NONE && cdg->loss_of_row[fabric->ends[id].first_row + lid -
                                              fabric->ends[id].lid] == worst)
            lost[(*found)++] = first_lost_route(
                &cdg->atlas, lid, worst == GL_LOSS_BETWEEN_HOSTS, hops);
    }
    gl_arena_release(&scratch);
    return true;
}
