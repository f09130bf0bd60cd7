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
static bool scan_lid_and_port(struct gl_topology *topology, const char **text,
                              uint64_t *lid, const char **label)
{
    char word[GL_MAX_LINE + 1];
    uint64_t front;

    if (!gl_scan_decimal(text, lid))
        return false;

    const char *start = gl_skip_blanks(*text);

    *text = start + strcspn(start, "[ \t");
    *label = gl_keep_label(topology, gl_copy_span(word, start, *text));
    if (!*label || !*word || !gl_scan_word(text, "["))
        return false;
    (void)gl_scan_decimal(text, &front);
    return gl_scan_word(text, "]");
}

/* From the first label on, ports go by their order: after a split port, even a
 * plain number is that of a cage. */
static uint64_t number_of(const char *label, const struct gl_ib_node *node,
                          struct gl_link_info_state *state)
{
    uint64_t number = 0;

    state->has_labels &= node->n_ports > 0;
    state->has_labels |= !gl_label_is_number(label, &number);
    return state->has_labels ? node->n_ports + 1 : number;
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
    if (!port->guid || !scan_lid_and_port(topology, text, &lid, &port->label)) {
        fail_damaged(line, err);
        return NULL;
    }

    struct gl_ib_node *node = node_with_lid(topology, lid, line, err);

    if (!node)
        return NULL;
    if (node->description && node->guid != port->guid) {
        GL_FAIL_LINE(err, line,
                     "the node on line %u has LID %" PRIu64 " too; run "
                     "iblinkinfo again after a sweep",
                     node->line, lid);
        return NULL;
    }

    /* Without headings, only a second port tells a switch. */
    bool is_switch = !has_guid || node->description;

    *number = number_of(port->label, node, state);
    if (is_switch && state->has_labels && !topology->counted_line)
        topology->counted_line = line->number;
    if (!gl_topology_describe(topology, node, state->description, *number,
                              line->number, err))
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
    uint64_t number, peer_guid, peer_lid;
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
    if (!scan_lid_and_port(topology, &at, &peer_lid, &port.peer_label))
        return fail_damaged(line, err);
    port.peer = node_with_lid(topology, peer_lid, line, err);
    return port.peer && gl_topology_plug(topology, node, number, &port, err);
}
