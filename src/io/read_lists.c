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
#include "readers.h"

struct side {
    enum gl_node_kind kind;
    uint64_t node_guid, port_guid, lid, port, n_ports;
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

static bool record_switch_lid(struct gl_node *sw, const struct gl_port *port,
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

/* 'far' is NULL for a port without a cable. */
static bool record(struct gl_topology *topology, const struct side *near,
                   const struct side *far, struct gl_link_mode mode,
                   const struct gl_line *line, struct gl_error *err)
{
    struct gl_port port = {
        .guid = near->port_guid, .mode = mode, .line = line->number};
    struct gl_node *node = gl_topology_node_by_guid(
        topology, near->kind, near->node_guid, line->number, err);

    if (!node || !gl_accept_lid(near->lid, &port.lid, line, err) ||
        !gl_topology_describe(topology, node, near->description, near->n_ports,
                              line->number, err))
        return false;
    if (node->kind == GL_NODE_SWITCH &&
        !record_switch_lid(node, &port, line, err))
        return false;
    if (!far)
        return true;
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
    return record(topology, &near, cabled ? &far : NULL, mode, line, err);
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

static bool scan_subnet_port(const char **text, struct side *side)
{
    uint64_t system_guid;

    return scan_subnet_start(text, side) &&
           scan_field(text, "Ports:", &side->n_ports) &&
           scan_field(text, "SystemGUID:", &system_guid) &&
           scan_field(text, "NodeGUID:", &side->node_guid) &&
           scan_field(text, "PortGUID:", &side->port_guid) &&
           scan_subnet_name(text, side);
}

bool gl_read_subnet_list_line(struct gl_topology *topology,
                              const struct gl_line *line, struct gl_error *err)
{
    const char *at = line->text;
    struct side near, far;
    struct gl_link_mode mode;

    if (!scan_subnet_port(&at, &near) || !scan_subnet_port(&at, &far) ||
        !gl_scan_word(&at, "PHY=") || !gl_scan_lanes(&at, &mode) ||
        !(at = strstr(at, "SPD=")) || !gl_scan_word(&at, "SPD=") ||
        !gl_scan_speed(&at, &mode))
        return GL_FAIL_LINE(err, line,
                            "the line is truncated or damaged; expected two "
                            "ports in braces, then PHY=, LOG= and SPD=");
    return record(topology, &near, &far, mode, line, err);
}
