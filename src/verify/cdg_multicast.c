/* A switch copies a group's packet to each of the group's ports but the one it
 * came in by. */
#include "cdg.h"

/* What a switch port does for the group at hand. */
enum { COPIES_OUT = 1, TAKES_IN = 2 };

static uint8_t *roles_at(const struct gl_fabric *fabric, uint8_t *roles,
                         gl_switch_id sw)
{
    return roles + fabric->switches[sw].first_port;
}

/* An end port may send if it is a member; a link, if the far side copies to it.
 * A port that leads nowhere has no role. */
static void set_role(const struct gl_fabric *fabric, uint8_t *roles,
                     struct gl_group_port entry, bool on)
{
    gl_channel_id ch = gl_channel_at(fabric, entry.sw, entry.port);
    uint8_t *out = NULL, *in;

    GL_FOR_EACH_END (end, fabric, entry.sw)
        if (fabric->ends[end].port == entry.port)
            out = &roles_at(fabric, roles, entry.sw)[entry.port];
    in = out;
    if (ch != GL_NONE) {
        const struct gl_channel *channel = &fabric->channels[ch];

        out = &roles_at(fabric, roles, entry.sw)[entry.port];
        in = &roles_at(fabric, roles, channel->to)[channel->to_port];
    }
    if (!out)
        return;
    *out = on ? *out | COPIES_OUT : 0;
    *in = on ? *in | TAKES_IN : 0;
}

/* Records, by VL on 'ch', the flows that its far switch copies onwards. */
static void copy_onwards(const struct gl_cdg *cdg, uint8_t *roles,
                         gl_channel_id ch, _Atomic gl_flows *flows)
{
    const struct gl_fabric *fabric = cdg->atlas.fabric;
    const struct gl_channel *channel = &fabric->channels[ch];
    const uint8_t *far = roles_at(fabric, roles, channel->to);

    GL_FOR_EACH_OUT_CHANNEL (next, fabric, channel->to) {
        if (next == channel->reverse ||
            !(far[fabric->channels[next].from_port] & COPIES_OUT))
            continue;
        for (unsigned i = 0; i < cdg->n_records; i++)
            gl_record_flows(&cdg->taken[gl_turn_at(cdg, ch, next) + i],
                            gl_read_flows(&flows[i]));
    }
}

static void copy_to_port(const struct gl_cdg *cdg, uint8_t *roles,
                         struct gl_group_port exit, unsigned sls)
{
    const struct gl_fabric *fabric = cdg->atlas.fabric;
    const uint8_t *near = roles_at(fabric, roles, exit.sw);
    unsigned n_ports = fabric->switches[exit.sw].n_ports;
    gl_channel_id ch = gl_channel_at(fabric, exit.sw, exit.port);
    _Atomic gl_flows flows[GL_N_SLS] = {0};

    if (exit.port > n_ports || !(near[exit.port] & COPIES_OUT) ||
        (ch == GL_NONE && !gl_may_drop_at(cdg, exit.port)))
        return;
    for (unsigned in = 0; in <= n_ports; in++)
        if (in != exit.port && near[in] & TAKES_IN)
            gl_cross_switch(cdg, exit.sw, in, exit.port, sls,
                            ch == GL_NONE ? NULL : flows);
    if (ch != GL_NONE)
        copy_onwards(cdg, roles, ch, flows);
}

bool gl_cdg_add_groups(struct gl_cdg *cdg, const struct gl_group *groups,
                       uint32_t n_groups)
{
    const struct gl_fabric *fabric = cdg->atlas.fabric;
    struct gl_arena scratch = {0};
    uint8_t *roles = GL_NEW(&scratch, cdg->atlas.n_ports, uint8_t);

    if (!roles)
        return false;
    for (uint32_t number = 0; number < n_groups; number++) {
        const struct gl_group *group = &groups[number];

        for (uint32_t i = 0; i < group->n_ports; i++)
            set_role(fabric, roles, group->ports[i], true);
        for (uint32_t i = 0; i < group->n_ports; i++)
            copy_to_port(cdg, roles, group->ports[i], group->sls);
        for (uint32_t i = 0; i < group->n_ports; i++)
            set_role(fabric, roles, group->ports[i], false);
    }
    gl_arena_release(&scratch);
    return true;
}
