/* LIDs for a topology whose source has none, or other ones than are wanted. */
#include "base/util.h"
#include "io/lines.h"
#include "io/topology.h"

struct owner {
    const struct gl_ib_node *node;
    struct gl_port *port;
};

struct lid_space {
    const struct gl_topology *topology;
    struct owner *ports; /* All that need LIDs, hosts first. */
    uint32_t n_ports;
    uint32_t *taken; /* By LID: an index into 'ports', or GL_NONE. */
};

static void list_ports(struct lid_space *space)
{
    const struct gl_topology *topology = space->topology;

    for (uint32_t i = 0; i < topology->n_nodes; i++) {
        const struct gl_ib_node *node =
            topology->nodes[(i + topology->n_switches) % topology->n_nodes];

        for (unsigned number = 0; number <= node->n_ports; number++)
            if (gl_port_has_lids(node, number))
                space->ports[space->n_ports++] =
                    (struct owner){node, &node->ports[number]};
    }
}

/* The first LID of the range that is taken or too high, or 0. */
static unsigned first_obstacle(const struct lid_space *space, unsigned base,
                               unsigned lmc)
{
    for (unsigned lid = base; lid < base + (1U << lmc); lid++)
        if (lid > GL_MAX_LID || space->taken[lid] != GL_NONE)
            return lid;
    return 0;
}

static void take(struct lid_space *space, uint32_t owner)
{
    const struct gl_port *port = space->ports[owner].port;

    for (unsigned offset = 0; offset < 1U << port->lmc; offset++)
        space->taken[port->lid + offset] = owner;
}

static void release_all(struct lid_space *space)
{
    for (unsigned lid = 0; lid <= GL_MAX_LID; lid++)
        space->taken[lid] = GL_NONE;
}

static bool take_given_lids(struct lid_space *space, struct gl_error *err)
{
    release_all(space);
    for (uint32_t i = 0; i < space->n_ports; i++) {
        const struct owner *owner = &space->ports[i];
        const struct gl_port *port = owner->port;
        unsigned obstacle;

        if (!port->lid)
            continue;
        if (port->lid % (1U << port->lmc))
            return gl_fail_at(err, space->topology->source, port->line,
                              "LID %u of \"%s\" is not a multiple of %u, as "
                              "LMC %u requires",
                              port->lid, owner->node->id, 1U << port->lmc,
                              port->lmc);
        obstacle = first_obstacle(space, port->lid, port->lmc);
        if (obstacle > GL_MAX_LID)
            return gl_fail_at(err, space->topology->source, port->line,
                              "LID %u is above the limit of %d", obstacle,
                              GL_MAX_LID);
        if (obstacle) {
            const struct owner *other = &space->ports[space->taken[obstacle]];

            return gl_fail_at(err, space->topology->source, port->line,
                              "\"%s\" has LID %u, as \"%s\" on line %u has; "
                              "discover the fabric again after a sweep",
                              owner->node->id, obstacle, other->node->id,
                              other->port->line);
        }
        take(space, i);
    }
    return true;
}

static bool fill_gaps(struct lid_space *space)
{
    unsigned next[GL_MAX_LMC + 1] = {0};

    for (uint32_t i = 0; i < space->n_ports; i++) {
        struct gl_port *port = space->ports[i].port;
        unsigned *base = &next[port->lmc];

        if (port->lid)
            continue;
        do
            *base += 1U << port->lmc;
        while (*base <= GL_MAX_LID && first_obstacle(space, *base, port->lmc));
        if (*base > GL_MAX_LID)
            return false;
        port->lid = (uint16_t)*base;
        take(space, i);
    }
    return true;
}

static bool assign(struct lid_space *space, unsigned lmc, struct gl_error *err)
{
    const struct gl_topology *topology = space->topology;
    uint64_t needed = 0;

    list_ports(space);
    if (!take_given_lids(space, err))
        return false;
    for (uint32_t i = 0; lmc != GL_KEEP_LMC && i < space->n_ports; i++) {
        struct gl_port *port = space->ports[i].port;
        bool is_host = i < topology->n_end_ports;

        /* A switch has several LIDs only if the site gave it several. */
        if (is_host || port->lmc)
            port->lmc = (uint8_t)lmc;
    }
    if (take_given_lids(space, err) && fill_gaps(space))
        return true;
    release_all(space);
    for (uint32_t i = 0; i < space->n_ports; i++) {
        space->ports[i].port->lid = 0;
        needed += 1U << space->ports[i].port->lmc;
    }
    return fill_gaps(space) ||
           gl_fail_at(err, topology->source, 0,
                      "%llu LIDs do not fit the limit of %d; lower the LMC",
                      (unsigned long long)needed, GL_MAX_LID);
}

bool gl_topology_assign_lids(struct gl_topology *topology, unsigned lmc,
                             struct gl_error *err)
{
    struct gl_arena scratch = {0};
    struct lid_space space = {
        .topology = topology,
        .ports = GL_NEW(&scratch, topology->n_switches + topology->n_end_ports,
                        struct owner),
        .taken = GL_NEW(&scratch, GL_MAX_LID + 1, uint32_t),
    };
    bool ok = scratch.failed ? gl_fail_memory(err, "the LIDs")
                             : assign(&space, lmc, err);

    gl_arena_release(&scratch);
    return ok;
}
