/* geolash watch: read the ports' counters round after round, and act on them.
 */
#include "watch.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/util.h"
#include "cli/flaws.h"
#include "cli/progress.h"
#include "commands.h"
#include "state/site_edit.h"

/* Rounds between discoveries.  No counter tells of a cable that is plugged in.
 */
enum { SOONEST_DISCOVERY = 3, LATEST_DISCOVERY = 30 };

static void release_scene(struct scene *scene)
{
    gl_tables_release(&scene->tables);
    gl_arena_release(&scene->memory);
}

/* A port keeps its history for as long as its switch is there. */
static void take_over_ports(struct scene *scene, const struct scene *old)
{
    const struct gl_topology *topology = scene->tables.topology;
    uint32_t usual = usual_link_rate(topology);

    for (gl_switch_id sw = 0; sw < topology->n_switches; sw++) {
        const struct gl_ib_node *node = topology->nodes[sw];
        gl_switch_id was = old->ports
                               ? gl_find_switch(old->tables.fabric, node->guid)
                               : GL_NONE;

        for (unsigned number = 1; number <= node->n_ports; number++) {
            const struct gl_port *port = &node->ports[number];
            size_t index = port_index(scene, sw, number);
            uint32_t rate = port->peer ? gl_link_rate(port->mode) : 0;
            bool is_trunk = port->peer && port->peer->kind == GL_NODE_SWITCH;

            if (was != GL_NONE &&
                number <= old->tables.fabric->switches[was].n_ports) {
                scene->ports[index] = old->ports[port_index(old, was, number)];
                scene->news[index] = old->news[port_index(old, was, number)];
            }

            /* Hosts' links differ by design, but none is built as 1x. */
            gl_note_link(&scene->ports[index], rate,
                         is_trunk                ? usual
                         : port->mode.lanes == 1 ? 4 * rate
                                                 : 0);
            if (is_trunk)
                scene->fastest = GL_MAX(scene->fastest, rate);
        }
    }
}

static bool furnish(struct scene *scene, const struct scene *old,
                    struct gl_error *err)
{
    const struct gl_fabric *fabric = scene->tables.fabric;
    size_t n_ports = 0;

    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++)
        n_ports += fabric->switches[sw].n_ports + 1U;
    scene->ends = gl_index_ends(fabric, &scene->memory);
    scene->ports = GL_NEW(&scene->memory, n_ports, struct gl_port_health);
    scene->news = GL_NEW(&scene->memory, n_ports, struct port_news);
    scene->line_rates = GL_NEW(&scene->memory, fabric->n_ends, float);
    scene->fastest = 1;
    if (scene->memory.failed)
        return gl_fail_memory(err, "the ports");
    take_over_ports(scene, old);
    for (gl_end_id id = 0; id < fabric->n_ends; id++)
        scene->line_rates[id] =
            (float)(scene
                        ->ports[port_index(scene, fabric->ends[id].sw,
                                           fabric->ends[id].port)]
                        .rate /
                    scene->fastest);
    return true;
}

static bool is_same_fabric(const struct scene *scene, const struct scene *old)
{
    const struct gl_fabric *a = scene->tables.fabric, *b = old->tables.fabric;
    bool same = b && a->n_ends == b->n_ends && a->n_channels == b->n_channels;

    for (gl_end_id id = 0; same && id < a->n_ends; id++)
        same = a->ends[id].guid == b->ends[id].guid &&
               a->ends[id].port == b->ends[id].port &&
               a->ends[id].lid == b->ends[id].lid &&
               a->ends[id].n_lids == b->ends[id].n_lids &&
               scene->line_rates[id] == old->line_rates[id];
    for (gl_channel_id ch = 0; same && ch < a->n_channels; ch++)
        same = a->channels[ch].reverse == b->channels[ch].reverse &&
               a->channels[ch].from_port == b->channels[ch].from_port &&
               a->channels[ch].rate == b->channels[ch].rate;
    return same;
}

/* Unlike the other commands it goes on while a host waits for its LID. */
static bool survey(struct watch *watch, struct scene *scene,
                   struct gl_error *err)
{
    struct gl_tables *tables = &scene->tables;
    const struct access access = watch->live.access;

    live_close(&watch->live);
    watch->live.access = access;
    tables->topology = live_discover(&watch->live, &watch->arguments, err);
    watch->arguments.given[OPT_M_KEY] = NULL; /* Or it would be asked again. */
    return tables->topology &&
           (tables->topology->n_switches ||
            gl_fail(err, GL_UNROUTABLE,
                    "no switch answers; check the local port's link")) &&
           gl_topology_map_names(tables->topology, watch->site.name_map, err) &&
           gl_topology_assign_lids(tables->topology, GL_KEEP_LMC, err) &&
           gl_tables_start(tables, err) && furnish(scene, &watch->scene, err) &&
           live_expect_counters(&watch->live, &watch->agent, err);
}

static bool discover(struct watch *watch, struct gl_error *err)
{
    struct scene scene = {0};
    struct gl_error flaw;

    watch->is_connected = survey(watch, &scene, err);
    if (!watch->is_connected || is_same_fabric(&scene, &watch->scene)) {
        release_scene(&scene);
    } else {
        release_scene(&watch->scene);
        watch->scene = scene;
        progress_stop();
        announce(
            watch, "fabric", NULL,
            text("%ld %s, %ld %s, %ld %s",
                 COUNTED(scene.tables.fabric->n_switches, "switch", "switches"),
                 COUNTED(scene.tables.fabric->n_hosts, "end port", "end ports"),
                 COUNTED(scene.tables.topology->n_links, "link", "links")));
        watch->must_stop =
            watch->learner &&
            !gl_learner_start(watch->learner, scene.tables.fabric,
                              scene.line_rates, err);
    }
    if (!watch->is_connected || watch->must_stop)
        return false;
    watch->discovered_at = watch->n_rounds;
    watch->suspects_change = false;
    if (!live_read_unicast(&watch->live, &watch->scene.tables, &flaw))
        warn_once(watch, flaw.message);
    return true;
}

static bool read_counters(struct watch *watch, struct gl_error *err)
{
    const struct scene *scene = &watch->scene;
    const struct gl_fabric *fabric = scene->tables.fabric;
    unsigned limit =
        number_or(&watch->arguments, OPT_ERROR_LIMIT, DEFAULT_ERROR_LIMIT);

    watch->is_connected =
        live_read_counters(&watch->live, watch->agent, &scene->tables,
                           scene->ports, &watch->n_queries, err);
    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++) {
        for (unsigned number = 1; number <= fabric->switches[sw].n_ports;
             number++) {
            struct gl_port_health *port =
                &scene->ports[port_index(scene, sw, number)];

            watch->suspects_change |= port->meters[GL_DOWNS].added > 0 ||
                                      port->meters[GL_RECOVERIES].added > 0;
            gl_end_round(port, limit);
            watch->suspects_change |= port->n_silent == 1;
        }
    }
    return watch->is_connected;
}

static bool read_site(struct watch *watch, struct gl_error *err)
{
    struct site *site = &watch->site;
    json_t *report = json_object();

    site_release(site);
    *site = (struct site){0};

    bool ok = site_read(site, &watch->arguments, report, err);
    const json_t *warnings = json_object_get(report, "warnings");

    for (size_t i = site->n_setting_warnings; i < json_array_size(warnings);
         i++)
        warn_once(watch, json_string_value(json_array_get(warnings, i)));
    json_decref(report);
    if (!ok)
        site->options.site = NULL;
    return ok;
}

bool knows_file(const struct watch *watch, enum gl_site_file kind,
                struct gl_error *err)
{
    const char *path = watch->site.paths[kind];

    if (watch->site.options.site &&
        (watch->site.files.texts[kind].text ||
         (access(path, F_OK) != 0 && errno == ENOENT)))
        return true;
    return gl_fail(
        err, GL_SYSTEM,
        "the %s file is left alone until it and opensm.conf can be read",
        kind == GL_DRAIN_FILE ? "drain" : "traffic");
}

/* What the first round cannot do is an error.  Later it is a warning, and the
 * next round tries again. */
static bool tolerate(struct watch *watch, bool ok, const struct gl_error *err)
{
    if (ok || !watch->n_rounds || watch->must_stop)
        return ok;
    warn_once(watch, err->message);
    return true;
}

static bool run_round(struct watch *watch, json_t *report, struct gl_error *err)
{
    const char *const *given = watch->arguments.given;
    unsigned age = watch->n_rounds - watch->discovered_at;
    bool is_due = !watch->is_connected || age >= LATEST_DISCOVERY ||
                  (watch->suspects_change && age >= SOONEST_DISCOVERY);

    if (!tolerate(watch, read_site(watch, err), err) ||
        (is_due && !tolerate(watch, discover(watch, err), err)) ||
        (watch->is_connected &&
         !tolerate(watch, read_counters(watch, err), err)))
        return false;
    if (!watch->is_connected)
        return true;

    json_t *round = survey_links(watch);
    bool ok =
        tolerate(watch, !given[OPT_AUTO_DRAIN] || drain_sick_cables(watch, err),
                 err) &&
        tolerate(watch, !watch->learner || learn_from_round(watch, err), err) &&
        tolerate(watch,
                 !given[OPT_METRICS] || write_watch_metrics(watch, round, err),
                 err);

    if (ok)
        show_round(watch, round);
    put_count(report, "sick_links",
              json_array_size(json_object_get(round, "sick")));
    json_decref(round);
    return ok;
}

/* An edit that changes nothing shows whether a real one would be allowed. */
static bool check_file(const struct watch *watch, enum option_id option,
                       enum gl_site_file kind, struct gl_error *err)
{
    return !watch->arguments.given[option] ||
           (site_file_has_a_place(&watch->site, kind, err) &&
            gl_edit_file(watch->site.paths[kind],
                         &(struct gl_edit){.addition = ""}, err));
}

static volatile sig_atomic_t is_told_to_stop;

static void note_stop(int number)
{
    is_told_to_stop = number;
}

/* The round under way is finished, unless a second signal comes. */
static void catch_stops(void)
{
    const struct sigaction action = {
        .sa_handler = note_stop, .sa_flags = (int)(SA_RESTART | SA_RESETHAND)};

    (void)sigaction(SIGINT, &action, NULL);
    (void)sigaction(SIGTERM, &action, NULL);
}

/* Returns false if a signal came first. */
static bool wait_until(struct timespec time)
{
    while (!is_told_to_stop && clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
                                               &time, NULL) == EINTR)
        continue;
    return !is_told_to_stop;
}

static bool keep_watch(struct watch *watch, json_t *report,
                       struct gl_error *err)
{
    double interval =
        number_or(&watch->arguments, OPT_INTERVAL, DEFAULT_INTERVAL);
    struct timespec due;

    catch_stops();
    do {
        due = gl_deadline(CLOCK_MONOTONIC, interval);
        if (!run_round(watch, report, err))
            return false;
        json_decref(watch->last_warnings);
        watch->last_warnings = watch->warnings;
        watch->warnings = json_object();
    } while (++watch->n_rounds != watch->arguments.number[OPT_ROUNDS] &&
             !ferror(stdout) && wait_until(due));
    return true;
}

static bool run(const struct arguments *arguments, json_t *report,
                struct gl_error *err)
{
    const char *const *given = arguments->given;
    struct watch watch = {
        .arguments = *arguments,
        .learner = given[OPT_LEARN] ? gl_learner_create() : NULL,
        .is_on_screen = !given[OPT_JSON] && isatty(STDOUT_FILENO),
        .recent = json_array(),
        .warnings = json_object()};
    char conf[PATH_MAX];

    assume_local_conf(&watch.arguments, conf);

    bool ok = (!given[OPT_LEARN] || watch.learner ||
               gl_fail_memory(err, "learning the traffic")) &&
              read_site(&watch, err) &&
              check_file(&watch, OPT_AUTO_DRAIN, GL_DRAIN_FILE, err) &&
              check_file(&watch, OPT_LEARN, GL_TRAFFIC_FILE, err) &&
              keep_watch(&watch, report, err);

    put(report, "event", json_string("stop"));
    put_count(report, "rounds", watch.n_rounds);
    put_flag(report, "ok", ok);
    gl_learner_free(watch.learner);
    release_scene(&watch.scene);
    live_close(&watch.live);
    site_release(&watch.site);
    json_decref(watch.recent);
    json_decref(watch.warnings);
    json_decref(watch.last_warnings);
    return ok;
}

static void print(const json_t *report)
{
    printf("Stopped after %ld %s, with %ld sick %s\n",
           COUNTED(count_at(report, "rounds"), "round", "rounds"),
           COUNTED(count_at(report, "sick_links"), "link", "links"));
}

const struct command watch_command = {
    .name = "watch",
    .operands = "",
    .summary = "Show hot and sick links live, drain cables, learn the traffic",
    .details = "Reads the switches' port counters until it is interrupted.  On "
               "a terminal it\n"
               "shows a table, and otherwise a line for each event.  It "
               "changes nothing but the\n"
               "drain and traffic files, and those only with --auto-drain and "
               "--learn.\n",
    .options = LIVE_OPTIONS | OPTION(OPT_NAME_MAP) | OPTION(OPT_CONFIG) |
               OPTION(OPT_INTERVAL) | OPTION(OPT_ROUNDS) | OPTION(OPT_LEARN) |
               OPTION(OPT_AUTO_DRAIN) | OPTION(OPT_ERROR_LIMIT) |
               OPTION(OPT_METRICS),
    .prints_lines = true,
    .run = run,
    .print = print,
};
