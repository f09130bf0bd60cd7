/* Multicast forwarding tables: opensm.mcfdbs. */
#include "accept.h"
#include "dump_files.h"

struct multicast {
    struct gl_tables *tables;
    gl_switch_id sw;
    unsigned last_line;
};

static bool read_multicast_line(void *context, const struct gl_line *line,
                                struct gl_error *err)
{
    struct multicast *multicast = context;
    struct gl_tables *tables = multicast->tables;
    gl_switch_id sw = multicast->sw;
    const char *at = line->text;
    uint64_t guid, mlid, port;

    multicast->last_line = line->number;
    if (gl_scan_word(&at, "Switch") && gl_scan_hex(&at, &guid))
        return gl_accept_switch(tables->topology, guid, &multicast->sw, line,
                                err);
    if (!gl_starts_with_hex(line->text))
        return true;
    if (sw == GL_NONE || !gl_scan_hex(&at, &mlid) || mlid < GL_FIRST_MLID ||
        mlid > GL_LAST_MLID || !gl_scan_word(&at, ":") || !*at)
        return GL_FAIL_LINE(err, line,
                            "expected a line like \"0xC000 : 0x001\" under a "
                            "switch's heading");
    while (*at) {
        if (!gl_scan_hex(&at, &port) ||
            port > tables->fabric->switches[sw].n_ports)
            return GL_FAIL_LINE(err, line, "expected ports from 0 to %u",
                                tables->fabric->switches[sw].n_ports);
        if (!gl_tables_add_multicast(
                tables,
                (struct gl_multicast_entry){sw, (uint16_t)mlid, (uint8_t)port},
                err))
            return false;
    }
    return true;
}

/* The file has no end mark, but a tree that leads to a switch goes on there. */
static bool check_complete(const struct multicast *multicast, bool *is_listed,
                           const char *path, struct gl_error *err)
{
    const struct gl_tables *tables = multicast->tables;
    const struct gl_fabric *fabric = tables->fabric;

    for (size_t i = 0; i < tables->n_multicast; i++)
        is_listed[tables->multicast[i].sw] = true;
    for (size_t i = 0; i < tables->n_multicast; i++) {
        const struct gl_multicast_entry *entry = &tables->multicast[i];
        gl_channel_id ch = gl_channel_at(fabric, entry->sw, entry->port);

        if (ch != GL_NONE && !is_listed[fabric->channels[ch].to])
            return gl_fail_at(
                err, path, multicast->last_line,
                "the file ends with no table for \"%s\", which group 0x%X "
                "leads to; it is truncated",
                tables->topology->nodes[fabric->channels[ch].to]->name,
                entry->mlid);
    }
    return true;
}

bool gl_read_multicast(const char *path, struct gl_tables *tables,
                       struct gl_error *err)
{
    struct multicast multicast = {.tables = tables, .sw = GL_NONE};
    struct gl_arena scratch = {0};
    bool *is_listed = GL_NEW(&scratch, tables->fabric->n_switches, bool);
    bool ok = is_listed
                  ? gl_read_lines(path, read_multicast_line, &multicast, err) &&
                        check_complete(&multicast, is_listed, path, err)
                  : gl_fail_memory(err, "the multicast tables");

    gl_arena_release(&scratch);
    return ok;
}
