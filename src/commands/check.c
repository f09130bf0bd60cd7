/* geolash check: are the tables of any engine safe? */
#include <stdlib.h>

#include "base/util.h"
#include "check/audit.h"
#include "cli/plan.h"
#include "cli/progress.h"
#include "cli/report.h"
#include "cli/sa.h"
#include "commands.h"

struct inspection {
    struct gl_tables tables;
    struct live live;
    struct sa *sa;
    struct gl_group *groups;
    uint32_t n_groups;
    struct gl_audit *audit;
    struct gl_arena memory;
};

static bool read_live(struct inspection *job, const struct arguments *arguments,
                      struct gl_error *err)
{
    if (!live_start_tables(&job->live, arguments, &job->tables, err) ||
        !live_read_tables(&job->live, &job->tables, err))
        return false;
    job->sa = sa_open(&job->live, err);
    return job->sa && sa_read_path_sls(job->sa, &job->tables, err);
}

static bool read_dump(struct inspection *job, const struct arguments *arguments,
                      struct gl_error *err)
{
    progress_phase("Reading the tables", 0);
    return gl_dump_read(arguments->input, &job->tables, err) &&
           gl_topology_map_names(job->tables.topology,
                                 arguments->given[OPT_NAME_MAP], err);
}

static int by_mlid(const void *left, const void *right)
{
    const struct gl_multicast_entry *a = left, *b = right;

    return GL_COMPARE(a->mlid, b->mlid);
}

/* A dump does not say which SL a group has; nearly all have SL 0. */
static bool gather_groups(struct inspection *job, struct gl_error *err)
{
    struct gl_multicast_entry *entries = job->tables.multicast;
    size_t count = job->tables.n_multicast;
    struct gl_group_port *ports =
        GL_NEW(&job->memory, count, struct gl_group_port);

    job->groups =
        GL_NEW(&job->memory, GL_LAST_MLID - GL_FIRST_MLID + 2, struct gl_group);
    if (job->memory.failed)
        return gl_fail_memory(err, "the multicast groups");
    if (count)
        qsort(entries, count, sizeof(*entries), by_mlid);
    for (size_t i = 0; i < count; i++) {
        uint8_t sl = 0;

        if (!i || entries[i].mlid != entries[i - 1].mlid) {
            if (job->sa && !sa_group_sl(job->sa, entries[i].mlid, &sl, err))
                return false;
            job->groups[job->n_groups++] = (struct gl_group){
                .mlid = entries[i].mlid,
                .sls = (uint16_t)(sl == GL_NO_SL ? 0 : 1U << sl),
                .ports = &ports[i]};
        }
        ports[i] = (struct gl_group_port){entries[i].sw, entries[i].port};
        job->groups[job->n_groups - 1].n_ports++;
    }
    return true;
}

static json_t *loop_json(const struct gl_tables *tables,
                         const struct gl_loop *loop)
{
    json_t *hops = json_array();

    for (uint32_t i = 0; i < loop->n_hops; i++) {
        const struct gl_channel *channel =
            &tables->fabric->channels[loop->hops[i].channel];
        json_t *hop = cable_json(tables->topology->nodes[channel->from],
                                 channel->from_port);

        put_count(hop, "vl", loop->hops[i].vl);
        append(hops, hop);
    }
    return hops;
}

static void put_losses(json_t *report, const struct gl_tables *tables,
                       const struct gl_audit *audit)
{
    struct gl_node **nodes = tables->topology->nodes;
    json_t *lost = list_at(report, "unreachable_examples");
    json_t *drops = list_at(report, "drop_examples");

    put_count(report, "unreachable", audit->n_unreachable);
    put_count(report, "drops", audit->n_drops);
    for (uint32_t i = 0; i < audit->n_lost; i++) {
        const struct gl_lost_route *route = &audit->lost[i];
        const struct gl_end *end =
            &tables->fabric->ends[gl_end_of_lid(tables->fabric, route->lid)];

        append(lost,
               text("from \"%s\" to LID %u (\"%s\"): the route %s at \"%s\"",
                    nodes[route->from]->name, route->lid,
                    gl_node_of_end(tables->topology, end)->name,
                    gl_fate_text(route->fate), nodes[route->last]->name));
    }
    for (size_t i = 0; i < audit->n_drops && i < GL_AUDIT_EXAMPLES; i++) {
        const struct gl_drop *drop = &audit->drops[i];

        append(drops, text("\"%s\" maps SL %u to VL %u from port %u to port %u",
                           nodes[drop->sw]->name, drop->sl, drop->vl, drop->in,
                           drop->out));
    }
}

static void put_assumptions(json_t *report, const struct inspection *job)
{
    const struct gl_tables *tables = &job->tables;

    put_flag(report, "has_path_sls", tables->path_sls);
    put_flag(report, "has_sl2vl", tables->routing->folded_sl2vl);
    if (!tables->path_sls && job->audit->loop.n_hops)
        WARN(report, "no file gives path SLs, so all are taken as SL 0; for an "
                     "engine that hands out SLs, use --live");
    if (tables->path_sls_are_older)
        WARN(report, "the path SLs are older than the tables; remove their "
                     "file if another engine left it");
    if (!job->audit->sls_symmetric)
        WARN(report, "some pairs have another SL each way, yet replies travel "
                     "on the request's SL");
}

static void put_audit(json_t *report, const struct inspection *job)
{
    static const char *const traffic[] = {
        [GL_TRAFFIC_ONE_WAY] = "paths between hosts",
        [GL_TRAFFIC_REPLIES] = "paths between hosts and their replies",
        [GL_TRAFFIC_SWITCHES] = "paths to and from switches",
        [GL_TRAFFIC_MULTICAST] = "multicast with unicast"};
    const struct gl_tables *tables = &job->tables;
    const struct gl_audit *audit = job->audit;
    uint32_t islands =
        count_islands(tables->topology, tables->fabric, audit->n_islands);

    put_count(report, "sls", (unsigned)__builtin_popcount(audit->sls));
    put_count(report, "vls", (unsigned)__builtin_popcount(audit->vls));
    put_count(report, "vls_available", tables->routing->n_vls);
    put_count(report, "multicast_groups", job->n_groups);
    put_count(report, "islands", islands);
    put_losses(report, tables, audit);
    put_flag(report, "deadlock_free", !audit->loop.n_hops);
    put(report, "credit_loop", loop_json(tables, &audit->loop));
    put(report, "credit_loop_traffic",
        audit->loop.n_hops ? json_string(traffic[audit->loop_traffic])
                           : json_null());
    put_flag(report, "safe_on_sl0", audit->safe_fixed_sls & 1);
    put(report, "safe_fixed_sls", bits_json(audit->safe_fixed_sls));
    put(report, "credit_loop_on_sl0", loop_json(tables, &audit->loop_on_sl0));
    put_flag(report, "sls_symmetric", audit->sls_symmetric);
    put_assumptions(report, job);
    put_flag(report, "ok", gl_audit_passed(audit) && islands <= 1);
}

static bool inspect(struct inspection *job, const struct arguments *arguments,
                    json_t *report, struct gl_error *err)
{
    struct gl_tables *tables = &job->tables;
    unsigned threads = thread_count(arguments);
    struct gl_quality quality;

    if (!(arguments->given[OPT_LIVE] ? read_live(job, arguments, err)
                                     : read_dump(job, arguments, err)) ||
        !gather_groups(job, err))
        return false;
    if (arguments->given[OPT_VLS])
        tables->routing->n_vls = (uint8_t)arguments->number[OPT_VLS];

    const struct gl_audit_input input = {.fabric = tables->fabric,
                                         .routing = tables->routing,
                                         .path_sls = tables->path_sls,
                                         .groups = job->groups,
                                         .n_groups = job->n_groups};

    progress_phase("Auditing", 0);
    job->audit = gl_audit(&input, threads, err);
    if (!job->audit || !gl_measure(tables->fabric, tables->routing,
                                   GL_FIGURES_ALL & ~GL_FIGURES_LANES, threads,
                                   &quality, NULL, err))
        return false;
    put_size(report, tables->topology, tables->fabric);
    put_audit(report, job);
    put_quality(report, &quality);
    return true;
}

static bool run(const struct arguments *arguments, json_t *report,
                struct gl_error *err)
{
    struct inspection job = {0};
    bool ok = inspect(&job, arguments, report, err);

    gl_audit_free(job.audit);
    gl_arena_release(&job.memory);
    sa_close(job.sa);
    live_close(&job.live);
    gl_tables_release(&job.tables);
    return ok;
}

static void print_loop(const json_t *report)
{
    const json_t *loop = json_object_get(report, "credit_loop");

    if (json_array_size(loop))
        print_row("Credit loop", "of %zu links, among %s",
                  json_array_size(loop),
                  text_at(report, "credit_loop_traffic"));
    FOR_EACH_ITEM (hop, loop) {
        print_label("");
        printf("VL %-2ld  ", count_at(hop, "vl"));
        print_cable(hop);
        putchar('\n');
    }
}

static void print_fixed_sls(const json_t *report)
{
    const json_t *sls = json_object_get(report, "safe_fixed_sls");

    print_label("Fixed SL");
    if (!is_true(report, "safe_on_sl0"))
        printf("not safe on SL 0, which UCX, NCCL and Open MPI use%s",
               json_array_size(sls) ? "; " : "");
    FOR_EACH_ITEM (sl, sls) {
        json_int_t value = json_integer_value(sl);
        bool follows =
            sl_index &&
            json_integer_value(json_array_get(sls, sl_index - 1)) == value - 1;

        if (!follows)
            printf("%s%lld", sl_index ? ", " : "safe on SL ", value);
        else if (json_integer_value(json_array_get(sls, sl_index + 1)) !=
                 value + 1)
            printf("-%lld", value);
    }
    if (json_array_size(sls))
        printf(", given %ld %s",
               COUNTED(count_at(report, "vls_available"), "VL", "VLs"));
    putchar('\n');
}

static const char *verdict(const json_t *report)
{
    if (!is_true(report, "deadlock_free"))
        return "UNSAFE: a credit loop can deadlock the fabric";
    if (count_at(report, "unreachable") || count_at(report, "drops"))
        return "UNSAFE: some packets never arrive";
    return count_at(report, "islands") > 1
               ? "UNROUTABLE: the fabric is split into islands"
               : "deadlock-free, and every LID is reached";
}

static void print(const json_t *report)
{
    print_size(report);
    print_row("Lanes", "%ld %s on %ld %s; %ld multicast %s",
              COUNTED(count_at(report, "sls"), "SL", "SLs"),
              COUNTED(count_at(report, "vls"), "VL", "VLs"),
              COUNTED(count_at(report, "multicast_groups"), "group", "groups"));
    print_fixed_sls(report);
    print_quality(report);
    if (count_at(report, "unreachable"))
        print_row("Unreachable", "%ld %s of a switch and a LID, such as",
                  COUNTED(count_at(report, "unreachable"), "pair", "pairs"));
    print_list("", report, "unreachable_examples", print_text);
    if (count_at(report, "drops"))
        print_row(
            "Dropped", "%ld SL2VL %s a VL that the links lack, such as",
            COUNTED(count_at(report, "drops"), "entry names", "entries name"));
    print_list("", report, "drop_examples", print_text);
    print_loop(report);
    print_warnings(report);
    print_row("Verdict", "%s", verdict(report));
}

const struct command check_command = {
    .name = "check",
    .operands = "DIR",
    .summary = "Audit the tables of any routing engine",
    .details = "DIR holds the dumps that OpenSM writes with log_flags 0x43, or "
               "those of\ngeolash route -o.  With --live instead, the switches "
               "and the SA are asked.\n",
    .options = FABRIC_OPTIONS | OPTION(OPT_VLS),
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
    .print = print,
};
