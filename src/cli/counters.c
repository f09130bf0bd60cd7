#include "cli/counters.h"

#include <infiniband/ibnetdisc.h>

#include "base/clock.h"
#include "cli/exchange.h"

/* Of ClassPortInfo's two capability masks. */
enum { HAS_WIDE_DATA = 3 << 9, HAS_WIDE_ERRORS = 1 << 1 };

enum { TRIES = 2, MOST_TIMEOUTS = 4 };

static const struct {
    enum MAD_FIELDS narrow, wide;
    uint32_t largest; /* Of the narrow one. */
} fields[GL_N_COUNTERS] = {
    [GL_SENT] = {IB_PC_XMT_BYTES_F, IB_PC_EXT_XMT_BYTES_F, UINT32_MAX},
    [GL_RECEIVED] = {IB_PC_RCV_BYTES_F, IB_PC_EXT_RCV_BYTES_F, UINT32_MAX},
    [GL_WAITED] = {IB_PC_XMT_WAIT_F, IB_PC_EXT_XMT_WAIT_F, UINT32_MAX},
    [GL_SYMBOL_ERRORS] = {IB_PC_ERR_SYM_F, IB_PC_EXT_ERR_SYM_F, UINT16_MAX},
    [GL_RECEIVE_ERRORS] = {IB_PC_ERR_RCV_F, IB_PC_EXT_ERR_RCV_F, UINT16_MAX},
    [GL_RECOVERIES] = {IB_PC_LINK_RECOVERS_F, IB_PC_EXT_LINK_RECOVERS_F,
                       UINT8_MAX},
    [GL_DOWNS] = {IB_PC_LINK_DOWNED_F, IB_PC_EXT_LINK_DOWNED_F, UINT8_MAX},
};

/* One switch.  It is first asked what it can do, which also shows at the cost
 * of one query whether it answers at all. */
struct visit {
    gl_switch_id sw;
    const struct gl_ib_node *node; /* NULL between switches. */
    unsigned lid, port, attribute, n_timeouts;
    unsigned n_wide; /* The counters below this have 64 bits. */
};

struct round {
    const struct live *live;
    const struct gl_tables *tables;
    struct gl_port_health *ports;
    gl_switch_id next;
    size_t n_queries;
    struct visit visits[MOST_SERIES];
};

/* The topology makes up a LID for a switch that has none yet. */
static bool start_visit(struct round *round, struct visit *visit)
{
    while (round->next < round->tables->fabric->n_switches) {
        const struct gl_ib_node *node =
            round->tables->topology->nodes[round->next];

        *visit = (struct visit){
            .sw = round->next++,
            .node = node,
            .lid = ibnd_find_node_guid(round->live->discovered, node->guid)
                       ->smalid,
            .attribute = CLASS_PORT_INFO};
        if (visit->lid && visit->lid <= GL_MAX_LID)
            return true;
    }
    visit->node = NULL;
    return false;
}

static bool ask(void *context, unsigned series, void *umad)
{
    struct round *round = context;
    struct visit *visit = &round->visits[series];

    if (!visit->node && !start_visit(round, visit))
        return false;

    uint8_t data[IB_PC_DATA_SZ] = {0};
    ib_portid_t address = {
        .lid = (int)visit->lid, .qp = 1, .qkey = IB_DEFAULT_QP1_QKEY};
    ib_rpc_t rpc = {.mgtclass = IB_PERFORMANCE_CLASS,
                    .method = IB_MAD_METHOD_GET,
                    .attr.id = visit->attribute,
                    .dataoffs = IB_PC_DATA_OFFS,
                    .datasz = IB_PC_DATA_SZ};

    mad_set_field(data, 0, IB_PC_PORT_SELECT_F, visit->port);
    (void)mad_build_pkt(umad, &rpc, &address, NULL, data);
    round->n_queries++;
    return true;
}

static void store(const struct round *round, struct visit *visit, uint8_t *data)
{
    size_t index =
        round->tables->fabric->switches[visit->sw].first_port + visit->port;
    struct gl_meter *meters = round->ports[index].meters;
    double now = gl_seconds();

    if (visit->attribute == IB_GSI_PORT_COUNTERS_EXT)
        for (unsigned i = 0; i < visit->n_wide; i++)
            gl_read_meter(&meters[i], mad_get_field64(data, 0, fields[i].wide),
                          UINT64_MAX, now);
    else if (visit->attribute == IB_GSI_PORT_COUNTERS)
        for (unsigned i = visit->n_wide; i < GL_N_COUNTERS; i++)
            gl_read_meter(&meters[i], mad_get_field(data, 0, fields[i].narrow),
                          fields[i].largest, now);
    else if (mad_get_field(data, 0, IB_CPI_CAPMASK_F) & HAS_WIDE_DATA)
        visit->n_wide =
            mad_get_field(data, 0, IB_CPI_CAPMASK2_F) & HAS_WIDE_ERRORS
                ? GL_N_COUNTERS
                : GL_WAITED;
}

static void step(struct visit *visit)
{
    if (visit->attribute == IB_GSI_PORT_COUNTERS_EXT &&
        visit->n_wide < GL_N_COUNTERS) {
        visit->attribute = IB_GSI_PORT_COUNTERS;
        return;
    }
    visit->attribute =
        visit->n_wide ? IB_GSI_PORT_COUNTERS_EXT : IB_GSI_PORT_COUNTERS;
    while (++visit->port <= visit->node->n_ports)
        if (visit->node->ports[visit->port].peer)
            return;
    visit->node = NULL;
}

static bool take(void *context, unsigned series, void *mad, size_t length,
                 struct gl_error *err)
{
    struct round *round = context;
    struct visit *visit = &round->visits[series];
    bool is_answered = length && !mad_get_field(mad, 0, IB_MAD_STATUS_F);

    (void)err;
    if (is_answered)
        store(round, visit, (uint8_t *)mad + IB_PC_DATA_OFFS);
    visit->n_timeouts += !length;
    if ((!is_answered && !visit->port) || visit->n_timeouts == MOST_TIMEOUTS)
        visit->node = NULL;
    else
        step(visit);
    return true;
}

bool live_expect_counters(const struct live *live, int *agent,
                          struct gl_error *err)
{
    *agent = mad_register_client_via(IB_PERFORMANCE_CLASS, 0, live->mad);
    return *agent >= 0 ||
           gl_fail(err, GL_SYSTEM,
                   "cannot register for performance queries; run as root");
}

bool live_read_counters(const struct live *live, int agent,
                        const struct gl_tables *tables,
                        struct gl_port_health *ports, size_t *n_queries,
                        struct gl_error *err)
{
    struct round round = {.live = live, .tables = tables, .ports = ports};
    const struct exchange exchange = {.port = mad_rpc_portid(live->mad),
                                      .agent = agent,
                                      .timeout_ms =
                                          mad_get_timeout(live->mad, 0),
                                      .tries = TRIES,
                                      .n_series = MOST_SERIES,
                                      .context = &round,
                                      .ask = ask,
                                      .take = take};
    bool ok = run_exchange(&exchange, err);

    *n_queries = round.n_queries;
    return ok;
}
