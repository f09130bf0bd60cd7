/* The nodes' tables, read by directed route so that they need not work. */
#include <infiniband/ibnetdisc.h>

#include "base/util.h"
#include "cli/exchange.h"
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
    MOST_MLIDS = 1 << 14,
    MOST_QUERIES =
        (GL_MAX_LID + 1) / LIDS_PER_BLOCK +
        (GL_MAX_PORTS + 1) * (GL_MAX_PORTS + 1) +
        MOST_MLIDS / MLIDS_PER_BLOCK * (GL_MAX_PORTS / PORTS_PER_MASK + 1),
};

struct query {
    unsigned attribute, modifier;
};

/* One switch, and the queries for it. */
struct visit {
    const struct live *live;
    struct gl_tables *tables;
    gl_switch_id sw;
    const struct gl_ib_node *node;
    ibnd_node_t *found;
    struct query *queries;
    size_t n_queries, n_answered;
};

static struct visit visit_switch(const struct live *live,
                                 struct gl_tables *tables, gl_switch_id sw,
                                 struct query *room)
{
    const struct gl_ib_node *node = tables->topology->nodes[sw];

    return (struct visit){
        .live = live,
        .tables = tables,
        .sw = sw,
        .queries = room,
        .node = node,
        .found = ibnd_find_node_guid(live->discovered, node->guid)};
}

static void plan(struct visit *visit, unsigned attribute, unsigned modifier)
{
    visit->queries[visit->n_queries++] = (struct query){attribute, modifier};
}

static unsigned switch_field(const struct visit *visit, enum MAD_FIELDS name)
{
    return mad_get_field(visit->found->switchinfo, 0, name);
}

/* A switch drops packets for LIDs above its top, whatever its table holds. */
static void plan_unicast(struct visit *visit, unsigned block)
{
    if (block * LIDS_PER_BLOCK <= switch_field(visit, IB_SW_LINEAR_FDB_TOP_F))
        plan(visit, IB_ATTR_LINEARFORWTBL, block);
}

static void store_unicast(const struct visit *visit, unsigned block,
                          const uint8_t *data)
{
    const struct gl_fabric *fabric = visit->tables->fabric;
    unsigned top = switch_field(visit, IB_SW_LINEAR_FDB_TOP_F);
    unsigned first = block * LIDS_PER_BLOCK;

    for (unsigned lid = first; lid < first + LIDS_PER_BLOCK && lid <= top;
         lid++) {
        gl_end_id id = gl_end_of_lid(fabric, lid);

        if (id != GL_NONE)
            gl_ports_to(visit->tables->routing,
                        fabric->ends[id].first_row + lid -
                            fabric->ends[id].lid)[visit->sw] =
                data[lid - first];
    }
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

static gl_sl2vl *sl2vl_of(const struct visit *visit, unsigned in, unsigned out)
{
    const struct gl_tables *tables = visit->tables;

    return &tables->routing->folded_sl2vl[gl_port_pair(tables->fabric,
                                                       visit->sw, in, out)];
}

static void plan_sl2vl(struct visit *visit, unsigned in, unsigned out)
{
    if ((in || out) && has_sl2vl(visit->found->ports[out]))
        plan(visit, IB_ATTR_SLVL_TABLE, in << 8 | out);
    else
        *sl2vl_of(visit, in, out) = 0;
}

static void plan_all_sl2vl(struct visit *visit)
{
    const struct gl_ib_node *node = visit->node;

    for (unsigned in = 0; in <= node->n_ports; in++)
        for (unsigned out = 0; out <= node->n_ports; out++)
            if ((!in || node->ports[in].peer) &&
                (!out || node->ports[out].peer))
                plan_sl2vl(visit, in, out);
}

static bool store_multicast(const struct visit *visit, unsigned modifier,
                            const uint8_t *data, struct gl_error *err)
{
    unsigned position = modifier >> POSITION_SHIFT;
    unsigned block = modifier - (position << POSITION_SHIFT);

    for (size_t i = 0; i < MLIDS_PER_BLOCK; i++) {
        unsigned mask = data[2 * i] * 256U + data[2 * i + 1];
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
static void plan_multicast(struct visit *visit)
{
    unsigned top = switch_field(visit, IB_SW_MCAST_FDB_TOP_F);
    unsigned n_mlids = switch_field(visit, IB_SW_MCAST_FDB_CAP_F);

    n_mlids = GL_MIN(n_mlids, MOST_MLIDS);
    if (top)
        n_mlids =
            top < GL_FIRST_MLID ? 0 : GL_MIN(n_mlids, top - GL_FIRST_MLID + 1);
    for (unsigned block = 0; block * MLIDS_PER_BLOCK < n_mlids; block++)
        for (unsigned position = 0;
             position * PORTS_PER_MASK <= visit->node->n_ports; position++)
            plan(visit, IB_ATTR_MULTICASTFORWTBL,
                 position << POSITION_SHIFT | block);
}

/* Takes the answer to the visit's next query, which is NULL if none came. */
static bool store(struct visit *visit, const uint8_t *data,
                  struct gl_error *err)
{
    struct query query = visit->queries[visit->n_answered++];

    if (!data)
        return gl_fail(err, GL_SYSTEM,
                       "switch \"%s\" does not answer for attribute 0x%x; try "
                       "again when the fabric is steady",
                       visit->node->name, query.attribute);
    if (query.attribute == IB_ATTR_MULTICASTFORWTBL)
        return store_multicast(visit, query.modifier, data, err);
    if (query.attribute == IB_ATTR_LINEARFORWTBL)
        store_unicast(visit, query.modifier, data);
    else
        *sl2vl_of(visit, query.modifier >> 8, query.modifier & 0xff) =
            table_in(data);
    return true;
}

static bool ask_in_turn(struct visit *visit, struct gl_error *err)
{
    while (visit->n_answered < visit->n_queries) {
        struct query query = visit->queries[visit->n_answered];
        ib_portid_t address = visit->found->path_portid;
        uint8_t data[IB_SMP_DATA_SIZE] = {0};

        if (!store(visit,
                   smp_query_via(data, &address, query.attribute,
                                 query.modifier, 0, visit->live->mad),
                   err))
            return false;
    }
    return true;
}

/* Goes through all switches, or all end ports, several at a time. */
struct round {
    const struct live *live;
    struct gl_tables *tables;
    bool is_unicast_only;
    uint32_t next;
    struct visit visits[MOST_SERIES];
    gl_end_id ends[MOST_SERIES], first_silent;
    uint32_t n_silent;
};

static void build_smp(void *umad, const struct live *live, ib_portid_t address,
                      struct query query)
{
    ib_rpc_t rpc = {.mgtclass = IB_SMI_DIRECT_CLASS,
                    .method = IB_MAD_METHOD_GET,
                    .attr = {query.attribute, query.modifier},
                    .dataoffs = IB_SMP_DATA_OFFS,
                    .datasz = IB_SMP_DATA_SIZE,
                    .mkey = live->access.m_key};

    (void)mad_build_pkt(umad, &rpc, &address, NULL, NULL);
}

/* NULL unless the node gave the attribute. */
static const uint8_t *data_in(void *mad, size_t length)
{
    return length && !mad_get_field(mad, 0, IB_DRSMP_STATUS_F)
               ? (const uint8_t *)mad + IB_SMP_DATA_OFFS
               : NULL;
}

static struct exchange smp_exchange(struct round *round)
{
    struct ibmad_port *mad = round->live->mad;

    return (struct exchange){.port = mad_rpc_portid(mad),
                             .agent =
                                 mad_rpc_class_agent(mad, IB_SMI_DIRECT_CLASS),
                             .timeout_ms = mad_get_timeout(mad, 0),
                             .tries = mad_get_retries(mad),
                             .n_series = MOST_SERIES,
                             .context = round};
}

static bool ask_switch(void *context, unsigned series, void *umad)
{
    struct round *round = context;
    const struct gl_fabric *fabric = round->tables->fabric;
    struct visit *visit = &round->visits[series];

    while (visit->n_answered == visit->n_queries) {
        if (visit->node)
            progress_step();
        if (round->next == fabric->n_switches)
            return false;
        *visit = visit_switch(round->live, round->tables, round->next++,
                              visit->queries);
        for (unsigned block = 0; block * LIDS_PER_BLOCK <= fabric->max_lid;
             block++)
            plan_unicast(visit, block);
        if (round->is_unicast_only)
            continue;
        plan_all_sl2vl(visit);
        plan_multicast(visit);
    }
    build_smp(umad, round->live, visit->found->path_portid,
              visit->queries[visit->n_answered]);
    return true;
}

static bool take_from_switch(void *context, unsigned series, void *mad,
                             size_t length, struct gl_error *err)
{
    struct round *round = context;

    return store(&round->visits[series], data_in(mad, length), err);
}

static bool read_switches(struct round round, struct gl_error *err)
{
    struct gl_arena scratch = {0};
    struct exchange exchange = smp_exchange(&round);

    exchange.ask = ask_switch;
    exchange.take = take_from_switch;
    for (unsigned series = 0; series < MOST_SERIES; series++)
        round.visits[series].queries =
            GL_NEW(&scratch, MOST_QUERIES, struct query);
    progress_phase("Reading the switches", round.tables->fabric->n_switches);

    bool ok = scratch.failed ? gl_fail_memory(err, "the queries")
                             : run_exchange(&exchange, err);

    gl_arena_release(&scratch);
    return ok;
}

bool live_read_tables(const struct live *live, struct gl_tables *tables,
                      struct gl_error *err)
{
    return read_switches((struct round){.live = live, .tables = tables}, err);
}

bool live_read_unicast(const struct live *live, struct gl_tables *tables,
                       struct gl_error *err)
{
    return read_switches((struct round){live, tables, .is_unicast_only = true},
                         err);
}

/* An adapter answers for the port that is asked, so go in through that one. */
static ib_portid_t address_of(const struct live *live,
                              const struct gl_tables *tables,
                              const struct gl_end *end)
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
    return address;
}

static bool ask_end(const struct live *live, const struct gl_tables *tables,
                    const struct gl_end *end, unsigned attribute,
                    unsigned modifier, uint8_t *data, struct gl_error *err)
{
    ib_portid_t address = address_of(live, tables, end);

    return smp_query_via(data, &address, attribute, modifier, 0, live->mad) ||
           gl_fail(err, GL_SYSTEM,
                   "\"%s\" does not answer for attribute 0x%x; try again when "
                   "the fabric is steady",
                   gl_node_of_end(tables->topology, end)->name, attribute);
}

static bool sends_by_sl2vl(const struct live *live, const struct gl_end *end)
{
    return end->port &&
           has_sl2vl(ibnd_find_port_guid(live->discovered, end->guid));
}

static bool read_source_sl2vl(const struct live *live,
                              const struct gl_tables *tables,
                              const struct gl_end *source, gl_sl2vl *table,
                              struct gl_error *err)
{
    uint8_t data[IB_SMP_DATA_SIZE];

    *table = 0;
    if (!sends_by_sl2vl(live, source))
        return true;
    if (!ask_end(live, tables, source, IB_ATTR_SLVL_TABLE, 0, data, err))
        return false;
    *table = table_in(data);
    return true;
}

static bool ask_adapter(void *context, unsigned series, void *umad)
{
    struct round *round = context;
    const struct gl_fabric *fabric = round->tables->fabric;

    while (round->next < fabric->n_ends) {
        const struct gl_end *end = &fabric->ends[round->next];

        round->ends[series] = round->next++;
        progress_step();
        if (sends_by_sl2vl(round->live, end)) {
            build_smp(umad, round->live,
                      address_of(round->live, round->tables, end),
                      (struct query){IB_ATTR_SLVL_TABLE, 0});
            return true;
        }
    }
    return false;
}

static bool take_from_adapter(void *context, unsigned series, void *mad,
                              size_t length, struct gl_error *err)
{
    struct round *round = context;
    const uint8_t *data = data_in(mad, length);

    (void)err;
    if (data) {
        round->tables->adapter_sl2vl[round->ends[series]] = table_in(data);
    } else {
        round->n_silent++;
        round->first_silent = GL_MIN(round->first_silent, round->ends[series]);
    }
    return true;
}

bool live_read_adapters(const struct live *live, struct gl_tables *tables,
                        json_t *report, struct gl_error *err)
{
    const struct gl_fabric *fabric = tables->fabric;
    struct round round = {
        .live = live, .tables = tables, .first_silent = GL_NONE};
    struct exchange exchange = smp_exchange(&round);

    exchange.ask = ask_adapter;
    exchange.take = take_from_adapter;
    tables->adapter_sl2vl =
        GL_NEW(&tables->routing->memory, fabric->n_ends, gl_sl2vl);
    if (!tables->adapter_sl2vl)
        return gl_fail_memory(err, "the SL2VL tables");
    progress_phase("Reading the adapters", fabric->n_ends);
    if (!run_exchange(&exchange, err))
        return false;
    if (round.n_silent)
        put_unseen(report,
                   text("%ld %s no SL2VL table, such as \"%s\"; check it and "
                        "its M_Key",
                        COUNTED(round.n_silent, "adapter port gave",
                                "adapter ports gave"),
                        gl_node_of_end(tables->topology,
                                       &fabric->ends[round.first_silent])
                            ->name));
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
        struct query queries[2];
        struct visit visit = visit_switch(live, tables, sw, queries);

        plan_unicast(&visit, dlid / LIDS_PER_BLOCK);
        if (!ask_in_turn(&visit, err))
            return false;
        if (ports[sw] <= visit.node->n_ports)
            plan_sl2vl(&visit, in, ports[sw]);
        if (!ask_in_turn(&visit, err))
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
