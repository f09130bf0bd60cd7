/* ibdiagnet2.net_dump, which has a heading and a table for each switch:
 *
 *   "leaf", Mellanox, 0x2dea, LID 19
 *   1/3/2 : 6 : ACT : LINK UP : 5 : 4x : 50 : NO-FEC : NO-RTR : 0xca2a : 1 :
 *   196 : "host"
 *
 * Adapters appear only as neighbours, so each of their ports counts as a node.
 */
#include <string.h>

#include "accept.h"
#include "readers.h"

/* Versions differ in the columns between SPEED and the neighbour's. */
enum { LABEL, NUMBER, STATE, WIDTH = 5, SPEED, MOST_COLUMNS = 24 };
enum { GUID_FROM_END = 4, LABEL_FROM_END = 3, LID_FROM_END = 2 };
enum { LEAST_COLUMNS = SPEED + 1 + GUID_FROM_END, MOST_ADAPTER_PORTS = 4 };

static bool scan_heading(const char *text, uint64_t *guid, uint64_t *lid)
{
    const char *at = *text == '"' ? strstr(strrchr(text, '"'), ", 0x") : NULL;

    return at && gl_scan_word(&at, ",") && gl_scan_hex(&at, guid) &&
           gl_scan_word(&at, ",") && gl_scan_word(&at, "LID") &&
           gl_scan_decimal(&at, lid);
}

static bool is_port_row(const char *text)
{
    const char *at = text + strcspn(text, " \t:");
    uint64_t number;

    return *text != '#' && gl_scan_word(&at, ":") &&
           gl_scan_decimal(&at, &number) && gl_scan_word(&at, ":") &&
           (gl_scan_word(&at, "ACT") || gl_scan_word(&at, "DOWN") ||
            gl_scan_word(&at, "INI") || gl_scan_word(&at, "ARM"));
}

bool gl_is_net_dump_line(const char *text)
{
    uint64_t guid, lid;

    return scan_heading(text, &guid, &lid) || is_port_row(text);
}

/* Every node passes for an adapter until its heading turns up. */
static struct gl_ib_node *describe(struct gl_topology *topology, uint64_t guid,
                                   const char *quoted,
                                   const struct gl_line *line,
                                   struct gl_error *err)
{
    char name[GL_MAX_LINE + 1];
    struct gl_ib_node *node = gl_topology_node_by_guid(topology, GL_NODE_SWITCH,
                                                       guid, line->number, err);

    gl_copy_span(name, quoted + 1, strrchr(quoted, '"'));
    return node && gl_topology_describe(topology, node, name, 1, line->number,
                                        err)
               ? node
               : NULL;
}

static bool is_quoted(const char *text)
{
    return *text == '"' && strchr(text + 1, '"');
}

/* The last column is a name, and may hold colons. */
static unsigned split(char *text, const char **columns)
{
    unsigned count = 0;

    while (text && count < MOST_COLUMNS)
        columns[count++] = gl_tidy_line(
            strsep(&text, *gl_skip_blanks(text) == '"' ? "" : ":"));
    return count;
}

static bool fail_damaged(const struct gl_line *line, struct gl_error *err)
{
    return GL_FAIL_LINE(err, line,
                        "the line is truncated or damaged; expected a port's "
                        "row under a switch's heading, up to the neighbour's "
                        "name in quotes");
}

static bool read_row(struct gl_topology *topology, struct gl_ib_node *sw,
                     const struct gl_line *line, struct gl_error *err)
{
    char copy[GL_MAX_LINE + 1];
    const char *columns[MOST_COLUMNS];
    struct gl_port port = {.line = line->number};
    uint64_t number, guid, lid;

    gl_copy_span(copy, line->text, strchr(line->text, '\0'));

    unsigned n = split(copy, columns);

    if (!sw || n <= STATE || !gl_scan_decimal(&columns[NUMBER], &number))
        return fail_damaged(line, err);
    if (!gl_topology_describe(topology, sw, "", number, line->number, err))
        return false;
    if (gl_scan_word(&columns[STATE], "DOWN"))
        return true;
    if (n >= LEAST_COLUMNS + 2 && !*columns[n - GUID_FROM_END] &&
        !*columns[n - LABEL_FROM_END]) {
        topology->n_unanswered++;
        return true;
    }
    if (n < LEAST_COLUMNS || !is_quoted(columns[n - 1]) ||
        !gl_scan_hex(&columns[n - GUID_FROM_END], &guid) ||
        !gl_scan_decimal(&columns[n - LID_FROM_END], &lid))
        return fail_damaged(line, err);
    if (!gl_scan_word(&columns[STATE], "ACT"))
        port.trouble = GL_PORT_INACTIVE;
    (void)gl_scan_lanes(&columns[WIDTH], &port.mode);
    (void)gl_scan_speed(&columns[SPEED], &port.mode);
    port.label = gl_keep_label(topology, columns[LABEL]);
    port.peer_label = gl_keep_label(topology, columns[n - LABEL_FROM_END]);
    port.peer = describe(topology, guid, columns[n - 1], line, err);
    return port.peer && gl_accept_lid(lid, &port.peer_lid, line, err) &&
           gl_topology_plug(topology, sw, number, &port, err);
}

bool gl_read_net_dump_line(struct gl_topology *topology, struct gl_ib_node **sw,
                           const struct gl_line *line, struct gl_error *err)
{
    uint64_t guid, lid;

    if (!scan_heading(line->text, &guid, &lid))
        return read_row(topology, *sw, line, err);
    if (!is_quoted(line->text))
        return fail_damaged(line, err);
    *sw = describe(topology, guid, line->text, line, err);
    if (!*sw)
        return false;
    (*sw)->ports[0].line = line->number;
    return gl_accept_lid(lid, &(*sw)->ports[0].lid, line, err);
}

static bool add_adapter(struct gl_topology *topology, struct gl_ib_node *sw,
                        unsigned number, struct gl_error *err)
{
    struct gl_port *port = &sw->ports[number], far = *port;
    struct gl_ib_node *adapter = port->peer;
    uint64_t own = 1;

    (void)gl_label_is_number(port->peer_label, &own);
    if (adapter->kind == GL_NODE_ADAPTER || own > MOST_ADAPTER_PORTS ||
        strncmp(adapter->name, "MF0;", 4) == 0)
        return gl_fail_at(err, topology->source, port->line,
                          "a cable leads to the switch \"%s\", which has no "
                          "table; the input is truncated",
                          adapter->name);
    adapter->kind = GL_NODE_ADAPTER;
    port->peer_label = far.label = far.peer_label = NULL;
    port->peer_port = (uint8_t)own;
    far.guid = adapter->guid;
    far.lid = port->peer_lid;
    far.peer = sw;
    far.peer_lid = sw->ports[0].lid;
    far.peer_port = (uint8_t)number;
    return gl_topology_describe(topology, adapter, "", own, port->line, err) &&
           gl_topology_plug(topology, adapter, own, &far, err);
}

bool gl_complete_net_dump(struct gl_topology *topology, struct gl_error *err)
{
    if (topology->memory.failed)
        return gl_fail_memory(err, "the topology");
    for (uint32_t i = 0; i < topology->n_nodes; i++) {
        struct gl_ib_node *node = topology->nodes[i];

        for (unsigned at = 1; at <= node->n_ports; at++)
            if (node->ports[at].peer && !node->ports[at].peer->ports[0].line &&
                !add_adapter(topology, node, at, err))
                return false;
    }
    return true;
}
