/* Slurm counts a host under each switch that it is listed with, and would take
 * the leaves of all rails for separate choices.  So each group of switches is
 * one switch here, and each server is listed once. */
#include "cli/slurm_topology.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/report.h"
#include "io/hostlist.h"

struct writer {
    FILE *file;
    const struct groups *groups;
    const struct server **servers; /* By place. */
    const char **names;            /* Likewise. */
    uint32_t count;
};

static bool is_host_name(const char *name)
{
    while (isalnum((unsigned char)*name) || (*name && strchr("-_.", *name)))
        name++;
    return !*name;
}

static int by_place(const void *left, const void *right, void *groups)
{
    return compare_places(groups, *(const struct server *const *)left,
                          *(const struct server *const *)right);
}

static gl_switch_id group_at(const struct writer *writer, unsigned tier,
                             uint32_t place)
{
    const struct groups *groups = writer->groups;

    return groups->first[tier][groups->unit_of_server[writer->servers[place] -
                                                      groups->servers.items]];
}

/* The place after the last of the group that starts at 'place'. */
static uint32_t end_of_group(const struct writer *writer, unsigned tier,
                             uint32_t place)
{
    uint32_t end = place + 1;

    while (end < writer->count &&
           group_at(writer, tier, end) == group_at(writer, tier, place))
        end++;
    return end;
}

/* A group with only one below it is left out, and goes by that one's name. */
static unsigned own_tier(const struct writer *writer, unsigned tier,
                         uint32_t place)
{
    while (tier && end_of_group(writer, tier - 1, place) ==
                       end_of_group(writer, tier, place))
        tier--;
    return tier;
}

/* By GUID, since descriptions are neither unique nor valid names.  Slurm would
 * read digits at the end as a number. */
static void write_name(const struct writer *writer, unsigned tier,
                       uint32_t place)
{
    const struct gl_fabric *fabric = writer->groups->subject->tables.fabric;

    tier = own_tier(writer, tier, place);
    (void)fprintf(writer->file, "ib%u-%016" PRIx64 "x", tier,
                  fabric->switches[group_at(writer, tier, place)].guid);
}

static void write_group(const struct writer *writer, unsigned tier,
                        uint32_t first, uint32_t end)
{
    const struct gl_topology *topology =
        writer->groups->subject->tables.topology;

    for (gl_switch_id sw = 0; !tier && sw < topology->n_switches; sw++)
        if (writer->groups->first[0][sw] == group_at(writer, 0, first))
            (void)fprintf(writer->file, "# \"%s\"\n",
                          topology->nodes[sw]->name);
    (void)fputs("SwitchName=", writer->file);
    write_name(writer, tier, first);
    (void)fputs(tier ? " Switches=" : " Nodes=", writer->file);
    if (!tier)
        gl_write_hosts(writer->file, &writer->names[first], end - first);
    for (uint32_t at = first; tier && at < end;
         at = end_of_group(writer, tier - 1, at)) {
        (void)fputs(at == first ? "" : ",", writer->file);
        write_name(writer, tier - 1, at);
    }
    (void)fputc('\n', writer->file);
}

static void write_groups(const struct writer *writer)
{
    (void)fputs("# Written by geolash shape --slurm-topology, for "
                "TopologyPlugin=topology/tree.\n",
                writer->file);
    for (unsigned tier = 0; tier < writer->groups->n_tiers; tier++)
        for (uint32_t at = 0; at < writer->count;
             at = end_of_group(writer, tier, at))
            if (own_tier(writer, tier, at) == tier)
                write_group(writer, tier, at, end_of_group(writer, tier, at));
}

bool put_slurm_topology(json_t *report, const struct groups *groups,
                        struct gl_arena *memory, struct gl_error *err)
{
    const struct servers *all = &groups->servers;
    struct writer writer = {
        .groups = groups,
        .servers = GL_NEW(memory, all->count, const struct server *),
        .names = GL_NEW(memory, all->count, const char *)};
    uint32_t n_unnamed = all->n_unnamed;
    char *conf = NULL;
    size_t size = 0;

    if (memory->failed)
        return gl_fail_memory(err, "topology.conf");
    for (uint32_t i = 0; i < all->count; i++)
        if (is_host_name(all->items[i].name))
            writer.servers[writer.count++] = &all->items[i];
        else
            n_unnamed += all->items[i].n_ports;
    if (!writer.count)
        return gl_fail(err, GL_BAD_INPUT,
                       "no adapter's description starts with a host's "
                       "name; " NAME_THE_ADAPTERS);
    if (n_unnamed)
        WARN(report, "%ld %s no host's name, and left out; " NAME_THE_ADAPTERS,
             COUNTED(n_unnamed, "port with", "ports with"));
    qsort_r(writer.servers, writer.count, sizeof(const struct server *),
            by_place, (void *)groups);
    for (uint32_t i = 0; i < writer.count; i++)
        writer.names[i] = writer.servers[i]->name;
    writer.file = open_memstream(&conf, &size);
    if (writer.file)
        write_groups(&writer);

    bool ok = gl_close_written(writer.file, "topology.conf", err);

    if (ok)
        put(report, "slurm_topology", json_stringn(conf, size));
    free(conf);
    return ok;
}
