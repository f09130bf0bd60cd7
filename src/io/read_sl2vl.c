/* SL2VL tables.  OpenSM's dump has a heading for each node, then lines like
 *
 *   1   2   : 0  1  2  3  4  5  6  7  0  1  2  3  4  5  6  7
 *
 * and ibdmchk's slvl file has the GUID on each line and two SLs in each byte:
 *
 *   0x0002c90300001234 1 2 0x01 0x23 0x45 0x67 0x01 0x23 0x45 0x67
 */
#include <ctype.h>
#include <string.h>

#include "accept.h"
#include "dump_files.h"

struct reading {
    struct gl_tables *tables;
    gl_switch_id sw; /* GL_NONE under any other node. */
    bool *is_given;  /* By port pair. */
    unsigned last_line;
};

static bool scan_table(const char **text, bool packed, gl_sl2vl *table)
{
    uint64_t value;

    *table = 0;
    for (unsigned sl = 0; sl < GL_N_SLS; sl += packed ? 2 : 1) {
        while (**text == ' ')
            ++*text;
        if ((packed && strlen(gl_skip_blanks(*text)) < strlen("0x01")) ||
            !(gl_take_decimal(text, &value) || gl_scan_integer(text, &value)) ||
            value > (packed ? 0xff : 0xf))
            return false;
        *table |= (packed ? value >> 4 | (value & 0xf) << 4 : value) << 4 * sl;
    }
    return true;
}

static bool read_table(struct reading *reading, const char *at, bool packed,
                       const struct gl_line *line, struct gl_error *err)
{
    const struct gl_fabric *fabric = reading->tables->fabric;
    unsigned n_ports = fabric->switches[reading->sw].n_ports;
    uint64_t in, out;
    gl_sl2vl table;

    if (!gl_scan_decimal(&at, &in) || !gl_scan_decimal(&at, &out) ||
        (!packed && !gl_scan_word(&at, ":")) ||
        !scan_table(&at, packed, &table))
        return GL_FAIL_LINE(err, line,
                            "expected two ports and the VLs of 16 SLs; the "
                            "line is truncated or damaged");
    if (in > n_ports || out > n_ports)
        return GL_FAIL_LINE(err, line, "the switch has only %u ports", n_ports);

    size_t pair =
        gl_port_pair(fabric, reading->sw, (unsigned)in, (unsigned)out);

    reading->tables->routing->folded_sl2vl[pair] = table;
    reading->is_given[pair] = true;
    return true;
}

static bool read_line(void *context, const struct gl_line *line,
                      struct gl_error *err)
{
    struct reading *reading = context;
    const struct gl_topology *topology = reading->tables->topology;
    const char *at = line->text;
    uint64_t guid;

    reading->last_line = line->number;
    if (isdigit((unsigned char)*at) && !gl_starts_with_hex(at))
        return reading->sw == GL_NONE ||
               read_table(reading, at, false, line, err);
    if (gl_scan_word(&at, "Switch") && gl_scan_hex(&at, &guid))
        return gl_accept_switch(topology, guid, &reading->sw, line, err);
    if (gl_starts_with_hex(at) && gl_scan_hex(&at, &guid)) {
        const struct gl_ib_node *node = gl_topology_find(topology, guid);

        return (node && node->kind != GL_NODE_SWITCH) ||
               (gl_accept_switch(topology, guid, &reading->sw, line, err) &&
                read_table(reading, at, true, line, err));
    }
    if (gl_scan_word(&at, "Channel Adapter") || gl_scan_word(&at, "Router"))
        reading->sw = GL_NONE;
    return reading->sw == GL_NONE || !gl_starts_with_hex(at) ||
           read_table(reading, at, false, line, err);
}

/* Only tables that lead to another switch can make or break a credit loop. */
static bool check_complete(const struct reading *reading, const char *path,
                           struct gl_error *err)
{
    const struct gl_fabric *fabric = reading->tables->fabric;

    for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++) {
        gl_switch_id sw = fabric->channels[ch].from;
        unsigned out = fabric->channels[ch].from_port;
        const struct gl_ib_node *node = reading->tables->topology->nodes[sw];

        for (unsigned in = 1; in <= node->n_ports; in++)
            if (in != out && node->ports[in].peer &&
                !reading->is_given[gl_port_pair(fabric, sw, in, out)])
                return gl_fail_at(err, path, reading->last_line,
                                  "the file ends with no table from port %u to "
                                  "%u of \"%s\"; it is truncated or from "
                                  "another sweep",
                                  in, out, node->name);
    }
    return true;
}

bool gl_read_sl2vl(const char *path, struct gl_tables *tables,
                   struct gl_error *err)
{
    struct gl_arena scratch = {0};
    struct reading reading = {
        .tables = tables,
        .sw = GL_NONE,
        .is_given = GL_NEW(&scratch, tables->fabric->n_port_pairs, bool),
    };
    bool ok = (reading.is_given || gl_fail_memory(err, "the SL2VL tables")) &&
              gl_tables_expect_sl2vl(tables, err) &&
              gl_read_lines(path, read_line, &reading, err) &&
              check_complete(&reading, path, err);

    gl_arena_release(&scratch);
    return ok;
}
