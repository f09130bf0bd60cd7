/* Unicast forwarding tables: opensm-lfts.dump and opensm.fdbs. */
#include <inttypes.h>
#include <string.h>

#include "accept.h"
#include "base/util.h"
#include "dump_files.h"

struct unicast {
    struct gl_topology *topology;
    struct gl_arena memory;
    uint8_t **ports; /* [switch][LID]: one more than the port; 0 for none. */
    bool *is_routed; /* By LID, at any switch. */
    unsigned top_base_lid;

    /* The table being read. */
    gl_switch_id sw;
    bool has_trailer, is_whole;
    unsigned last_line, last_lid;
    uint64_t top_lid; /* By its heading, if it has a trailer. */
};

static bool close_table(const struct unicast *unicast, const char *source,
                        struct gl_error *err)
{
    return unicast->sw == GL_NONE || unicast->is_whole ||
           gl_fail_at(err, source, unicast->last_line,
                      "the table of \"%s\" stops early; the file is truncated",
                      unicast->topology->nodes[unicast->sw]->name);
}

static bool open_table(struct unicast *unicast, const char *guid_text,
                       const struct gl_line *line, struct gl_error *err)
{
    uint64_t guid = 0;

    (void)gl_scan_hex(&guid_text, &guid);
    if (!close_table(unicast, line->source, err) ||
        !gl_accept_switch(unicast->topology, guid, &unicast->sw, line, err))
        return false;
    if (unicast->ports[unicast->sw])
        return GL_FAIL_LINE(err, line,
                            "a second table of switch 0x%016" PRIx64
                            "; keep one of the two",
                            guid);
    unicast->is_whole = false;
    unicast->last_lid = 0;
    unicast->last_line = line->number;
    unicast->ports[unicast->sw] =
        GL_NEW(&unicast->memory, GL_MAX_LID + 1, uint8_t);
    return unicast->ports[unicast->sw] || gl_fail_memory(err, "the tables");
}

static void store_entry(struct unicast *unicast, const struct gl_line *line,
                        uint64_t lid, uint64_t port)
{
    unicast->last_line = line->number;
    unicast->last_lid = (unsigned)lid;
    unicast->ports[unicast->sw][lid] = (uint8_t)(port + 1);
    unicast->is_whole |= lid >= (unicast->has_trailer ? unicast->top_lid
                                                      : unicast->top_base_lid);
}

/* An entry as OpenSM spells it, for a LID that is known to be routed. */
static bool take_entry(struct unicast *unicast, const struct gl_line *line)
{
    const char *at = line->text;
    uint64_t lid, port;

    if (!gl_take_lid(&at, &lid) || lid > GL_MAX_LID || !unicast->is_routed[lid])
        return false;
    if (at[0] == ':' && at[1] == ' ')
        at += 2;
    if (strnlen(at, 3) < 3 || !gl_take_decimal(&at, &port) || port > GL_NO_PORT)
        return false;
    store_entry(unicast, line, lid, port);
    return true;
}

static bool read_entry(struct unicast *unicast, const struct gl_line *line,
                       struct gl_error *err)
{
    const char *at = line->text;
    uint64_t lid, port = GL_NO_PORT;

    if (unicast->sw == GL_NONE)
        return GL_FAIL_LINE(err, line, "an entry before any switch's heading");
    if (take_entry(unicast, line))
        return true;
    if (!gl_scan_hex(&at, &lid) || lid > GL_MAX_LID)
        return GL_FAIL_LINE(err, line, "expected a LID up to the limit of %d",
                            GL_MAX_LID);
    (void)gl_scan_word(&at, ":");
    /* OpenSM prints three digits, so fewer mean that the line was cut. */
    if (!gl_scan_word(&at, "UNREACHABLE") &&
        (strlen(gl_skip_blanks(at)) < 3 || !gl_scan_decimal(&at, &port) ||
         port > GL_NO_PORT))
        return GL_FAIL_LINE(err, line,
                            "expected a port after the LID; the line is "
                            "truncated or damaged");
    store_entry(unicast, line, lid, port);
    unicast->is_routed[lid] |= port != GL_NO_PORT &&
                               !gl_scan_word(&at, "# unknown node") &&
                               !gl_scan_word(&at, ": (unknown node");
    return true;
}

static bool read_unicast_line(void *context, const struct gl_line *line,
                              struct gl_error *err)
{
    struct unicast *unicast = context;
    const char *at = line->text;

    if (gl_starts_with_hex(at))
        return read_entry(unicast, line, err);
    if (gl_scan_word(&at, "Unicast lids") && strstr(at, " guid ")) {
        const char *dash = strchrnul(at, '-');

        /* The trailer is lost if ibroute ends on an error. */
        unicast->has_trailer = true;
        if (!gl_scan_word(&dash, "-") ||
            !gl_scan_integer(&dash, &unicast->top_lid))
            unicast->top_lid = UINT64_MAX;
        return open_table(unicast, strstr(at, " guid ") + strlen(" guid"), line,
                          err);
    }
    if (strstr(at, "ucast_routes: Switch"))
        return open_table(unicast, strstr(at, "Switch") + strlen("Switch"),
                          line, err);
    /* An old ibroute asks for one block too many, and ends on that error. */
    unicast->is_whole |=
        strstr(at, " lids dumped") ||
        (strstr(at, "iberror") && unicast->last_lid >= unicast->top_base_lid);
    return true;
}

static bool check_all_tables(const struct unicast *unicast, const char *source,
                             struct gl_error *err)
{
    for (gl_switch_id sw = 0; sw < unicast->topology->n_switches; sw++)
        if (!unicast->ports[sw])
            return gl_fail_at(err, source, unicast->last_line,
                              "the file ends with no table for \"%s\"; it is "
                              "truncated or from another sweep",
                              unicast->topology->nodes[sw]->name);
    return true;
}

static void mark_base_lids(struct unicast *unicast, bool *is_base)
{
    const struct gl_topology *topology = unicast->topology;

    for (uint32_t i = 0; i < topology->n_nodes; i++) {
        const struct gl_ib_node *node = topology->nodes[i];

        for (unsigned number = 0; number <= node->n_ports; number++) {
            unsigned lid = node->ports[number].lid;

            is_base[lid] = true;
            unicast->top_base_lid = GL_MAX(unicast->top_base_lid, lid);
        }
    }
}

static uint8_t routed_lmc(const struct unicast *unicast, const bool *is_base,
                          unsigned base)
{
    uint8_t lmc = 0;

    for (unsigned offset = 1; base && offset < 1U << GL_MAX_LMC; offset++) {
        unsigned lid = base + offset;

        if ((base & offset) || lid > GL_MAX_LID || is_base[lid] ||
            !unicast->is_routed[lid])
            break;
        if (offset >> lmc)
            lmc++;
    }
    return lmc;
}

/* A stray LID, of a virtual port or a host that left, must not pass for an LMC:
 * that has every base LID aligned, and most ports' further LIDs routed. */
static uint8_t usual_lmc(const struct unicast *unicast, const bool *is_base,
                         uint32_t first_node)
{
    const struct gl_topology *topology = unicast->topology;
    uint32_t with_lmc[GL_MAX_LMC + 1] = {0}, n_routed = 0, n_with_more = 0;
    unsigned bases = 0;

    for (uint32_t i = first_node; i < topology->n_nodes; i++)
        for (unsigned port = 0; port <= topology->nodes[i]->n_ports; port++) {
            unsigned lid = topology->nodes[i]->ports[port].lid;

            if (!gl_port_has_lids(topology->nodes[i], port))
                continue;
            bases |= lid;
            n_routed += unicast->is_routed[lid];
            with_lmc[routed_lmc(unicast, is_base, lid)]++;
        }
    for (uint8_t lmc = GL_MAX_LMC; lmc; lmc--) {
        n_with_more += with_lmc[lmc];
        if (2 * n_with_more > n_routed && bases % (1U << lmc) == 0)
            return lmc;
    }
    return 0;
}

/* opensm-subnet.lst has no LMC.  All hosts have the same, even if some are
 * routed nowhere, and a switch has that or none. */
static void infer_lmc(const struct unicast *unicast, const bool *is_base)
{
    const struct gl_topology *topology = unicast->topology;
    uint8_t lmc = usual_lmc(unicast, is_base,
                            topology->n_end_ports ? topology->n_switches : 0);

    for (uint32_t i = 0; i < topology->n_nodes; i++) {
        struct gl_ib_node *node = topology->nodes[i];

        if (node->kind != GL_NODE_SWITCH)
            for (unsigned port = 1; port <= node->n_ports; port++)
                node->ports[port].lmc = lmc;
        else if (routed_lmc(unicast, is_base, node->ports[0].lid) >= lmc)
            node->ports[0].lmc = lmc;
    }
}

static void copy_ports(const struct unicast *unicast, struct gl_tables *tables)
{
    const struct gl_fabric *fabric = tables->fabric;

    for (gl_end_id id = 0; id < fabric->n_ends; id++) {
        const struct gl_end *end = &fabric->ends[id];

        for (unsigned offset = 0; offset < end->n_lids; offset++) {
            uint8_t *row =
                gl_ports_to(tables->routing, end->first_row + offset);

            for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++)
                row[sw] = (uint8_t)(unicast->ports[sw][end->lid + offset] - 1);
        }
    }
}

static bool read_unicast(struct unicast *unicast, const char *path,
                         struct gl_tables *tables, struct gl_error *err)
{
    struct gl_arena *memory = &unicast->memory;
    bool *is_base = GL_NEW(memory, GL_MAX_LID + 1, bool);

    unicast->is_routed = GL_NEW(memory, GL_MAX_LID + 1, bool);
    unicast->ports = GL_NEW(memory, tables->topology->n_switches, uint8_t *);
    if (memory->failed)
        return gl_fail_memory(err, "the tables");
    mark_base_lids(unicast, is_base);
    if (!gl_read_lines(path, read_unicast_line, unicast, err) ||
        !close_table(unicast, path, err) ||
        !check_all_tables(unicast, path, err))
        return false;
    infer_lmc(unicast, is_base);
    if (!gl_topology_assign_lids(tables->topology, GL_KEEP_LMC, err) ||
        !gl_tables_start(tables, err))
        return false;
    copy_ports(unicast, tables);
    return true;
}

bool gl_read_unicast(const char *path, struct gl_tables *tables,
                     struct gl_error *err)
{
    struct unicast unicast = {.topology = tables->topology, .sw = GL_NONE};
    bool ok = read_unicast(&unicast, path, tables, err);

    gl_arena_release(&unicast.memory);
    return ok;
}
