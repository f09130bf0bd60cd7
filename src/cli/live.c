/* Discovery, through libibnetdisc. */
#include "cli/live.h"

#include <infiniband/ibnetdisc.h>
#include <infiniband/umad.h>
#include <string.h>

#include "base/util.h"
#include "cli/progress.h"
#include "cli/troubles.h"

enum { LINK_UP = 5, ACTIVE = 4 };

static unsigned field(ibnd_port_t *port, enum MAD_FIELDS name)
{
    return mad_get_field(port->info, 0, name);
}

static struct gl_link_mode mode_of(ibnd_port_t *port)
{
    /* A switch's capabilities are in its port 0. */
    ibnd_port_t *capable =
        port->node->type == IB_NODE_SWITCH ? port->node->ports[0] : port;

    return gl_active_link_mode(
        port->info, capable ? capable->info : NULL,
        mad_get_field(port->ext_info, 0, IB_MLNX_EXT_PORT_LINK_SPEED_ACTIVE_F));
}

static unsigned vls_in(ibnd_port_t *port, enum MAD_FIELDS name)
{
    unsigned code = field(port, name);

    return code ? GL_MIN(1U << (code - 1), GL_MAX_VLS) : 1;
}

static void count_vls(struct live *live, ibnd_port_t *port)
{
    unsigned n_vls = vls_in(port, IB_PORT_OPER_VLS_F);

    if (port->node->type == IB_NODE_SWITCH &&
        port->remoteport->node->type == IB_NODE_SWITCH &&
        port->node != port->remoteport->node)
        live->n_vls = live->n_vls ? GL_MIN(live->n_vls, n_vls) : n_vls;
}

static struct gl_ib_node *node_of(struct gl_topology *topology,
                                  const ibnd_node_t *found,
                                  struct gl_error *err)
{
    enum gl_node_kind kind = found->type == IB_NODE_SWITCH   ? GL_NODE_SWITCH
                             : found->type == IB_NODE_ROUTER ? GL_NODE_ROUTER
                                                             : GL_NODE_ADAPTER;

    return gl_topology_node_by_guid(topology, kind, found->guid, 0, err);
}

static struct gl_port addressed(uint64_t guid, uint16_t lid, uint8_t lmc)
{
    return (struct gl_port){
        .guid = guid, .lid = lid <= GL_MAX_LID ? lid : 0, .lmc = lmc};
}

/* The library lists a port that it came in by, also with a blank PortInfo.  No
 * single field tells: a base port 0 has neither a state nor VLs. */
static bool is_read(const ibnd_port_t *port)
{
    static const uint8_t blank[IB_SMP_DATA_SIZE];

    return port && memcmp(port->info, blank, sizeof(blank)) != 0;
}

/* Only the ports that an adapter was reached by are asked for. */
static enum gl_port_trouble trouble_of(ibnd_node_t *node, unsigned number)
{
    ibnd_port_t *port = node->ports[number];
    bool is_switch = node->type == IB_NODE_SWITCH;

    if (!is_read(port))
        return is_switch || port ? GL_PORT_UNREAD : GL_PORT_FINE;
    if (port->remoteport)
        return field(port, IB_PORT_STATE_F) == ACTIVE ? GL_PORT_FINE
                                                      : GL_PORT_INACTIVE;
    return number && field(port, IB_PORT_PHYS_STATE_F) == LINK_UP
               ? GL_PORT_SILENT
               : GL_PORT_FINE;
}

static bool add_node(struct live *live, struct gl_topology *topology,
                     ibnd_node_t *found, struct gl_error *err)
{
    struct gl_ib_node *node = node_of(topology, found, err);
    char description[IB_SMP_DATA_SIZE + 1] = "";

    memcpy(description, found->nodedesc, IB_SMP_DATA_SIZE);
    if (!node || !gl_topology_describe(topology, node, description,
                                       (unsigned)found->numports, 0, err))
        return false;
    if (node->kind == GL_NODE_SWITCH)
        node->ports[0] =
            addressed(mad_get_field64(found->info, 0, IB_NODE_PORT_GUID_F),
                      found->smalid, found->smalmc);
    node->is_aggregator =
        mad_get_field(found->info, 0, IB_NODE_DEVID_F) == GL_AGGREGATOR_DEVICE;
    for (unsigned number = 0; number <= node->n_ports; number++) {
        ibnd_port_t *at = found->ports[number];

        node->ports[number].trouble = (uint8_t)trouble_of(found, number);
        if (!at || !at->remoteport)
            continue;

        struct gl_port port = addressed(at->guid, at->base_lid, at->lmc);

        port.trouble = node->ports[number].trouble;
        port.mode = is_read(at) ? mode_of(at) : (struct gl_link_mode){0};
        port.negotiates = true; /* The ends were read at different moments. */
        port.peer_port = (uint8_t)at->remoteport->portnum;
        port.peer = node_of(topology, at->remoteport->node, err);
        if (is_read(at))
            count_vls(live, at);
        if (!port.peer || !gl_topology_plug(topology, node, number, &port, err))
            return false;
    }
    return true;
}

static bool find_access(struct live *live, const struct arguments *arguments,
                        struct gl_error *err)
{
    bool ok = read_access(&live->access, arguments, err);

    live->adapter = *live->access.adapter ? live->access.adapter : NULL;
    return ok;
}

/* With 'max_hops' 0, the whole fabric. */
static bool discover(struct live *live, unsigned max_hops, struct gl_error *err)
{
    struct ibnd_config config = {
        .flags = live->access.skips_fdr10 ? 0 : IBND_CONFIG_MLX_EPI,
        .max_hops = max_hops,
        .timeout_ms = live->access.timeout_ms,
        .mkey = live->access.m_key};
    int classes[] = {IB_SMI_CLASS, IB_SMI_DIRECT_CLASS};

    progress_phase("Discovering the fabric", 0);
    live->discovered =
        ibnd_discover_fabric(live->adapter, live->access.port, NULL, &config);
    if (live->discovered && live->discovered->nodes)
        live->mad = mad_rpc_open_port(live->adapter, live->access.port, classes,
                                      GL_COUNT(classes));
    if (live->mad) {
        smp_mkey_set(live->mad, live->access.m_key);
        if (live->access.timeout_ms)
            mad_rpc_set_timeout(live->mad, (int)live->access.timeout_ms);
    }
    return live->mad ||
           gl_fail(
               err, GL_SYSTEM,
               "cannot discover the fabric; run as root on a host with an "
               "InfiniBand port that is up, and check -C, -P and the M_Key");
}

struct gl_topology *live_discover(struct live *live,
                                  const struct arguments *arguments,
                                  struct gl_error *err)
{
    if (!find_access(live, arguments, err) || !discover(live, 0, err))
        return NULL;

    struct gl_topology *topology = gl_topology_create("the live fabric", err);
    bool ok = topology != NULL;

    for (ibnd_node_t *node = live->discovered->nodes; ok && node;
         node = node->next)
        ok = add_node(live, topology, node, err);
    if (ok && gl_topology_finish(topology, err))
        return topology;
    gl_topology_free(topology);
    return NULL;
}

bool live_look_around(struct live *live, const struct arguments *arguments,
                      struct gl_error *err)
{
    umad_port_t port;

    if (!find_access(live, arguments, err))
        return false;
    if (umad_get_port(live->adapter, live->access.port, &port) < 0)
        return true;

    bool is_active = port.state == ACTIVE;

    (void)umad_release_port(&port);
    return !is_active || discover(live, 1, err);
}

static bool fail_without_lid(const struct gl_topology *topology,
                             const struct gl_ib_node *node, unsigned number,
                             struct gl_error *err)
{
    if (node->ports[number].trouble != GL_PORT_UNREAD)
        return gl_fail(err, GL_UNROUTABLE,
                       "port %u of \"%s\" has no LID; start a subnet manager, "
                       "or wait for its sweep",
                       number, node->name);

    json_t *cause = trouble_text(topology, GL_PORT_UNREAD);

    gl_fail(err, GL_UNROUTABLE, "%s", json_string_value(cause));
    json_decref(cause);
    return false;
}

static bool check_addressed(const struct gl_topology *topology,
                            struct gl_error *err)
{
    for (uint32_t i = 0; i < topology->n_nodes; i++) {
        const struct gl_ib_node *node = topology->nodes[i];

        for (unsigned number = 0; number <= node->n_ports; number++)
            if (gl_port_has_lids(node, number) && !node->ports[number].lid)
                return fail_without_lid(topology, node, number, err);
    }
    return true;
}

/* The far end discards what it has no VL for, so the lower count holds.  A port
 * that was not read is reported as that, and sets no limit. */
static unsigned link_vls(ibnd_port_t *port, enum MAD_FIELDS name)
{
    ibnd_port_t *ends[] = {port, port ? port->remoteport : NULL};
    unsigned n_vls = GL_MAX_VLS;

    for (size_t i = 0; i < GL_COUNT(ends); i++)
        if (is_read(ends[i]))
            n_vls = GL_MIN(n_vls, vls_in(ends[i], name));
    return n_vls;
}

/* OpenSM gives a link the most VLs that both ends and max_op_vls allow. */
static void note_vl_change(struct vl_change *change, ibnd_port_t *port,
                           unsigned most)
{
    if (!port || !is_read(port->remoteport) ||
        field(port, IB_PORT_STATE_F) != ACTIVE)
        return;

    unsigned from = link_vls(port, IB_PORT_OPER_VLS_F);
    unsigned to = GL_MIN(link_vls(port, IB_PORT_VL_CAP_F), most);
    bool is_host = port->node->type != IB_NODE_SWITCH;

    change->widest = GL_MAX(change->widest, from);
    change->n_host_links += is_host;
    change->n_host_links_changed += is_host && from != to;
    if (from != to && GL_MAX(from, to) > GL_MAX(change->from, change->to)) {
        change->from = from;
        change->to = to;
    }
}

struct vl_change live_vl_change(const struct live *live, unsigned most)
{
    struct vl_change change = {0};

    for (ibnd_node_t *node = live->discovered->nodes; node; node = node->next)
        for (int number = 1; number <= node->numports; number++)
            note_vl_change(&change, node->ports[number], most);
    return change;
}

static bool list_port_vls(const struct live *live, struct gl_tables *tables,
                          unsigned most, struct gl_error *err)
{
    const struct gl_fabric *fabric = tables->fabric;
    size_t n_ports = 0;

    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++)
        n_ports += fabric->switches[sw].n_ports + 1U;
    tables->port_vls = GL_NEW(&tables->routing->memory, n_ports, uint8_t);
    if (!tables->port_vls)
        return gl_fail_memory(err, "the ports' VLs");
    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++) {
        const struct gl_switch *at = &fabric->switches[sw];
        ibnd_node_t *node = ibnd_find_node_guid(live->discovered, at->guid);

        for (unsigned port = 0; port <= at->n_ports; port++)
            tables->port_vls[at->first_port + port] = (uint8_t)GL_MIN(
                link_vls(node->ports[port], IB_PORT_OPER_VLS_F), most);
    }
    return true;
}

bool live_start_tables(struct live *live, const struct arguments *arguments,
                       const char *name_map, struct gl_tables *tables,
                       struct gl_error *err)
{
    tables->topology = live_discover(live, arguments, err);
    if (!tables->topology ||
        !gl_topology_map_names(tables->topology, name_map, err) ||
        !check_addressed(tables->topology, err) ||
        !gl_tables_start(tables, err))
        return false;

    unsigned most = number_or(arguments, OPT_VLS, GL_MAX_VLS);

    tables->routing->n_vls =
        (uint8_t)(live->n_vls ? GL_MIN(live->n_vls, most) : most);
    return list_port_vls(live, tables, most, err) &&
           gl_tables_expect_sl2vl(tables, err);
}

void live_close(struct live *live)
{
    if (live->mad)
        mad_rpc_close_port(live->mad);
    if (live->discovered)
        ibnd_destroy_fabric(live->discovered);
    *live = (struct live){0};
}
