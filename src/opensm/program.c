#include "program.h"

#include "base/util.h"
#include "courier.h"
#include "link.h"
#include "report.h"

enum { N_ARBITRATION_BLOCKS = 4, UNKNOWN_WEIGHT = 0xa5 };

/* One to set many turns at once, and two to test that. */
enum { PACKETS_FOR_MANY = 3 };

/* Stand-ins for copies that say nothing.  No site has these tables.  They hold
 * only VLs 0 and 15, which OpenSM does not cut down to a port's VLs, and they
 * discard only high SLs, because the SA looks at them. */
#define NEVER_READ UINT64_C(0x0f00000000000000)
#define UNANSWERED UINT64_C(0x0ff0000000000000)

static gl_sl2vl held_sl2vl(const osm_physp_t *port, unsigned in)
{
    return gl_sl2vl_from_wire(osm_physp_get_slvl_tbl(port, (uint8_t)in));
}

static bool is_known(gl_sl2vl table)
{
    return table != NEVER_READ && table != UNANSWERED;
}

static void set_copy(osm_physp_t *port, unsigned in, gl_sl2vl table)
{
    *osm_physp_get_slvl_tbl(port, (uint8_t)in) = gl_sl2vl_to_wire(table);
}

static unsigned count_in_ports(const osm_physp_t *port)
{
    return port->p_node->sw ? osm_node_get_num_physp(port->p_node) : 1;
}

static bool has_way_in(osm_physp_t *port, unsigned in)
{
    return in == 0 || gl_cabled_port(port->p_node, in);
}

static bool is_live_turn(osm_physp_t *port, unsigned in)
{
    return gl_joins_switches(port) && gl_is_live(port) &&
           (in == 0 || gl_is_live(osm_node_get_physp_ptr(port->p_node, in)));
}

static bool maps_sls(osm_physp_t *port)
{
    return gl_manager_of(port)->port_info.capability_mask &
           IB_PORT_CAP_HAS_SL_MAP;
}

static void forget_arbitration(osm_physp_t *port, unsigned block)
{
    for (unsigned i = 0; i < IB_NUM_VL_ARB_ELEMENTS_IN_BLOCK; i++)
        port->vl_arb[block].vl_entry[i] =
            (ib_vl_arb_element_t){0, UNKNOWN_WEIGHT};
}

static void forget_port(osm_physp_t *port)
{
    for (unsigned in = 0; in < count_in_ports(port); in++)
        set_copy(port, in, NEVER_READ);
    for (unsigned block = 0; block < N_ARBITRATION_BLOCKS; block++)
        forget_arbitration(port, block);
}

static void forget_link(osm_physp_t *port, bool is_stranger)
{
    /* Or OpenSM would send the port's tables whatever the copies say. */
    port->need_update = 0;
    if (!is_stranger && gl_is_live(port))
        return;
    forget_port(port);
    if (!gl_joins_switches(port))
        forget_port(port->p_remote_physp);
}

void gl_forget_lanes(struct gl_engine *engine)
{
    osm_subn_t *subn = &engine->osm->subn;

    GL_FOR_EACH_IN_MAP (osm_switch_t, sw, &subn->sw_guid_tbl) {
        bool is_stranger = gl_is_stranger(subn, sw);

        engine->turns_confirmed &= !is_stranger;
        GL_FOR_EACH_CABLED_PORT (port, sw->p_node)
            forget_link(port, is_stranger);
    }
}

/* Whether OpenSM must be kept from writing the port's tables. */
static bool is_ours(const osm_physp_t *port)
{
    return port->p_node->sw && port->port_num && !port->need_update;
}

void gl_update_sl2vl(void *context, osm_physp_t *port, uint8_t in, uint8_t out,
                     ib_slvl_table_t *table)
{
    const struct gl_engine *engine = context;

    (void)out;
    if (is_ours(port)) {
        *table = *osm_physp_get_slvl_tbl(port, in);
    } else if (port->p_remote_physp) {
        struct gl_port_lanes at = gl_lanes_at(&engine->lanes, port);

        *table = gl_sl2vl_to_wire(gl_wanted_sl2vl(&at, in));
    } else if (!engine->plan->site_decides) {
        *table = gl_sl2vl_to_wire(engine->plan->routing->sl2vl);
    }
}

void gl_update_vlarb(void *context, osm_physp_t *port, uint8_t port_number,
                     ib_vl_arb_table_t *block, unsigned length,
                     unsigned block_number)
{
    const struct gl_engine *engine = context;
    ib_vl_arb_table_t wanted = port->vl_arb[block_number];

    (void)port_number;
    if (!is_ours(port) && !port->p_remote_physp)
        return;
    if (!is_ours(port)) {
        struct gl_port_lanes at = gl_lanes_at(&engine->lanes, port);

        wanted = gl_wanted_arbitration(&at, block_number);
    }
    memcpy(block, &wanted, length * sizeof(wanted.vl_entry[0]));
}

static uint32_t port_modifier(const osm_physp_t *port)
{
    return port->p_node->sw ? port->port_num : 0;
}

/* Of a packet for many turns, the one that tells whether it arrived. */
static unsigned in_port_of(const struct gl_parcel *parcel)
{
    return parcel->modifier & GL_ALL_IN_PORTS ? parcel->port->port_num
                                              : parcel->modifier >> 8 & 0xff;
}

static void spoil_sl2vl(const struct gl_parcel *parcel)
{
    set_copy(parcel->port, in_port_of(parcel), UNANSWERED);
}

static bool holds_sl2vl(const struct gl_parcel *parcel, const void *payload)
{
    gl_sl2vl held = held_sl2vl(parcel->port, in_port_of(parcel));

    return payload ? held == gl_sl2vl_from_wire(payload) : is_known(held);
}

static const struct gl_mail get_sl2vl = {IB_MAD_ATTR_SLVL_TABLE, 0, spoil_sl2vl,
                                         holds_sl2vl};
static const struct gl_mail set_many_sl2vl = {
    IB_MAD_ATTR_SLVL_TABLE, sizeof(ib_slvl_table_t), spoil_sl2vl, holds_sl2vl};
static const struct gl_mail set_sl2vl = {
    IB_MAD_ATTR_SLVL_TABLE, sizeof(ib_slvl_table_t), spoil_sl2vl, holds_sl2vl};

/* In bytes; 0 if the port has no such block. */
static size_t size_of_block(const osm_physp_t *port, unsigned block)
{
    const ib_port_info_t *info = &port->port_info;
    unsigned room = block < 2 ? info->vl_arb_low_cap : info->vl_arb_high_cap;
    unsigned before = block % 2 * IB_NUM_VL_ARB_ELEMENTS_IN_BLOCK;

    if (ib_port_info_get_vl_cap(info) <= 1 || room <= before)
        return 0;
    return GL_MIN(room - before, IB_NUM_VL_ARB_ELEMENTS_IN_BLOCK) *
           sizeof(ib_vl_arb_element_t);
}

static bool has_block(const osm_physp_t *port, unsigned block,
                      const void *table)
{
    return memcmp(&port->vl_arb[block], table, size_of_block(port, block)) == 0;
}

static bool knows_block(const osm_physp_t *port, unsigned block)
{
    return port->vl_arb[block].vl_entry[0].weight != UNKNOWN_WEIGHT;
}

static void spoil_arbitration(const struct gl_parcel *parcel)
{
    forget_arbitration(parcel->port, (parcel->modifier >> 16) - 1);
}

static bool holds_arbitration(const struct gl_parcel *parcel,
                              const void *payload)
{
    unsigned block = (parcel->modifier >> 16) - 1;

    return payload ? has_block(parcel->port, block, payload)
                   : knows_block(parcel->port, block);
}

static const struct gl_mail get_arbitration = {IB_MAD_ATTR_VL_ARBITRATION, 0,
                                               NULL, holds_arbitration};

static const struct gl_mail set_arbitration = {
    IB_MAD_ATTR_VL_ARBITRATION, sizeof(ib_vl_arb_table_t), spoil_arbitration,
    holds_arbitration};

/* One walk over all cabled ports, and the packets that it calls for. */
struct pass {
    struct gl_engine *engine;
    enum gl_turns turns;
    struct gl_courier courier;
};

typedef void port_step(struct pass *pass, const struct gl_port_lanes *at);

/* Without "qos TRUE", routes that are safe under any tables ask only that none
 * discards an SL in use.  One table of each port is then taken for all. */
static bool takes_samples(const struct gl_engine *engine)
{
    return engine->plan->is_plain && !engine->qos.is_on;
}

static bool sample_fits(const struct gl_port_lanes *at, gl_sl2vl table)
{
    const struct gl_route_options *options = &at->lanes->plan->options;
    gl_sl2vl wanted = gl_wanted_sl2vl(at, 0);

    GL_FOR_EACH_BIT (sl, ((1U << options->vls) - 1) | options->multicast_sls)
        if (gl_vl_of(table, sl) != gl_vl_of(wanted, sl))
            return false;
    return is_known(table);
}

static bool lacks_sl2vl(const struct gl_engine *engine,
                        const struct gl_port_lanes *at, unsigned in)
{
    gl_sl2vl held = held_sl2vl(at->port, in);

    if (held == gl_wanted_sl2vl(at, in) || !has_way_in(at->port, in) ||
        !maps_sls(at->port))
        return false;
    return !takes_samples(engine) ||
           !sample_fits(at,
                        held == NEVER_READ ? held_sl2vl(at->port, 0) : held);
}

static bool may_write(const struct pass *pass, osm_physp_t *port, unsigned in)
{
    return pass->turns == GL_ALL_TURNS || !is_live_turn(port, in);
}

static void post_sl2vl(struct pass *pass, osm_physp_t *port, uint32_t modifier,
                       gl_sl2vl table)
{
    ib_slvl_table_t wire = gl_sl2vl_to_wire(table);

    gl_courier_add(&pass->courier, port, modifier, &wire);
}

static void read_sample(struct pass *pass, const struct gl_port_lanes *at)
{
    if (maps_sls(at->port) && held_sl2vl(at->port, 0) == NEVER_READ)
        gl_courier_add(&pass->courier, at->port, port_modifier(at->port), NULL);
}

static void read_turns(struct pass *pass, const struct gl_port_lanes *at)
{
    for (unsigned in = 0; maps_sls(at->port) && in < count_in_ports(at->port);
         in++)
        if (has_way_in(at->port, in) && is_live_turn(at->port, in) &&
            !is_known(held_sl2vl(at->port, in)))
            gl_courier_add(&pass->courier, at->port,
                           in << 8 | at->port->port_num, NULL);
}

static void write_turns(struct pass *pass, const struct gl_port_lanes *at)
{
    for (unsigned in = 0; in < count_in_ports(at->port); in++)
        if (lacks_sl2vl(pass->engine, at, in) && may_write(pass, at->port, in))
            post_sl2vl(pass, at->port, in << 8 | port_modifier(at->port),
                       gl_wanted_sl2vl(at, in));
}

static bool sets_many_at_once(const struct pass *pass, const osm_physp_t *port)
{
    osm_switch_t *sw = port->p_node->sw;

    return sw && !pass->engine->options.no_bulk &&
           ib_switch_info_get_opt_sl2vlmapping(&sw->switch_info);
}

/* Boyer and Moore's vote for the table that most turns want. */
struct vote {
    gl_sl2vl table;
    unsigned lead;
};

static void take_votes(const struct gl_port_lanes *at, struct vote *vote)
{
    GL_FOR_EACH_CABLED_PORT (from, at->port->p_node) {
        gl_sl2vl table = gl_wanted_sl2vl(at, from->port_num);

        if (!vote->lead)
            vote->table = table;
        vote->lead = table == vote->table ? vote->lead + 1 : vote->lead - 1;
    }
}

/* How many turns onto the port 'table' would put right; negative if it would
 * change one that is right already or may not be touched. */
static long gain_from(const struct pass *pass, const struct gl_port_lanes *at,
                      gl_sl2vl table)
{
    long gain = 0;

    for (unsigned in = 0; in < count_in_ports(at->port); in++) {
        if (!has_way_in(at->port, in) || held_sl2vl(at->port, in) == table)
            continue;
        if (!lacks_sl2vl(pass->engine, at, in) ||
            !may_write(pass, at->port, in))
            return -1;
        gain += gl_wanted_sl2vl(at, in) == table;
    }
    return gain;
}

static void write_whole_port(struct pass *pass, const struct gl_port_lanes *at)
{
    struct vote vote = {0};

    if (!sets_many_at_once(pass, at->port))
        return;
    take_votes(at, &vote);
    if (gain_from(pass, at, vote.table) > PACKETS_FOR_MANY)
        post_sl2vl(pass, at->port, GL_ALL_IN_PORTS | at->port->port_num,
                   vote.table);
}

/* Acts on a switch's first cabled port only.  This overwrites the tables of
 * an enhanced port 0 too, so not if the site gives it its own or it lacks VLs.
 */
static void write_whole_switch(struct pass *pass,
                               const struct gl_port_lanes *first)
{
    osm_node_t *node = first->port->p_node;
    struct vote vote = {0};
    long gain = 0;

    if (!sets_many_at_once(pass, first->port) ||
        first->port != gl_cabled_port_after(node, 0) ||
        (ib_switch_info_is_enhanced_port0(&node->sw->switch_info) &&
         gl_port_vls(gl_manager_of(first->port)) <
             pass->engine->plan->options.vls) ||
        (pass->engine->qos.is_on &&
         pass->engine->osm->subn.opt.qos_sw0_options.sl2vl))
        return;
    GL_FOR_EACH_CABLED_PORT (port, node) {
        struct gl_port_lanes at = gl_lanes_at(first->lanes, port);

        take_votes(&at, &vote);
    }
    GL_FOR_EACH_CABLED_PORT (port, node) {
        struct gl_port_lanes at = gl_lanes_at(first->lanes, port);
        long more = gain_from(pass, &at, vote.table);

        if (more < 0)
            return;
        gain += more;
    }
    if (gain > PACKETS_FOR_MANY)
        post_sl2vl(pass, first->port, GL_ALL_IN_PORTS | GL_ALL_OUT_PORTS,
                   vote.table);
}

static bool serves_all_vls(const struct gl_port_lanes *at)
{
    unsigned starved = (1U << at->vls) - 1;

    for (unsigned block = 0; block < N_ARBITRATION_BLOCKS; block++) {
        const ib_vl_arb_element_t *entries = at->port->vl_arb[block].vl_entry;
        size_t count = size_of_block(at->port, block) / sizeof(*entries);

        for (size_t i = 0; knows_block(at->port, block) && i < count; i++)
            starved &= ~((entries[i].weight ? 1U : 0) << (entries[i].vl & 15));
    }
    return !starved;
}

static bool lacks_block(const struct gl_port_lanes *at, unsigned block)
{
    if (!size_of_block(at->port, block))
        return false;

    ib_vl_arb_table_t wanted = gl_wanted_arbitration(at, block);

    return !has_block(at->port, block, &wanted) &&
           (at->lanes->qos->is_on || !serves_all_vls(at));
}

static void read_arbitration(struct pass *pass, const struct gl_port_lanes *at)
{
    for (unsigned block = 0; block < N_ARBITRATION_BLOCKS; block++)
        if (size_of_block(at->port, block) && !at->lanes->qos->is_on &&
            !knows_block(at->port, block))
            gl_courier_add(&pass->courier, at->port,
                           (block + 1) << 16 | port_modifier(at->port), NULL);
}

/* The site's own weights may starve a VL that the old routes still use. */
static void write_arbitration(struct pass *pass, const struct gl_port_lanes *at)
{
    for (unsigned block = 0; block < N_ARBITRATION_BLOCKS; block++)
        if (lacks_block(at, block) &&
            (!at->site || may_write(pass, at->port, 0))) {
            ib_vl_arb_table_t wanted = gl_wanted_arbitration(at, block);
            size_t size = size_of_block(at->port, block);

            memset((char *)&wanted + size, 0, sizeof(wanted) - size);
            gl_courier_add(&pass->courier, at->port,
                           (block + 1) << 16 | port_modifier(at->port),
                           &wanted);
        }
}

static osm_physp_t *last_cabled_port(osm_node_t *node)
{
    osm_physp_t *last = NULL;

    GL_FOR_EACH_CABLED_PORT (port, node)
        last = port;
    return last;
}

/* The out port on which a packet for many turns is tested. */
static osm_physp_t *tested_port(const struct gl_parcel *wide)
{
    return wide->modifier & GL_ALL_OUT_PORTS
               ? last_cabled_port(wide->port->p_node)
               : wide->port;
}

static void believe_or_forget(const struct gl_parcel *wide, gl_sl2vl table)
{
    osm_node_t *node = wide->port->p_node;
    bool took_it = held_sl2vl(tested_port(wide),
                              last_cabled_port(node)->port_num) == table;
    bool covers_port0 = took_it && held_sl2vl(tested_port(wide), 0) == table;

    GL_FOR_EACH_CABLED_PORT (port, node) {
        if (port != wide->port && !(wide->modifier & GL_ALL_OUT_PORTS))
            continue;
        for (unsigned in = 0; !took_it && in < count_in_ports(port); in++)
            set_copy(port, in, UNANSWERED);
        if (covers_port0)
            set_copy(port, 0, table);
    }
}

/* The answer to a packet for many turns is a mere echo, and switches differ on
 * whether it covers their own port.  So two of those turns are read back. */
static bool test_wide_packets(struct gl_engine *engine,
                              const struct gl_courier *sent,
                              struct gl_error *err)
{
    struct gl_courier tests = {.osm = engine->osm, .mail = &get_sl2vl};

    for (size_t i = 0; i < sent->count; i++) {
        osm_physp_t *port = tested_port(&sent->parcels[i]);
        uint32_t last = last_cabled_port(port->p_node)->port_num;

        gl_courier_add(&tests, port, last << 8 | port->port_num, NULL);
        gl_courier_add(&tests, port, port->port_num, NULL);
    }

    bool ok = gl_courier_deliver(&tests, &engine->attempt.packets.lanes, err);

    cl_plock_excl_acquire(&engine->osm->lock);
    for (size_t i = 0; i < sent->count; i++)
        believe_or_forget(
            &sent->parcels[i],
            ok ? gl_sl2vl_from_wire((const void *)gl_payload_of(sent, i))
               : NEVER_READ);
    cl_plock_release(&engine->osm->lock);
    gl_courier_empty(&tests);
    return ok;
}

/* Once a switch's turns are written, reads two onto one port that differ. */
static void read_two_turns(struct pass *pass, const struct gl_port_lanes *at)
{
    const struct gl_courier *courier = &pass->courier;
    osm_physp_t *port = at->port;

    if (!port->p_node->sw || !gl_joins_switches(port) || !maps_sls(port) ||
        (pass->turns == GL_IDLE_TURNS && gl_is_live(port)) ||
        (courier->count &&
         courier->parcels[courier->count - 1].port->p_node == port->p_node))
        return;
    GL_FOR_EACH_CABLED_PORT (from, port->p_node)
        if (from != port &&
            gl_wanted_sl2vl(at, from->port_num) != gl_wanted_sl2vl(at, 0)) {
            gl_courier_add(&pass->courier, port, port->port_num, NULL);
            gl_courier_add(&pass->courier, port,
                           (uint32_t)from->port_num << 8 | port->port_num,
                           NULL);
            return;
        }
}

static bool run_pass(struct gl_engine *engine, enum gl_turns turns,
                     const struct gl_mail *mail, port_step *step,
                     struct gl_error *err)
{
    osm_opensm_t *osm = engine->osm;
    struct pass pass = {engine, turns, {.osm = osm, .mail = mail}};

    cl_plock_acquire(&osm->lock);
    GL_FOR_EACH_IN_MAP (osm_node_t, node, &osm->subn.node_guid_tbl)
        GL_FOR_EACH_CABLED_PORT (port, node) {
            struct gl_port_lanes at = gl_lanes_at(&engine->lanes, port);

            step(&pass, &at);
        }
    cl_plock_release(&osm->lock);

    bool ok = gl_courier_deliver(&pass.courier, &engine->attempt.packets.lanes,
                                 err) &&
              (mail != &set_many_sl2vl ||
               test_wide_packets(engine, &pass.courier, err));

    gl_courier_empty(&pass.courier);
    return ok;
}

bool gl_write_lanes(struct gl_engine *engine, enum gl_turns turns,
                    struct gl_error *err)
{
    uint64_t sent_before = engine->attempt.packets.lanes;

    return run_pass(engine, turns, &get_arbitration, read_arbitration, err) &&
           run_pass(engine, turns, &set_arbitration, write_arbitration, err) &&
           (!takes_samples(engine) ||
            run_pass(engine, turns, &get_sl2vl, read_sample, err)) &&
           run_pass(engine, turns, &set_many_sl2vl, write_whole_switch, err) &&
           run_pass(engine, turns, &set_many_sl2vl, write_whole_port, err) &&
           run_pass(engine, turns, &set_sl2vl, write_turns, err) &&
           (engine->attempt.packets.lanes == sent_before ||
            run_pass(engine, turns, &get_sl2vl, read_two_turns, err));
}

bool gl_read_live_turns(struct gl_engine *engine, struct gl_error *err)
{
    return run_pass(engine, GL_ALL_TURNS, &get_sl2vl, read_turns, err);
}

/* Links that the plan does not use do not count. */
static bool carries_routes(const struct gl_engine *engine,
                           const osm_physp_t *port)
{
    const struct gl_fabric *fabric = engine->plan->fabric;
    gl_switch_id sw = gl_find_switch(fabric, gl_node_guid(port->p_node));

    return sw != GL_NONE &&
           gl_channel_at(fabric, sw, port->port_num) != GL_NONE;
}

static bool lacks_any_sl2vl(const struct gl_engine *engine, osm_physp_t *port,
                            bool only_live)
{
    struct gl_port_lanes at = gl_lanes_at(&engine->lanes, port);

    for (unsigned in = 0; in < count_in_ports(port); in++)
        if (lacks_sl2vl(engine, &at, in) &&
            (!only_live || is_live_turn(port, in)))
            return true;
    return false;
}

bool gl_live_turns_match(struct gl_engine *engine)
{
    GL_FOR_EACH_IN_MAP (osm_switch_t, sw, &engine->osm->subn.sw_guid_tbl)
        GL_FOR_EACH_CABLED_PORT (port, sw->p_node)
            if (carries_routes(engine, port) &&
                lacks_any_sl2vl(engine, port, true))
                return false;
    return true;
}

bool gl_port_is_ready(struct gl_engine *engine, osm_physp_t *port)
{
    if (carries_routes(engine, port) && lacks_any_sl2vl(engine, port, false))
        return false;
    GL_FOR_EACH_CABLED_PORT (out, port->p_node) {
        struct gl_port_lanes at = gl_lanes_at(&engine->lanes, out);

        /* Of two new ports, the one that packets would leave by is to blame. */
        if (gl_is_live(out) && lacks_sl2vl(engine, &at, port->port_num) &&
            carries_routes(engine, out))
            return false;
    }
    return true;
}

static bool copy_turns_onto(struct gl_engine *engine,
                            const struct gl_channel *link, gl_sl2vl *tables)
{
    const struct gl_fabric *fabric = engine->plan->fabric;
    osm_node_t *node = gl_host_switch(engine->osm, fabric, link->from)->p_node;
    osm_physp_t *port = osm_node_get_physp_ptr(node, link->from_port);

    for (unsigned in = 0; in < count_in_ports(port); in++) {
        gl_sl2vl held = maps_sls(port) ? held_sl2vl(port, in) : 0;

        if (!has_way_in(port, in))
            continue;
        if (!is_known(held))
            return false;
        tables[gl_port_pair(fabric, link->from, in, link->from_port)] = held;
    }
    return true;
}

bool gl_copy_held_sl2vl(struct gl_engine *engine, gl_sl2vl *tables)
{
    const struct gl_fabric *fabric = engine->plan->fabric;

    for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++)
        if (!copy_turns_onto(engine, &fabric->channels[ch], tables))
            return false;
    return true;
}

static void confirm_port(struct gl_engine *engine, osm_physp_t *port)
{
    struct gl_port_lanes at = gl_lanes_at(&engine->lanes, port);

    if (lacks_any_sl2vl(engine, port, false))
        gl_doubt(engine, port, "the SL2VL tables");
    for (unsigned block = 0; block < N_ARBITRATION_BLOCKS; block++)
        if (lacks_block(&at, block))
            gl_doubt(engine, port, "the arbitration table");
}

void gl_confirm_lanes(struct gl_engine *engine)
{
    GL_FOR_EACH_IN_MAP (osm_node_t, node, &engine->osm->subn.node_guid_tbl)
        GL_FOR_EACH_CABLED_PORT (port, node)
            confirm_port(engine, port);
}
