/* The plugin's entry point, and the order of its work in a sweep. */
#include <time.h>

#include "engine.h"

#include <opensm/osm_version.h>

static double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void begin_attempt(struct gl_engine *engine)
{
    gl_notes_turn_page(&engine->notes);
    memset(&engine->attempt, 0, sizeof(engine->attempt));
}

static void log_failure(struct gl_engine *engine)
{
    osm_log(&engine->osm->log, OSM_LOG_ERROR, "geolash: error: %s (%s)\n",
            engine->attempt.error.message,
            engine->plan ? "the last good tables stay" : "nothing was routed");
}

/* Routes here already: the hop matrices must stay untouched for the next engine
 * unless this one is certain to succeed.  After a failure the last good plan is
 * served again, since OpenSM has wiped the tables that the SA answers from. */
static int build_lid_matrices(void *context)
{
    struct gl_engine *engine = context;
    double start = now();

    begin_attempt(engine);
    engine->attempt.unreported = true;
    engine->attempt.failed = !gl_reroute(engine, &engine->attempt.error);
    if (engine->attempt.failed)
        log_failure(engine);
    if (!engine->plan) {
        gl_write_status(engine, GL_VERDICT_FAILED); /* No event may follow. */
        return -1;
    }
    gl_write_hop_matrices(engine);
    engine->attempt.seconds = now() - start;
    return 0;
}

static int build_forwarding_tables(void *context)
{
    struct gl_engine *engine = context;
    double start = now();

    gl_write_forwarding_tables(engine);
    engine->attempt.seconds += now() - start;
    return 0;
}

/* The slow work, while the SA can answer.  New links are not active yet, so the
 * SLs of new switches are on disk before any packet carries them. */
static void finish_routing(struct gl_engine *engine)
{
    cl_plock_t *lock = &engine->osm->lock;

    if (!engine->attempt.failed)
        gl_log_plan(engine);
    cl_plock_acquire(lock);
    gl_check_site(engine);
    gl_name_missing_cables(engine);
    cl_plock_release(lock);
    gl_save_sls(engine);
    engine->unconfirmed = !gl_program_lanes(engine);
    gl_dump_path_sls(engine);
    gl_write_status(engine, engine->attempt.failed ? GL_VERDICT_STALE
                            : engine->unconfirmed  ? GL_VERDICT_UNCONFIRMED
                                                   : GL_VERDICT_GOOD);
}

static void yield_to(struct gl_engine *engine, const char *other)
{
    if (!engine->attempt.unreported)
        begin_attempt(engine);
    cl_plock_excl_acquire(&engine->osm->lock);
    gl_plan_free(engine->plan);
    engine->plan = NULL;
    cl_plock_release(&engine->osm->lock);
    engine->after_other_engine = true;
    engine->keep_any_sl = true;
    gl_warn(&engine->notes,
            "%s routed this fabric, and geolash has not checked its routes; to "
            "use geolash, %s",
            other,
            engine->attempt.failed ? "mend the error and send OpenSM SIGHUP"
                                   : "name it first in routing_engine");
    gl_dump_path_sls(engine);
    gl_write_status(engine, GL_VERDICT_OTHER);
}

static void after_unicast(struct gl_engine *engine)
{
    const osm_routing_engine_t *used = engine->osm->routing_engine_used;

    /* No engine runs on a subnet without switches. */
    if (!used || cl_qmap_count(&engine->osm->subn.sw_guid_tbl) == 0)
        return;
    if (used->context != engine)
        yield_to(engine, used->name);
    else if (engine->attempt.unreported)
        finish_routing(engine);
    engine->attempt.unreported = false;
}

/* Other events come from other threads, and must not touch the engine. */
static void on_event(void *context, osm_epi_event_id_t event, void *data)
{
    struct gl_engine *engine = context;

    if (event == OSM_EVENT_ID_UCAST_ROUTING_DONE) {
        after_unicast(engine);

        /* The console's "reroute" leaves the multicast trees as they were. */
        if ((uintptr_t)data == UCAST_ROUTING_REROUTE && engine->plan &&
            !engine->attempt.unchanged && !engine->attempt.failed)
            gl_request_sweep(engine);
    }

    /* Set this late, it retries at the next sweep and not in a tight loop. */
    if (event == OSM_EVENT_ID_SUBNET_UP &&
        (engine->attempt.failed || engine->unconfirmed) && engine->plan)
        engine->osm->subn.force_heavy_sweep = TRUE;
}

static int setup(osm_routing_engine_t *callbacks, osm_opensm_t *osm)
{
    struct gl_engine *engine = callbacks->context;

    callbacks->build_lid_matrices = build_lid_matrices;
    callbacks->ucast_build_fwd_tables = build_forwarding_tables;
    callbacks->path_sl = gl_path_sl;
    callbacks->update_sl2vl = gl_update_sl2vl;
    callbacks->update_vlarb = gl_update_vlarb;
    callbacks->mcast_build_stree = gl_build_multicast_tree;
    engine->options = gl_options_parse(osm->subn.opt.event_plugin_options,
                                       gl_warn_text, &engine->notes);

    /* The cache skips routing when it takes a lost switch for a leaf. */
    engine->cache_turned_off |= osm->subn.opt.use_ucast_cache != FALSE;
    osm->subn.opt.use_ucast_cache = FALSE;
    return 0;
}

static void *create(osm_opensm_t *osm)
{
    static const external_routing_engine_module_t module = {"geolash", setup,
                                                            NULL};
    const char *directory = getenv("OSM_CACHE_DIR");
    struct gl_engine *engine = calloc(1, sizeof(*engine));

    if (engine) {
        engine->osm = osm;
        engine->notes.log = &osm->log;
        engine->store = (struct gl_store){
            .directory =
                directory && *directory ? directory : OSM_DEFAULT_CACHE_DIR,
            .complain = gl_warn_text,
            .context = &engine->notes};

        /* Last, because it cannot be undone. */
        if (osm_register_external_routing_engine(osm, &module, engine) ==
            CL_SUCCESS)
            return engine;
    }
    osm_log(&osm->log, OSM_LOG_ERROR, "geolash: error: %s\n",
            engine ? "OpenSM refused the engine; name geolash only once in "
                     "event_plugin_name"
                   : "out of memory at start; free memory and restart OpenSM");
    free(engine);
    return NULL;
}

static void destroy(void *context)
{
    struct gl_engine *engine = context;

    /* A standby's memory is older than what the master may have shared. */
    if (engine->osm->subn.sm_state == IB_SMINFO_STATE_MASTER)
        gl_save_sls(engine);
    gl_plan_free(engine->plan);
    gl_history_free(engine->history);
    free(engine);
}

__attribute__((visibility("default"))) osm_event_plugin_t osm_event_plugin = {
    .osm_version = OSM_VERSION,
    .create = create,
    .delete = destroy,
    .report = on_event,
};
