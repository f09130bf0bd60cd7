/* ibnetdiscover output, and ibsim net files, which are the same with less:
 *
 *   switchguid=0x2c9(2c9)
 *   Switch 36 "S-02c9"  # "leaf" enhanced port 0 lid 7 lmc 0
 *   [1] "H-02d0"[1](2d1)  # "host" lid 4 4xEDR
 *
 * What a file leaves out is filled in as ibsim would. */
#include <string.h>

#include "accept.h"
#include "base/util.h"
#include "readers.h"

struct keyword {
    const char *word;
    enum gl_node_kind kind;
};

static const struct keyword node_words[] = {{"Switch", GL_NODE_SWITCH},
                                            {"Hca", GL_NODE_ADAPTER},
                                            {"Ca", GL_NODE_ADAPTER},
                                            {"Rt", GL_NODE_ROUTER},
                                            {0}};
static const struct keyword guid_words[] = {
    {"switchguids", GL_NODE_SWITCH}, {"switchguid", GL_NODE_SWITCH},
    {"hcaguids", GL_NODE_ADAPTER},   {"caguid", GL_NODE_ADAPTER},
    {"rtguid", GL_NODE_ROUTER},      {0}};

struct gl_net_state gl_net_start(void)
{
    return (struct gl_net_state){.base_guid = {0x200000, 0x100000, 0x300000},
                                 .next_guid = {0x200000, 0x100000, 0x300000},
                                 .widths = 2,
                                 .speeds = 1};
}

static bool scan_keyword(const char **text, const struct keyword *keywords,
                         enum gl_node_kind *kind)
{
    for (; keywords->word; keywords++)
        if (gl_scan_word(text, keywords->word)) {
            *kind = keywords->kind;
            return true;
        }
    return false;
}

static bool scan_setting(const char **text, const char *name, uint64_t *value)
{
    const char *at = *text;

    if (!gl_scan_word(&at, name) || !gl_scan_word(&at, "=") ||
        !gl_scan_integer(&at, value))
        return false;
    *text = at;
    return true;
}

static bool is_node_line(const char *text)
{
    enum gl_node_kind kind;
    uint64_t n_ports;

    return scan_keyword(&text, node_words, &kind) &&
           gl_scan_decimal(&text, &n_ports) && gl_scan_word(&text, "\"");
}

/* A prompt or a shell's "[1]+ Done" may start with a bracket too. */
static bool is_port_line(const char *text)
{
    uint64_t port;

    return gl_scan_word(&text, "[") && gl_scan_decimal(&text, &port) &&
           gl_scan_word(&text, "]") && strchr(text, '"') &&
           strchr("\"([", *gl_skip_blanks(text));
}

static bool is_guid_line(const char *text)
{
    enum gl_node_kind kind;

    return scan_keyword(&text, guid_words, &kind) &&
           (gl_scan_word(&text, "=") || gl_scan_word(&text, "+"));
}

static bool is_default_line(const char *text)
{
    uint64_t value;

    return scan_setting(&text, "devid", &value) ||
           scan_setting(&text, "sysimgguid", &value) ||
           scan_setting(&text, "width", &value) ||
           scan_setting(&text, "speed", &value) ||
           scan_setting(&text, "extspeed", &value);
}

/* ibsim's ways to change cables or names from afar. */
static bool is_script_line(const char *text)
{
    static const char *const commands[] = {"link",  "unlink",  "relink",
                                           "clear", "baselid", "guid"};

    if (gl_scan_word(&text, "include"))
        return gl_scan_word(&text, "\"");
    if (gl_scan_word(&text, "module"))
        return gl_scan_word(&text, "=");
    if (!gl_scan_word(&text, "do"))
        return gl_scan_word(&text, "@[");
    for (size_t i = 0; i < GL_COUNT(commands); i++)
        if (!strncasecmp(gl_skip_blanks(text), commands[i],
                         strlen(commands[i])))
            return true;
    return false;
}

bool gl_is_net_line(const char *text)
{
    return is_port_line(text) || is_node_line(text) || is_guid_line(text) ||
           is_default_line(text) || is_script_line(text);
}

static void scan_port_guid(const char **text, uint64_t *guid)
{
    if (gl_scan_word(text, "(") && gl_scan_guid(text, guid))
        (void)gl_scan_word(text, ")");
}

/* "[ext 7]": the number on a chassis's front, from ibnetdiscover -g. */
static void skip_external_port(const char **text)
{
    uint64_t number;

    if (gl_scan_word(text, "[ext") && gl_scan_decimal(text, &number))
        (void)gl_scan_word(text, "]");
}

static bool read_guid(struct gl_net_state *state, const struct gl_line *line,
                      struct gl_error *err)
{
    const char *at = line->text;
    enum gl_node_kind kind = GL_NODE_SWITCH;
    uint64_t value;

    (void)scan_keyword(&at, guid_words, &kind);

    bool is_absolute = gl_scan_word(&at, "=");

    (void)gl_scan_word(&at, "+");
    if (!gl_scan_evident_guid(&at, &value) && !gl_scan_integer(&at, &value))
        return GL_FAIL_LINE(err, line, "expected a GUID such as 0x2c90300");
    if (is_absolute)
        state->base_guid[kind] = value;
    state->next_guid[kind] = state->base_guid[kind] + (is_absolute ? 0 : value);
    state->guid_was_given = true;
    state->node = NULL;
    scan_port_guid(&at, &state->port0_guid);
    return true;
}

static void read_default(struct gl_net_state *state, const char *text)
{
    uint64_t value;

    if (scan_setting(&text, "devid", &value))
        state->device = value;
    else if (scan_setting(&text, "sysimgguid", &value))
        state->system_guid = value;
    else if (scan_setting(&text, "width", &value))
        state->widths = (unsigned)value;
    else if (scan_setting(&text, "speed", &value))
        state->speeds = (unsigned)value;
    else if (scan_setting(&text, "extspeed", &value))
        state->extended_speeds = (unsigned)value;
}

static struct gl_ib_node *scan_node(struct gl_topology *topology,
                                    const char **text,
                                    const struct gl_line *line,
                                    struct gl_error *err)
{
    char id[GL_MAX_LINE + 1];
    const char *end = gl_scan_word(text, "\"") ? strchr(*text, '"') : NULL;

    if (!end) {
        GL_FAIL_LINE(err, line,
                     "expected a node's name in quotes; the line is truncated "
                     "or damaged");
        return NULL;
    }
    gl_copy_span(id, *text, end);
    *text = end + 1;
    return gl_topology_node(topology, id, line->number, err);
}

/* Reads "lid 7 lmc 0" if it is next. */
static bool read_own_lids(const char **text, struct gl_port *port,
                          const struct gl_line *line, struct gl_error *err)
{
    const char *at = *text;
    uint64_t lid, lmc;

    if (!gl_scan_word(&at, "lid") || !gl_scan_integer(&at, &lid) ||
        !gl_scan_word(&at, "lmc"))
        return true;
    if (!gl_scan_decimal(&at, &lmc) || lmc > GL_MAX_LMC)
        return GL_FAIL_LINE(err, line, "expected an LMC from 0 to %d",
                            GL_MAX_LMC);
    port->lmc = (uint8_t)lmc;
    *text = at;
    return gl_accept_lid(lid, &port->lid, line, err);
}

/* Finds the description in a node's comment, and returns what follows it.  It
 * may hold any character, quotes too. */
static const char *split_comment(const char *comment, char *description)
{
    static const char *const endings[] = {" enhanced port ", " base port ",
                                          " lid "};
    const char *end = comment + strlen(comment);

    if (*comment == '"') {
        if (strchr(++comment, '"'))
            end = strrchr(comment, '"');
    } else {
        for (size_t i = 0; i < GL_COUNT(endings); i++) {
            const char *found = strstr(comment, endings[i]);

            if (found && found < end)
                end = found;
        }
    }
    gl_copy_span(description, comment, end);
    return end;
}

static uint64_t next_guid(struct gl_net_state *state,
                          const struct gl_ib_node *node)
{
    uint64_t guid = state->next_guid[node->kind], named;
    const char *id = node->id;

    state->next_guid[node->kind] +=
        node->kind == GL_NODE_SWITCH ? 1 : node->n_ports + 1;
    if (!id[0] || id[1] != '-')
        return guid;
    id += 2;
    if (!gl_scan_evident_guid(&id, &named) || *id)
        return guid;

    /* ibdiagnet gives the GUID of the chassis as that of each node in it. */
    return !state->guid_was_given || guid == state->system_guid ||
                   named == state->port0_guid
               ? named
               : guid;
}

static bool read_node(struct gl_topology *topology, struct gl_net_state *state,
                      const struct gl_line *line, struct gl_error *err)
{
    char description[GL_MAX_LINE + 1] = "";
    const char *at = line->text;
    enum gl_node_kind kind = GL_NODE_SWITCH;
    uint64_t n_ports = 0;

    (void)scan_keyword(&at, node_words, &kind);
    (void)gl_scan_decimal(&at, &n_ports);

    struct gl_ib_node *node = scan_node(topology, &at, line, err);

    if (!node)
        return false;
    if (node->description)
        return GL_FAIL_LINE(err, line,
                            "\"%s\" was already described on line %u; keep one "
                            "of the two",
                            node->id, node->line);
    if (gl_scan_word(&at, "#"))
        at = split_comment(gl_skip_blanks(at), description);
    if (!gl_topology_describe(topology, node, description, n_ports,
                              line->number, err))
        return false;
    node->kind = kind;
    node->is_aggregator =
        kind == GL_NODE_ADAPTER && state->device == GL_AGGREGATOR_DEVICE;
    node->guid = next_guid(state, node);
    node->ports[0].guid = state->port0_guid;
    node->ports[0].line = line->number;
    state->node = node;
    state->guid_was_given = false;
    state->port0_guid = state->system_guid = 0;
    at = strstr(at, "lid");
    return !at || kind != GL_NODE_SWITCH ||
           read_own_lids(&at, &node->ports[0], line, err);
}

/* ibsim's "w=1 s=7 e=3": the widths and speeds that the port offers. */
static bool read_offers(const struct gl_net_state *state, const char **text,
                        struct gl_port *port, const struct gl_line *line,
                        struct gl_error *err)
{
    uint64_t widths = state->widths, speeds = state->speeds;
    uint64_t extended = state->extended_speeds, vls;

    while (scan_setting(text, "w", &widths) ||
           scan_setting(text, "s", &speeds) ||
           scan_setting(text, "e", &extended) || scan_setting(text, "v", &vls))
        continue;
    port->negotiates = true;
    /* ibsim takes speed 0 for QDR. */
    port->mode = gl_link_mode_of_bits(
        (struct gl_link_bits){.width = (unsigned)widths,
                              .speed = speeds ? (unsigned)speeds : 4,
                              .extended_speed = (unsigned)extended});
    if (widths < 1 || widths > 31 || speeds > 7 || extended > 15)
        return GL_FAIL_LINE(err, line,
                            "w takes 1 to 31, s up to 7 and e up to 15");
    return true;
}

static bool read_port_comment(const char *at, struct gl_port *port,
                              const struct gl_line *line, struct gl_error *err)
{
    uint64_t lid;

    if (!read_own_lids(&at, port, line, err))
        return false;
    if (strchr(at, '"'))
        at = strrchr(at, '"') + 1;
    if (!gl_scan_word(&at, "lid") || !gl_scan_integer(&at, &lid)) {
        struct gl_link_mode mode;

        /* ibtool leaves out the far LID, and others a comment of their own. */
        if (gl_scan_lanes(&at, &mode) && gl_scan_speed(&at, &mode)) {
            port->mode = mode;
            port->negotiates = false;
        }
        return true;
    }
    if (!gl_accept_lid(lid, &port->peer_lid, line, err))
        return false;
    if (!*at)
        return true;
    port->negotiates = false;
    return (gl_scan_lanes(&at, &port->mode) &&
            gl_scan_speed(&at, &port->mode)) ||
           GL_FAIL_LINE(err, line,
                        "expected a width and speed such as 4xEDR after the "
                        "LID; the line is truncated or damaged");
}

static bool read_port(struct gl_topology *topology,
                      const struct gl_net_state *state,
                      const struct gl_line *line, struct gl_error *err)
{
    const char *at = line->text + 1;
    struct gl_port port = {.line = line->number};
    uint64_t number = 0, peer_port = 1, peer_guid;

    if (!state->node)
        return GL_FAIL_LINE(err, line,
                            "a port of no node; the Switch or Ca line before "
                            "it is missing or damaged");
    (void)gl_scan_decimal(&at, &number);
    (void)gl_scan_word(&at, "]");
    skip_external_port(&at);
    port.guid = state->node->guid + number;
    scan_port_guid(&at, &port.guid);
    port.peer = scan_node(topology, &at, line, err);
    if (!port.peer)
        return false;
    if (gl_scan_word(&at, "[") &&
        !(gl_scan_decimal(&at, &peer_port) && gl_scan_word(&at, "]")))
        return GL_FAIL_LINE(err, line,
                            "expected a port such as [1] after the name; the "
                            "line is truncated or damaged");
    skip_external_port(&at);
    scan_port_guid(&at, &peer_guid);
    if (!gl_accept_port(peer_port, &port.peer_port, line, err) ||
        !read_offers(state, &at, &port, line, err))
        return false;

    size_t loose = strcspn(at = gl_skip_blanks(at), "#");

    /* ibsim passes over other words, but these marks are of a damaged line. */
    if (strcspn(at, "=\"[]()") < loose)
        return GL_FAIL_LINE(err, line, "expected w=, s=, e= or # before: %.40s",
                            at);
    if (loose && !topology->loose_line)
        topology->loose_line = line->number;
    at += loose + (at[loose] == '#');
    return read_port_comment(at, &port, line, err) &&
           gl_topology_plug(topology, state->node, number, &port, err);
}

bool gl_read_net_line(struct gl_topology *topology, struct gl_net_state *state,
                      const struct gl_line *line, struct gl_error *err)
{
    if (is_port_line(line->text))
        return read_port(topology, state, line, err);
    if (is_node_line(line->text))
        return read_node(topology, state, line, err);
    if (is_guid_line(line->text))
        return read_guid(state, line, err);
    if (is_script_line(line->text))
        return GL_FAIL_LINE(err, line,
                            "ibsim's include, module, alias and do lines are "
                            "not followed; run ibsim on the file and save the "
                            "output of ibnetdiscover");
    read_default(state, line->text);
    return true;
}
