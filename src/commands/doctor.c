/* geolash doctor: will OpenSM load the plugin, and route with it? */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/util.h"
#include "cli/installation.h"
#include "cli/opensm_conf.h"
#include "cli/report.h"
#include "commands.h"
#include "io/lines.h"
#include "state/options.h"

enum level { FINE, RISKY, BROKEN };

static const char usual_conf[] = "/etc/opensm/opensm.conf";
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

/* An ordinary user's PATH has no sbin. */
static bool check_opensm(json_t *report, const char **opensm, char *version)
{
    static const char *const usual[] = {"opensm", "/usr/local/sbin/opensm",
                                        "/usr/sbin/opensm"};
    struct gl_error err;
    bool found = *opensm && find_opensm_version(*opensm, version, &err);

    for (size_t i = *opensm ? GL_COUNT(usual) : 0;
         !found && i < GL_COUNT(usual); i++) {
        *opensm = usual[i];
        found = find_opensm_version(*opensm, version, &err);
    }
    NOTE(report, found ? FINE : BROKEN, "opensm", "%s",
         found ? version : err.message);
    return found;
}

static void check_installation(json_t *report, const char *opensm)
{
    char version[VERSION_SIZE], built_for[VERSION_SIZE], path[PATH_MAX];
    struct gl_error err;

    if (!check_opensm(report, &opensm, version))
        return;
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

static bool is_on(const json_t *settings, const char *key)
{
    return strcmp(text_at(settings, key), "TRUE") == 0;
}

static unsigned long number_of(const json_t *settings, const char *key,
                               unsigned long fallback)
{
    const char *value = text_at(settings, key);

    return *value ? strtoul(value, NULL, 0) : fallback;
}

static void check_lanes(json_t *report, const json_t *settings,
                        const struct gl_options *options)
{
    unsigned long code = number_of(settings, "max_op_vls", 5);
    unsigned long n_vls =
        code >= 1 && code < 5 ? 1UL << (code - 1) : GL_MAX_VLS;
    const char *key;
    json_t *value;

    if (number_of(settings, "lash_start_vl", 0) >= n_vls)
        NOTE(report, RISKY, "lash_start_vl",
             "ignored, as the links have no VL above %lu; lower it", n_vls - 1);
    if (options->classes > n_vls)
        NOTE(report, RISKY, "max_op_vls",
             "too few VLs for geolash.classes=%u; raise it", options->classes);
    if (n_vls == 2 && !is_on(settings, "qos"))
        NOTE(report, RISKY, "qos",
             "on 2 VLs, tori need detours without it; set qos TRUE");
    if (options->sls != 1 && options->classes < 2 &&
        number_of(settings, "sm_sl", 0))
        NOTE(report, RISKY, "sm_sl",
             "overridden where routes need their own SLs; set geolash.sls=1 to "
             "keep it");
    if (options->sls != 1 && is_on(settings, "perfmgr"))
        NOTE(report, RISKY, "perfmgr",
             "it always sends on SL 0, which may be unsafe; set geolash.sls=1");
    json_object_foreach ((json_t *)settings, key, value) {
        if (is_on(settings, "qos") && strncmp(key, "qos_", 4) == 0 &&
            (strstr(key, "sl2vl") || strstr(key, "vlarb")))
            NOTE(report, RISKY, key,
                 "overridden where routes need several VLs; remove it unless "
                 "the fabric is a tree");
    }
}

static void check_settings(json_t *report, const json_t *settings,
                           const struct gl_options *options)
{
    static const char *const ignored[] = {
        "root_guid_file",   "cn_guid_file",
        "io_guid_file",     "guid_routing_order_file",
        "hop_weights_file", "port_search_ordering_file"};

    check_lanes(report, settings, options);
    for (size_t i = 0; i < GL_COUNT(ignored); i++)
        if (*text_at(settings, ignored[i]))
            NOTE(
                report, RISKY, ignored[i],
                "geolash ignores it; remove it unless another engine needs it");
    if (is_on(settings, "use_ucast_cache"))
        NOTE(report, RISKY, "use_ucast_cache",
             "it can cut off live hosts, so geolash turns it off; set it to "
             "FALSE");
    if (options->detours && !number_of(settings, "lmc", 0))
        NOTE(report, RISKY, "lmc",
             "geolash.detours does nothing with LMC 0; raise lmc or remove it");
    if (!number_of(settings, "sweep_interval", 1) &&
        *text_at(settings, "sweep_on_trap") &&
        !is_on(settings, "sweep_on_trap"))
        NOTE(report, RISKY, "sweep_on_trap",
             "with sweep_interval 0 no fault is repaired; set it to TRUE");
    if (access(cache_directory(), W_OK) != 0)
        NOTE(report, RISKY, "cache",
             "this user cannot write to %s; if OpenSM cannot either, a restart "
             "may change SLs",
             cache_directory());
}

static bool run(const struct arguments *arguments, json_t *report,
                struct gl_error *err)
{
    const char *path = arguments->given[OPT_CONFIG];
    const char *engines = arguments->given[OPT_ENGINES];
    json_t *settings = json_object();
    bool ok = true;

    put_flag(report, "ok", true);
    /* OpenSM starts without its usual file, and Debian ships none. */
    if (!path && access(usual_conf, F_OK) != 0)
        NOTE(report, BROKEN, "config",
             "there is no %s; create it, or name another with -F", usual_conf);
    else
        ok = read_opensm_conf(path ? path : usual_conf, settings, err);
    if (ok) {
        check_installation(report, arguments->given[OPT_OPENSM]);
        check_plugin_line(report, text_at(settings, "event_plugin_name"));
        check_engine_line(
            report, engines ? engines : text_at(settings, "routing_engine"));

        const struct gl_options options =
            check_options(report, text_at(settings, "event_plugin_options"));

        check_settings(report, settings, &options);
    }
    json_decref(settings);
    return ok;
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
               "warning does not.\n",
    .options = OPTION(OPT_CONFIG) | OPTION(OPT_ENGINES) | OPTION(OPT_OPENSM),
    .run = run,
    .print = print,
};
