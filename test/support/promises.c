/* The promises of model/routing.h, put to the oracle. */
#include <check.h>

#include "base/util.h"
#include "support/oracle.h"

static gl_switch_id forest_root(const struct gl_fabric *fabric,
                                const struct gl_routing *routing,
                                gl_switch_id sw)
{
    for (uint32_t step = 0; step < fabric->n_switches; step++) {
        gl_channel_id up = routing->multicast_parent[sw];

        if (up == GL_NONE)
            return sw;
        if (up >= fabric->n_channels || fabric->channels[up].from != sw)
            break;
        sw = fabric->channels[up].to;
    }
    return GL_NONE;
}

static bool forest_spans(const struct gl_fabric *fabric,
                         const struct gl_routing *routing)
{
    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++) {
        gl_switch_id root = forest_root(fabric, routing, sw);

        if (root == GL_NONE)
            return false;
        GL_FOR_EACH_OUT_CHANNEL (ch, fabric, sw)
            if (forest_root(fabric, routing, fabric->channels[ch].to) != root)
                return false;
    }
    return true;
}

/* Islands are told by the roots of a forest that is known to span them. */
static bool reaches_all(const struct gl_fabric *fabric,
                        const struct gl_routing *routing, gl_switch_id sw)
{
    gl_switch_id island = forest_root(fabric, routing, sw);

    for (gl_end_id id = 0; id < fabric->n_ends; id++) {
        const struct gl_end *to = &fabric->ends[id];
        bool connected = forest_root(fabric, routing, to->sw) == island;

        for (unsigned i = 0; i < to->n_lids; i++)
            if (connected
                    ? test_oracle_route(fabric, routing, sw, to->lid + i,
                                        NULL) == GL_NONE
                    : gl_ports_to(routing, to->first_row + i)[sw] != GL_NO_PORT)
                return false;
    }
    return true;
}

/* The SLs that hosts may choose: all but those that the site has closed. */
static unsigned open_sls(const struct gl_routing *routing)
{
    unsigned sls = 0;

    for (unsigned sl = 0; sl < GL_N_SLS; sl++)
        if (!routing->safe_on_any_sl ||
            gl_vl_of(routing->sl2vl, sl) != GL_DROP_VL)
            sls |= 1U << sl;
    return sls;
}

static bool sl_is_sound(const struct gl_routing *routing, gl_switch_id a,
                        gl_switch_id b)
{
    unsigned first = gl_pair_sl(routing, a, b);

    if (first != gl_pair_sl(routing, b, a) ||
        first + routing->n_classes > GL_N_SLS)
        return false;
    for (unsigned sl = first; sl < first + routing->n_classes; sl++) {
        unsigned vl = gl_vl_of(routing->sl2vl, sl);

        if (sl > first && !(open_sls(routing) >> sl & 1))
            continue;
        if (vl >= routing->n_vls || (routing->fold == GL_FOLD_NONE &&
                                     !routing->safe_on_any_sl && vl != sl))
            return false;
    }
    return true;
}

static bool sls_are_sound(const struct gl_routing *routing)
{
    GL_FOR_EACH_BIT (sl, routing->safe_on_any_sl ? open_sls(routing)
                                                 : routing->multicast_sls)
        if (gl_vl_of(routing->sl2vl, sl) >= routing->n_vls)
            return false;
    for (gl_switch_id a = 0; a < routing->n_switches; a++)
        for (gl_switch_id b = 0; b < routing->n_switches; b++)
            if (!sl_is_sound(routing, a, b))
                return false;
    return true;
}

static void send_to_all_lids(struct test_oracle *oracle,
                             const struct gl_end *from, const struct gl_end *to,
                             unsigned sls)
{
    GL_FOR_EACH_BIT (sl, sls)
        for (unsigned i = 0; i < to->n_lids; i++)
            test_oracle_send(oracle, from, to->lid + i, sl);
}

static void send_unicast(struct test_oracle *oracle)
{
    const struct gl_routing *routing = oracle->routing;
    const struct gl_end *ends = oracle->fabric->ends;
    unsigned classes = (1U << routing->n_classes) - 1;

    for (gl_end_id a = 0; a < oracle->fabric->n_ends; a++)
        for (gl_end_id b = 0; b < oracle->fabric->n_ends; b++)
            send_to_all_lids(
                oracle, &ends[a], &ends[b],
                routing->safe_on_any_sl
                    ? open_sls(routing)
                    : classes << gl_pair_sl(routing, ends[a].sw, ends[b].sw));
}

static void send_multicast(struct test_oracle *oracle)
{
    const struct gl_fabric *fabric = oracle->fabric;
    const gl_channel_id *parent = oracle->routing->multicast_parent;
    bool *in_group = GL_NEW(&oracle->memory, test_count_ports(fabric), bool);

    ck_assert(in_group);
    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++) {
        bool *ports = in_group + fabric->switches[sw].first_port;

        GL_FOR_EACH_END (id, fabric, sw)
            ports[fabric->ends[id].port] = true;
        GL_FOR_EACH_OUT_CHANNEL (ch, fabric, sw) {
            const struct gl_channel *link = &fabric->channels[ch];

            ports[link->from_port] =
                parent[sw] == ch || parent[link->to] == link->reverse;
        }
    }
    GL_FOR_EACH_BIT (sl,
                     oracle->routing->multicast_sls & open_sls(oracle->routing))
        test_oracle_multicast(oracle, in_group, sl);
}

/* Finishes the oracle too. */
static const char *hazard(struct test_oracle *oracle)
{
    const char *found = NULL;

    if (oracle->n_drops)
        found = "drop";
    else if (test_oracle_has_loop(oracle))
        found = "credit loop";
    test_oracle_finish(oracle);
    return found;
}

const char *test_oracle_objection(const struct gl_fabric *fabric,
                                  const struct gl_routing *routing)
{
    struct test_oracle oracle;

    if (!routing->n_classes || !sls_are_sound(routing))
        return "SL";
    if (!forest_spans(fabric, routing))
        return "multicast tree";
    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++)
        if (!reaches_all(fabric, routing, sw))
            return "route";
    test_oracle_start(&oracle, fabric, routing);
    send_unicast(&oracle);
    send_multicast(&oracle);
    return hazard(&oracle);
}

bool test_oracle_safe_on_sl(const struct gl_fabric *fabric,
                            const struct gl_routing *routing, unsigned sl)
{
    const struct gl_end *ends = fabric->ends;
    struct test_oracle oracle;

    test_oracle_start(&oracle, fabric, routing);
    for (gl_end_id a = 0; a < fabric->n_ends; a++)
        for (gl_end_id b = 0; b < fabric->n_ends; b++)
            if (ends[a].port && ends[b].port)
                send_to_all_lids(&oracle, &ends[a], &ends[b], 1U << sl);
    return !hazard(&oracle);
}
