/* The guarantees, checked on the fake switches' own tables. */
#include <string.h>

#include "world.h"

enum { N_VLS = 8, N_BUFFERS = MOST_SWITCHES * (MOST_PORTS + 1) * N_VLS };
enum { NO_BUFFER = N_BUFFERS, UNICAST_SLS = 1 << 0 | 1 << 1 | 1 << 9 };

/* Who waits for whom: a buffer is an out port of a switch and a VL.  Those that
 * it waits for are all on the next switch, so VLs by port are enough. */
struct graph {
    struct world *world;
    uint8_t waits[N_BUFFERS][MOST_PORTS + 1];
    uint16_t seen_in[N_BUFFERS], walk;
    uint8_t colour[N_BUFFERS];
};

/* One kind of packet. */
struct flow {
    unsigned sl, lid;
    unsigned offset; /* Of its MLID, if 'lid' is 0. */
};

void fail(struct world *world, const char *failure)
{
    if (!world->failure)
        trace(world, "FAILURE: %s", failure);
    world->failure = world->failure ? world->failure : failure;
}

static uint32_t out_ports(const struct node *node, struct flow flow)
{
    const uint16_t(*masks)[GL_MFT_BLOCK] =
        node->mft[flow.offset / GL_MFT_BLOCK];

    if (!flow.lid)
        return (uint32_t)masks[1][flow.offset % GL_MFT_BLOCK] << GL_MFT_PORTS |
               masks[0][flow.offset % GL_MFT_BLOCK];
    return flow.lid <= node->top && node->lft[flow.lid] <= node->n_ports
               ? 1U << node->lft[flow.lid]
               : 0;
}

/* N_VLS if the switch discards the packet. */
static unsigned vl_of(const struct node *node, unsigned in, unsigned out,
                      unsigned sl)
{
    unsigned vl = node->sl2vl[in][out] >> 4 * sl & 15;

    return in != out && carries(&node->ports[out]) && vl < node->ports[out].vls
               ? vl
               : N_VLS;
}

static unsigned buffer_of(const struct world *world, const struct node *node,
                          unsigned out, unsigned vl)
{
    return ((unsigned)(node - world->nodes) * (MOST_PORTS + 1) + out) * N_VLS +
           vl;
}

static void follow(struct graph *graph, const struct node *node, unsigned in,
                   struct flow flow, unsigned holder)
{
    GL_FOR_EACH_BIT (out, out_ports(node, flow) & ((2U << node->n_ports) - 2)) {
        const struct port *port = &node->ports[out];
        unsigned vl = vl_of(node, in, out, flow.sl);
        unsigned buffer = buffer_of(graph->world, node, out, vl);

        if (vl == N_VLS || !port->peer->is_switch)
            continue;
        if (holder != NO_BUFFER)
            graph->waits[holder][out] |= (uint8_t)(1U << vl);
        if (graph->seen_in[buffer] == graph->walk)
            continue;
        graph->seen_in[buffer] = graph->walk;
        follow(graph, port->peer, port->peer_port, flow, buffer);
    }
}

static bool can_send(const struct node *node)
{
    return node->is_switch || carries(&node->ports[1]);
}

static unsigned port_of(const struct node *node)
{
    return node->is_switch ? 0 : node->ports[1].peer_port;
}

static unsigned sl_between(const struct world *world, const struct node *from,
                           const struct node *to)
{
    return world
        ->sls[switch_of(from) - world->nodes][switch_of(to) - world->nodes];
}

/* With 'to', only those send that hold the flow's SL for it. */
static void add_flow(struct graph *graph, struct flow flow,
                     const struct node *to)
{
    graph->walk++;
    FOR_EACH_NODE (node, graph->world, n_nodes)
        if (can_send(node) &&
            (!to || sl_between(graph->world, node, to) == flow.sl))
            follow(graph, switch_of(node), port_of(node), flow, NO_BUFFER);
}

static bool closes_cycle(struct graph *graph, const struct node *node,
                         unsigned out, unsigned vl)
{
    unsigned buffer = buffer_of(graph->world, node, out, vl);
    const struct node *next = node->ports[out].peer;

    if (graph->colour[buffer])
        return graph->colour[buffer] == 1;
    graph->colour[buffer] = 1;
    for (unsigned onward = 1; onward <= next->n_ports; onward++)
        GL_FOR_EACH_BIT (next_vl, graph->waits[buffer][onward])
            if (closes_cycle(graph, next, onward, next_vl)) {
                trace(graph->world, "  waits: %lx port %u VL %u",
                      (unsigned long)node->guid, out, vl);
                return true;
            }
    graph->colour[buffer] = 2;
    return false;
}

static bool has_credit_loop(struct world *world)
{
    static struct graph graph;
    size_t n_buffers = (size_t)world->n_switches * (MOST_PORTS + 1) * N_VLS;
    bool is_by_pair = world->options.sls > 1;

    graph.world = world;
    graph.walk = 0;
    memset(graph.waits, 0, n_buffers * sizeof(*graph.waits));
    memset(graph.seen_in, 0, n_buffers * sizeof(*graph.seen_in));
    memset(graph.colour, 0, n_buffers);
    FOR_EACH_NODE (to, world, n_nodes) {
        unsigned sls = is_by_pair ? 0 : UNICAST_SLS;

        for (unsigned sw = 0; is_by_pair && sw < world->n_switches; sw++)
            sls |= 1U << GL_MIN(sl_between(world, &world->nodes[sw], to),
                                GL_N_SLS) &
                   UINT16_MAX;
        GL_FOR_EACH_BIT (sl, sls)
            add_flow(&graph, (struct flow){sl, to->lid, 0},
                     is_by_pair ? to : NULL);
    }
    for (unsigned group = 0; group < N_GROUPS; group++)
        add_flow(&graph, (struct flow){0, 0, mlid_offset(group)}, NULL);
    add_flow(&graph, (struct flow){0, 0, 1}, NULL);
    FOR_EACH_NODE (node, world, n_switches)
        for (unsigned out = 1; out <= node->n_ports; out++)
            for (unsigned vl = 0; vl < world->vls; vl++)
                if (graph.seen_in[buffer_of(world, node, out, vl)] &&
                    closes_cycle(&graph, node, out, vl))
                    return true;
    return false;
}

static bool reaches(const struct node *node, unsigned in, struct flow flow,
                    const struct node *to, unsigned hops_left)
{
    GL_FOR_EACH_BIT (out, out_ports(node, flow) & ((2U << node->n_ports) - 1)) {
        const struct port *port = &node->ports[out];

        if (!out ? node == to
                 : vl_of(node, in, out, flow.sl) < N_VLS &&
                       (port->peer->is_switch
                            ? hops_left && reaches(port->peer, port->peer_port,
                                                   flow, to, hops_left - 1)
                            : port->peer == to))
            return true;
    }
    return false;
}

static bool arrives(const struct world *world, const struct node *from,
                    const struct node *to)
{
    struct flow flow = {
        world->options.sls > 1 ? sl_between(world, from, to) % GL_N_SLS : 0,
        to->lid, 0};

    return from == to ||
           reaches(switch_of(from), port_of(from), flow, to, MOST_SWITCHES);
}

static void mark_connected(const struct world *world, const struct node *node,
                           bool *is_connected)
{
    is_connected[node - world->nodes] = true;
    for (unsigned number = 1; number <= node->n_ports; number++)
        if (carries(&node->ports[number]) &&
            !is_connected[node->ports[number].peer - world->nodes])
            mark_connected(world, node->ports[number].peer, is_connected);
}

static bool is_whole(struct world *world, bool with_groups)
{
    bool is_connected[MOST_NODES] = {0};

    mark_connected(world, world->manager.host, is_connected);
    FOR_EACH_NODE (from, world, n_nodes)
        FOR_EACH_NODE (to, world, n_nodes) {
            if (from == to || !is_connected[from - world->nodes] ||
                !is_connected[to - world->nodes])
                continue;

            bool ok = arrives(world, from, to), has_route = ok;

            GL_FOR_EACH_BIT (group,
                             with_groups ? from->groups & to->groups : 0U)
                ok = ok && reaches(switch_of(from), port_of(from),
                                   (struct flow){0, 0, mlid_offset(group)}, to,
                                   MOST_SWITCHES);
            if (!ok) {
                trace(world, "%lx does not reach %lx by %s",
                      (unsigned long)from->guid, (unsigned long)to->guid,
                      has_route ? "multicast" : "unicast");
                return false;
            }
        }
    return true;
}

/* Returns whether any route that has worked all through the sweep has stopped.
 */
static bool drop_stopped_routes(struct world *world)
{
    bool has_stopped = false;

    for (unsigned sw = 0; sw < world->n_switches; sw++)
        for (unsigned to = 0; to < world->n_nodes; to++)
            if (world->arrives[sw][to] &&
                !arrives(world, &world->nodes[sw], &world->nodes[to])) {
                trace(world, "%lx lacks LID %u",
                      (unsigned long)world->nodes[sw].guid,
                      world->nodes[to].lid);
                world->arrives[sw][to] = false;
                has_stopped = true;
            }
    return has_stopped;
}

/* An island that joins brings broken routes with it. */
static bool has_idle_switch(struct world *world)
{
    bool is_connected[MOST_NODES] = {0};

    mark_connected(world, world->manager.host, is_connected);
    FOR_EACH_NODE (node, world, n_switches)
        if (!is_connected[node - world->nodes] && node->top)
            return true;
    return false;
}

void note_arrivals(struct world *world)
{
    world->was_whole =
        !world->is_tainted && !has_idle_switch(world) && is_whole(world, false);
    world->lacked_routes = world->was_whole && !is_whole(world, true);
    FOR_EACH_NODE (node, world, n_switches)
        world->lacked_routes |= !node->top && !node->is_off;
    for (unsigned sw = 0; world->was_whole && sw < world->n_switches; sw++)
        for (unsigned to = 0; to < world->n_nodes; to++)
            world->arrives[sw][to] =
                arrives(world, &world->nodes[sw], &world->nodes[to]);
}

/* The routes to a switch that joins are broken ones too, as are those of a
 * group that is cut in two.  A new manager may find no multicast tree for the
 * routes as they are, and a fresh layout is the site's consent.  The log must
 * tell. */
static bool may_halt(const struct world *world)
{
    const struct gl_attempt *attempt = &world->manager.engine->attempt;

    return attempt->n_halted &&
           (world->lacked_routes || !world->manager.has_swept ||
            attempt->laid_out_afresh);
}

void judge_packet(struct world *world)
{
    if (!world->is_tainted && !world->failure && has_credit_loop(world)) {
        trace_misbeliefs(world);
        fail(world, "a packet has closed a credit loop");
    }
    if (world->was_whole && !world->has_changed && !world->is_tainted &&
        drop_stopped_routes(world) && !may_halt(world))
        fail(world, "a working route has stopped, though none was broken");
}

void judge_activation(struct world *world)
{
    if (!world->is_tainted && has_unproved_groups(world))
        fail(world, "a group crosses a link that no proof has");
}

void judge_green(struct world *world)
{
    if (world->has_changed || world->is_tampered)
        return;
    world->is_tainted = has_credit_loop(world);
    if (world->is_tainted && !has_idle_switch(world))
        fail(world, "the status is green over a credit loop");
    if (!is_whole(world, true))
        fail(world, "the status is green over broken routes");
    if (trace_misbeliefs(world))
        fail(world, "the status is green over tables that it is wrong about");
}

void judge_rest(struct world *world)
{
    FOR_EACH_NODE (node, world, n_nodes)
        for (unsigned number = 1; number <= node->n_ports; number++)
            if (node->ports[number].peer &&
                node->ports[number].state != GL_STATE_ACTIVE)
                fail(world, "a link stays idle after the faults have stopped");
    world->is_tampered = false;
    judge_green(world);
}
