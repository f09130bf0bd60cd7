#include "support/oracle.h"

#include <check.h>

#include "base/util.h"

enum { DROPPED = GL_DROP_VL };

uint32_t test_count_ports(const struct gl_fabric *fabric)
{
    uint32_t count = 0;

    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++)
        count += fabric->switches[sw].n_ports + 1U;
    return count;
}

uint32_t test_oracle_route(const struct gl_fabric *fabric,
                           const struct gl_routing *routing, gl_switch_id from,
                           unsigned dlid, gl_channel_id *path)
{
    const struct gl_end *to = &fabric->ends[fabric->end_of_lid[dlid]];
    const uint8_t *ports = gl_ports_to(routing, to->first_row + dlid - to->lid);

    for (uint32_t length = 0; length < fabric->n_switches; length++) {
        gl_channel_id ch = gl_channel_at(fabric, from, ports[from]);

        if (ch == GL_NONE)
            return from == to->sw && ports[from] == to->port ? length : GL_NONE;
        if (path)
            path[length] = ch;
        from = fabric->channels[ch].to;
    }
    return GL_NONE;
}

void test_oracle_start(struct test_oracle *oracle,
                       const struct gl_fabric *fabric,
                       const struct gl_routing *routing)
{
    struct gl_arena *memory = &oracle->memory;

    *oracle = (struct test_oracle){.fabric = fabric, .routing = routing};
    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++)
        oracle->radix =
            GL_MAX(oracle->radix, fabric->switches[sw].n_ports + 1U);
    oracle->awaited =
        GL_NEW(memory, (size_t)fabric->n_channels * GL_N_SLS * oracle->radix,
               uint16_t);
    oracle->dropped = GL_NEW(memory, fabric->n_port_pairs, uint16_t);
    oracle->path = GL_NEW(memory, fabric->n_switches, gl_channel_id);
    ck_assert(!memory->failed);
}

void test_oracle_finish(struct test_oracle *oracle)
{
    gl_arena_release(&oracle->memory);
}

static uint16_t *awaited(const struct test_oracle *oracle, gl_channel_id ch,
                         unsigned vl, unsigned port)
{
    return &oracle
                ->awaited[((size_t)ch * GL_N_SLS + vl) * oracle->radix + port];
}

/* The VL on which a packet leaves a switch.  Port 0 takes any. */
static unsigned cross(struct test_oracle *oracle, gl_switch_id sw, unsigned in,
                      unsigned out, unsigned sl)
{
    const struct gl_fabric *fabric = oracle->fabric;
    unsigned vl =
        gl_vl_of(gl_sl2vl_at(fabric, oracle->routing, sw, in, out), sl);
    uint16_t *dropped = &oracle->dropped[gl_port_pair(fabric, sw, in, out)];

    if (!out || (vl < oracle->routing->n_vls && vl != GL_DROP_VL))
        return vl;
    oracle->n_drops += !(*dropped >> sl & 1);
    *dropped |= (uint16_t)(1U << sl);
    return DROPPED;
}

/* A packet on 'ch' and 'vl' goes on to port 'out'.  Returns its new VL. */
static unsigned forward(struct test_oracle *oracle, gl_channel_id ch,
                        unsigned vl, unsigned out, unsigned sl)
{
    const struct gl_channel *link = &oracle->fabric->channels[ch];
    unsigned next_vl = cross(oracle, link->to, link->to_port, out, sl);

    oracle->vls |= (uint16_t)(1U << vl);
    if (next_vl != DROPPED &&
        gl_channel_at(oracle->fabric, link->to, out) != GL_NONE)
        *awaited(oracle, ch, vl, out) |= (uint16_t)(1U << next_vl);
    return next_vl;
}

void test_oracle_send(struct test_oracle *oracle, const struct gl_end *from,
                      unsigned dlid, unsigned sl)
{
    const struct gl_fabric *fabric = oracle->fabric;
    const struct gl_end *to = &fabric->ends[fabric->end_of_lid[dlid]];
    const uint8_t *ports =
        gl_ports_to(oracle->routing, to->first_row + dlid - to->lid);
    uint32_t length = test_oracle_route(fabric, oracle->routing, from->sw, dlid,
                                        oracle->path);

    if (from == to || length == GL_NONE)
        return;

    unsigned vl = cross(oracle, from->sw, from->port, ports[from->sw], sl);

    for (uint32_t i = 0; i < length && vl != DROPPED; i++)
        vl = forward(oracle, oracle->path[i], vl,
                     ports[fabric->channels[oracle->path[i]].to], sl);
}

static bool is_plugged(const struct gl_fabric *fabric, gl_switch_id sw,
                       unsigned port)
{
    GL_FOR_EACH_END (id, fabric, sw)
        if (fabric->ends[id].port == port)
            return true;
    return gl_channel_at(fabric, sw, port) != GL_NONE;
}

static bool copies(const struct gl_fabric *fabric, const bool *in_group,
                   gl_switch_id sw, unsigned in, unsigned out)
{
    return out != in && in_group[fabric->switches[sw].first_port + out] &&
           is_plugged(fabric, sw, out);
}

/* Follows for two switches the copies of a packet that comes in at 'in'. */
static void flood(struct test_oracle *oracle, const bool *in_group,
                  gl_switch_id sw, unsigned in, unsigned sl)
{
    const struct gl_fabric *fabric = oracle->fabric;

    for (unsigned out = 0; out <= fabric->switches[sw].n_ports; out++) {
        if (!copies(fabric, in_group, sw, in, out))
            continue;

        unsigned vl = cross(oracle, sw, in, out, sl);
        gl_channel_id ch = gl_channel_at(fabric, sw, out);

        if (ch == GL_NONE || vl == DROPPED)
            continue;

        const struct gl_channel *link = &fabric->channels[ch];

        for (unsigned on = 0; on <= fabric->switches[link->to].n_ports; on++)
            if (copies(fabric, in_group, link->to, link->to_port, on))
                forward(oracle, ch, vl, on, sl);
    }
}

void test_oracle_multicast(struct test_oracle *oracle, const bool *in_group,
                           unsigned sl)
{
    const struct gl_fabric *fabric = oracle->fabric;

    for (gl_end_id id = 0; id < fabric->n_ends; id++) {
        const struct gl_end *end = &fabric->ends[id];

        if (in_group[fabric->switches[end->sw].first_port + end->port])
            flood(oracle, in_group, end->sw, end->port, sl);
    }
    for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++) {
        const struct gl_channel *link = &fabric->channels[ch];

        if (in_group[fabric->switches[link->from].first_port + link->from_port])
            flood(oracle, in_group, link->to, link->to_port, sl);
    }
}

bool test_oracle_depends(const struct test_oracle *oracle,
                         gl_channel_id channel, unsigned vl, gl_channel_id next,
                         unsigned next_vl)
{
    const struct gl_channel *channels = oracle->fabric->channels;

    return channels[channel].to == channels[next].from &&
           *awaited(oracle, channel, vl, channels[next].from_port) >> next_vl &
               1;
}

/* A (channel, VL) drains once all that it waits for do; the rest are stuck. */
bool test_oracle_has_loop(const struct test_oracle *oracle)
{
    const struct gl_fabric *fabric = oracle->fabric;
    struct gl_arena memory = {0};
    uint16_t *drains = GL_NEW(&memory, fabric->n_channels, uint16_t);
    size_t n_stuck = (size_t)fabric->n_channels * GL_N_SLS, before;

    ck_assert(drains);
    do {
        before = n_stuck;
        for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++)
            GL_FOR_EACH_BIT (vl, (uint16_t)~drains[ch]) {
                bool blocked = false;

                GL_FOR_EACH_OUT_CHANNEL (next, fabric, fabric->channels[ch].to)
                    if (*awaited(oracle, ch, vl,
                                 fabric->channels[next].from_port) &
                        ~drains[next])
                        blocked = true;
                drains[ch] |= (uint16_t)(!blocked << vl);
                n_stuck -= !blocked;
            }
    } while (n_stuck < before);
    gl_arena_release(&memory);
    return n_stuck > 0;
}
