/* Makes sure of the VLs and tables that a plan relies on.  Runs after OpenSM
 * has sent the forwarding tables and before it activates new links.
 *
 * OpenSM keeps a copy of every table from the port's answer, so a table is sent
 * only if that copy differs or the port may have been reset. */
#include "base/util.h"
#include "engine.h"
#include "link.h"

/* Each queued request holds memory, and a large subnet needs a million. */
enum { BATCH = 4096, N_VLARB_BLOCKS = 4 };

/* In the modifier of an SL2VL table. */
enum { ALL_IN_PORTS = 1 << 17 };

struct pass {
    struct gl_engine *engine;
    unsigned queued;
    bool failed;
    uint64_t short_ports; /* A digest of those that lack VLs; 0 for none. */
};

typedef void port_visitor(struct pass *pass, osm_physp_t *port);

/* Returns false if OpenSM is shutting down. */
static bool await_answers(struct pass *pass)
{
    pass->queued = 0;
    return !wait_for_pending_transactions(&pass->engine->osm->stats);
}

/* Visits every cabled port under the lock, which the answers need too. */
static bool visit_ports(struct pass *pass, port_visitor *visit)
{
    osm_opensm_t *osm = pass->engine->osm;
    const cl_qmap_t *nodes = &osm->subn.node_guid_tbl;
    uint64_t last_key = 0;
    bool done = false;

    while (!done) {
        cl_plock_excl_acquire(&osm->lock);
        for (cl_map_item_t *item = cl_qmap_get_next(nodes, last_key);
             !(done = item == cl_qmap_end(nodes)) && pass->queued < BATCH;
             item = cl_qmap_next(item)) {
            osm_node_t *node = (osm_node_t *)item;

            for (unsigned n = 1; n < osm_node_get_num_physp(node); n++)
                if (gl_cabled_port(node, n))
                    visit(pass, gl_cabled_port(node, n));
            last_key = cl_qmap_key(item);
        }
        cl_plock_release(&osm->lock);
        if (!await_answers(pass))
            return false;
    }
    return true;
}

/* The port that holds the node's M_Key, capabilities and directed route. */
static osm_physp_t *manager_of(osm_physp_t *port)
{
    osm_physp_t *own =
        port->p_node->sw ? osm_node_get_physp_ptr(port->p_node, 0) : NULL;

    return own ? own : port;
}

/* A Get if there is no payload. */
static void send_request(struct pass *pass, osm_physp_t *port,
                         ib_net16_t attribute, unsigned modifier,
                         const void *payload, size_t size)
{
    osm_sm_t *sm = &pass->engine->osm->sm;
    const osm_physp_t *manager = manager_of(port);
    ib_net64_t m_key = ib_port_info_get_m_key(&manager->port_info);
    ib_net64_t node = osm_node_get_node_guid(port->p_node);
    osm_madw_context_t context = {0};
    uint32_t timeout = 0;
    ib_api_status_t status;

    if (attribute == IB_MAD_ATTR_SLVL_TABLE && modifier & ALL_IN_PORTS)
        timeout = sm->p_subn->opt.long_transaction_timeout;
    if (attribute == IB_MAD_ATTR_SLVL_TABLE)
        context.slvl_context =
            (osm_slvl_context_t){node, port->port_guid, payload != NULL};
    else
        context.vla_context =
            (osm_vla_context_t){node, port->port_guid, payload != NULL};
    if (payload)
        status = osm_req_set(sm, &manager->dr_path, payload, size, attribute,
                             cl_hton32(modifier), FALSE, m_key, timeout,
                             CL_DISP_MSGID_NONE, &context);
    else
        status =
            osm_req_get(sm, &manager->dr_path, attribute, cl_hton32(modifier),
                        FALSE, m_key, 0, CL_DISP_MSGID_NONE, &context);
    pass->queued++;
    pass->failed |= status != IB_SUCCESS;
}

static bool may_be_reset(const struct pass *pass, const osm_physp_t *port)
{
    return pass->engine->osm->subn.need_update || port->need_update;
}

static bool maps_sls(osm_physp_t *port)
{
    return manager_of(port)->port_info.capability_mask & IB_PORT_CAP_HAS_SL_MAP;
}

static unsigned port_modifier(const osm_physp_t *port)
{
    return port->p_node->sw ? port->port_num : 0;
}

static unsigned count_in_ports(const osm_physp_t *port)
{
    return port->p_node->sw ? osm_node_get_num_physp(port->p_node) : 1;
}

static ib_slvl_table_t wanted_sl2vl(const struct pass *pass, osm_physp_t *port,
                                    unsigned in)
{
    ib_slvl_table_t table = {{0}};

    gl_update_sl2vl(pass->engine, port, (uint8_t)in,
                    (uint8_t)port_modifier(port), &table);
    return table;
}

/* NULL if no packet can come in there. */
static const osm_physp_t *in_port(osm_physp_t *port, unsigned in)
{
    return in ? gl_cabled_port(port->p_node, in) : port;
}

static bool is_folded(const struct pass *pass)
{
    return pass->engine->plan->routing->fold != GL_FOLD_NONE;
}

/* Whether one request can set the tables from all cabled ports to this one. */
static bool sets_all_at_once(const struct pass *pass, const osm_physp_t *port)
{
    osm_switch_t *sw = port->p_node->sw;

    return sw && pass->engine->osm->subn.opt.use_optimized_slvl &&
           ib_switch_info_get_opt_sl2vlmapping(&sw->switch_info) &&
           !is_folded(pass);
}

static void write_sl2vl(struct pass *pass, osm_physp_t *port, bool force)
{
    ib_slvl_table_t wanted = wanted_sl2vl(pass, port, 0);
    bool sent_to_all = false;

    for (unsigned in = 0; in < count_in_ports(port); in++) {
        const osm_physp_t *from = in_port(port, in);
        ib_slvl_table_t *copy = osm_physp_get_slvl_tbl(port, (uint8_t)in);

        if (!from)
            continue;
        if (is_folded(pass))
            wanted = wanted_sl2vl(pass, port, in);
        if (!force && !from->need_update &&
            memcmp(copy, &wanted, sizeof(wanted)) == 0)
            continue;

        /* Differs until the port confirms, so a lost request is repeated. */
        memset(copy, 0xff, sizeof(*copy));
        if (sent_to_all)
            continue;

        /* "All" leaves out a port 0 that is not enhanced. */
        sent_to_all = in > 0 && sets_all_at_once(pass, port);
        send_request(pass, port, IB_MAD_ATTR_SLVL_TABLE,
                     (sent_to_all ? ALL_IN_PORTS : in << 8) |
                         port_modifier(port),
                     &wanted, sizeof(wanted));
    }
}

/* An earlier manager may have left one of our VLs without a turn. */
static void write_vlarb(struct pass *pass, osm_physp_t *port, bool force)
{
    const ib_port_info_t *info = &port->port_info;

    if (ib_port_info_get_vl_cap(info) <= 1)
        return;
    for (unsigned number = 0; number < N_VLARB_BLOCKS; number++) {
        unsigned capacity =
            number < 2 ? info->vl_arb_low_cap : info->vl_arb_high_cap;
        unsigned before = number % 2 * IB_NUM_VL_ARB_ELEMENTS_IN_BLOCK;
        ib_vl_arb_table_t wanted = {{{0}}};

        if (capacity <= before)
            continue;

        unsigned length =
            GL_MIN(capacity - before, IB_NUM_VL_ARB_ELEMENTS_IN_BLOCK);

        gl_update_vlarb(pass->engine, port, port->port_num, &wanted, length,
                        number);
        if (!force && memcmp(&port->vl_arb[number], &wanted,
                             length * sizeof(wanted.vl_entry[0])) == 0)
            continue;
        memset(&port->vl_arb[number], 0xff, sizeof(wanted));
        send_request(pass, port, IB_MAD_ATTR_VL_ARBITRATION,
                     (number + 1) << 16 | port_modifier(port), &wanted,
                     sizeof(wanted));
    }
}

static void write_changes(struct pass *pass, osm_physp_t *port)
{
    bool force = may_be_reset(pass, port);

    if (maps_sls(port))
        write_sl2vl(pass, port, force || pass->engine->was_folded);
    write_vlarb(pass, port, force);
}

/* Whether the table from port 0 takes every SL in use to its VL. */
static bool sample_fits(const struct pass *pass, osm_physp_t *port)
{
    const struct gl_route_options *options = &pass->engine->plan->options;
    const ib_slvl_table_t *copy = osm_physp_get_slvl_tbl(port, 0);
    ib_slvl_table_t wanted = wanted_sl2vl(pass, port, 0);

    GL_FOR_EACH_BIT (sl, ((1U << options->vls) - 1) | options->multicast_sls)
        if (ib_slvl_table_get(copy, (uint8_t)sl) !=
            ib_slvl_table_get(&wanted, (uint8_t)sl))
            return false;
    return true;
}

static void read_sample(struct pass *pass, osm_physp_t *port)
{
    if (!maps_sls(port) || !may_be_reset(pass, port))
        return;
    for (unsigned in = 0; in < count_in_ports(port); in++)
        memset(osm_physp_get_slvl_tbl(port, (uint8_t)in), 0,
               sizeof(ib_slvl_table_t));
    send_request(pass, port, IB_MAD_ATTR_SLVL_TABLE, port_modifier(port), NULL,
                 0);
}

static void write_if_sample_differs(struct pass *pass, osm_physp_t *port)
{
    if (maps_sls(port) && !sample_fits(pass, port))
        write_sl2vl(pass, port, true);
    write_vlarb(pass, port, may_be_reset(pass, port));
}

/* Without "qos TRUE" OpenSM writes no tables, and ports keep what an earlier
 * engine left.  One layer is safe under any tables, so there one table for each
 * port is read, to find those that discard an SL, in place of writing one for
 * each pair of ports. */
static void program_tables(struct gl_engine *engine)
{
    struct pass pass = {.engine = engine};

    if (!engine->plan->one_layer || engine->was_folded)
        visit_ports(&pass, write_changes);
    else if (visit_ports(&pass, read_sample))
        visit_ports(&pass, write_if_sample_differs);
    engine->was_folded = false;
    if (pass.failed && !osm_exit_flag) {
        engine->osm->subn.subnet_initialization_error = TRUE;
        gl_warn(&engine->notes, "OpenSM could not send SL2VL tables; free "
                                "memory on this host, and the next sweep will");
    }
}

static bool holds_tables(const struct pass *pass, osm_physp_t *port)
{
    ib_slvl_table_t wanted = wanted_sl2vl(pass, port, 0);

    for (unsigned in = 0; in < count_in_ports(port); in++) {
        if (!in_port(port, in))
            continue;
        if (is_folded(pass))
            wanted = wanted_sl2vl(pass, port, in);
        if (memcmp(osm_physp_get_slvl_tbl(port, (uint8_t)in), &wanted,
                   sizeof(wanted)) != 0)
            return false;
    }
    return true;
}

/* Only links between switches can be part of a credit loop. */
static void find_unconfirmed_port(struct pass *pass, osm_physp_t *port)
{
    if (pass->failed || !port->p_node->sw ||
        !port->p_remote_physp->p_node->sw || !osm_link_is_healthy(port) ||
        !maps_sls(port) || holds_tables(pass, port))
        return;
    pass->failed = true;
    gl_warn(&pass->engine->notes,
            "switch '%s' (0x%016" PRIx64 ") did not confirm the SL2VL tables "
            "of port %u, so a credit loop is possible; the next sweep sends "
            "them again, and if that fails, reset or replace the switch",
            port->p_node->print_desc, gl_node_guid(port->p_node),
            port->port_num);
}

/* OpenSM only logs a lost table, and reports the subnet up all the same. */
static bool tables_are_confirmed(struct gl_engine *engine)
{
    struct pass pass = {.engine = engine};

    return engine->plan->one_layer ||
           (visit_ports(&pass, find_unconfirmed_port) && !pass.failed);
}

static void find_short_port(struct pass *pass, osm_physp_t *port)
{
    if (gl_port_vls(port) < gl_port_planned_vls(pass->engine->osm, port))
        pass->short_ports += gl_node_guid(port->p_node) << 8 | port->port_num;
}

static uint64_t find_short_ports(struct gl_engine *engine)
{
    struct pass pass = {.engine = engine};

    return visit_ports(&pass, find_short_port) ? pass.short_ports : 0;
}

/* OpenSM gives ports their VLs only after it has cut their tables down to the
 * VLs they had, which would merge layers until the next heavy sweep.  So run
 * those two steps once more, in the other order.  Returns the digest of the
 * ports that still lack VLs. */
static uint64_t raise_vls(struct gl_engine *engine)
{
    osm_opensm_t *osm = engine->osm;

    if (!find_short_ports(engine))
        return 0;
    osm_link_mgr_process(&osm->sm, IB_LINK_NO_CHANGE);
    if (!wait_for_pending_transactions(&osm->stats))
        osm_qos_setup(osm);
    return find_short_ports(engine);
}

bool gl_program_lanes(struct gl_engine *engine)
{
    uint64_t stuck = raise_vls(engine);

    if (stuck)
        gl_warn(&engine->notes,
                "a port has fewer VLs than OpenSM set; routes use only those "
                "that every active link has, so reset or replace that port");
    if (stuck != engine->stuck_ports)
        gl_request_sweep(engine); /* The VLs to route on may have changed. */
    engine->stuck_ports = stuck;

    /* After a failure, the plan may be from before "qos" was turned off. */
    if (!engine->osm->subn.opt.qos && !gl_site_decides(engine->plan))
        program_tables(engine);
    return tables_are_confirmed(engine);
}
