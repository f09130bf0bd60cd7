/* The nodes' tables, read by directed route so that they need not work. */
#include <infiniband/ibnetdisc.h>

#include "base/util.h"
#include "cli/live.h"
#include "cli/progress.h"
#include "cli/report.h"
#include "cli/troubles.h"

enum {
    LIDS_PER_BLOCK = 64,
    MLIDS_PER_BLOCK = 32,
    KEYS_PER_BLOCK = 32,
    PORTS_PER_MASK = 16,
    POSITION_SHIFT = 28,
};

/* One switch, and the last answer from it. */
struct visit {
    const struct live *live;
    struct gl_tables *tables;
    gl_switch_id sw;
    const struct gl_ib_node *node;
    ibnd_node_t *found;
    uint8_t data[IB_SMP_DATA_SIZE];
};

static struct visit visit_switch(const struct live *live,
                                 struct gl_tables *tables, gl_switch_id sw)
{
    const struct gl_ib_node *node = tables->topology->nodes[sw];

    return (struct visit){
        .live = live,
        .tables = tables,
        .sw = sw,
        .node = node,
        .found = ibnd_find_node_guid(live->discovered, node->guid)};
}

static bool ask(struct visit *visit, unsigned attribute, unsigned modifier,
                struct gl_error *err)
{
    ib_portid_t address = visit->found->path_portid;

    return smp_query_via(visit->data, &address, attribute, modifier, 0,
                         visit->live->mad) ||
           gl_fail(err, GL_SYSTEM,
                   "switch \"%s\" does not answer for attribute 0x%x; try "
                   "again when the fabric is steady",
                   visit->node->name, attribute);
}

static unsigned switch_field(const struct visit *visit, enum MAD_FIELDS name)
{
    return mad_get_field(visit->found->switchinfo, 0, name);
}

/* A switch drops packets for LIDs above its top, whatever its table holds. */
static bool read_unicast_block(struct visit *visit, unsigned block,
                               struct gl_error *err)
{
    const struct gl_fabric *fabric = visit->tables->fabric;
    unsigned top = switch_field(visit, IB_SW_LINEAR_FDB_TOP_F);
    unsigned first = block * LIDS_PER_BLOCK;

    if (first <= top && !ask(visit, IB_ATTR_LINEARFORWTBL, block, err))
        return false;
    for (unsigned lid = first; lid < first + LIDS_PER_BLOCK && lid <= top;
         lid++) {
        gl_end_id id = gl_end_of_lid(fabric, lid);

        if (id != GL_NONE)
            gl_ports_to(visit->tables->routing,
                        fabric->ends[id].first_row + lid -
                            fabric->ends[id].lid)[visit->sw] =
                visit->data[lid - first];
    }
    return true;
}

static gl_sl2vl table_in(const uint8_t *data)
{
    gl_sl2vl table = 0;

    for (unsigned sl = 0; sl < GL_N_SLS; sl++)
        table |= (gl_sl2vl)(data[sl / 2] >> (sl % 2 ? 0 : 4) & 0xf) << 4 * sl;
    return table;
}

/* A base port 0 has no VLs, and a port built with one VL has no table. */
static bool has_sl2vl(ibnd_port_t *port)
{
    return port && mad_get_field(port->info, 0, IB_PORT_VL_CAP_F) > 1 &&
           (port->portnum ||
            mad_get_field(port->node->switchinfo, 0, IB_SW_ENHANCED_PORT0_F));
}

static bool read_sl2vl(struct visit *visit, unsigned in, unsigned out,
                       struct gl_error *err)
{
    struct gl_tables *tables = visit->tables;
    gl_sl2vl *table =
        &tables->routing
             ->folded_sl2vl[gl_port_pair(tables->fabric, visit->sw, in, out)];

    if ((!in && !out) || !has_sl2vl(visit->found->ports[out])) {
        *table = 0;
        return true;
    }
    if (!ask(visit, IB_ATTR_SLVL_TABLE, in << 8 | out, err))
        return false;
    *table = table_in(visit->data);
    return true;
}

static bool read_all_sl2vl(struct visit *visit, struct gl_error *err)
{
    const struct gl_ib_node *node = visit->node;

    for (unsigned in = 0; in <= node->n_ports; in++)
        for (unsigned out = 0; out <= node->n_ports; out++)
            if ((!in || node->ports[in].peer) &&
                (!out || node->ports[out].peer) &&
                !read_sl2vl(visit, in, out, err))
                return false;
    return true;
}

static bool read_multicast_masks(struct visit *visit, unsigned block,
                                 unsigned position, struct gl_error *err)
{
    if (!ask(visit, IB_ATTR_MULTICASTFORWTBL,
             position << POSITION_SHIFT | block, err))
        return false;
    for (size_t i = 0; i < MLIDS_PER_BLOCK; i++) {
        unsigned mask = visit->data[2 * i] * 256U + visit->data[2 * i + 1];
        struct gl_multicast_entry entry = {
            .sw = visit->sw,
            .mlid = (uint16_t)(GL_FIRST_MLID + block * MLIDS_PER_BLOCK + i)};

        GL_FOR_EACH_BIT (bit, mask) {
            entry.port = (uint8_t)(position * PORTS_PER_MASK + bit);
            if (entry.port <= visit->node->n_ports &&
                !gl_tables_add_multicast(visit->tables, entry, err))
                return false;
        }
    }
    return true;
}

/* A top of 0 means that the switch has none, and uses its whole table. */
static bool read_multicast(struct visit *visit, struct gl_error *err)
{
    unsigned top = switch_field(visit, IB_SW_MCAST_FDB_TOP_F);
    unsigned n_mlids = switch_field(visit, IB_SW_MCAST_FDB_CAP_F);

    if (top)
        n_mlids =
            top < GL_FIRST_MLID ? 0 : GL_MIN(n_mlids, top - GL_FIRST_MLID + 1);
    for (unsigned block = 0; block * MLIDS_PER_BLOCK < n_mlids; block++)
        for (unsigned position = 0;
             position * PORTS_PER_MASK <= visit->node->n_ports; position++)
            if (!read_multicast_masks(visit, block, position, err))
                return false;
    return true;
}

bool live_read_tables(const struct live *live, struct gl_tables *tables,
                      struct gl_error *err)
{
    const struct gl_fabric *fabric = tables->fabric;

    progress_phase("Reading the switches", fabric->n_switches);
    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++) {
        struct visit visit = visit_switch(live, tables, sw);

        for (unsigned block = 0; block * LIDS_PER_BLOCK <= fabric->max_lid;
             block++)
            if (!read_unicast_block(&visit, block, err))
                return false;
        if (!read_all_sl2vl(&visit, err) || !read_multicast(&visit, err))
            return false;
        progress_step();
    }
    return true;
}

/* An adapter answers for the port that is asked, so go in through that one. */
static bool ask_end(const struct live *live, const struct gl_tables *tables,
                    const struct gl_end *end, unsigned attribute,
                    unsigned modifier, uint8_t *data, struct gl_error *err)
{
    ibnd_port_t *port = ibnd_find_port_guid(live->discovered, end->guid);
    ib_portid_t address =
        ibnd_find_node_guid(live->discovered,
                            tables->fabric->switches[end->sw].guid)
            ->path_portid;

    if (end->port && port && port->node == live->discovered->from_node &&
        port->portnum == live->discovered->from_portnum)
        address = port->node->path_portid;
    else if (end->port && address.drpath.cnt + 1 < IB_SUBNET_PATH_HOPS_MAX)
        address.drpath.p[++address.drpath.cnt] = end->port;
    return smp_query_via(data, &address, attribute, modifier, 0, live->mad) ||
           gl_fail(err, GL_SYSTEM,
                   "\"%s\" does not answer for attribute 0x%x; try again when "
                   "the fabric is steady",
                   gl_node_of_end(tables->topology, end)->name, attribute);
}

static bool read_source_sl2vl(const struct live *live,
                              const struct gl_tables *tables,
                              const struct gl_end *source, gl_sl2vl *table,
                              struct gl_error *err)
{
    uint8_t data[IB_SMP_DATA_SIZE];

    *table = 0;
    if (!source->port ||
        !has_sl2vl(ibnd_find_port_guid(live->discovered, source->guid)))
        return true;
    if (!ask_end(live, tables, source, IB_ATTR_SLVL_TABLE, 0, data, err))
        return false;
    *table = table_in(data);
    return true;
}

bool live_read_adapters(const struct live *live, struct gl_tables *tables,
                        json_t *report, struct gl_error *err)
{
    const struct gl_fabric *fabric = tables->fabric;
    uint32_t n_silent = 0;
    const char *example = NULL;

    tables->adapter_sl2vl =
        GL_NEW(&tables->routing->memory, fabric->n_ends, gl_sl2vl);
    if (!tables->adapter_sl2vl)
        return gl_fail_memory(err, "the SL2VL tables");
    progress_phase("Reading the adapters", fabric->n_ends);
    for (gl_end_id id = 0; id < fabric->n_ends; id++, progress_step()) {
        const struct gl_end *end = &fabric->ends[id];
        struct gl_error cause;

        if (!read_source_sl2vl(live, tables, end, &tables->adapter_sl2vl[id],
                               &cause) &&
            !n_silent++)
            example = gl_node_of_end(tables->topology, end)->name;
    }
    if (n_silent)
        put_unseen(
            report,
            text("%ld %s no SL2VL table, such as \"%s\"; check it and "
                 "its M_Key",
                 COUNTED(n_silent, "adapter port gave", "adapter ports gave"),
                 example));
    return true;
}

bool live_read_partitions(const struct live *live,
                          const struct gl_tables *tables, gl_end_id end,
                          struct partitions *partitions,
                          struct gl_arena *memory, struct gl_error *err)
{
    const struct gl_end *at = &tables->fabric->ends[end];
    ibnd_node_t *node = ibnd_find_node_guid(
        live->discovered, gl_node_of_end(tables->topology, at)->guid);
    unsigned room = mad_get_field(node->info, 0, IB_NODE_PARTITION_CAP_F);
    uint16_t *keys = GL_NEW(memory, room, uint16_t);
    uint8_t data[IB_SMP_DATA_SIZE];

    *partitions = (struct partitions){keys, 0};
    if (!keys)
        return gl_fail_memory(err, "the partitions");
    for (unsigned i = 0; i < room; i++) {
        size_t place = i % KEYS_PER_BLOCK;

        if (!place && !ask_end(live, tables, at, IB_ATTR_PKEY_TBL,
                               i / KEYS_PER_BLOCK, data, err))
            return false;
        if ((data[2 * place] & 0x7f) || data[2 * place + 1])
            keys[partitions->count++] =
                (uint16_t)(data[2 * place] << 8 | data[2 * place + 1]);
    }
    return true;
}

bool live_read_route(const struct live *live, struct gl_tables *tables,
                     gl_end_id from, unsigned dlid, struct gl_error *err)
{
    const struct gl_fabric *fabric = tables->fabric;
    const struct gl_end *to = &fabric->ends[gl_end_of_lid(fabric, dlid)];
    const uint8_t *ports =
        gl_ports_to(tables->routing, to->first_row + dlid - to->lid);
    gl_switch_id sw = fabric->ends[from].sw;
    unsigned in = fabric->ends[from].port;

    for (uint32_t hops = 0; hops < fabric->n_switches; hops++) {
        struct visit visit = visit_switch(live, tables, sw);

        if (!read_unicast_block(&visit, dlid / LIDS_PER_BLOCK, err) ||
            (ports[sw] <= visit.node->n_ports &&
             !read_sl2vl(&visit, in, ports[sw], err)))
            return false;

        gl_channel_id ch = gl_channel_at(fabric, sw, ports[sw]);

        if (ch == GL_NONE)
            break;
        sw = fabric->channels[ch].to;
        in = fabric->channels[ch].to_port;
    }
    return read_source_sl2vl(live, tables, &fabric->ends[from],
                             &tables->routing->sl2vl, err);
}
