/* ibdiagnet calls a port by the label on its cage, such as "1/3/2" or "sw1p1".
 * The far end of a cable is then known only once that node has been read. */
#include <string.h>

#include "io/text.h"
#include "readers.h"

const char *gl_keep_label(struct gl_topology *topology, const char *label)
{
    return gl_printable(&topology->memory, label);
}

bool gl_label_is_number(const char *label, uint64_t *number)
{
    uint64_t value;

    if (!gl_scan_decimal(&label, &value) || *label)
        return false;
    *number = value;
    return true;
}

static unsigned port_with_label(const struct gl_ib_node *node,
                                const char *label)
{
    for (unsigned at = 1; at <= node->n_ports; at++)
        if (node->ports[at].label && strcmp(node->ports[at].label, label) == 0)
            return at;
    return 0;
}

bool gl_follow_labels(struct gl_topology *topology, struct gl_error *err)
{
    if (topology->memory.failed)
        return gl_fail_memory(err, "the topology");
    for (uint32_t i = 0; i < topology->n_nodes; i++)
        for (unsigned at = 1; at <= topology->nodes[i]->n_ports; at++) {
            struct gl_port *port = &topology->nodes[i]->ports[at];

            if (!port->peer_label || !port->peer->description)
                continue;
            port->peer_port =
                (uint8_t)port_with_label(port->peer, port->peer_label);
            if (!port->peer_port)
                return gl_fail_at(err, topology->source, port->line,
                                  "a cable leads to port %s of \"%s\", which "
                                  "lists none there; the input is truncated or "
                                  "lacks a line",
                                  port->peer_label, port->peer->name);
        }
    return true;
}
