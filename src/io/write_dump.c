/* A routing as the files that OpenSM dumps and ibdmchk reads. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/util.h"
#include "dump_files.h"

enum {
    BUFFER_SIZE = 1 << 18,
    /* Room for any line without a name, and for what is copied past its end. */
    SHORT_LINE = 96,
};

/* What the lines for one LID have in common.  They number millions, so these
 * are not formatted each time. */
struct lid_text {
    const struct gl_end *end; /* NULL if the LID is unused. */
    const uint8_t *ports;
    char *lft_line; /* The port is yet to be filled in. */
    size_t lft_length;
    char decimal[8]; /* Between blanks. */
    uint8_t decimal_length;
    char fdb_start[sizeof("0x0001 : ")];
};

struct writing {
    struct lid_text *lids;
    char *text; /* SHORT_LINE for each LID, or each port. */
    FILE *file;
    char *buffer; /* The stream's. */
    const struct gl_topology *topology;
    const struct gl_fabric *fabric;
    const struct gl_routing *routing;
    const uint8_t *fewest_hops;
    bool *serves_hosts; /* By switch: it or a multicast descendant has one. */
};

#define PUT(OUT, ...) ((void)fprintf((OUT)->file, __VA_ARGS__))

static const char *const kind_names[] = {"Switch", "Channel Adapter", "Router"};

static char *put_digits(char *at, unsigned number, unsigned width)
{
    for (unsigned i = width; i-- > 0; number /= 10)
        at[i] = (char)('0' + number % 10);
    return at + width;
}

/* Up to 999, and then blanks up to 'width'. */
static char *put_number(char *at, unsigned number, unsigned width)
{
    unsigned length = 1U + (number > 9) + (number > 99);

    memset(at, ' ', 4);
    (void)put_digits(at, number, length);
    return at + GL_MAX(length, width);
}

static void flush_text(const struct writing *out, const char *end)
{
    (void)fwrite(out->text, 1, (size_t)(end - out->text), out->file);
}

static void prepare_lid(struct writing *out, const struct gl_end *end,
                        unsigned offset, struct gl_arena *memory)
{
    const struct gl_ib_node *node = gl_node_of_end(out->topology, end);
    unsigned lid = end->lid + offset;
    struct lid_text *text = &out->lids[lid];
    size_t room = SHORT_LINE + strlen(node->name);

    text->end = end;
    text->ports = gl_ports_to(out->routing, end->first_row + offset);
    text->decimal_length = (uint8_t)snprintf(
        text->decimal, sizeof(text->decimal), " %u ", (uint16_t)lid);
    text->lft_line = GL_NEW(memory, room, char);
    if (text->lft_line)
        text->lft_length = (size_t)snprintf(
            text->lft_line, room,
            "0x%04x 000 # %s portguid 0x%016" PRIx64 ": '%s'\n", lid,
            kind_names[node->kind], end->guid, node->name);
}

static bool prepare(struct writing *out, struct gl_arena *memory)
{
    const struct gl_fabric *fabric = out->fabric;

    out->serves_hosts = GL_NEW(memory, fabric->n_switches, bool);
    out->lids = GL_NEW(memory, fabric->max_lid + 1U, struct lid_text);
    out->text = GL_NEW(
        memory, (fabric->max_lid + GL_MAX_PORTS + 1U) * (size_t)SHORT_LINE,
        char);
    out->buffer = GL_NEW(memory, BUFFER_SIZE, char);
    if (memory->failed)
        return false;
    for (unsigned lid = 1; lid <= fabric->max_lid; lid++)
        (void)snprintf(out->lids[lid].fdb_start,
                       sizeof(out->lids[lid].fdb_start),
                       "0x%04X : ", (uint16_t)lid);
    for (gl_end_id id = 0; id < fabric->n_ends; id++)
        for (unsigned offset = 0; offset < fabric->ends[id].n_lids; offset++)
            prepare_lid(out, &fabric->ends[id], offset, memory);
    return !memory->failed;
}

static void write_subnet_port(const struct writing *out,
                              const struct gl_ib_node *node, unsigned number)
{
    static const char *const kinds[] = {"SW", "CA", "Rt"};
    const struct gl_port *owner =
        &node->ports[node->kind == GL_NODE_SWITCH ? 0 : number];

    PUT(out,
        "{ %s Ports:%02X SystemGUID:%016" PRIx64 " NodeGUID:%016" PRIx64
        " PortGUID:%016" PRIx64 " VenID:000000 DevID:%04X Rev:00000000 {%s} "
        "LID:%04X PN:%02X } ",
        kinds[node->kind], node->n_ports, node->guid, node->guid, owner->guid,
        node->is_aggregator ? GL_AGGREGATOR_DEVICE : 0U, node->name, owner->lid,
        number);
}

static void write_subnet(const struct writing *out, uint32_t index)
{
    const struct gl_ib_node *node = out->topology->nodes[index];

    for (unsigned number = 1; number <= node->n_ports; number++) {
        const struct gl_port *port = &node->ports[number];

        if (!port->peer)
            continue;
        write_subnet_port(out, node, number);
        write_subnet_port(out, port->peer, port->peer_port);
        PUT(out, "PHY=%ux LOG=ACT SPD=%s\n", port->mode.lanes,
            gl_speed_signal(port->mode.speed));
    }
}

static unsigned port_towards(const struct writing *out, gl_switch_id sw,
                             unsigned lid)
{
    return out->lids[lid].end ? out->lids[lid].ports[sw] : GL_NO_PORT;
}

static void write_lft(const struct writing *out, gl_switch_id sw)
{
    const struct gl_fabric *fabric = out->fabric;
    const struct gl_ib_node *at = out->topology->nodes[sw];

    PUT(out,
        "Unicast lids [0-%u] of switch Lid %u guid 0x%016" PRIx64 " ('%s'):\n",
        fabric->max_lid, at->ports[0].lid, at->guid, at->name);
    for (unsigned lid = 1; lid <= fabric->max_lid; lid++) {
        unsigned port = port_towards(out, sw, lid);

        if (port == GL_NO_PORT)
            continue;
        (void)put_digits(out->lids[lid].lft_line + strlen("0x0001 "), port, 3);
        (void)fwrite_unlocked(out->lids[lid].lft_line, 1,
                              out->lids[lid].lft_length, out->file);
    }
    PUT(out, "%u lids dumped\n", fabric->max_lid);
}

static unsigned hops_taken(const struct writing *out, gl_switch_id sw,
                           unsigned lid)
{
    unsigned hops = 0;
    gl_channel_id ch;

    while ((ch = gl_channel_at(out->fabric, sw, port_towards(out, sw, lid))) !=
           GL_NONE) {
        sw = out->fabric->channels[ch].to;
        hops++;
    }
    return hops;
}

static void write_fdb(const struct writing *out, gl_switch_id sw)
{
    const struct gl_fabric *fabric = out->fabric;
    const uint8_t *fewest = out->fewest_hops + (size_t)sw * fabric->n_switches;
    char *at = out->text;

    PUT(out,
        "dump_ucast_routes: Switch 0x%016" PRIx64 "\n"
        "LID    : Port : Hops : Optimal\n",
        fabric->switches[sw].guid);
    for (unsigned lid = 1; lid <= fabric->max_lid; lid++) {
        unsigned port = port_towards(out, sw, lid);

        at = mempcpy(at, out->lids[lid].fdb_start, strlen("0x0001 : "));
        if (port == GL_NO_PORT) {
            at = stpcpy(at, "UNREACHABLE\n");
            continue;
        }

        const struct gl_end *end = out->lids[lid].end;
        unsigned hops = hops_taken(out, sw, lid);
        unsigned links = hops + (end->port != 0);

        at = stpcpy(put_digits(at, port, 3), "  : ");
        at = links < 100 ? put_digits(at, links, 2)
                         : at + sprintf(at, "%u", links);
        at = hops == fewest[end->sw] ? stpcpy(at, "   : yes\n")
                                     : stpcpy(at, "   : No\n");
    }
    flush_text(out, at);
}

static void mark_multicast_tree(const struct writing *out)
{
    const struct gl_fabric *fabric = out->fabric;

    for (gl_switch_id leaf = 0; leaf < fabric->n_switches; leaf++) {
        gl_switch_id sw = leaf;

        while (fabric->switches[leaf].n_hosts && !out->serves_hosts[sw]) {
            gl_channel_id up = out->routing->multicast_parent[sw];

            out->serves_hosts[sw] = true;
            sw = up == GL_NONE ? sw : fabric->channels[up].to;
        }
    }
}

static bool carries_multicast(const struct writing *out, gl_switch_id sw,
                              unsigned port)
{
    const struct gl_ib_node *peer = out->topology->nodes[sw]->ports[port].peer;
    const gl_channel_id *parent = out->routing->multicast_parent;
    gl_channel_id ch = gl_channel_at(out->fabric, sw, port);

    if (ch == GL_NONE)
        return peer && peer->kind != GL_NODE_SWITCH;

    const struct gl_channel *channel = &out->fabric->channels[ch];

    return parent[sw] == ch || (parent[channel->to] == channel->reverse &&
                                out->serves_hosts[channel->to]);
}

static void write_mcfdb(const struct writing *out, gl_switch_id sw)
{
    const struct gl_switch *at = &out->fabric->switches[sw];

    if (!out->serves_hosts[sw])
        return;
    PUT(out,
        "\nSwitch 0x%016" PRIx64 "\nLID    : Out Port(s)\n0x%04X :", at->guid,
        GL_FIRST_MLID);
    for (unsigned port = 1; port <= at->n_ports; port++)
        if (carries_multicast(out, sw, port))
            PUT(out, " 0x%03X ", port);
    PUT(out, "\n");
}

static char *put_row(char *at, unsigned in, unsigned to, gl_sl2vl table)
{
    at = put_number(put_number(at, in, 4), to, 4);
    *at++ = ':';
    for (unsigned sl = 0; sl < GL_N_SLS; sl++, at += 3)
        memcpy(at,
               &" 0  1  2  3  4  5  6  7  8  9  10 11 12 13 14 15"
                   [(size_t)3 * gl_vl_of(table, sl)],
               3);
    return at;
}

static char *put_packed_row(char *at, unsigned in, unsigned to, gl_sl2vl table)
{
    *at++ = ' ';
    at = put_number(at, in, 0);
    *at++ = ' ';
    at = put_number(at, to, 0);
    for (unsigned sl = 0; sl < GL_N_SLS; sl++) {
        if (sl % 2 == 0)
            at = stpcpy(at, " 0x");
        *at++ = "0123456789abcdef"[gl_vl_of(table, sl)];
    }
    return at;
}

static void write_sl2vl_rows(const struct writing *out, gl_switch_id sw,
                             bool packed)
{
    const struct gl_ib_node *node = out->topology->nodes[sw];
    char guid[sizeof("0x0002c90300001234")];

    (void)snprintf(guid, sizeof(guid), "0x%016" PRIx64, node->guid);
    for (unsigned to = 1; to <= node->n_ports; to++) {
        char *at = out->text;

        for (unsigned in = 0; node->ports[to].peer && in <= node->n_ports;
             in++) {
            gl_sl2vl table = gl_sl2vl_at(out->fabric, out->routing, sw, in, to);

            at = packed ? put_packed_row(stpcpy(at, guid), in, to, table)
                        : put_row(at, in, to, table);
            *at++ = '\n';
        }
        flush_text(out, at);
    }
}

static void write_sl2vl(const struct writing *out, gl_switch_id sw)
{
    const struct gl_ib_node *node = out->topology->nodes[sw];

    PUT(out,
        "Switch 0x%016" PRIx64 ", base LID %u, \"%s\"\n"
        "#in out : 0  1  2  3  4  5  6  7  8  9  10 11 12 13 14 15\n",
        node->guid, node->ports[0].lid, node->name);
    write_sl2vl_rows(out, sw, false);
    PUT(out, "\n");
}

static void write_slvl(const struct writing *out, gl_switch_id sw)
{
    write_sl2vl_rows(out, sw, true);
}

static void write_sls_from(const struct writing *out, uint64_t node_guid,
                           gl_switch_id sw)
{
    const uint8_t *sls =
        out->routing->sls + (size_t)sw * out->routing->n_switches;
    const struct lid_text *last = &out->lids[out->fabric->max_lid];
    char guid[sizeof("0x0002c90300001234")], *at = out->text;

    (void)snprintf(guid, sizeof(guid), "0x%016" PRIx64, node_guid);
    for (const struct lid_text *lid = out->lids; lid <= last; lid++) {
        if (!lid->end)
            continue;

        unsigned sl = sls[lid->end->sw], length = lid->decimal_length;

        at = mempcpy(at, guid, sizeof(guid) - 1);
        memcpy(at, lid->decimal, sizeof(lid->decimal));
        at += length;
        *at = '1';
        at += sl > 9;
        *at++ = (char)('0' + (sl > 9 ? sl - 10 : sl));
        *at++ = '\n';
    }
    flush_text(out, at);
}

static void write_path_sls(const struct writing *out, uint32_t index)
{
    const struct gl_fabric *fabric = out->fabric;
    const struct gl_ib_node *node = out->topology->nodes[index];

    for (unsigned number = 0; number <= node->n_ports; number++) {
        gl_end_id from = gl_end_of_lid(fabric, node->ports[number].lid);

        if (gl_port_has_lids(node, number) && from != GL_NONE)
            write_sls_from(out, node->guid, fabric->ends[from].sw);
    }
}

bool gl_close_written(FILE *file, const char *path, struct gl_error *err)
{
    bool ok = file && !ferror(file);

    if (file && fclose(file) != 0)
        ok = false;
    return ok || gl_fail(err, GL_SYSTEM, "cannot write %s: %s", path,
                         strerror(errno));
}

static bool write_files(struct writing *out, const char *directory,
                        struct gl_error *err)
{
    uint32_t n_switches = out->fabric->n_switches;
    const struct {
        const char *name;
        void (*write)(const struct writing *, uint32_t node);
        uint32_t n_nodes;
    } files[] = {
        {GL_SUBNET_FILE, write_subnet, out->topology->n_nodes},
        {GL_LFTS_FILE, write_lft, n_switches},
        {GL_FDBS_FILE, write_fdb, n_switches},
        {GL_MCFDBS_FILE, write_mcfdb, n_switches},
        {GL_SL2VL_FILE, write_sl2vl, n_switches},
        {GL_SLVL_FILE, write_slvl, n_switches},
        {GL_PATH_SL_FILE, write_path_sls, out->topology->n_nodes},
    };

    mark_multicast_tree(out);
    for (size_t i = 0; i < GL_COUNT(files); i++) {
        char path[PATH_MAX];

        (void)snprintf(path, sizeof(path), "%s/%s", directory, files[i].name);
        out->file = fopen(path, "w");
        if (out->file)
            (void)setvbuf(out->file, out->buffer, _IOFBF, BUFFER_SIZE);
        for (uint32_t node = 0;
             out->file && !ferror(out->file) && node < files[i].n_nodes; node++)
            files[i].write(out, node);
        if (!gl_close_written(out->file, path, err))
            return false;
    }
    return true;
}

bool gl_dump_write(const char *directory, const struct gl_dump_source *source,
                   struct gl_error *err)
{
    if (mkdir(directory, 0777) != 0 && errno != EEXIST)
        return gl_fail(err, GL_SYSTEM, "cannot create %s: %s", directory,
                       strerror(errno));

    struct gl_arena scratch = {0};
    struct writing out = {
        .topology = source->topology,
        .fabric = source->fabric,
        .routing = source->routing,
        .fewest_hops = source->fewest_hops,
    };
    bool ok = prepare(&out, &scratch) ? write_files(&out, directory, err)
                                      : gl_fail_memory(err, "the dump files");

    gl_arena_release(&scratch);
    return ok;
}
