/* Checks that a topology is whole and agrees with itself.  Every source gives
 * each cable from both ends, so a lost or cut line shows as half a cable. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/util.h"
#include "io/lines.h"
#include "io/topology.h"

static bool check_described(const struct gl_topology *topology,
                            struct gl_error *err)
{
    for (uint32_t i = 0; i < topology->n_nodes; i++) {
        const struct gl_ib_node *node = topology->nodes[i];

        if (!node->description)
            return gl_fail_at(err, topology->source, node->line,
                              "a cable leads to \"%s\", which is never "
                              "described; the input is truncated or the name "
                              "is wrong",
                              node->id);
    }
    return true;
}

static bool check_far_end(const struct gl_topology *topology,
                          const struct gl_ib_node *node, unsigned number,
                          struct gl_error *err)
{
    const struct gl_port *port = &node->ports[number];
    const struct gl_ib_node *peer = port->peer;
    const struct gl_port *far =
        port->peer_port <= peer->n_ports ? &peer->ports[port->peer_port] : NULL;

    if (far == port)
        return gl_fail_at(err, topology->source, port->line,
                          "port %u of \"%s\" is cabled to itself", number,
                          node->id);
    if (!far || !far->peer)
        return gl_fail_at(err, topology->source, port->line,
                          "a cable leads to port %u of \"%s\" (line %u), which "
                          "lists none there; the input is truncated or lacks "
                          "a line",
                          port->peer_port, peer->id, peer->line);
    if (far->peer != node || far->peer_port != number)
        return gl_fail_at(err, topology->source, port->line,
                          "a cable leads to port %u of \"%s\", but line %u "
                          "cables that port to port %u of \"%s\"",
                          port->peer_port, peer->id, far->line, far->peer_port,
                          far->peer->id);

    const struct gl_port *owner =
        peer->kind == GL_NODE_SWITCH ? &peer->ports[0] : far;

    if (port->peer_lid && owner->lid && port->peer_lid != owner->lid)
        return gl_fail_at(err, topology->source, port->line,
                          "\"%s\" has LID %u here but %u on line %u", peer->id,
                          port->peer_lid, owner->lid, owner->line);
    return true;
}

static uint8_t lesser_known(uint8_t a, uint8_t b)
{
    return a && b ? GL_MIN(a, b) : GL_MAX(a, b);
}

/* FDR10 looks like QDR at an end that does not answer the vendor's query. */
static bool modes_conflict(struct gl_link_mode a, struct gl_link_mode b)
{
    bool hidden_fdr10 = GL_MIN(a.speed, b.speed) == GL_QDR &&
                        GL_MAX(a.speed, b.speed) == GL_FDR10;

    return (a.lanes && b.lanes && a.lanes != b.lanes) ||
           (a.speed && b.speed && a.speed != b.speed && !hidden_fdr10);
}

/* The ends were read at different moments, and the slower one counts. */
static void settle_mode(struct gl_topology *topology, struct gl_port *port)
{
    struct gl_port *far = &port->peer->ports[port->peer_port];
    struct gl_link_mode a = port->mode, b = far->mode;

    if (!port->negotiates && !far->negotiates && modes_conflict(a, b) &&
        !topology->n_uneven_modes++)
        topology->uneven_line = port->line;
    port->mode = far->mode = (struct gl_link_mode){
        lesser_known(a.lanes, b.lanes), lesser_known(a.speed, b.speed)};
}

static bool join_cables(struct gl_topology *topology, uint8_t *top_speed,
                        struct gl_error *err)
{
    uint32_t link_ends = 0;

    for (uint32_t i = 0; i < topology->n_nodes; i++) {
        struct gl_ib_node *node = topology->nodes[i];

        topology->n_switches += node->kind == GL_NODE_SWITCH;
        for (unsigned number = 1; number <= node->n_ports; number++) {
            struct gl_port *port = &node->ports[number];

            if (!port->peer)
                continue;
            if (!check_far_end(topology, node, number, err))
                return false;
            settle_mode(topology, port);
            *top_speed = GL_MAX(*top_speed, port->mode.speed);
            if (node->kind != GL_NODE_SWITCH)
                topology->n_end_ports++;
            else if (port->peer->kind == GL_NODE_SWITCH)
                link_ends++;
        }
    }
    topology->n_links = link_ends / 2;
    return link_ends || topology->n_end_ports ||
           gl_fail_at(err, topology->source, topology->nodes[0]->line,
                      "no cable follows this node; the input is truncated");
}

/* A speed that a tool cannot name is newer than the tool, so it is not slow. */
static void guess_modes(struct gl_topology *topology, uint8_t top_speed)
{
    for (uint32_t i = 0; i < topology->n_nodes; i++) {
        struct gl_ib_node *node = topology->nodes[i];

        for (unsigned number = 1; number <= node->n_ports; number++) {
            struct gl_port *port = &node->ports[number];

            if (!port->peer || gl_link_rate(port->mode))
                continue;
            if (!port->mode.lanes)
                port->mode.lanes = 4;
            if (!port->mode.speed)
                port->mode.speed = top_speed;
            port->peer->ports[port->peer_port].mode = port->mode;
            topology->n_guessed_modes++;
        }
    }
}

static int switches_first(const void *left, const void *right)
{
    const struct gl_ib_node *a = *(struct gl_ib_node *const *)left;
    const struct gl_ib_node *b = *(struct gl_ib_node *const *)right;
    int order =
        GL_COMPARE(a->kind != GL_NODE_SWITCH, b->kind != GL_NODE_SWITCH);

    return order ? order : GL_COMPARE(a->guid, b->guid);
}

static struct gl_ib_node *find_among(const struct gl_topology *topology,
                                     enum gl_node_kind kind, uint64_t guid)
{
    const struct gl_ib_node node = {.kind = kind, .guid = guid}, *key = &node;
    struct gl_ib_node **found =
        bsearch(&key, topology->nodes, topology->n_nodes,
                sizeof(struct gl_ib_node *), switches_first);

    return found ? *found : NULL;
}

struct gl_ib_node *gl_topology_find(const struct gl_topology *topology,
                                    uint64_t guid)
{
    struct gl_ib_node *sw = find_among(topology, GL_NODE_SWITCH, guid);

    return sw ? sw : find_among(topology, GL_NODE_ADAPTER, guid);
}

static bool sort_nodes(struct gl_topology *topology, struct gl_error *err)
{
    qsort(topology->nodes, topology->n_nodes, sizeof(struct gl_ib_node *),
          switches_first);
    for (uint32_t i = 0; i < topology->n_nodes; i++) {
        struct gl_ib_node *node = topology->nodes[i];
        const struct gl_ib_node *first = gl_topology_find(topology, node->guid);

        if (first != node)
            return gl_fail_at(err, topology->source, node->line,
                              "\"%s\" has GUID 0x%016" PRIx64 ", as \"%s\" on "
                              "line %u has; give each node its own",
                              node->id, node->guid, first->id, first->line);
        if (node->kind == GL_NODE_SWITCH && !node->ports[0].guid)
            node->ports[0].guid = node->guid;
    }
    return true;
}

bool gl_topology_finish(struct gl_topology *topology, struct gl_error *err)
{
    uint8_t top_speed = GL_SDR;

    if (!topology->n_nodes)
        return gl_fail_at(err, topology->source, 0,
                          "no fabric found; expected ibnetdiscover output, its "
                          "-p port list, iblinkinfo output, an ibsim net file, "
                          "ibdiagnet2.net_dump or "
                          "opensm-subnet.lst");
    if (!check_described(topology, err) ||
        !join_cables(topology, &top_speed, err))
        return false;
    guess_modes(topology, top_speed);
    return sort_nodes(topology, err);
}
