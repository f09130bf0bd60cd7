/* The plugin's entry point: loading, selection and unloading. */
#include "plugin.h"

#include "multicast.h"
#include "path_sl.h"
#include "quirks.h"
#include "sweep.h"

#include <opensm/osm_version.h>

static int setup(osm_routing_engine_t *callbacks, osm_opensm_t *osm)
{
    struct gl_plugin *plugin = callbacks->context;
    struct gl_engine *engine = plugin->engine;

    callbacks->build_lid_matrices = gl_build_lid_matrices;
    callbacks->ucast_build_fwd_tables = gl_build_forwarding_tables;
    callbacks->path_sl = gl_path_sl;
    callbacks->update_sl2vl = gl_update_sl2vl;
    callbacks->update_vlarb = gl_update_vlarb;
    callbacks->mcast_build_stree = gl_build_multicast_tree;
    if (plugin->is_selected)
        return 0; /* It is listed twice. */
    plugin->is_selected = true;
    engine->options = gl_options_parse(osm->subn.opt.event_plugin_options,
                                       gl_warn_text, &engine->notes);

    /* The cache skips routing when it takes a lost switch for a leaf. */
    plugin->cache_turned_off |= osm->subn.opt.use_ucast_cache != FALSE;
    osm->subn.opt.use_ucast_cache = FALSE;
    gl_transport_open(&plugin->transport, osm, gl_on_answer, plugin);
    gl_watch_start(plugin);
    return 0;
}

static void free_plugin(struct gl_plugin *plugin)
{
    if (!plugin)
        return;
    gl_engine_free(plugin->engine);
    gl_files_free(plugin->files);
    free(plugin);
}

static void *create(osm_opensm_t *osm)
{
    static const external_routing_engine_module_t module = {"geolash", setup,
                                                            NULL};
    const char *directory = getenv("OSM_CACHE_DIR");
    struct gl_plugin *plugin = calloc(1, sizeof(*plugin));

    if (plugin) {
        plugin->osm = osm;
        gl_provide_host(plugin);
        plugin->engine = gl_engine_create(&plugin->host);
        plugin->files = gl_files_create(
            directory && *directory ? directory : OSM_DEFAULT_CACHE_DIR);
    }

    bool has_memory = plugin && plugin->engine && plugin->files;

    /* Last, because it cannot be undone. */
    if (has_memory && osm_register_external_routing_engine(
                          osm, &module, plugin) == CL_SUCCESS) {
        sem_init(&plugin->turn, 0, 1);
        gl_watch_init(&plugin->watch);
        return plugin;
    }
    osm_log(&osm->log, OSM_LOG_ERROR, "geolash: error: %s\n",
            has_memory
                ? "OpenSM refused the engine; name geolash only once in "
                  "event_plugin_name"
                : "out of memory at start; free memory and restart OpenSM");
    free_plugin(plugin);
    return NULL;
}

static void destroy(void *context)
{
    struct gl_plugin *plugin = context;

    gl_watch_end(&plugin->watch);
    gl_date_path_sls(plugin); /* "opensm -o" may end before its last event. */

    /* A standby's memory is older than what the master may have shared. */
    if (plugin->osm->subn.sm_state == IB_SMINFO_STATE_MASTER)
        gl_engine_save(plugin->engine);
    sem_destroy(&plugin->turn);
    free_plugin(plugin);
}

__attribute__((visibility("default"))) osm_event_plugin_t osm_event_plugin = {
    .osm_version = OSM_VERSION,
    .create = create,
    .delete = destroy,
    .report = gl_on_event,
};
