/* The plugin's entry point, and the order of its work in a sweep. */
#include "courier.h"
#include "forwarding.h"
#include "hop_matrices.h"
#include "install.h"
#include "links.h"
#include "multicast.h"
#include "multicast_tables.h"
#include "path_sl.h"
#include "program.h"
#include "report.h"
#include "reroute.h"
#include "saved_sls.h"
#include "site.h"

#include <opensm/osm_version.h>

static void begin_attempt(struct gl_engine *engine)
{
    /* OpenSM skipped the event in which the last plan was to be installed. */
    engine->turns_confirmed &= !engine->attempt.unreported;
    gl_notes_turn_page(&engine->notes);
    gl_plan_free(engine->before);
    engine->before = NULL;
    memset(&engine->attempt, 0, sizeof(engine->attempt));
}

static void after_discovery(struct gl_engine *engine)
{
    begin_attempt(engine);
    engine->attempt.is_open = true;
    if (!engine->is_selected)
        return;
    gl_watch_read_files(engine);
    gl_query_unknown_ports(engine);
    cl_plock_excl_acquire(&engine->osm->lock);
    gl_forget_lanes(engine);
    cl_plock_release(&engine->osm->lock);
}

/* Routes here already, since the next engine must find OpenSM's tables
 * untouched unless this one is certain to succeed. */
static int build_lid_matrices(void *context)
{
    struct gl_engine *engine = context;
    struct gl_attempt *attempt = &engine->attempt;

    if (!attempt->is_open) {
        begin_attempt(engine);
        gl_watch_read_files(engine);
    }
    attempt->is_open = false;
    attempt->unreported = true;
    attempt->start = gl_seconds();

    /* Before anything can fail, or a group would ask for sweeps for ever. */
    engine->asked_multicast_sls = gl_multicast_sls_in_use(engine->osm);
    attempt->failed = !gl_reroute(engine, &attempt->error);
    if (attempt->failed)
        gl_log_failure(engine);
    if (engine->plan)
        return 0;
    gl_write_status(engine, GL_VERDICT_FAILED); /* No event may follow. */
    return -1;
}

/* The tables go out in stages when OpenSM reports this step done. */
static int build_forwarding_tables(void *context)
{
    struct gl_engine *engine = context;

    gl_restrain_opensm(engine);
    engine->attempt.seconds = gl_seconds() - engine->attempt.start;
    return 0;
}

/* The slow work, while the SA can answer. */
static void finish_routing(struct gl_engine *engine)
{
    struct gl_attempt *attempt = &engine->attempt;

    gl_release_opensm(engine);
    if (attempt->failed) {
        gl_keep_installed(engine);
    } else {
        attempt->failed = !gl_install(engine, &attempt->error);
        if (osm_exit_flag)
            return;
        (attempt->failed ? gl_log_failure : gl_log_plan)(engine);
    }
    gl_plan_free(engine->before);
    engine->before = NULL;
    cl_plock_acquire(&engine->osm->lock);
    gl_check_site(engine);
    cl_plock_release(&engine->osm->lock);
    gl_save_sls(engine);
    gl_await_saved_sls(engine);
    gl_write_hop_matrices(engine);
    gl_dump_path_sls(engine);
    gl_write_status(engine, gl_verdict_of(engine));
    engine->multicast.refuser = 0; /* OpenSM now sends all blocks again. */
    engine->multicast.is_sweeping = true;
    gl_watch_resume(&engine->watch, gl_next_flap_review(engine));
}

static void yield_to(struct gl_engine *engine, const char *other)
{
    cl_plock_excl_acquire(&engine->osm->lock);
    gl_plan_free(engine->plan);
    engine->plan = NULL;
    cl_plock_release(&engine->osm->lock);
    engine->n_open_blocks = 0;
    engine->turns_confirmed = false;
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

/* Returns whether geolash routed. */
static bool after_unicast(struct gl_engine *engine)
{
    const osm_routing_engine_t *used = engine->osm->routing_engine_used;
    bool is_ours =
        used && used->context == engine && engine->attempt.unreported;

    /* No engine runs on a subnet without switches. */
    if (cl_qmap_count(&engine->osm->subn.sw_guid_tbl) == 0)
        gl_write_status(engine, engine->is_selected ? GL_VERDICT_NO_SWITCHES
                                                    : GL_VERDICT_OTHER);
    else if (is_ours)
        finish_routing(engine);
    else if (used && used->context != engine)
        yield_to(engine, used->name);
    engine->attempt.unreported = engine->attempt.is_open = false;
    engine->attempt.is_ours = is_ours && !osm_exit_flag;
    return engine->attempt.is_ours;
}

/* Multicast and the hosts' links have had their turn by now. */
static void after_sweep(struct gl_engine *engine)
{
    osm_subn_t *subn = &engine->osm->subn;
    const osm_switch_t *refuser =
        osm_get_switch_by_guid(subn, cl_hton64(engine->multicast.refuser));

    gl_date_path_sls(engine);
    engine->multicast.is_sweeping = false;
    if (refuser)
        gl_doubt(engine, osm_node_get_physp_ptr(refuser->p_node, 0),
                 "its multicast table");
    else if (!subn->subnet_initialization_error)
        engine->multicast.has_stray_links = false;
    if (refuser || strcmp(gl_verdict_of(engine), engine->attempt.verdict) != 0)
        gl_write_status(engine, gl_verdict_of(engine));

    /* Set this late, it retries at the next sweep and not in a tight loop. */
    if (engine->attempt.failed || engine->attempt.n_doubts)
        subn->force_heavy_sweep = TRUE;
}

/* A routing without discovery, for the console or for a file that changed.
 * OpenSM leaves multicast, its dumps and the SLs towards itself as they were.
 */
static void after_reroute(struct gl_engine *engine)
{
    osm_opensm_t *osm = engine->osm;
    struct gl_error ignored;

    if (!engine->attempt.unchanged && !osm->subn.opt.disable_multicast) {
        osm_mcast_mgr_process(&osm->sm, TRUE);
        if (!gl_await_answers(osm, &ignored))
            return;
    }
    if (osm_log_is_active(&osm->log, OSM_LOG_ROUTING))
        osm_dump_all(osm);
    after_sweep(engine);
    if (engine->attempt.laid_out_afresh)
        gl_request_sweep(engine);
}

/* Other events come from other threads, and must not touch the engine. */
static void on_event(void *context, osm_epi_event_id_t event, void *data)
{
    struct gl_engine *engine = context;

    if (event == OSM_EVENT_ID_HEAVY_SWEEP_DONE)
        after_discovery(engine);
    if (event == OSM_EVENT_ID_UCAST_ROUTING_DONE && after_unicast(engine) &&
        (uintptr_t)data == UCAST_ROUTING_REROUTE)
        after_reroute(engine);
    if (event == OSM_EVENT_ID_SUBNET_UP && engine->attempt.is_ours)
        after_sweep(engine);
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
    if (engine->is_selected)
        return 0; /* It is listed twice. */
    engine->is_selected = true;
    engine->options = gl_options_parse(osm->subn.opt.event_plugin_options,
                                       gl_warn_text, &engine->notes);

    /* The cache skips routing when it takes a lost switch for a leaf. */
    engine->cache_turned_off |= osm->subn.opt.use_ucast_cache != FALSE;
    osm->subn.opt.use_ucast_cache = FALSE;
    gl_follow_multicast_answers(engine);
    gl_watch_start(engine);
    return 0;
}

static void *create(osm_opensm_t *osm)
{
    static const external_routing_engine_module_t module = {"geolash", setup,
                                                            NULL};
    const char *directory = getenv("OSM_CACHE_DIR");
    struct gl_engine *engine = calloc(1, sizeof(*engine));

    if (engine)
        engine->files = gl_files_create(
            directory && *directory ? directory : OSM_DEFAULT_CACHE_DIR);

    bool has_memory = engine && engine->files;

    if (has_memory) {
        engine->osm = osm;
        engine->notes.log = &osm->log;

        /* Last, because it cannot be undone. */
        if (osm_register_external_routing_engine(osm, &module, engine) ==
            CL_SUCCESS) {
            gl_watch_init(&engine->watch);
            return engine;
        }
    }
    osm_log(&osm->log, OSM_LOG_ERROR, "geolash: error: %s\n",
            has_memory
                ? "OpenSM refused the engine; name geolash only once in "
                  "event_plugin_name"
                : "out of memory at start; free memory and restart OpenSM");
    gl_files_free(engine ? engine->files : NULL);
    free(engine);
    return NULL;
}

static void destroy(void *context)
{
    struct gl_engine *engine = context;
    struct gl_error ignored;

    gl_watch_end(&engine->watch);
    gl_date_path_sls(engine); /* "opensm -o" may end before its last event. */

    /* A standby's memory is older than what the master may have shared. */
    if (engine->osm->subn.sm_state == IB_SMINFO_STATE_MASTER &&
        gl_record_sls(engine, &ignored))
        gl_save_sls(engine);
    gl_plan_free(engine->before);
    gl_plan_free(engine->plan);
    gl_history_free(engine->history);
    gl_files_free(engine->files);
    free(engine->flaps.cables);
    free(engine->open_blocks);
    free(engine);
}

__attribute__((visibility("default"))) osm_event_plugin_t osm_event_plugin = {
    .osm_version = OSM_VERSION,
    .create = create,
    .delete = destroy,
    .report = on_event,
};
