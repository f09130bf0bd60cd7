/* The switches, the hosts and their cables. */
#include <stdlib.h>
#include <string.h>

#include "model/generate.h"
#include "world.h"

/* So that a small fabric still has several LFT blocks. */
enum { BETWEEN_LIDS = 4 };

static void join(struct node *a, unsigned a_port, struct node *b,
                 unsigned b_port)
{
    a->ports[a_port].peer = b;
    a->ports[a_port].peer_port = (uint8_t)b_port;
    b->ports[b_port].peer = a;
    b->ports[b_port].peer_port = (uint8_t)a_port;
}

static struct node *add_node(struct world *world, uint64_t guid,
                             unsigned n_ports)
{
    if (world->n_nodes == MOST_NODES || n_ports > MOST_PORTS)
        abort();

    struct node *node = &world->nodes[world->n_nodes];

    node->guid = guid;
    node->n_ports = (uint8_t)n_ports;
    node->lid = (uint16_t)(1 + BETWEEN_LIDS * world->n_nodes);
    node->is_switch = world->n_nodes++ < world->n_switches;
    node->groups = node->is_switch ? 0 : (uint8_t)pick(world, 1 << N_GROUPS);
    return node;
}

void build_fabric(struct world *world, const char *spec)
{
    struct gl_error err;
    struct gl_fabric *fabric = gl_generate(spec, 0, &err);

    if (!fabric || fabric->n_switches > MOST_SWITCHES)
        abort();
    world->n_switches = fabric->n_switches;
    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++)
        add_node(world, fabric->switches[sw].guid,
                 fabric->switches[sw].n_ports);
    for (const struct gl_end *end = fabric->ends;
         end < fabric->ends + fabric->n_ends; end++)
        if (end->port)
            join(&world->nodes[end->sw], end->port,
                 add_node(world, end->guid, 1), 1);
    for (const struct gl_channel *link = fabric->channels;
         link < fabric->channels + fabric->n_channels; link++)
        join(&world->nodes[link->from], link->from_port,
             &world->nodes[link->to], link->to_port);
    gl_fabric_free(fabric);
    FOR_EACH_NODE (node, world, n_nodes)
        wipe(world, node);
}

/* A reset need not clear the LFT, since its top is 0.  The manager may put the
 * groups back before it hears of the reset. */
void wipe(struct world *world, struct node *node)
{
    gl_sl2vl plain = 0;

    for (unsigned sl = 0; sl < GL_N_SLS; sl++)
        plain |= (gl_sl2vl)(sl % world->vls) << 4 * sl;
    node->top = 0;
    memset(node->lft,
           pick(world, 2) ? GL_NO_PORT : 1 + (int)pick(world, node->n_ports),
           sizeof(node->lft));
    if (pick(world, 2))
        memset(node->mft, 0, sizeof(node->mft));
    for (unsigned out = 0; out <= node->n_ports; out++) {
        struct port *port = &node->ports[out];

        for (unsigned in = 0; in <= node->n_ports; in++)
            node->sl2vl[in][out] = plain;
        for (unsigned i = 0; i < N_ARBITRATION_ENTRIES; i++) {
            port->arbitration[0][i] =
                (struct gl_vl_weight){(uint8_t)i, i < world->vls};
            port->arbitration[1][i] = (struct gl_vl_weight){0};
        }
        port->vls = (uint8_t)(pick(world, 2) ? world->vls : 1);
        if (out)
            retrain(world, node, out);
    }
}

static void send_trap(struct world *world, const struct node *node)
{
    struct manager *manager = &world->manager;

    if (!node->is_switch || node->is_off || node->is_silent ||
        (has_trouble(world, TRAPS) && pick(world, 2)))
        return;
    manager->is_sweep_due = true;
    if (manager->n_traps < MOST_SWITCHES)
        manager->traps[manager->n_traps++] = node->lid;
}

void retrain(struct world *world, struct node *node, unsigned number)
{
    struct port *port = &node->ports[number];

    port->state = GL_STATE_DOWN;
    if (!port->peer)
        return;

    bool trains = !port->is_unplugged && !far_end(port)->is_unplugged &&
                  !node->is_off && !port->peer->is_off;

    port->state = far_end(port)->state = trains ? GL_STATE_INIT : GL_STATE_DOWN;
    send_trap(world, node);
    send_trap(world, port->peer);
}

struct node *follow_route(const struct world *world,
                          const struct gl_directed_route *route)
{
    struct node *node = world->manager.host;

    for (unsigned hop = 1; hop <= route->n_hops; hop++) {
        const struct port *port = &node->ports[route->ports[hop]];

        if (port->state == GL_STATE_DOWN || (hop > 1 && !node->is_switch))
            return NULL;
        node = port->peer;
    }
    return node->is_silent ? NULL : node;
}

static bool set_port(struct world *world, struct node *node, unsigned number,
                     struct gl_port_setting setting)
{
    struct port *port = &node->ports[number];

    if ((setting.state == GL_STATE_ARMED && port->state != GL_STATE_INIT) ||
        (setting.state == GL_STATE_ACTIVE &&
         (port->state != GL_STATE_ARMED ||
          far_end(port)->state < GL_STATE_ARMED)))
        return false;
    if (setting.vls)
        port->vls = setting.vls;
    if (setting.state == GL_STATE_DOWN) {
        world->has_changed = true;
        retrain(world, node, number);
    } else if (setting.state) {
        port->state = setting.state;
    }
    return true;
}

/* Chips differ on whether this covers their own port. */
static void set_bulk(struct node *node, const struct gl_smp *smp)
{
    for (unsigned out = 1; out <= node->n_ports; out++)
        for (unsigned in = node->guid % 2; in <= node->n_ports; in++)
            if ((smp->port == GL_ALL_PORTS || smp->port == out) &&
                (!smp->index || smp->index == in))
                node->sl2vl[in][out] = smp->data.sl2vl;
}

static void *table_of(struct node *node, const struct gl_smp *smp)
{
    switch (smp->attribute) {
    case GL_ATTR_LFT_TOP:
        return &node->top;
    case GL_ATTR_LFT:
        return &node->lft[(size_t)smp->index * GL_LFT_BLOCK];
    case GL_ATTR_MFT:
        return node->mft[smp->index][smp->port];
    case GL_ATTR_SL2VL:
        return &node->sl2vl[smp->index][smp->port];
    default:
        return node->ports[smp->port].arbitration[smp->index / 2];
    }
}

static bool execute(struct world *world, struct node *node,
                    const struct gl_smp *smp, union gl_payload *answer)
{
    bool sets = smp->is_set && !smp->only_asks, ok = true;

    *answer = smp->data;
    if (smp->attribute == GL_ATTR_PORT) {
        const struct port *port = &node->ports[smp->port];

        ok = !sets || set_port(world, node, smp->port, smp->data.port);
        sets &= carries(port);
        if (sets)
            judge_activation(world);
        answer->port = (struct gl_port_setting){port->state, port->vls};
    } else if (smp->attribute == GL_ATTR_BULK_SL2VL) {
        set_bulk(node, smp);
    } else if (sets) {
        sets = memcmp(table_of(node, smp), &smp->data, smp->size) != 0 &&
               smp->attribute != GL_ATTR_ARBITRATION;
        memcpy(table_of(node, smp), &smp->data, smp->size);
    } else {
        memcpy(answer, table_of(node, smp), smp->size);
    }
    if (sets)
        judge_packet(world);
    return ok;
}

void deliver(struct world *world, struct gl_smp *smp, union gl_payload *answer)
{
    struct node *node = follow_route(world, smp->route);
    bool refuses = node && node->refused >> smp->attribute & 1;

    world->n_packets++;
    world->now += 0.001;
    trace(world, "  %s %u at %lx port %u index %u: %016lx",
          smp->is_set && !smp->only_asks ? "set" : "get", smp->attribute,
          (unsigned long)smp->guid, smp->port, smp->index,
          (unsigned long)smp->data.sl2vl);
    if (node && node->guid != smp->guid)
        fail(world, "an SMP has reached another node than it was meant for");
    if (!node || is_lost(world)) {
        smp->outcome = GL_LOST;
    } else if (refuses && pick(world, 4)) {
        smp->outcome = GL_REFUSED;
    } else {
        smp->outcome = execute(world, node, smp, answer) && !refuses
                           ? GL_ANSWERED
                           : GL_REFUSED;
        if (is_lost(world))
            smp->outcome = GL_LOST;
    }
    world->was_whole &= smp->outcome == GL_ANSWERED;
    if (smp->outcome != GL_ANSWERED)
        trace(world, "  %s", smp->outcome == GL_LOST ? "lost" : "refused");
}
