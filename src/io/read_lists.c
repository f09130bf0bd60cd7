/* The two formats with a line for each end of a cable.  ibnetdiscover -p:
 *
 *   SW 19 6 0x2dea 4x QDR - CA 196 1 0xca2a ( 'leaf' - 'host' )
 *
 * and opensm-subnet.lst, whose numbers are hexadecimal:
 *
 *   { SW Ports:24 ... {leaf} LID:0013 PN:06 } { CA ... } PHY=4x LOG=ACT SPD=10
 */
#include <string.h>

#include "accept.h"
#include "base/util.h"
#include "readers.h"

struct side {
    enum gl_node_kind kind;
    uint64_t node_guid, port_guid, lid, port, n_ports, device;
    char description[GL_MAX_LINE + 1];
};

static bool scan_kind(const char **text, struct side *side)
{
    if (gl_scan_word(text, "SW"))
        side->kind = GL_NODE_SWITCH;
    else if (gl_scan_word(text, "CA"))
        side->kind = GL_NODE_ADAPTER;
    else if (gl_scan_word(text, "RT") || gl_scan_word(text, "Rt"))
        side->kind = GL_NODE_ROUTER;
    else
        return false;
    return true;
}

static bool record_switch_lid(struct gl_ib_node *sw, const struct gl_port *port,
                              const struct gl_line *line, struct gl_error *err)
{
    struct gl_port *own = &sw->ports[0];

    if (!own->line)
        *own = (struct gl_port){
            .guid = port->guid, .lid = port->lid, .line = line->number};
    return own->lid == port->lid ||
           GL_FAIL_LINE(err, line, "\"%s\" has LID %u here but %u on line %u",
                        sw->id, port->lid, own->lid, own->line);
}

/* Also gives 'port' its GUID, LID and line. */
static struct gl_ib_node *
describe(struct gl_topology *topology, const struct side *side,
         struct gl_port *port, const struct gl_line *line, struct gl_error *err)
{
    struct gl_ib_node *node = gl_topology_node_by_guid(
        topology, side->kind, side->node_guid, line->number, err);

    port->guid = side->port_guid;
    port->line = line->number;
    if (!node || !gl_accept_lid(side->lid, &port->lid, line, err) ||
        !gl_topology_describe(topology, node, side->description, side->n_ports,
                              line->number, err))
        return NULL;
    node->is_aggregator = side->device == GL_AGGREGATOR_DEVICE;
    return node->kind != GL_NODE_SWITCH ||
                   record_switch_lid(node, port, line, err)
               ? node
               : NULL;
}

/* 'far' is NULL for a port without a cable. */
static bool record(struct gl_topology *topology, const struct side *near,
                   const struct side *far, struct gl_port port,
                   const struct gl_line *line, struct gl_error *err)
{
    struct gl_ib_node *node = describe(topology, near, &port, line, err);

    if (!node)
        return false;
    if (!far)
        return true;
    port.peer_guid = far->port_guid;
    port.peer = gl_topology_node_by_guid(topology, far->kind, far->node_guid,
                                         line->number, err);
    return port.peer && gl_accept_lid(far->lid, &port.peer_lid, line, err) &&
           gl_accept_port(far->port, &port.peer_port, line, err) &&
           gl_topology_plug(topology, node, near->port, &port, err);
}

/* The list has no node GUIDs, so each adapter port counts as a node. */
static bool scan_listed_port(const char **text, struct side *side)
{
    if (!scan_kind(text, side) || !gl_scan_decimal(text, &side->lid) ||
        !gl_scan_decimal(text, &side->port) ||
        !gl_scan_hex(text, &side->port_guid))
        return false;
    side->node_guid = side->port_guid;
    side->n_ports = side->port;
    side->device = 0;
    return true;
}

bool gl_is_port_list_line(const char *text)
{
    struct side side;

    return scan_kind(&text, &side) && gl_scan_decimal(&text, &side.lid) &&
           gl_scan_decimal(&text, &side.port);
}

/* Reads 'name' or, with a cable, ( 'name' - 'peer' ). */
static bool scan_listed_name(const char *at, bool cabled, struct side *side)
{
    const char *end;

    if ((cabled && !gl_scan_word(&at, "(")) || !gl_scan_word(&at, "'") || !*at)
        return false;
    end = cabled ? strstr(at, "' - '") : strrchr(at, '\'');
    if (!end || at[strlen(at) - 1] != (cabled ? ')' : '\''))
        return false;
    gl_copy_span(side->description, at, end);
    return true;
}

bool gl_read_port_list_line(struct gl_topology *topology,
                            const struct gl_line *line, struct gl_error *err)
{
    const char *at = line->text;
    struct side near, far;
    struct gl_link_mode mode;
    bool ok = scan_listed_port(&at, &near) && gl_scan_lanes(&at, &mode) &&
              gl_scan_speed(&at, &mode);
    bool cabled = ok && gl_scan_word(&at, "-");

    if (!ok || (cabled && !scan_listed_port(&at, &far)) ||
        !scan_listed_name(at, cabled, &near))
        return GL_FAIL_LINE(err, line,
                            "the line is truncated or damaged; expected one "
                            "like: SW 2 6 0x2dea 4x QDR - CA 9 1 0xca2a "
                            "( 'leaf' - 'host' )");
    return record(topology, &near, cabled ? &far : NULL,
                  (struct gl_port){.mode = mode}, line, err);
}

static bool scan_field(const char **text, const char *name, uint64_t *value)
{
    return gl_scan_word(text, name) && gl_scan_hex(text, value);
}

static bool scan_subnet_start(const char **text, struct side *side)
{
    if (!gl_scan_word(text, "{") || !scan_kind(text, side))
        return false;
    (void)gl_scan_word(text, "-SM");
    return true;
}

bool gl_is_subnet_list_line(const char *text)
{
    struct side side;

    return scan_subnet_start(&text, &side);
}

/* The description ends at the brace that the LID and port follow. */
static bool scan_subnet_name(const char **text, struct side *side)
{
    const char *start = strchr(*text, '{');

    for (const char *end = start; end && (end = strchr(end + 1, '}'));) {
        *text = end + 1;
        if (scan_field(text, "LID:", &side->lid) &&
            scan_field(text, "PN:", &side->port) && gl_scan_word(text, "}")) {
            gl_copy_span(side->description, start + 1, end);
            return true;
        }
    }
    return false;
}

/* Early versions wrote four more digits after the device's. */
static bool scan_device(const char **text, struct side *side)
{
    uint64_t vendor;

    if (!scan_field(text, "VenID:", &vendor) ||
        !scan_field(text, "DevID:", &side->device))
        return false;
    side->device >>= side->device > UINT16_MAX ? 16 : 0;
    return true;
}

static bool scan_subnet_port(const char **text, struct side *side)
{
    uint64_t system_guid;

    return scan_subnet_start(text, side) &&
           scan_field(text, "Ports:", &side->n_ports) &&
           scan_field(text, "SystemGUID:", &system_guid) &&
           scan_field(text, "NodeGUID:", &side->node_guid) &&
           scan_field(text, "PortGUID:", &side->port_guid) &&
           scan_device(text, side) && scan_subnet_name(text, side);
}

/* Early versions wrote no speed. */
static bool scan_subnet_link(const char *at, struct gl_port *port)
{
    if (!gl_scan_word(&at, "PHY=") || !gl_scan_lanes(&at, &port->mode) ||
        !gl_scan_word(&at, "LOG=") || strlen(at) < strlen("ACT"))
        return false;
    if (strncmp(at, "INI", 3) == 0 || strncmp(at, "ARM", 3) == 0)
        port->trouble = GL_PORT_INACTIVE;
    at += strcspn(at, " \t");
    return !*at ||
           (gl_scan_word(&at, "SPD=") && gl_scan_speed(&at, &port->mode));
}

bool gl_read_subnet_list_line(struct gl_topology *topology,
                              const struct gl_line *line, struct gl_error *err)
{
    const char *at = line->text;
    struct side near, far;
    struct gl_port port = {0}, far_port = {0};

    if (!scan_subnet_port(&at, &near) || !scan_subnet_port(&at, &far) ||
        !scan_subnet_link(at, &port))
        return GL_FAIL_LINE(err, line,
                            "the line is truncated or damaged; expected two "
                            "ports in braces, then PHY=, LOG= and SPD=");
    return record(topology, &near, &far, port, line, err) &&
           describe(topology, &far, &far_port, line, err);
}

/* NULL if the far node has no such port. */
static struct gl_port *far_end(const struct gl_port *port)
{
    return port->peer && port->peer_port <= port->peer->n_ports
               ? &port->peer->ports[port->peer_port]
               : NULL;
}

/* The last line that gives a cable from that node's end, or 0. */
static unsigned last_line_from(const struct gl_ib_node *node)
{
    unsigned last = 0;

    for (unsigned number = 1; number <= node->n_ports; number++)
        last = GL_MAX(last, node->ports[number].line);
    return last;
}

/* OpenSM sorts nodes by their GUIDs as they lie in memory, and geolash puts the
 * switches first. */
static bool precedes_in_any_dump(const struct gl_ib_node *a,
                                 const struct gl_ib_node *b)
{
    bool a_is_switch = a->kind == GL_NODE_SWITCH;
    bool b_is_switch = b->kind == GL_NODE_SWITCH;

    return __builtin_bswap64(a->guid) < __builtin_bswap64(b->guid) &&
           (a_is_switch == b_is_switch ? a->guid < b->guid : a_is_switch);
}

/* A dump lists all cables of a node together.  So if a node that is done with
 * lacks one, and none is there twice, the list has each cable once. */
static bool lists_cables_once(const struct gl_topology *topology, bool is_known)
{
    const struct gl_ib_node *last = topology->nodes[0];

    for (uint32_t i = 0; i < topology->n_nodes; i++)
        if (last_line_from(topology->nodes[i]) > last_line_from(last))
            last = topology->nodes[i];
    for (uint32_t i = 0; i < topology->n_nodes; i++)
        for (unsigned at = 1; at <= topology->nodes[i]->n_ports; at++) {
            const struct gl_port *port = &topology->nodes[i]->ports[at];
            const struct gl_port *far = far_end(port);

            if (far && far->peer)
                return false;
            is_known |= far && port->peer != last &&
                        (last_line_from(port->peer) ||
                         precedes_in_any_dump(port->peer, last));
        }
    return is_known;
}

void gl_complete_subnet_list(struct gl_topology *topology, bool by_ibdiagnet)
{
    if (!lists_cables_once(topology, by_ibdiagnet))
        return;
    for (uint32_t i = 0; i < topology->n_nodes; i++)
        for (unsigned at = 1; at <= topology->nodes[i]->n_ports; at++) {
            const struct gl_port *port = &topology->nodes[i]->ports[at];
            struct gl_port *far = far_end(port);

            if (!far || far->peer)
                continue;
            *far = *port;
            far->guid = port->peer_guid;
            far->peer_guid = port->guid;
            far->lid = port->peer_lid;
            far->peer_lid = port->lid;
            far->peer = topology->nodes[i];
            far->peer_port = (uint8_t)at;
        }
}
