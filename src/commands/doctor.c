/* geolash doctor: will OpenSM load the plugin, and route with it? */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/util.h"
#include "cli/installation.h"
#include "cli/opensm_conf.h"
#include "cli/report.h"
#include "cli/site.h"
#include "cli/vl_change.h"
#include "commands.h"
#include "io/lines.h"
#include "state/options.h"

enum level { FINE, RISKY, BROKEN };

static const char *const level_names[] = {"ok", "warning", "error"};

static void note(json_t *report, enum level level, const char *topic,
                 json_t *message)
{
    append(list_at(report, "checks"),
           json_pack("{ssssso}", "check", topic, "level", level_names[level],
                     "message", message));
    if (level == BROKEN)
        put_flag(report, "ok", false);
}

#define NOTE(REPORT, LEVEL, TOPIC, ...)                                        \
    note(REPORT, LEVEL, TOPIC, text(__VA_ARGS__))

static void check_library(json_t *report, const char *opensm,
                          const char *version)
{
    char built_for[VERSION_SIZE], path[PATH_MAX];
    struct gl_error err;

    if (!find_plugin(opensm, path, &err) ||
        !find_plugin_version(path, built_for, &err))
        NOTE(report, BROKEN, "library", "%s", err.message);
    else if (strcmp(version, built_for) != 0)
        NOTE(report, BROKEN, "library",
             "%s was built for %s, so %s skips it; rebuild it", path, built_for,
             version);
    else
        NOTE(report, FINE, "library", "%s", path);
}

/* The place of 'name' in a list, from 0, or -1.  The first entry ends at a
 * comma or a space, later ones at any of 'separators'. */
static int place_in(const char *list, const char *name, const char *separators)
{
    char copy[GL_MAX_LINE], *rest;
    int place = 0;

    (void)snprintf(copy, sizeof(copy), "%s", list);
    for (char *word = strtok_r(copy, ", ", &rest); word;
         word = strtok_r(NULL, separators, &rest), place++)
        if (strcmp(word, name) == 0)
            return place;
    return -1;
}

static void check_plugin_line(json_t *report, const char *plugins)
{
    static const char topic[] = "event_plugin_name";

    if (place_in(plugins, "geolash", " ") >= 0)
        NOTE(report, FINE, topic, "%s", plugins);
    else if (place_in(plugins, "geolash", ", ") >= 0)
        NOTE(report, BROKEN, topic,
             "OpenSM splits \"%s\" at the first comma only; use spaces",
             plugins);
    else
        NOTE(report, BROKEN, topic,
             "the plugin is never loaded; set: event_plugin_name %s%sgeolash",
             plugins, *plugins ? " " : "");
}

static void check_engine_line(json_t *report, const char *engines)
{
    static const char topic[] = "routing_engine";
    int place = place_in(engines, "geolash", ", ");

    if (place < 0)
        NOTE(report, BROKEN, topic,
             "geolash is not selected; set: routing_engine "
             "geolash,no_fallback (or pass doctor the -R that opensm gets)");
    else if (place > 0)
        NOTE(report, RISKY, topic,
             "with \"%s\", geolash routes only when those before it fail",
             engines);
    else
        NOTE(report, FINE, topic, "%s", engines);
    if (place >= 0 && place_in(engines, "no_fallback", ", ") < 0)
        NOTE(report, RISKY, topic,
             "if every engine fails, minhop routes and can deadlock; add "
             "no_fallback");
}

static void note_bad_option(void *report, const char *message)
{
    NOTE(report, BROKEN, "event_plugin_options", "%s", message);
}

static struct gl_options check_options(json_t *report, const char *words)
{
    size_t n_before = json_array_size(list_at(report, "checks"));
    struct gl_options options =
        gl_options_parse(words, note_bad_option, report);

    if (json_array_size(list_at(report, "checks")) == n_before)
        NOTE(report, FINE, "event_plugin_options", "%s",
             *words ? words : "none");
    return options;
}

static void check_lanes(json_t *report, const json_t *settings,
                        const struct gl_options *options)
{
    unsigned n_vls = setting_vls(settings);

    if (setting_number(settings, "lash_start_vl", 0) >= n_vls)
        NOTE(report, RISKY, "lash_start_vl",
             "ignored, as the links have no VL above %u; lower it", n_vls - 1);
    if (options->classes > n_vls)
        NOTE(report, RISKY, "max_op_vls",
             "too few VLs for geolash.classes=%u; lower that, or raise this "
             "while no job runs: " MAX_OP_VLS_COST,
             options->classes);
}

static void check_per_pair_layers(json_t *report, const json_t *settings,
                                  const struct gl_options *options)
{
    static const char remedy[] = "remove geolash.sls";
    const char *key;
    json_t *value;

    NOTE(report, RISKY, "geolash.sls",
         "UCX, NCCL and Open MPI do not ask the SA, and can deadlock on "
         "per-pair layers; if any runs here, %s",
         remedy);
    if (setting_vls(settings) == 2 && !setting_is_on(settings, "qos"))
        NOTE(report, RISKY, "qos",
             "on 2 VLs, tori need detours without it; set qos TRUE");
    if (options->classes < 2 && setting_number(settings, "sm_sl", 0))
        NOTE(report, RISKY, "sm_sl",
             "overridden where routes need their own SLs; %s to keep it",
             remedy);
    if (setting_is_on(settings, "perfmgr"))
        NOTE(report, RISKY, "perfmgr",
             "it always sends on SL 0, which may be unsafe; %s", remedy);
    json_object_foreach ((json_t *)settings, key, value) {
        if (setting_is_on(settings, "qos") && strncmp(key, "qos_", 4) == 0 &&
            (strstr(key, "sl2vl") || strstr(key, "vlarb")))
            NOTE(report, RISKY, key,
                 "overridden where routes need several VLs; %s to keep it",
                 remedy);
    }
}

static void check_ignored(json_t *report, const json_t *settings)
{
    const struct {
        const char *key;
        bool is_set;
    } ignored[] = {
        {"port_search_ordering_file",
         *text_at(settings, "port_search_ordering_file")},
        {"avoid_throttled_links",
         setting_is_on(settings, "avoid_throttled_links")},
        {"scatter_ports", setting_number(settings, "scatter_ports", 0)},
    };

    for (size_t i = 0; i < GL_COUNT(ignored); i++)
        if (ignored[i].is_set)
            NOTE(
                report, RISKY, ignored[i].key,
                "geolash ignores it; remove it unless another engine needs it");
}

static void check_settings(json_t *report, const json_t *settings,
                           const struct gl_options *options)
{
    check_lanes(report, settings, options);
    if (options->sls > 1)
        check_per_pair_layers(report, settings, options);
    check_ignored(report, settings);
    if (setting_is_on(settings, "use_ucast_cache"))
        NOTE(report, RISKY, "use_ucast_cache",
             "it can cut off live hosts, so geolash turns it off; set it to "
             "FALSE");
    if (options->detours && !setting_number(settings, "lmc", 0))
        NOTE(report, RISKY, "lmc",
             "geolash.detours does nothing with LMC 0; raise lmc or remove it");
    if (!setting_number(settings, "sweep_interval", 1) &&
        *text_at(settings, "sweep_on_trap") &&
        !setting_is_on(settings, "sweep_on_trap"))
        NOTE(report, RISKY, "sweep_on_trap",
             "with sweep_interval 0 no fault is repaired; set it to TRUE");
    if (access(cache_directory(), W_OK) != 0)
        NOTE(report, RISKY, "cache",
             "this user cannot write to %s; if OpenSM cannot either, a restart "
             "may change SLs",
             cache_directory());
}

static void check_named_sls(json_t *report, const struct site *site)
{
    struct gl_route_options options = site->options;
    unsigned first_of_class[GL_N_SLS] = {0}; /* The SL, plus 1. */

    /* Few switches have more. */
    options.vls = GL_MIN(options.vls, 8);
    if (options.classes || options.max_sls > 1)
        return;
    gl_choose_classes(&site->qos, &options);
    GL_FOR_EACH_BIT (sl, site->qos.named_sls) {
        unsigned *first = &first_of_class[gl_vl_of(options.class_of_sl, sl)];

        if (*first)
            NOTE(report, RISKY, "qos",
                 "SL %u and SL %u are both in use, but share their VLs; to "
                 "keep them apart, give each a VL in qos_sl2vl and a weight",
                 *first - 1, sl);
        else
            *first = sl + 1;
    }
}

/* What reading the site's files says, less the options' errors. */
static bool check_files(json_t *report, const char *conf, struct gl_error *err)
{
    const struct arguments arguments = {.given[OPT_CONFIG] = conf};
    struct site site = {0};
    json_t *notes = json_object();
    bool ok = site_read(&site, &arguments, notes, err);

    FOR_EACH_ITEM (warning, json_object_get(notes, "warnings")) {
        if (warning_index >= site.n_setting_warnings)
            note(report, RISKY, "files", json_incref(warning));
    }
    if (ok)
        check_named_sls(report, &site);
    json_decref(notes);
    site_release(&site);
    return ok;
}

/* OpenSM may be about to start a cold fabric, so none is needed. */
static void check_running_vls(json_t *report, const json_t *settings,
                              const struct arguments *arguments)
{
    static const char topic[] = "max_op_vls";
    struct live live = {.access.m_key = setting_number(settings, "m_key", 0)};
    struct gl_error err;

    if (!live_look_around(&live, arguments, &err)) {
        NOTE(report, RISKY, topic, "not compared with the links: %s",
             err.message);
    } else if (!live.discovered || !live_vl_change(&live, 1).widest) {
        NOTE(report, FINE, topic,
             "not compared: no ACTIVE link is seen from here");
    } else {
        json_t *change = max_op_vls_text(&live, settings);

        note(report, change ? RISKY : FINE, topic,
             change ? change : text("the nearest links keep their VLs"));
    }
    live_close(&live);
}

static bool check_conf(json_t *report, const char *path,
                       const struct arguments *arguments, struct gl_error *err)
{
    const char *engines = arguments->given[OPT_ENGINES];
    json_t *settings = json_object();
    bool ok = read_opensm_conf(path, settings, err);

    if (ok) {
        check_plugin_line(report, text_at(settings, "event_plugin_name"));
        check_engine_line(
            report, engines ? engines : text_at(settings, "routing_engine"));

        const struct gl_options options =
            check_options(report, text_at(settings, "event_plugin_options"));

        check_settings(report, settings, &options);
        check_running_vls(report, settings, arguments);
    }
    json_decref(settings);
    return ok && check_files(report, path, err);
}

static bool run(const struct arguments *arguments, json_t *report,
                struct gl_error *err)
{
    const char *opensm = arguments->given[OPT_OPENSM];
    const char *path = arguments->given[OPT_CONFIG];
    char version[VERSION_SIZE], usual[PATH_MAX];
    bool found = find_opensm(&opensm, version, err);

    put_flag(report, "ok", true);
    NOTE(report, found ? FINE : BROKEN, "opensm", "%s",
         found ? version : err->message);
    if (found)
        check_library(report, opensm, version);
    if (!path && !found)
        return true;
    if (!path) {
        if (!find_opensm_conf(opensm, usual, err))
            return false;
        path = usual;
    }
    /* OpenSM starts without its usual file, and Debian ships none. */
    if (path == usual && access(path, F_OK) != 0) {
        NOTE(report, BROKEN, "config",
             "there is no %s; create it, or name another with -F", path);
        path = "/dev/null";
    } else {
        NOTE(report, FINE, "config", "%s", path);
    }
    return check_conf(report, path, arguments, err);
}

static void print(const json_t *report)
{
    FOR_EACH_ITEM (check, json_object_get(report, "checks")) {
        printf("%-8s %-21s %s\n", text_at(check, "level"),
               text_at(check, "check"), text_at(check, "message"));
    }
    puts(is_true(report, "ok") ? "OpenSM will load geolash."
                               : "Mend the errors before OpenSM starts.");
}

const struct command doctor_command = {
    .name = "doctor",
    .operands = "",
    .summary = "Check that OpenSM will load the plugin and route with it",
    .details = "Run it with the environment and options that opensm gets, as "
               "from systemd's\nExecStartPre.  An error gives exit status 1; a "
               "warning does not.\nIf a local port is ACTIVE, the nearest "
               "links are asked for their VLs.\n",
    .options = OPTION(OPT_CONFIG) | OPTION(OPT_ENGINES) | OPTION(OPT_OPENSM) |
               LIVE_OPTIONS,
    .run = run,
    .print = print,
};
