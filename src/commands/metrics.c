#include "metrics.h"

#include <string.h>

#include "base/util.h"
#include "cli/report.h"

/* A number, a flag or the length of a list, under 'key' or in that object. */
static const struct metric {
    const char *name, *help, *key, *inner_key;
} metrics[] = {
    {"healthy", "1 if geolash status succeeds for this subnet manager", "ok",
     NULL},
    {"status_timestamp_seconds", "When the status was written", "time", NULL},
    {"switches", "Switches in the fabric", "switches", NULL},
    {"end_ports", "Ports of hosts in the fabric", "end_ports", NULL},
    {"links", "Cables between switches", "links", NULL},
    {"missing_links", "Cables between switches that are lost", "lost_cables",
     NULL},
    {"lost_switches", "Switches that are lost", "lost_switches", NULL},
    {"lost_ports", "Ports of hosts that are lost, on switches that are not",
     "lost_ports", NULL},
    {"slower_links", "Links below the best rate that they have had",
     "slower_links", NULL},
    {"audit_differences", "Tables that were found changed, since the start",
     "audit", "differences"},
    {"drained_parts", "Switches and cables that are drained", "drained", NULL},
    {"jobs", "Jobs that the routes follow", "jobs", NULL},
    {"warnings", "Warnings that apply", "warnings", NULL},
    {"safe_on_any_sl", "1 if clients may use any SL", "safe_on_any_sl", NULL},
    {"vls", "VLs in use", "vls", NULL},
    {"stretch_ratio", "Hops over fewest hops, between hosts", "stretch", NULL},
    {"routing_seconds", "Time for the last routing", "seconds", NULL},
    {"update_stages", "Stages of the last update", "update", "stages"},
    {"update_seconds", "From routing to the last confirmation", "update",
     "done_after"},
};

static size_t count_managers(const json_t *report)
{
    return 1 + json_array_size(json_object_get(report, "others"));
}

static const json_t *manager(const json_t *report, size_t index)
{
    return index ? json_array_get(json_object_get(report, "others"), index - 1)
                 : report;
}

static void print_head(const char *name, const char *help)
{
    printf("# HELP geolash_%s %s.\n# TYPE geolash_%s gauge\n", name, help,
           name);
}

/* The text is printable already. */
static void print_pair(const char *separator, const char *label,
                       const char *value)
{
    printf("%s%s=\"", separator, label);
    for (; *value; value++)
        printf("%s%c", strchr("\"\\", *value) ? "\\" : "", *value);
    putchar('"');
}

/* Leaves the braces open. */
static void start_sample(const char *name, const json_t *status)
{
    printf("geolash_%s", name);
    print_pair("{", "sm_port", text_at(status, "sm_port"));
}

static void print_metric(const struct metric *metric, const json_t *status)
{
    const json_t *value = json_object_get(status, metric->key);

    if (metric->inner_key)
        value = json_object_get(value, metric->inner_key);
    if (!value)
        return;
    start_sample(metric->name, status);
    printf("} %.15g\n", json_number_value(value) + json_is_true(value) +
                            (double)json_array_size(value));
}

static void print_verdict(const char *name, const json_t *status)
{
    start_sample(name, status);
    print_pair(",", "verdict", text_at(status, "verdict"));
    printf("} 1\n");
}

static void print_lost_hosts(const char *name, const json_t *status)
{
    FOR_EACH_ITEM (lost, json_object_get(status, "lost_switches")) {
        start_sample(name, status);
        print_pair(",", "guid", text_at(lost, "guid"));
        print_pair(",", "switch", text_at(lost, "name"));
        printf("} %zu\n", json_array_size(json_object_get(lost, "hosts")));
    }
}

static void print_drained(const char *name, const json_t *status)
{
    FOR_EACH_ITEM (part, json_object_get(status, "drained")) {
        start_sample(name, status);
        print_pair(",", "guid", text_at(part, "guid"));
        print_pair(",", "switch", text_at(part, "name"));
        print_pair(",", "reason", text_at(part, "reason"));
        printf(",port=\"%ld\"} %d\n", count_at(part, "port"),
               is_true(part, "safe_to_unplug"));
    }
}

static void print_links(const char *name, const json_t *status, const char *key)
{
    FOR_EACH_ITEM (link, json_object_get(status, key)) {
        const json_t *from = json_object_get(link, "from"),
                     *to = json_object_get(link, "to");
        double was = real_at(link, "was_gbps");

        start_sample(name, status);
        print_pair(",", "guid", text_at(from, "guid"));
        print_pair(",", "switch", text_at(from, "name"));
        print_pair(",", "peer",
                   text_at(to, *text_at(to, "name") ? "name" : "guid"));
        printf(",port=\"%ld\"} %.4g\n", count_at(from, "port"),
               was > 0 ? real_at(link, "gbps") / was : 1);
    }
}

static void print_lost_cables(const char *name, const json_t *status)
{
    print_links(name, status, "lost_cables");
}

static void print_lost_ports(const char *name, const json_t *status)
{
    print_links(name, status, "lost_ports");
}

static void print_slower_links(const char *name, const json_t *status)
{
    print_links(name, status, "slower_links");
}

/* Prometheus keeps the label "job" for itself. */
static void print_job_speeds(const char *name, const json_t *status)
{
    FOR_EACH_ITEM (job, json_object_get(status, "job_list"))
        if (*text_at(job, "id") && count_at(job, "rails")) {
            start_sample(name, status);
            print_pair(",", "job_id", text_at(job, "id"));
            printf("} %.4g\n", real_at(job, "speed"));
        }
}

void print_unknown_health(void)
{
    print_head(metrics->name, metrics->help);
    printf("geolash_%s 0\n", metrics->name);
}

void print_metrics(const json_t *report)
{
    static const struct {
        const char *name, *help;
        void (*print)(const char *name, const json_t *status);
    } labelled[] = {
        {"verdict_info", "The verdict, as a label", print_verdict},
        {"lost_host_ports", "Ports of hosts on a lost switch",
         print_lost_hosts},
        {"lost_cable_info", "A cable between switches that is lost",
         print_lost_cables},
        {"lost_port_info", "A host's port that is lost", print_lost_ports},
        {"slower_link_ratio", "A link's rate over the best that it has had",
         print_slower_links},
        {"job_speed_ratio",
         "The share of the link rate on a job's slowest rail",
         print_job_speeds},
        {"safe_to_unplug",
         "1 if no traffic needs the drained part; port 0 is a switch",
         print_drained},
    };

    for (size_t kind = 0; kind < GL_COUNT(metrics); kind++) {
        print_head(metrics[kind].name, metrics[kind].help);
        for (size_t i = 0; i < count_managers(report); i++)
            print_metric(&metrics[kind], manager(report, i));
    }
    for (size_t kind = 0; kind < GL_COUNT(labelled); kind++) {
        print_head(labelled[kind].name, labelled[kind].help);
        for (size_t i = 0; i < count_managers(report); i++)
            labelled[kind].print(labelled[kind].name, manager(report, i));
    }
}
