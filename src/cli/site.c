#include "cli/site.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/util.h"
#include "cli/installation.h"
#include "cli/named_sls.h"
#include "cli/opensm_conf.h"
#include "cli/report.h"

static const struct {
    const char *key;       /* In opensm.conf, or NULL. */
    enum option_id option; /* Or N_OPTIONS. */
} sources[GL_N_SITE_FILES] = {
    [GL_DRAIN_FILE] = {NULL, OPT_DRAIN},
    [GL_TRAFFIC_FILE] = {NULL, OPT_TRAFFIC},
    [GL_CN_GUID_FILE] = {"cn_guid_file", OPT_COMPUTE},
    [GL_IO_GUID_FILE] = {"io_guid_file", OPT_STORAGE},
    [GL_ROOT_GUID_FILE] = {"root_guid_file", OPT_ROOTS},
    [GL_GUID_ROUTING_ORDER_FILE] = {"guid_routing_order_file", OPT_ORDER},
    [GL_HOP_WEIGHTS_FILE] = {"hop_weights_file", N_OPTIONS},
    [GL_PORT_PROF_IGNORE_FILE] = {"port_prof_ignore_file", N_OPTIONS},
};

static const char *value_at(const json_t *settings, const char *key)
{
    return key && *text_at(settings, key) ? text_at(settings, key) : NULL;
}

static void follow_qos(struct gl_site_qos *qos, const json_t *settings)
{
    unsigned long sm_sl = setting_number(settings, "sm_sl", 0);

    qos->is_on = setting_is_on(settings, "qos");
    qos->has_sm_sl = sm_sl;
    if (!qos->is_on)
        return;
    qos->named_sls =
        (uint16_t)(1U | 1U << sm_sl % GL_N_SLS | named_sls(settings));
    qos->ports[GL_SWITCH_PORT] = gl_parse_port_qos(
        (struct gl_qos_lists){value_at(settings, "qos_swe_sl2vl"),
                              value_at(settings, "qos_swe_vlarb_low"),
                              value_at(settings, "qos_swe_vlarb_high")},
        (struct gl_qos_lists){value_at(settings, "qos_sl2vl"),
                              value_at(settings, "qos_vlarb_low"),
                              value_at(settings, "qos_vlarb_high")});
}

static void place_file(struct site *site, enum gl_site_file kind,
                       const char *option, const char *default_name)
{
    (void)snprintf(site->defaults[kind], PATH_MAX, "%s/%s", cache_directory(),
                   default_name);
    site->paths[kind] = *option ? option : site->defaults[kind];
}

static bool is_missing(const char *path)
{
    return access(path, F_OK) != 0 && errno == ENOENT;
}

static void follow_settings(struct site *site, json_t *report)
{
    const json_t *settings = site->settings;
    struct gl_route_options *options = &site->options;
    const struct gl_options *own = &site->own;

    site->own = gl_options_parse(text_at(settings, "event_plugin_options"),
                                 add_warning, report);
    options->vls = setting_vls(settings);
    options->first_vl = (unsigned)setting_number(settings, "lash_start_vl", 0);
    options->max_sls = own->sls;
    options->classes = own->classes;
    options->detours = own->detours;
    options->may_fold = setting_is_on(settings, "qos");
    site->lmc =
        (unsigned)GL_MIN(setting_number(settings, "lmc", 0), GL_MAX_LMC);
    site->name_map = value_at(settings, "node_name_map_name");
    for (unsigned kind = 0; kind < GL_N_SITE_FILES; kind++)
        site->paths[kind] = value_at(settings, sources[kind].key);
    place_file(site, GL_DRAIN_FILE, own->drain, GL_DEFAULT_DRAIN_FILE);
    place_file(site, GL_TRAFFIC_FILE, own->traffic, GL_DEFAULT_TRAFFIC_FILE);
    follow_qos(&site->qos, settings);
    site->n_setting_warnings = json_array_size(list_at(report, "warnings"));
}

static void follow_arguments(struct site *site,
                             const struct arguments *arguments)
{
    struct gl_route_options *options = &site->options;
    const struct {
        enum option_id id;
        unsigned *value;
    } numbers[] = {{OPT_LMC, &site->lmc},
                   {OPT_VLS, &options->vls},
                   {OPT_START_VL, &options->first_vl},
                   {OPT_SLS, &options->max_sls},
                   {OPT_CLASSES, &options->classes}};

    for (size_t i = 0; i < GL_COUNT(numbers); i++)
        if (arguments->given[numbers[i].id])
            *numbers[i].value = arguments->number[numbers[i].id];
    options->threads = thread_count(arguments);
    options->detours |= arguments->given[OPT_DETOURS] != NULL;
    options->may_fold |= arguments->given[OPT_QOS] != NULL;
    if (arguments->given[OPT_NAME_MAP])
        site->name_map = arguments->given[OPT_NAME_MAP];
}

static bool read_files(struct site *site, const struct arguments *arguments,
                       json_t *report, struct gl_error *err)
{
    for (unsigned kind = 0; kind < GL_N_SITE_FILES; kind++) {
        enum option_id id = sources[kind].option;
        const char *given = id < N_OPTIONS ? arguments->given[id] : NULL;

        if (given)
            site->paths[kind] = given;
        if (site->paths[kind] == site->defaults[kind] &&
            is_missing(site->paths[kind]))
            continue;
        if (gl_site_files_read(&site->files, kind, site->paths[kind], err))
            continue;
        if (given)
            return false;
        add_warning(report, err->message);
    }
    site->options.site =
        gl_site_parse(&site->files, add_warning, report, &site->memory, err);
    return site->options.site != NULL;
}

bool site_read(struct site *site, const struct arguments *arguments,
               json_t *report, struct gl_error *err)
{
    site->options = (struct gl_route_options){.vls = GL_MAX_VLS};
    site->lmc = GL_KEEP_LMC;
    if (arguments->given[OPT_CONFIG]) {
        site->settings = json_object();
        if (!read_opensm_conf(arguments->given[OPT_CONFIG], site->settings,
                              err))
            return false;
        follow_settings(site, report);
    }
    follow_arguments(site, arguments);
    return read_files(site, arguments, report, err);
}

void assume_local_conf(struct arguments *arguments, char path[PATH_MAX])
{
    const char *opensm = NULL;
    char version[VERSION_SIZE];
    struct gl_error ignored;

    if (arguments->given[OPT_CONFIG])
        return;
    arguments->given[OPT_CONFIG] =
        find_opensm(&opensm, version, &ignored) &&
                find_opensm_conf(opensm, path, &ignored) && !is_missing(path)
            ? path
            : "/dev/null";
}

bool site_file_has_a_place(const struct site *site, enum gl_site_file kind,
                           struct gl_error *err)
{
    return site->paths[kind] != site->defaults[kind] ||
           !is_missing(cache_directory()) ||
           gl_fail(err, GL_BAD_INPUT,
                   "%s does not exist; run this on the subnet manager's host, "
                   "with OSM_CACHE_DIR as OpenSM has it",
                   cache_directory());
}

void site_release(struct site *site)
{
    json_decref(site->settings);
    gl_site_files_release(&site->files);
    gl_arena_release(&site->memory);
}
