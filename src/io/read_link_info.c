/* iblinkinfo output, under a heading for each node or, with -l, without:
 *
 *   Switch: 0x2dea leaf:
 *      19  6[  ] ==( 4X 25.78125 Gbps Active/ LinkUp)==> 196 1[  ] "host" ( )
 *   CA: host:
 *      0xca2a 196  1[  ] ==( 4X ...
 *   0xca2a "host" 196  1[  ] ==( 4X ...)==> 0x2dea 19 6[  ] "leaf" ( )
 *
 * Far ends are known by their LIDs alone, so those name the nodes, and each
 * adapter port counts as a node. */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "accept.h"
#include "readers.h"

static const char link_start[] = "] ==(", link_end[] = ")==>";

static bool scan_switch_heading(const char **text, uint64_t *guid)
{
    if (!gl_scan_word(text, "Switch"))
        return false;
    (void)gl_scan_word(text, ":");
    return gl_scan_evident_guid(text, guid);
}

static bool is_heading(const char *text)
{
    const char *at = text;
    uint64_t guid;

    return text[strlen(text) - 1] == ':' &&
           (scan_switch_heading(&at, &guid) || gl_scan_word(&text, "CA:"));
}

bool gl_is_link_info_line(const char *text)
{
    return is_heading(text) ||
           (isdigit((unsigned char)*text) && strstr(text, link_start));
}

static void read_heading(struct gl_link_info_state *state, const char *text)
{
    const char *end = text + strlen(text) - 1;

    state->switch_guid = 0;
    if (!gl_scan_word(&text, "CA:"))
        (void)scan_switch_heading(&text, &state->switch_guid);
    gl_copy_span(state->description, text < end ? text : end, end);
}

/* Reads "19  6[  ]", with any number on a chassis's front in the brackets. */
static bool scan_lid_and_port(const char **text, uint64_t *lid, uint64_t *port)
{
    uint64_t front;

    if (!gl_scan_decimal(text, lid) || !gl_scan_decimal(text, port) ||
        !gl_scan_word(text, "["))
        return false;
    (void)gl_scan_decimal(text, &front);
    return gl_scan_word(text, "]");
}

static struct gl_ib_node *node_with_lid(struct gl_topology *topology,
                                        uint64_t lid,
                                        const struct gl_line *line,
                                        struct gl_error *err)
{
    char id[sizeof("LID 18446744073709551615")];

    if (!lid || lid > GL_MAX_LID) {
        GL_FAIL_LINE(err, line,
                     "a port has no LID, by which iblinkinfo names it; start a "
                     "subnet manager, or save the output of ibnetdiscover");
        return NULL;
    }
    (void)snprintf(id, sizeof(id), "LID %" PRIu64, lid);
    return gl_topology_node(topology, id, line->number, err);
}

static bool fail_damaged(const struct gl_line *line, struct gl_error *err)
{
    return GL_FAIL_LINE(err, line,
                        "the line is truncated or damaged; expected one like: "
                        "2 6[ ] ==( 4X 10.0 Gbps Active/ LinkUp)==> 9 1[ ] "
                        "\"host\" ( )");
}

/* Sets the port's GUID and LID, and returns its node. */
static struct gl_ib_node *
read_near_end(struct gl_topology *topology, struct gl_link_info_state *state,
              const char **text, uint64_t *number, struct gl_port *port,
              const struct gl_line *line, struct gl_error *err)
{
    bool has_guid = gl_scan_evident_guid(text, &port->guid);
    const char *quote = NULL;
    uint64_t lid;

    if (has_guid && gl_scan_word(text, "\""))
        quote = memrchr(*text, '"',
                        (size_t)(strstr(line->text, link_start) - *text));
    if (quote) {
        gl_copy_span(state->description, *text, quote);
        *text = quote + 1;
    }
    if (!has_guid)
        port->guid = state->switch_guid;
    if (!port->guid || !scan_lid_and_port(text, &lid, number)) {
        fail_damaged(line, err);
        return NULL;
    }

    struct gl_ib_node *node = node_with_lid(topology, lid, line, err);

    if (node && node->description && node->guid != port->guid) {
        GL_FAIL_LINE(err, line,
                     "the node on line %u has LID %" PRIu64 " too; run "
                     "iblinkinfo again after a sweep",
                     node->line, lid);
        return NULL;
    }

    /* Without headings, only a second port tells a switch. */
    bool is_switch = !has_guid || (node && node->description);

    if (!node || !gl_topology_describe(topology, node, state->description,
                                       *number, line->number, err))
        return NULL;
    port->lid = (uint16_t)lid;
    node->guid = port->guid;
    node->kind = is_switch ? GL_NODE_SWITCH : GL_NODE_ADAPTER;
    if (is_switch)
        node->ports[0] = *port;
    return node;
}

/* What the tool cannot name stays unknown. */
static void read_mode(const char *text, const char *end, struct gl_port *port)
{
    char words[GL_MAX_LINE + 1];
    const char *at = gl_copy_span(words, text, end);
    uint64_t gbaud;

    if (gl_scan_lanes(&at, &port->mode) && gl_scan_decimal(&at, &gbaud))
        port->mode.speed =
            strstr(at, "FDR10") ? GL_FDR10 : (uint8_t)gl_speed_of_gbaud(gbaud);
    if (!strstr(words, "Active/"))
        port->trouble = GL_PORT_INACTIVE;
}

bool gl_read_link_info_line(struct gl_topology *topology,
                            struct gl_link_info_state *state,
                            const struct gl_line *line, struct gl_error *err)
{
    if (is_heading(line->text)) {
        read_heading(state, line->text);
        return true;
    }

    const char *at = line->text;
    struct gl_port port = {.line = line->number};
    uint64_t number, peer_guid, peer_lid, peer_port;
    struct gl_ib_node *node =
        read_near_end(topology, state, &at, &number, &port, line, err);
    const char *end = strstr(at, link_end);

    if (!node)
        return false;
    if (!gl_scan_word(&at, "==(") || !end || end < at)
        return fail_damaged(line, err);
    read_mode(at, end, &port);
    at = end + strlen(link_end);
    if (gl_scan_word(&at, "["))
        return true; /* The port is down. */
    if (gl_scan_word(&at, "\"Port not available\"")) {
        topology->n_unanswered++;
        return true;
    }
    (void)gl_scan_evident_guid(&at, &peer_guid);
    if (!scan_lid_and_port(&at, &peer_lid, &peer_port))
        return fail_damaged(line, err);
    port.peer = node_with_lid(topology, peer_lid, line, err);
    return port.peer && gl_accept_port(peer_port, &port.peer_port, line, err) &&
           gl_topology_plug(topology, node, number, &port, err);
}
