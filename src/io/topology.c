/* Building a topology, and turning it into a fabric. */
#include "io/topology.h"

#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "io/lines.h"
#include "io/text.h"

struct gl_topology *gl_topology_create(const char *source, struct gl_error *err)
{
    struct gl_arena memory = {0};
    struct gl_topology *topology = GL_NEW(&memory, 1, struct gl_topology);
    struct gl_ib_node **nodes =
        GL_NEW(&memory, GL_MAX_LID, struct gl_ib_node *);
    const char *name = gl_printable(&memory, source);

    if (!topology || memory.failed) {
        gl_arena_release(&memory);
        gl_fail_memory(err, "the topology");
        return NULL;
    }
    *topology =
        (struct gl_topology){.source = name, .nodes = nodes, .memory = memory};
    return topology;
}

static void keep_node(void *node)
{
    (void)node; /* The arena owns it. */
}

void gl_topology_free(struct gl_topology *topology)
{
    if (topology) {
        tdestroy(topology->index, keep_node);
        gl_arena_release(&topology->memory);
    }
}

static int by_id(const void *left, const void *right)
{
    const struct gl_ib_node *a = left, *b = right;

    return strcmp(a->id, b->id);
}

struct gl_ib_node *gl_topology_node(struct gl_topology *topology,
                                    const char *id, unsigned line,
                                    struct gl_error *err)
{
    const struct gl_ib_node key = {.id = id};
    struct gl_ib_node **found = tfind(&key, &topology->index, by_id);

    if (found)
        return *found;
    if (topology->n_nodes == GL_MAX_LID) {
        gl_fail_at(err, topology->source, line,
                   "more nodes than a subnet's limit of %d LIDs", GL_MAX_LID);
        return NULL;
    }

    struct gl_ib_node *node = GL_NEW(&topology->memory, 1, struct gl_ib_node);
    size_t size = strlen(id) + 1;
    char *copy = GL_NEW(&topology->memory, size, char);

    if (node && copy) {
        *node = (struct gl_ib_node){.id = memcpy(copy, id, size), .line = line};
        if (tsearch(node, &topology->index, by_id))
            return topology->nodes[topology->n_nodes++] = node;
    }
    gl_fail_memory(err, "the topology");
    return NULL;
}

struct gl_ib_node *gl_topology_node_by_guid(struct gl_topology *topology,
                                            enum gl_node_kind kind,
                                            uint64_t guid, unsigned line,
                                            struct gl_error *err)
{
    char id[sizeof("S-0123456789abcdef")];
    struct gl_ib_node *node;

    (void)snprintf(id, sizeof(id), "%c-%016" PRIx64, "SHR"[kind], guid);
    node = gl_topology_node(topology, id, line, err);
    if (node) {
        node->kind = kind;
        node->guid = guid;
    }
    return node;
}

/* A port list reveals a node's ports one by one, so the room doubles. */
static void make_room(struct gl_arena *memory, struct gl_ib_node *node,
                      unsigned n_ports)
{
    unsigned room = GL_MAX(n_ports + 1, 2 * node->port_room);
    struct gl_port *ports = GL_NEW(memory, room, struct gl_port);

    if (!ports)
        return;
    if (node->ports)
        memcpy(ports, node->ports, node->port_room * sizeof(*ports));
    node->ports = ports;
    node->port_room = room;
}

bool gl_topology_describe(struct gl_topology *topology, struct gl_ib_node *node,
                          const char *description, uint64_t n_ports,
                          unsigned line, struct gl_error *err)
{
    if (n_ports < 1 || n_ports > GL_MAX_PORTS)
        return gl_fail_at(err, topology->source, line,
                          "%" PRIu64 " ports; a node has from 1 to the limit "
                          "of %d",
                          n_ports, GL_MAX_PORTS);
    if (!node->description) {
        bool is_blank = !*gl_skip_blanks(description);

        node->name = node->description =
            gl_printable(&topology->memory, is_blank ? node->id : description);
        node->line = line;
    }
    if (n_ports >= node->port_room)
        make_room(&topology->memory, node, (unsigned)n_ports);
    if (topology->memory.failed)
        return gl_fail_memory(err, "the topology");
    node->n_ports = GL_MAX(node->n_ports, (unsigned)n_ports);
    return true;
}

bool gl_topology_plug(const struct gl_topology *topology,
                      struct gl_ib_node *node, uint64_t number,
                      const struct gl_port *port, struct gl_error *err)
{
    if (number < 1 || number > node->n_ports)
        return gl_fail_at(err, topology->source, port->line,
                          "\"%s\" has ports 1 to %u, so no port %" PRIu64,
                          node->id, node->n_ports, number);
    if (node->ports[number].peer)
        return gl_fail_at(err, topology->source, port->line,
                          "port %" PRIu64 " of \"%s\" was already cabled on "
                          "line %u; keep one of the two",
                          number, node->id, node->ports[number].line);
    node->ports[number] = *port;
    return true;
}

static void list_ports(const struct gl_ib_node *sw, struct gl_fabric_spec *spec)
{
    for (unsigned number = 0; number <= sw->n_ports; number++) {
        const struct gl_port *port = &sw->ports[number];
        const struct gl_ib_node *peer = port->peer;

        if (!number || (peer && peer->kind != GL_NODE_SWITCH)) {
            const struct gl_port *end =
                number ? &peer->ports[port->peer_port] : port;

            spec->ends[spec->n_ends++] = (struct gl_end_spec){
                end->guid,       sw->guid,
                end->lid,        (uint16_t)(1U << end->lmc),
                (uint8_t)number, number && peer->is_aggregator};
        } else if (peer && sw->guid < peer->guid) {
            spec->links[spec->n_links++] =
                (struct gl_link_spec){{sw->guid, peer->guid},
                                      {(uint8_t)number, port->peer_port},
                                      gl_link_rate(port->mode)};
        }
    }
}

struct gl_fabric *gl_topology_fabric(const struct gl_topology *topology,
                                     struct gl_error *err)
{
    uint32_t n = topology->n_switches;
    struct gl_arena scratch = {0};
    struct gl_fabric *fabric = NULL;
    struct gl_fabric_spec spec = {
        .switches = GL_NEW(&scratch, n, struct gl_switch_spec),
        .links = GL_NEW(&scratch, topology->n_links, struct gl_link_spec),
        .ends = GL_NEW(&scratch, n + topology->n_end_ports, struct gl_end_spec),
        .n_switches = n,
    };

    if (scratch.failed) {
        gl_fail_memory(err, "the fabric");
    } else {
        for (gl_switch_id id = 0; id < n; id++) {
            const struct gl_ib_node *sw = topology->nodes[id];

            spec.switches[id] =
                (struct gl_switch_spec){sw->guid, (uint8_t)sw->n_ports};
            list_ports(sw, &spec);
        }
        fabric = gl_fabric_create(&spec, err);
    }
    gl_arena_release(&scratch);
    return fabric;
}
