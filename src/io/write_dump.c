/* A routing as the files that OpenSM dumps and ibdmchk reads. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/util.h"
#include "dump_files.h"

struct writing {
    FILE *file;
    const struct gl_topology *topology;
    const struct gl_fabric *fabric;
    const struct gl_routing *routing;
    const uint8_t *fewest_hops;
    bool *serves_hosts; /* By switch: it or a multicast descendant has one. */
};

#define PUT(OUT, ...) ((void)fprintf((OUT)->file, __VA_ARGS__))

static const char *const kind_names[] = {"Switch", "Channel Adapter", "Router"};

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
    gl_end_id id = gl_end_of_lid(out->fabric, lid);

    if (id == GL_NONE)
        return GL_NO_PORT;

    const struct gl_end *end = &out->fabric->ends[id];

    return gl_ports_to(out->routing, end->first_row + lid - end->lid)[sw];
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

        const struct gl_end *end = &fabric->ends[fabric->end_of_lid[lid]];
        const struct gl_ib_node *node = gl_node_of_end(out->topology, end);

        PUT(out, "0x%04x %03u # %s portguid 0x%016" PRIx64 ": '%s'\n", lid,
            port, kind_names[node->kind], end->guid, node->name);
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

    PUT(out,
        "dump_ucast_routes: Switch 0x%016" PRIx64 "\n"
        "LID    : Port : Hops : Optimal\n",
        fabric->switches[sw].guid);
    for (unsigned lid = 1; lid <= fabric->max_lid; lid++) {
        unsigned port = port_towards(out, sw, lid);

        if (port == GL_NO_PORT) {
            PUT(out, "0x%04X : UNREACHABLE\n", lid);
            continue;
        }

        const struct gl_end *end = &fabric->ends[fabric->end_of_lid[lid]];
        unsigned hops = hops_taken(out, sw, lid);

        PUT(out, "0x%04X : %03u  : %02u   : %s\n", lid, port,
            hops + (end->port != 0), hops == fewest[end->sw] ? "yes" : "No");
    }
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

static void write_sl2vl_rows(const struct writing *out, gl_switch_id sw,
                             bool packed)
{
    const struct gl_ib_node *node = out->topology->nodes[sw];

    for (unsigned to = 1; to <= node->n_ports; to++)
        for (unsigned in = 0; node->ports[to].peer && in <= node->n_ports;
             in++) {
            gl_sl2vl table = gl_sl2vl_at(out->fabric, out->routing, sw, in, to);

            if (packed)
                PUT(out, "0x%016" PRIx64 " %u %u", node->guid, in, to);
            else
                PUT(out, "%-3u %-3u :", in, to);
            for (unsigned sl = 0; sl < GL_N_SLS; sl += 2)
                PUT(out, packed ? " 0x%x%x" : " %-2u %-2u", gl_vl_of(table, sl),
                    gl_vl_of(table, sl + 1));
            PUT(out, "\n");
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

static void write_path_sls(const struct writing *out, uint32_t index)
{
    const struct gl_fabric *fabric = out->fabric;
    const struct gl_ib_node *node = out->topology->nodes[index];

    for (unsigned number = 0; number <= node->n_ports; number++) {
        gl_end_id from = gl_end_of_lid(fabric, node->ports[number].lid);

        if (!gl_port_has_lids(node, number) || from == GL_NONE)
            continue;
        for (unsigned lid = 1; lid <= fabric->max_lid; lid++)
            if (fabric->end_of_lid[lid] != GL_NONE)
                PUT(out, "0x%016" PRIx64 " %u %u\n", node->guid, lid,
                    gl_pair_sl(out->routing, fabric->ends[from].sw,
                               fabric->ends[fabric->end_of_lid[lid]].sw));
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
        .serves_hosts = GL_NEW(&scratch, source->fabric->n_switches, bool),
    };
    bool ok = out.serves_hosts ? write_files(&out, directory, err)
                               : gl_fail_memory(err, "the dump files");

    gl_arena_release(&scratch);
    return ok;
}
