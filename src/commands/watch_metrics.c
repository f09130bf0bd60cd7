/* The file for Prometheus's textfile collector. */
#include <inttypes.h>
#include <libgen.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "base/util.h"
#include "state/replace.h"
#include "watch.h"

struct content {
    const struct watch *watch;
    const json_t *round;
};

enum port_metric { LOAD, WAIT, ERRORS, SICK, N_PORT_METRICS };

static const char *const port_metrics[N_PORT_METRICS][2] = {
    [LOAD] = {"port_load_ratio",
              "Share of the link's rate that the switch port sent"},
    [WAIT] = {"port_wait_ticks_per_second", "Rate of PortXmitWait"},
    [ERRORS] = {"port_errors_per_second", "Symbol and receive errors"},
    [SICK] = {"port_sick",
              "1 if the port has errors, flaps, is slow or cannot be watched"}};

static void write_head(FILE *file, const char *name, const char *help)
{
    (void)fprintf(
        file, "# HELP geolash_watch_%s %s.\n# TYPE geolash_watch_%s gauge\n",
        name, help, name);
}

static void write_label(FILE *file, const char *label, const char *value)
{
    (void)fprintf(file, ",%s=\"", label);
    for (; *value; value++)
        (void)fprintf(file, "%s%c", strchr("\"\\", *value) ? "\\" : "", *value);
    (void)fputc('"', file);
}

static void write_port(FILE *file, const struct scene *scene, gl_switch_id sw,
                       unsigned number, enum port_metric metric)
{
    const struct gl_ib_node *node = scene->tables.topology->nodes[sw];
    const struct gl_port_health *port =
        &scene->ports[port_index(scene, sw, number)];
    const double values[N_PORT_METRICS] = {[LOAD] = port->sent /
                                                    GL_MAX(port->rate, 1),
                                           [WAIT] = port->waited,
                                           [ERRORS] = port->errors / 60,
                                           [SICK] = port->ailments != 0};

    if (!node->ports[number].peer || isnan(values[metric]))
        return;
    (void)fprintf(file,
                  "geolash_watch_%s{guid=\"0x%016" PRIx64 "\",port=\"%u\"",
                  port_metrics[metric][0], node->guid, number);
    write_label(file, "switch", node->name);
    write_label(file, "peer", node->ports[number].peer->name);
    (void)fprintf(file, "} %.6g\n", values[metric]);
}

static void write_all(FILE *file, const void *data)
{
    const struct content *content = data;
    const struct watch *watch = content->watch;
    const struct gl_fabric *fabric = watch->scene.tables.fabric;
    const struct {
        const char *name, *help;
        size_t value;
    } totals[] = {
        {"timestamp_seconds", "When the last round ended", (size_t)time(NULL)},
        {"queries", "Counter queries in the last round", watch->n_queries},
        {"sick_links", "Links that are sick",
         json_array_size(json_object_get(content->round, "sick"))},
        {"drained_cables", "Cables that --auto-drain holds drained",
         watch->n_drained},
        {"route_changes", "Edits that --learn has made since the start",
         watch->n_changes}};

    for (size_t i = 0; i < GL_COUNT(totals); i++) {
        write_head(file, totals[i].name, totals[i].help);
        (void)fprintf(file, "geolash_watch_%s %zu\n", totals[i].name,
                      totals[i].value);
    }
    for (unsigned metric = 0; metric < N_PORT_METRICS; metric++) {
        write_head(file, port_metrics[metric][0], port_metrics[metric][1]);
        for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++)
            for (unsigned port = 1; port <= fabric->switches[sw].n_ports;
                 port++)
                write_port(file, &watch->scene, sw, port, metric);
    }
}

bool write_watch_metrics(const struct watch *watch, const json_t *round,
                         struct gl_error *err)
{
    const char *path = watch->arguments.given[OPT_METRICS];
    char directory[PATH_MAX], name[PATH_MAX];
    struct stat old;

    /* Replacing /dev/stdout, say, would harm the system. */
    if (lstat(path, &old) == 0 && !S_ISREG(old.st_mode))
        return gl_fail(err, GL_BAD_INPUT,
                       "%s is not a regular file; give --prometheus a file in "
                       "the collector's directory",
                       path);
    (void)snprintf(directory, sizeof(directory), "%s", path);
    (void)snprintf(name, sizeof(name), "%s", path);
    return gl_replace_file(
        &(struct gl_replacement){.directory = dirname(directory),
                                 .name = basename(name)},
        write_all, &(struct content){watch, round}, err);
}
