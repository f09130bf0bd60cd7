#include "site.h"

#include "base/util.h"
#include "multicast.h"
#include "qos.h"

/* SL 0 is what a partition has when the site has not chosen one. */
static void check_sl(void *context, const char *kind, const char *name,
                     unsigned sl)
{
    struct gl_plugin *plugin = context;
    const struct gl_desired *desired = plugin->published;
    unsigned n_classes = desired->routing->n_classes;

    if (sl == 0 || sl >= GL_N_SLS)
        return;
    if (desired->granted_sls >> sl & 1)
        plugin->engine->keep_any_sl = true;
    if (n_classes > 1 && !desired->options.class_of_sl) {
        if (sl % n_classes == 0)
            gl_warn(&plugin->engine->notes,
                    "%s '%s' asks for SL %u, which selects class 0 just as SL "
                    "0 does; give it an SL from 1 to %u",
                    kind, name, sl, n_classes - 1);
    } else if (desired->granted_sls >> sl & 1) {
        return;
    } else if (desired->routing->safe_on_any_sl) {
        gl_warn(&plugin->engine->notes,
                "%s '%s' asks for SL %u, which has no data VL here and is "
                "overridden; choose one from %u to %u",
                kind, name, sl, desired->options.first_vl,
                desired->options.vls - 1);
    } else {
        gl_warn(&plugin->engine->notes,
                "%s '%s' asks for SL %u, which is overridden because the "
                "routes need their own SLs; remove geolash.sls to honour it, "
                "or set "
                "geolash.classes=2 to let it select VLs of its own",
                kind, name, sl);
    }
}

static void check_ignored_settings(struct gl_plugin *plugin)
{
    const osm_subn_opt_t *opt = &plugin->osm->subn.opt;
    const struct {
        const char *key, *reason;
        bool is_set;
    } settings[] = {
        {"port_search_ordering_file", "learns the shape from the cables",
         opt->port_search_ordering_file},
        {"scatter_ports", "chooses ports by their load", opt->scatter_ports},
        {"avoid_throttled_links",
         "loads each link by its rate, and empties those in geolash.drain",
         opt->avoid_throttled_links},
    };

    for (size_t i = 0; i < GL_COUNT(settings); i++)
        if (settings[i].is_set)
            gl_warn(&plugin->engine->notes,
                    "%s is ignored, since geolash %s; remove it unless another "
                    "listed engine needs it",
                    settings[i].key, settings[i].reason);
}

static void check_qos_tables(struct gl_plugin *plugin)
{
    const struct gl_desired *desired = plugin->published;
    const struct gl_port_qos *own =
        &plugin->engine->settings.qos.ports[GL_SWITCH_PORT];

    if (desired->site_decides || !(own->has_own_sl2vl || own->has_own_weights))
        return;
    if (desired->options.max_sls > 1)
        gl_warn(&plugin->engine->notes,
                "the qos_*sl2vl and qos_*vlarb settings are overridden, "
                "because each layer needs a VL; remove geolash.sls to keep "
                "them, or use geolash.classes to keep traffic apart");
    else if (plugin->engine->options.classes)
        gl_warn(&plugin->engine->notes,
                "geolash.classes decides which SLs share VLs, and qos_*sl2vl "
                "does not; remove geolash.classes to keep the site's classes");
}

static void check_services(struct gl_plugin *plugin)
{
    if (plugin->cache_turned_off)
        gl_warn(&plugin->engine->notes,
                "use_ucast_cache was turned off, because it can cut off live "
                "hosts and geolash repairs routes itself; set it to FALSE");
#ifdef ENABLE_OSM_PERF_MGR
    if (plugin->osm->subn.opt.perfmgr &&
        !plugin->published->verdict.safe_on_sl0)
        gl_warn(
            &plugin->engine->notes,
            "the performance manager always sends on SL 0, which is not "
            "safe on these routes; remove geolash.sls or set perfmgr FALSE");
#endif
}

void gl_check_site(struct gl_plugin *plugin)
{
    gl_options_parse(plugin->osm->subn.opt.event_plugin_options, gl_warn_text,
                     &plugin->engine->notes);
    check_ignored_settings(plugin);
    check_qos_tables(plugin);
    check_services(plugin);
    gl_check_roles(plugin->published->options.site, plugin->published->fabric,
                   gl_warn_text, &plugin->engine->notes);
    gl_visit_named_sls(&plugin->osm->subn, check_sl, plugin);
    gl_check_groups(plugin);
}
