/* geolash simulate: what happens to packets that follow these tables? */
#include <string.h>

#include "base/util.h"
#include "cli/find_port.h"
#include "cli/progress.h"
#include "cli/ratings.h"
#include "cli/report.h"
#include "commands.h"
#include "engine/desired.h"
#include "measure/simulate.h"

enum { USUAL_SLOTS = 6000, HOSTS_PER_HOT_SENDER = 8 };

static void shuffle(gl_end_id *hosts, uint32_t count, uint64_t random)
{
    for (uint32_t left = count; left > 1; left--) {
        uint32_t place = gl_random_below(&random, left);
        gl_end_id host = hosts[place];

        hosts[place] = hosts[left - 1];
        hosts[left - 1] = host;
    }
}

/* The first host is the hot spot, the next ones send to it, and the rest are
 * bystanders, who send to each other. */
static bool make_hot_spot(struct gl_experiment *experiment,
                          struct gl_placed_job jobs[2], gl_end_id *hosts,
                          uint32_t count, struct gl_error *err)
{
    uint32_t n_hot = GL_MAX(count / HOSTS_PER_HOT_SENDER, 2);

    if (count < 1 + n_hot + 2)
        return gl_fail(
            err, GL_BAD_INPUT,
            "a hot spot with bystanders takes 5 hosts, and the fabric has %u",
            count);
    shuffle(hosts, count, ~experiment->seed);
    experiment->watched = hosts + 1 + n_hot;
    experiment->n_watched = count - 1 - n_hot;
    experiment->n_jobs = 2;
    jobs[0] =
        (struct gl_placed_job){{hosts + 1, n_hot}, {hosts, 1}, false, NULL};
    jobs[1] = (struct gl_placed_job){{hosts + 1 + n_hot, experiment->n_watched},
                                     {hosts + 1 + n_hot, experiment->n_watched},
                                     false,
                                     NULL};
    return true;
}

static bool follow_pattern(struct gl_experiment *experiment,
                           const char *pattern, struct gl_arena *memory,
                           struct gl_error *err)
{
    const struct gl_fabric *fabric = experiment->fabric;
    gl_end_id *hosts = GL_NEW(memory, 2 * (size_t)fabric->n_hosts, gl_end_id);
    struct gl_placed_job *job = GL_NEW(memory, 2, struct gl_placed_job);
    uint32_t count = 0;

    if (!hosts || !job)
        return gl_fail_memory(err, "the traffic");
    for (gl_end_id id = 0; id < fabric->n_ends; id++)
        if (gl_runs_jobs(&fabric->ends[id]))
            hosts[count++] = id;
    *job = (struct gl_placed_job){{hosts, count}, {hosts, count}, true, NULL};
    experiment->jobs = job;
    experiment->n_jobs = 1;
    if (strcmp(pattern, "uniform") == 0) {
        job->is_ring = false;
    } else if (strcmp(pattern, "permutation") == 0) {
        shuffle(hosts, count, ~experiment->seed);
    } else if (strcmp(pattern, "shift") == 0) {
        memcpy(hosts + count, hosts, count * sizeof(*hosts));
        job->receivers.ids += GL_MAX(count / 2, 1) - 1;
    } else if (strcmp(pattern, "hotspot") == 0) {
        return make_hot_spot(experiment, job, hosts, count, err);
    } else if (strcmp(pattern, "ring") != 0) {
        return gl_fail(err, GL_BAD_INPUT,
                       "no pattern \"%s\"; there are uniform, permutation, "
                       "shift, ring and hotspot",
                       pattern);
    }
    return true;
}

static bool choose_traffic(struct gl_experiment *experiment,
                           const struct subject *subject,
                           const struct arguments *arguments, json_t *report,
                           struct gl_arena *memory, struct gl_error *err)
{
    const char *pattern = arguments->given[OPT_PATTERN];

    if (pattern || !arguments->given[OPT_TRAFFIC]) {
        put(report, "pattern", text("%s", pattern ? pattern : "uniform"));
        return follow_pattern(experiment, text_at(report, "pattern"), memory,
                              err);
    }
    put(report, "pattern", json_string("jobs"));
    experiment->jobs =
        gl_place_jobs(subject->tables.fabric, subject->options.site, memory);
    experiment->n_jobs = subject->options.site->n_jobs;
    return experiment->jobs || gl_fail_memory(err, "the jobs");
}

/* A switch's own port 0 has no cable, and counts as 1x SDR. */
static const uint32_t *list_end_rates(const struct gl_tables *tables,
                                      struct gl_arena *memory)
{
    uint32_t *rates = GL_NEW(memory, tables->fabric->n_ends, uint32_t);

    for (gl_end_id id = 0; rates && id < tables->fabric->n_ends; id++) {
        const struct gl_end *end = &tables->fabric->ends[id];

        rates[id] = gl_link_rate(
            end->port ? tables->topology->nodes[end->sw]->ports[end->port].mode
                      : (struct gl_link_mode){1, GL_SDR});
    }
    return rates;
}

/* A dump's adapter tables are not read, so each SL gets a VL of the links. */
static void assume_adapters_tables(struct gl_routing *routing)
{
    routing->sl2vl = 0;
    for (unsigned sl = 0; sl < GL_N_SLS; sl++)
        routing->sl2vl |= (gl_sl2vl)(sl % routing->n_vls) << 4 * sl;
}

/* As the plugin does once the subnet is up.  False if memory runs out. */
static bool spread_over_idle_vls(const struct subject *subject)
{
    const struct gl_route_options *options = &subject->options;
    const struct gl_fabric *fabric = subject->tables.fabric;
    struct gl_routing *routing = subject->tables.routing;

    if (subject->was_read || !gl_is_one_layer(routing) ||
        routing->n_classes > 1 || options->may_fold || options->first_vl ||
        options->max_sls > 1)
        return true;

    gl_sl2vl *tables = routing->folded_sl2vl =
        GL_NEW(&routing->memory, fabric->n_port_pairs, gl_sl2vl);

    for (gl_switch_id sw = 0; tables && sw < fabric->n_switches; sw++)
        for (unsigned in = 0; in <= fabric->switches[sw].n_ports; in++) {
            gl_sl2vl table =
                gl_spread_by_in_port(routing->sl2vl, in, routing->n_vls);

            for (unsigned out = 0; out <= fabric->switches[sw].n_ports; out++)
                tables[gl_port_pair(fabric, sw, in, out)] = table;
        }
    return tables;
}

static void put_outcome(json_t *report, const struct gl_tables *tables,
                        bool was_read, const struct gl_outcome *outcome)
{
    json_t *ring = list_at(report, "ring");

    put_count(report, "senders", outcome->n_senders);
    put_real(report, "throughput", outcome->throughput);
    put_real(report, "latency", outcome->latency);
    put_count(report, "worst_latency", outcome->worst_latency);
    put_count(report, "sent", outcome->n_sent);
    put_count(report, "delivered", outcome->n_delivered);
    put_count(report, "dropped", outcome->n_dropped);
    put_flag(report, "deadlocked", outcome->ring_length);
    if (outcome->ring_length)
        put_count(report, "stopped_at", outcome->stopped_at);
    for (uint32_t i = 0; i < outcome->ring_length; i++)
        append(ring, hop_json(tables, outcome->ring[i]));
    put_flag(report, "ok",
             !outcome->ring_length && !outcome->n_dropped &&
                 !(was_read && json_array_size(list_at(report, "unseen"))));
}

static bool put_sustained_load(json_t *report,
                               const struct gl_experiment *experiment,
                               struct gl_error *err)
{
    unsigned percent;

    progress_phase("Seeking the sustained load",
                   (size_t)GL_SUSTAINED_RUNS * experiment->n_slots);
    if (!gl_find_sustained_load(experiment, &percent, err))
        return false;
    put_real(report, "sustained_load", percent / 100.0);
    return true;
}

static bool simulate(struct subject *subject, const struct arguments *arguments,
                     json_t *report, struct gl_error *err)
{
    struct gl_tables *tables = &subject->tables;
    struct gl_outcome outcome;
    struct gl_experiment experiment = {
        .fabric = tables->fabric,
        .routing = tables->routing,
        .path_sls = tables->path_sls,
        .port_vls = tables->port_vls,
        .adapter_sl2vl = tables->adapter_sl2vl,
        .end_rates = list_end_rates(tables, &subject->memory),
        .fixed_sl = number_or(arguments, OPT_SL, GL_NO_SL),
        .load = number_or(arguments, OPT_LOAD, 100) / 100.0,
        .n_slots = number_or(arguments, OPT_SLOTS, USUAL_SLOTS),
        .seed = number_or(arguments, OPT_SEED, 1),
        .slot_done = progress_step};

    if (!experiment.end_rates || !spread_over_idle_vls(subject))
        return gl_fail_memory(err, "the simulation");
    if (!choose_traffic(&experiment, subject, arguments, report,
                        &subject->memory, err))
        return false;
    if (subject->was_read && tables->routing->folded_sl2vl)
        assume_adapters_tables(tables->routing);
    if (subject->was_read && !tables->path_sls && !arguments->given[OPT_SL])
        WARN(report, "no file gives path SLs, so all packets use SL 0");
    put(report, "sl",
        arguments->given[OPT_SL] ? json_integer(experiment.fixed_sl)
                                 : json_null());
    put_real(report, "load", experiment.load);
    put_count(report, "slots", experiment.n_slots);
    progress_phase("Moving packets", experiment.n_slots);
    if (!gl_simulate(&experiment, &outcome, &subject->memory, err))
        return false;
    put_outcome(report, tables, subject->was_read, &outcome);
    if (experiment.n_watched) {
        put(report, "hot_spot",
            end_json(tables->topology,
                     &tables->fabric->ends[*experiment.jobs->receivers.ids]));
        put_count(report, "bystanders", experiment.n_watched);
        put_real(report, "bystander_throughput", outcome.watched_throughput);
    }
    if (!outcome.n_sent)
        return gl_fail(
            err, GL_BAD_INPUT,
            "nothing was sent; it takes two hosts on switches, and with "
            "--traffic a job that has both");
    return !arguments->given[OPT_SUSTAINED] ||
           put_sustained_load(report, &experiment, err);
}

static bool run(const struct arguments *arguments, json_t *report,
                struct gl_error *err)
{
    struct subject subject = {0};
    const char *source = arguments->input;
    bool ok = ((source && !is_folder(source)) ||
               refuse_router_options(arguments, err)) &&
              subject_read_or_route(&subject, arguments, source, report, err) &&
              simulate(&subject, arguments, report, err);

    subject_release(&subject);
    return ok;
}

static void print_verdict(const json_t *report)
{
    long stuck = count_at(report, "sent") - count_at(report, "delivered") -
                 count_at(report, "dropped");

    if (is_true(report, "deadlocked"))
        print_row("Verdict",
                  "DEADLOCK: %ld packets have stood still since slot %ld",
                  stuck, count_at(report, "stopped_at"));
    else if (count_at(report, "dropped"))
        print_row(
            "Verdict", "UNSAFE: %ld %s dropped; geolash check names the cause",
            COUNTED(count_at(report, "dropped"), "packet was", "packets were"));
    else if (!is_true(report, "ok"))
        print_row("Verdict",
                  "INCOMPLETE: every packet arrived, but see the warnings");
    else
        print_row("Verdict", "every packet arrived, %ld in all",
                  count_at(report, "sent"));
}

static void print(const json_t *report)
{
    const json_t *ring = json_object_get(report, "ring");

    print_size(report);
    print_label("Traffic");
    printf("%s, from %ld %s at %.0f%% load for %ld slots, on ",
           text_at(report, "pattern"),
           COUNTED(count_at(report, "senders"), "host", "hosts"),
           100 * real_at(report, "load"), count_at(report, "slots"));
    if (json_is_null(json_object_get(report, "sl")))
        puts("the SA's SLs");
    else
        printf("SL %ld\n", count_at(report, "sl"));
    print_row("Throughput", "%.3f of the senders' link rate",
              real_at(report, "throughput"));
    if (json_object_get(report, "sustained_load"))
        print_row("Sustained", "%.0f%% load, with no host's queue growing",
                  100 * real_at(report, "sustained_load"));
    if (count_at(report, "bystanders"))
        print_row("Bystanders",
                  "%.3f of their link rate, while %ld hosts send to \"%s\"",
                  real_at(report, "bystander_throughput"),
                  count_at(report, "senders") - count_at(report, "bystanders"),
                  text_at(json_object_get(report, "hot_spot"), "name"));
    if (count_at(report, "worst_latency"))
        print_row("Latency", "%.1f slots on average, %ld at worst",
                  real_at(report, "latency"),
                  count_at(report, "worst_latency"));
    if (json_array_size(ring))
        print_row("Deadlock",
                  "a ring of %zu full buffers, each waiting for the next",
                  json_array_size(ring));
    print_hops(ring);
    print_warnings(report);
    print_verdict(report);
}

const struct command simulate_command = {
    .name = "simulate",
    .operands = "FABRIC|DIR",
    .summary = "Move packets through the tables of any routing engine",
    .details = "A file is routed as the plugin would; a folder or --live gives "
               "the tables in\n"
               "force.  A slot is the time of one packet on the fastest link.  "
               "A deadlock or a\n"
               "dropped packet gives exit status 1.\n",
    .options = FABRIC_OPTIONS | ROUTING_OPTIONS | OPTION(OPT_SL) |
               OPTION(OPT_PATTERN) | OPTION(OPT_LOAD) | OPTION(OPT_SLOTS) |
               OPTION(OPT_SEED) | OPTION(OPT_SUSTAINED),
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
    .print = print,
};
