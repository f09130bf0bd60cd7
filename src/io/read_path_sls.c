/* ibdmchk's psl format: lines of a source node's GUID, a LID and an SL.  It
 * cannot name a port, so a node's lines for one LID go to its ports in turn. */
#include <inttypes.h>
#include <string.h>

#include "dump_files.h"

enum { GUID_WIDTH = sizeof("0x0002c90300001234 ") - 1, LOOK_AHEAD = 16 };

struct reading {
    struct gl_tables *tables;
    unsigned last_line;
    uint8_t **rows; /* By LID: its row of the path SLs, or NULL. */

    /* The source of the last line, which the next is likely to have too. */
    char guid_text[GUID_WIDTH];
    const struct gl_ib_node *node;
    gl_end_id ends[GL_MAX_PORTS + 1];
    unsigned n_ends;
};

/* GL_NONE if that port has no LIDs in the fabric. */
static gl_end_id end_at(const struct gl_fabric *fabric,
                        const struct gl_ib_node *node, unsigned number)
{
    return gl_port_has_lids(node, number)
               ? gl_end_of_lid(fabric, node->ports[number].lid)
               : GL_NONE;
}

static void turn_to(struct reading *reading, const struct gl_ib_node *node)
{
    reading->node = node;
    reading->n_ends = 0;
    for (unsigned number = 0; number <= node->n_ports; number++) {
        gl_end_id end = end_at(reading->tables->fabric, node, number);

        if (end != GL_NONE)
            reading->ends[reading->n_ends++] = end;
    }
}

static void store(const struct reading *reading, uint8_t *row, uint8_t sl)
{
    for (unsigned i = 0; i < reading->n_ends; i++)
        if (row[reading->ends[i]] == GL_NO_SL) {
            row[reading->ends[i]] = sl;
            return;
        }
}

static bool take_line_of_same_source(const struct reading *reading,
                                     const char *text)
{
    const char *at = text + GUID_WIDTH;
    uint64_t lid, sl;

    if (memcmp(text, reading->guid_text, GUID_WIDTH) != 0 ||
        !gl_take_decimal(&at, &lid) || !gl_take_decimal(&at, &sl) ||
        lid > GL_MAX_LID || sl >= GL_N_SLS || !reading->rows[lid])
        return false;
    /* Each line goes to another row, far from the last. */
    if (reading->rows[lid + LOOK_AHEAD])
        __builtin_prefetch(reading->rows[lid + LOOK_AHEAD] + reading->ends[0]);
    store(reading, reading->rows[lid], (uint8_t)sl);
    return true;
}

static bool read_line(void *context, const struct gl_line *line,
                      struct gl_error *err)
{
    struct reading *reading = context;
    const struct gl_tables *tables = reading->tables;
    const char *at = line->text;
    uint64_t guid, lid, sl;

    reading->last_line = line->number;
    if (!gl_starts_with_hex(at) || take_line_of_same_source(reading, at))
        return true;
    if (!gl_scan_hex(&at, &guid) || !gl_scan_integer(&at, &lid) ||
        !gl_scan_integer(&at, &sl) || lid > GL_MAX_LID || sl >= GL_N_SLS)
        return GL_FAIL_LINE(err, line,
                            "expected a GUID, a LID and an SL from 0 to 15; "
                            "the line is truncated or damaged");

    const struct gl_ib_node *node = gl_topology_find(tables->topology, guid);

    if (!node || !reading->rows[lid])
        return GL_FAIL_LINE(err, line,
                            "node 0x%016" PRIx64 " or LID %" PRIu64 " is not "
                            "in the fabric; take all files from the same sweep",
                            guid, lid);
    if (node != reading->node)
        turn_to(reading, node);
    store(reading, reading->rows[lid], (uint8_t)sl);
    reading->guid_text[0] = '\0';
    if (strcspn(line->text, " \t\v\f") == GUID_WIDTH - 1)
        memcpy(reading->guid_text, line->text, GUID_WIDTH);
    return true;
}

/* The SL of the node's first port that has one. */
static uint8_t sl_of_node(const struct gl_fabric *fabric,
                          const struct gl_ib_node *node, const uint8_t *row)
{
    for (unsigned number = 0; number <= node->n_ports; number++) {
        gl_end_id end = end_at(fabric, node, number);

        if (end != GL_NONE && row[end] != GL_NO_SL)
            return row[end];
    }
    return GL_NO_SL;
}

/* A file may give base LIDs only, and each node once, but no routed pair of
 * hosts may be left out of the audit. */
static bool complete_row(const struct reading *reading, const char *path,
                         const struct gl_end *to, unsigned offset,
                         struct gl_error *err)
{
    const struct gl_tables *tables = reading->tables;
    const struct gl_fabric *fabric = tables->fabric;
    const uint8_t *ports = gl_ports_to(tables->routing, to->first_row + offset);
    uint8_t *base = tables->path_sls + (size_t)to->first_row * fabric->n_ends;
    uint8_t *row = base + (size_t)offset * fabric->n_ends;

    for (gl_end_id id = 0; id < fabric->n_ends; id++) {
        if (row[id] != GL_NO_SL)
            continue;

        const struct gl_end *from = &fabric->ends[id];
        const struct gl_ib_node *node = gl_node_of_end(tables->topology, from);

        row[id] = sl_of_node(fabric, node, row);
        if (row[id] == GL_NO_SL)
            row[id] = base[id];
        if (row[id] == GL_NO_SL && from->port && to->port &&
            from->sw != to->sw && ports[from->sw] != GL_NO_PORT)
            return gl_fail_at(err, path, reading->last_line,
                              "the file ends with no SL from \"%s\" to LID %u; "
                              "it is truncated or from another sweep",
                              node->name, to->lid + offset);
    }
    return true;
}

static bool read_file(struct reading *reading, const char *path,
                      struct gl_error *err)
{
    const struct gl_fabric *fabric = reading->tables->fabric;

    for (gl_end_id id = 0; id < fabric->n_ends; id++) {
        const struct gl_end *to = &fabric->ends[id];

        for (size_t offset = 0; offset < to->n_lids; offset++)
            reading->rows[to->lid + offset] =
                reading->tables->path_sls +
                (to->first_row + offset) * fabric->n_ends;
    }
    if (!gl_read_lines(path, read_line, reading, err))
        return false;
    for (gl_end_id to = 0; to < fabric->n_ends; to++)
        for (unsigned offset = 0; offset < fabric->ends[to].n_lids; offset++)
            if (!complete_row(reading, path, &fabric->ends[to], offset, err))
                return false;
    return true;
}

bool gl_read_path_sls(const char *path, struct gl_tables *tables,
                      struct gl_error *err)
{
    struct gl_arena scratch = {0};
    struct reading reading = {
        .tables = tables,
        .rows = GL_NEW(&scratch, GL_MAX_LID + 1 + LOOK_AHEAD, uint8_t *)};
    bool ok = reading.rows ? gl_tables_expect_path_sls(tables, err) &&
                                 read_file(&reading, path, err)
                           : gl_fail_memory(err, "the path SLs");

    gl_arena_release(&scratch);
    return ok;
}
