#include "cli/subject.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/util.h"
#include "cli/hidden.h"
#include "cli/progress.h"
#include "cli/report.h"
#include "cli/sa.h"
#include "cli/troubles.h"
#include "engine/desired.h"

enum { USUAL_VLS = 8 };

bool is_folder(const char *source)
{
    struct stat about;

    return source && stat(source, &about) == 0 && S_ISDIR(about.st_mode);
}

static void put_size(json_t *report, const struct subject *subject)
{
    const struct gl_tables *tables = &subject->tables;
    const struct gl_topology *topology = tables->topology;
    const struct gl_fabric *fabric = tables->fabric;
    unsigned most_lids = 1;

    for (gl_end_id end = 0; end < fabric->n_ends; end++)
        most_lids = GL_MAX(most_lids, fabric->ends[end].n_lids);
    put_count(report, "switches", topology->n_switches);
    put_count(report, "end_ports", topology->n_end_ports);
    put_count(report, "links", topology->n_links);
    put_count(report, "lids", fabric->n_rows);
    put_count(report, "lmc", (unsigned)__builtin_ctz(most_lids));
    put_troubles(report, topology);
    gl_check_roles(subject->options.site, fabric, add_warning, report);
}

static bool load_topology(struct subject *subject,
                          const struct arguments *arguments, const char *source,
                          struct gl_error *err)
{
    struct gl_tables dumped = {0};

    progress_phase("Reading the fabric", 0);
    if (!source) {
        subject->tables.topology =
            live_discover(&subject->live, arguments, err);
    } else if (!is_folder(source)) {
        subject->tables.topology = gl_topology_read(source, err);
    } else if (gl_dump_read(source, &dumped, err)) {
        subject->tables.topology = dumped.topology; /* With the LMC. */
        dumped.topology = NULL;
    }
    gl_tables_release(&dumped);
    return subject->tables.topology != NULL;
}

static bool choose_options(struct subject *subject,
                           const struct arguments *arguments,
                           struct gl_error *err)
{
    struct gl_route_options *options = &subject->options;
    unsigned offered = subject->live.n_vls ? subject->live.n_vls : USUAL_VLS;

    *options = subject->site.options;
    if (!arguments->given[OPT_VLS])
        options->vls = GL_MIN(options->vls, offered);
    if (options->first_vl >= options->vls && !arguments->given[OPT_START_VL])
        options->first_vl = 0; /* As the plugin ignores lash_start_vl. */
    gl_choose_classes(&subject->site.qos, options);
    return options->first_vl < options->vls ||
           gl_fail(err, GL_BAD_INPUT,
                   "--start-vl %u leaves none of the %u VLs; lower it or raise "
                   "--vls",
                   options->first_vl, options->vls);
}

bool subject_load(struct subject *subject, const struct arguments *arguments,
                  const char *source, json_t *report, struct gl_error *err)
{
    struct gl_tables *tables = &subject->tables;

    if (!site_read(&subject->site, arguments, report, err) ||
        !load_topology(subject, arguments, source, err) ||
        !choose_options(subject, arguments, err) ||
        !gl_topology_map_names(tables->topology, subject->site.name_map, err) ||
        !gl_topology_assign_lids(tables->topology, subject->site.lmc, err))
        return false;
    tables->fabric = gl_topology_fabric(tables->topology, err);
    if (tables->fabric)
        put_size(report, subject);
    return tables->fabric != NULL;
}

static bool read_folder(struct subject *subject, const char *source,
                        json_t *report, struct gl_error *err)
{
    struct gl_tables *tables = &subject->tables;

    progress_phase("Reading the tables", 0);
    if (!gl_dump_read(source, tables, err) ||
        !gl_topology_map_names(tables->topology, subject->site.name_map, err))
        return false;
    tables->routing->n_vls = (uint8_t)subject->options.vls;
    for (unsigned i = 0; i < tables->n_leftovers; i++)
        WARN(report,
             "%s is older than the tables, so it is left out as another "
             "engine's; touch it if the folder was only copied",
             tables->leftovers[i]);
    return true;
}

bool subject_start_reading(struct subject *subject,
                           const struct arguments *arguments,
                           const char *source, json_t *report,
                           struct gl_error *err)
{
    struct gl_tables *tables = &subject->tables;

    if (!site_read(&subject->site, arguments, report, err))
        return false;
    subject->options = subject->site.options;
    subject->was_read = true;
    if (source ? !read_folder(subject, source, report, err)
               : !live_start_tables(&subject->live, arguments,
                                    subject->site.name_map, tables, err))
        return false;
    put_size(report, subject);
    return true;
}

static int by_mlid(const void *left, const void *right)
{
    const struct gl_multicast_entry *a = left, *b = right;

    /* Switches answer in no fixed order. */
    return a->mlid != b->mlid ? GL_COMPARE(a->mlid, b->mlid)
           : a->sw != b->sw   ? GL_COMPARE(a->sw, b->sw)
                              : GL_COMPARE(a->port, b->port);
}

/* A dump does not say which SL a group has; nearly all have SL 0. */
static bool gather_groups(struct subject *subject, struct gl_error *err)
{
    struct gl_multicast_entry *entries = subject->tables.multicast;
    size_t count = subject->tables.n_multicast;
    struct gl_group_port *ports =
        GL_NEW(&subject->memory, count, struct gl_group_port);

    subject->groups = GL_NEW(&subject->memory, GL_LAST_MLID - GL_FIRST_MLID + 2,
                             struct gl_group);
    if (subject->memory.failed)
        return gl_fail_memory(err, "the multicast groups");
    if (count)
        qsort(entries, count, sizeof(*entries), by_mlid);
    for (size_t i = 0; i < count; i++) {
        if (!i || entries[i].mlid != entries[i - 1].mlid)
            subject->groups[subject->n_groups++] = (struct gl_group){
                .mlid = entries[i].mlid, .sls = 1, .ports = &ports[i]};
        ports[i] = (struct gl_group_port){entries[i].sw, entries[i].port};
        subject->groups[subject->n_groups - 1].n_ports++;
    }
    return true;
}

static bool ask_for_groups(struct subject *subject, struct sa *sa,
                           json_t *report, struct gl_error *err)
{
    uint32_t n_hidden = 0;
    unsigned example = 0;

    for (uint32_t i = 0; i < subject->n_groups; i++) {
        uint8_t sl;

        if (!sa_group_sl(sa, subject->groups[i].mlid, &sl, err))
            return false;
        if (sl != GL_NO_SL)
            subject->groups[i].sls = (uint16_t)(1U << sl);
        else if (!n_hidden++)
            example = subject->groups[i].mlid;
    }
    if (n_hidden)
        put_unseen(report,
                   text("the SA hides the SL of %ld multicast %s, such as "
                        "0x%04x; ask from a port that is in every partition",
                        COUNTED(n_hidden, "group", "groups"), example));
    return true;
}

static bool read_live(struct subject *subject, json_t *report,
                      struct gl_error *err)
{
    struct sa *sa = NULL;
    bool ok =
        live_read_tables(&subject->live, &subject->tables, err) &&
        live_read_adapters(&subject->live, &subject->tables, report, err) &&
        gather_groups(subject, err) && (sa = sa_open(&subject->live, err)) &&
        sa_read_path_sls(sa, &subject->tables, err) &&
        ask_for_groups(subject, sa, report, err) &&
        put_hidden_pairs(report, &subject->live, &subject->tables, err);

    sa_close(sa);
    return ok;
}

bool subject_read(struct subject *subject, const struct arguments *arguments,
                  const char *source, json_t *report, struct gl_error *err)
{
    return subject_start_reading(subject, arguments, source, report, err) &&
           (source ? gather_groups(subject, err)
                   : read_live(subject, report, err));
}

bool subject_read_or_route(struct subject *subject,
                           const struct arguments *arguments,
                           const char *source, json_t *report,
                           struct gl_error *err)
{
    if (!source || is_folder(source))
        return subject_read(subject, arguments, source, report, err);
    if (!subject_load(subject, arguments, source, report, err))
        return false;
    progress_phase("Routing", 0);
    return subject_survey(subject, err) && subject_route(subject, NULL, err);
}

bool subject_survey(struct subject *subject, struct gl_error *err)
{
    const struct gl_fabric *fabric = subject->tables.fabric;

    subject->hops = gl_hops_create(fabric, subject->options.threads, err);
    if (subject->hops)
        subject->shape = gl_shape_find(fabric, subject->hops, err);
    return subject->shape != NULL;
}

bool subject_route(struct subject *subject, const struct gl_previous *previous,
                   struct gl_error *err)
{
    struct gl_tables *tables = &subject->tables;

    /* OpenSM calls no engine on a fabric without switches. */
    if (!tables->fabric->n_switches) {
        subject->report =
            (struct gl_route_report){.plan = "none", .stretch = 1};
        subject->verdict.safe_on_sl0 = true;
        tables->routing = gl_routing_create(tables->fabric, err);
        return tables->routing != NULL;
    }
    tables->routing = gl_route_and_verify(
        tables->fabric, subject->hops, subject->shape, &subject->options,
        previous, &subject->report, &subject->verdict, err);
    return tables->routing;
}

bool subject_fits_the_sa(const struct subject *subject, struct gl_error *err)
{
    const char *remedy =
        subject->hops->diameter > GL_MAX_PATH_HOPS
            ? "no path can be that short, so add cables"
        : subject->options.max_sls > 1
            ? "raise --sls or --vls, or add cables"
            : "try more --vls, or --sls 16 if every client asks the SA, or "
              "add cables";

    return subject->verdict.longest_path <= GL_MAX_PATH_HOPS ||
           gl_fail(err, GL_UNROUTABLE, TOO_LONG_FOR_THE_SA "; %s",
                   subject->verdict.longest_path + 1, remedy);
}

unsigned subject_sl(const struct subject *subject, gl_end_id from,
                    unsigned dlid)
{
    const struct gl_fabric *fabric = subject->tables.fabric;
    const struct gl_end *to = &fabric->ends[gl_end_of_lid(fabric, dlid)];
    size_t row = to->first_row + dlid - to->lid;

    return subject->tables.path_sls
               ? subject->tables.path_sls[row * fabric->n_ends + from]
               : gl_pair_sl(subject->tables.routing, fabric->ends[from].sw,
                            to->sw);
}

void subject_release(struct subject *subject)
{
    gl_arena_release(&subject->memory);
    gl_shape_free(subject->shape);
    gl_hops_free(subject->hops);
    gl_tables_release(&subject->tables);
    live_close(&subject->live);
    site_release(&subject->site);
}

uint32_t count_islands(const struct gl_tables *tables, uint32_t switch_islands)
{
    return switch_islands +
           (tables->topology->n_end_ports - tables->fabric->n_hosts) / 2;
}
