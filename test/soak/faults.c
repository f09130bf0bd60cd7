/* What goes wrong, at any packet. */
#include "world.h"

static struct node *any_switch(struct world *world)
{
    return &world->nodes[pick(world, world->n_switches)];
}

static struct node *any_host(struct world *world)
{
    return &world->nodes[world->n_switches +
                         pick(world, world->n_nodes - world->n_switches)];
}

/* Parts come back more readily than they go. */
static bool flip(struct world *world, bool *is_bad)
{
    bool flips = *is_bad || !pick(world, 3);

    *is_bad ^= flips;
    return flips;
}

static void toggle_cable(struct world *world, struct node *node,
                         unsigned number)
{
    if (!flip(world, &node->ports[number].is_unplugged) && pick(world, 4))
        return;
    trace(world, "cable of %lx port %u: unplugged %d",
          (unsigned long)node->guid, number, node->ports[number].is_unplugged);
    retrain(world, node, number);
}

static void toggle_muteness(struct world *world, struct node *node,
                            unsigned number)
{
    struct port *port = &node->ports[number];

    if (!port->peer || !flip(world, &port->is_mute))
        return;
    if (!port->is_mute || pick(world, 2))
        far_end(port)->is_mute = port->is_mute;
    trace(world, "%lx port %u: mute %d", (unsigned long)node->guid, number,
          port->is_mute);
}

static void restart(struct world *world, struct node *node)
{
    trace(world, "%lx restarts: off %d", (unsigned long)node->guid,
          node->is_off);
    node->is_silent = false;
    wipe(world, node);
}

static void tamper(struct world *world, struct node *node)
{
    unsigned port = 1 + pick(world, node->n_ports), kind = pick(world, 3);

    trace(world, "table %u of %lx is tampered with", kind,
          (unsigned long)node->guid);
    world->is_tampered = world->is_tainted = true;
    if (kind == 0)
        node->lft[any_host(world)->lid] = (uint8_t)port;
    else if (kind == 1)
        node->mft[0][port / GL_MFT_PORTS][0] ^=
            (uint16_t)(1U << port % GL_MFT_PORTS);
    else
        node->sl2vl[pick(world, node->n_ports + 1U)][port] =
            pick(world, 2) ? 0 : GL_N_SLS - 1;
}

/* It has flooded a group that this one does not know, and scrambled routes. */
static void leave_other_tables(struct world *world)
{
    world->is_tampered = world->is_tainted = world->manager.is_killed = true;
    FOR_EACH_NODE (node, world, n_switches) {
        node->mft[0][0][1] = (uint16_t)((2U << GL_MIN(node->n_ports, 15)) - 2);
        node->lft[any_host(world)->lid] =
            (uint8_t)(1 + pick(world, node->n_ports));
    }
}

static void toggle_drain(struct world *world, const struct node *node)
{
    struct drains *listed = &world->manager.disk->listed;

    if (listed->count)
        listed->count--;
    else
        listed->parts[listed->count++] = (struct gl_part){
            node->guid,
            (uint8_t)(pick(world, 2) * pick(world, node->n_ports + 1U))};
    trace(world, "%u parts are drained", listed->count);
    world->manager.is_reroute_due = true;
}

/* On per-pair layers that gives new SLs, so no client may be running. */
static void ask_for_layout(struct world *world)
{
    trace(world, "a fresh layout is asked for");
    world->manager.disk->has_fresh_marker = world->options.sls <= 1;
    world->manager.is_reroute_due = true;
}

static void toggle_class(struct world *world)
{
    world->named_sls ^= (uint16_t)(world->has_qos << (pick(world, 2) ? 1 : 9));
    trace(world, "the partitions name SLs %#x", world->named_sls);
    world->manager.is_reroute_due = true;
}

static void send_false_trap(struct manager *manager, const struct node *node)
{
    manager->is_sweep_due = true;
    if (manager->n_traps < MOST_SWITCHES)
        manager->traps[manager->n_traps++] = node->lid;
}

/* Returns false for a trouble that strikes elsewhere. */
static bool strike(struct world *world, enum trouble trouble)
{
    struct node *node = any_switch(world);

    switch (trouble) {
    case CABLES:
        toggle_cable(world, node, 1 + pick(world, node->n_ports));
        return true;
    case HOSTS:
        toggle_cable(world, any_host(world), 1);
        return true;
    case POWER:
        if (flip(world, &node->is_off))
            restart(world, node);
        return true;
    case REBOOTS:
        restart(world, pick(world, 4) ? node : any_host(world));
        return true;
    case SILENCE:
        flip(world, &node->is_silent);
        trace(world, "%lx: silent %d", (unsigned long)node->guid,
              node->is_silent);
        return true;
    case MUTE_PORTS:
        toggle_muteness(world, node, 1 + pick(world, node->n_ports));
        return true;
    case REFUSALS:
        node->refused =
            node->refused || pick(world, 2)
                ? 0
                : (uint8_t)(1U << pick(world, GL_ATTR_ARBITRATION + 1));
        trace(world, "%lx refuses %x", (unsigned long)node->guid,
              node->refused);
        return true;
    case TRAPS:
        send_false_trap(&world->manager, node);
        return true;
    case DRAINS:
        toggle_drain(world, node);
        return true;
    case NEW_LAYOUTS:
        ask_for_layout(world);
        return true;
    case NEW_CLASSES:
        toggle_class(world);
        return true;
    case TAMPERING:
        tamper(world, node);
        return true;
    case KILLS:
    case FAILOVERS:
        world->manager.is_killed |= !pick(world, 3);
        return true;
    case OTHER_MANAGER:
        if (!pick(world, 8))
            leave_other_tables(world);
        return true;
    default:
        return false;
    }
}

void make_fault(struct world *world)
{
    enum trouble trouble = pick(world, N_TROUBLES);

    while (!has_trouble(world, trouble) || !strike(world, trouble))
        trouble = pick(world, N_TROUBLES);
    world->n_events++;
    world->has_changed = true;
    world->was_whole = false;
}

void make_fault_by_chance(struct world *world)
{
    if (world->troubles && world->packets_a_fault &&
        !pick(world, world->packets_a_fault))
        make_fault(world);
}

bool is_lost(struct world *world)
{
    return has_trouble(world, LOSSES) && pick(world, 100) < world->loss_percent;
}

void end_troubles(struct world *world)
{
    world->troubles = 0;
    world->has_changed = true;
    FOR_EACH_NODE (node, world, n_nodes) {
        node->is_silent = false;
        node->refused = 0;
        if (node->is_off && flip(world, &node->is_off))
            restart(world, node);
        for (unsigned number = 1; number <= node->n_ports; number++) {
            node->ports[number].is_mute = false;
            if (node->ports[number].is_unplugged)
                toggle_cable(world, node, number);
        }
    }
    world->manager.is_sweep_due = true;
}
