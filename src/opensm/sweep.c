#include "sweep.h"

#include "copies.h"
#include "hop_matrices.h"
#include "multicast.h"
#include "path_sl.h"
#include "qos.h"
#include "quirks.h"
#include "site.h"
#include "survey.h"

static void note_trap(struct gl_plugin *plugin, const ib_smp_t *trap)
{
    ib_mad_notice_attr_t notice;

    memcpy(&notice, trap->data, sizeof(trap->data));
    if (!ib_notice_is_generic(&notice) ||
        cl_ntoh16(notice.g_or_v.generic.trap_num) != SM_LINK_STATE_CHANGED_TRAP)
        return;

    uint16_t lid = cl_ntoh16(notice.issuer_lid), held = 0;

    for (unsigned i = 0; i < GL_MOST_TRAPS && held != lid; i++) {
        held = 0;
        if (atomic_compare_exchange_strong(&plugin->traps[i], &held, lid))
            return;
    }
}

/* Once for each sweep, so no storm of traps can starve that. */
static void before_discovery(struct gl_plugin *plugin)
{
    osm_opensm_t *osm = plugin->osm;
    struct gl_wire wire = gl_wire_of(&plugin->transport.for_updates);
    struct gl_survey survey;
    uint16_t lids[GL_MOST_TRAPS];
    size_t count = 0;

    for (unsigned i = 0; i < GL_MOST_TRAPS; i++)
        count += (lids[count] = atomic_exchange(&plugin->traps[i], 0)) != 0;
    if (!count || plugin->progress != GL_IDLE ||
        osm->subn.coming_out_of_standby ||
        osm->subn.sm_state != IB_SMINFO_STATE_MASTER)
        return;
    cl_plock_excl_acquire(&osm->lock);
    gl_survey_subnet(osm, false, &survey);
    cl_plock_release(&osm->lock);
    gl_take_engine(plugin);
    if (gl_engine_mend(plugin->engine, &survey, lids, count, &wire) &&
        !plugin->engine->attempt.unchanged) {
        cl_plock_excl_acquire(&osm->lock);
        gl_copy_all_tables(plugin);
        cl_plock_release(&osm->lock);
    }
    gl_leave_engine(plugin);
}

static void after_discovery(struct gl_plugin *plugin)
{
    plugin->has_discovered = true;
    gl_watch_read_files(plugin);
    gl_query_unknown_ports(plugin);
}

/* Routes here already, since the next engine must find OpenSM's tables
 * untouched unless this one is certain to succeed. */
int gl_build_lid_matrices(void *context)
{
    struct gl_plugin *plugin = context;
    struct gl_engine *engine = plugin->engine;
    struct gl_survey survey;

    if (!plugin->has_discovered)
        gl_watch_read_files(plugin);
    gl_read_qos_policy(&plugin->osm->subn);
    gl_take_engine(plugin);
    gl_survey_subnet(plugin->osm,
                     plugin->has_discovered || !engine->installed.n_nodes,
                     &survey);
    plugin->has_discovered = false;
    plugin->holds_lock = true;
    gl_engine_route(engine, &survey);
    plugin->holds_lock = false;
    plugin->progress = GL_ROUTED;
    if (!engine->desired)
        gl_write_status(plugin, NULL); /* No event may follow. */
    gl_leave_engine(plugin);
    return plugin->published ? 0 : -1;
}

/* The tables go out in stages when OpenSM reports this step done. */
int gl_build_forwarding_tables(void *context)
{
    struct gl_plugin *plugin = context;

    gl_take_engine(plugin);
    gl_restrain_opensm(plugin);
    gl_leave_engine(plugin);
    return 0;
}

/* OpenSM has set them meanwhile. */
static void overhear_lft_tops(struct gl_plugin *plugin)
{
    GL_FOR_EACH_IN_MAP (osm_switch_t, sw, &plugin->osm->subn.sw_guid_tbl)
        gl_engine_overhear(plugin->engine,
                           &(struct gl_smp){.guid = gl_node_guid(sw->p_node),
                                            .attribute = GL_ATTR_LFT_TOP,
                                            .data.lft_top = cl_ntoh16(
                                                sw->switch_info.lin_top)});
}

static void overhear_activations(struct gl_plugin *plugin)
{
    GL_FOR_EACH_IN_MAP (osm_switch_t, sw, &plugin->osm->subn.sw_guid_tbl)
        for (uint8_t number = 1; number < sw->num_ports; number++) {
            const osm_physp_t *port = gl_cabled_port(sw->p_node, number);

            if (port && osm_physp_get_port_state(port) == IB_LINK_ACTIVE)
                gl_engine_overhear(
                    plugin->engine,
                    &(struct gl_smp){.guid = gl_node_guid(sw->p_node),
                                     .attribute = GL_ATTR_PORT,
                                     .port = number});
        }
}

static void await_saved_sls(struct gl_plugin *plugin)
{
    struct gl_error err;

    if (!gl_files_await(plugin->files, GL_SL_FILE,
                        &plugin->osm->subn.force_heavy_sweep, &err))
        gl_warn(&plugin->engine->notes,
                "%s; a restart may change SLs, so make room there or make it "
                "writable, then send OpenSM SIGHUP",
                err.message);
}

/* An error of OpenSM's own may have cost the fabric anything. */
static const char *verdict_of(const struct gl_plugin *plugin)
{
    return plugin->osm->subn.subnet_initialization_error &&
                   !plugin->engine->attempt.failed
               ? GL_VERDICT_UNCONFIRMED
               : gl_engine_verdict(plugin->engine);
}

/* The slow work, while the SA can answer.  A loss that the engine has made good
 * is no error for OpenSM to sweep again for. */
static bool reconcile(struct gl_plugin *plugin)
{
    osm_opensm_t *osm = plugin->osm;
    struct gl_wire wire = gl_wire_of(&plugin->transport.for_updates);
    boolean_t had_error = osm->subn.subnet_initialization_error;

    gl_release_opensm(plugin);
    overhear_lft_tops(plugin);
    if (!gl_engine_reconcile(plugin->engine, &wire))
        return false;
    osm->subn.subnet_initialization_error = had_error;
    cl_plock_excl_acquire(&osm->lock);
    gl_copy_all_tables(plugin);
    gl_hold_back_links(plugin);
    gl_check_site(plugin);
    cl_plock_release(&osm->lock);
    await_saved_sls(plugin);
    gl_write_hop_matrices(plugin);
    gl_dump_path_sls(plugin);
    gl_write_status(plugin, verdict_of(plugin));
    return true;
}

static void yield_to(struct gl_plugin *plugin, const char *other)
{
    struct gl_engine *engine = plugin->engine;
    bool has_failed = plugin->progress == GL_ROUTED && engine->attempt.failed;

    if (plugin->progress != GL_ROUTED)
        gl_notes_turn_page(&engine->notes);
    gl_engine_yield(engine);
    gl_warn(&engine->notes,
            "%s routed this fabric, and geolash has not checked its routes; to "
            "use geolash, %s",
            other,
            has_failed ? "mend the error and send OpenSM SIGHUP"
                       : "name it first in routing_engine");
    gl_dump_path_sls(plugin);
    gl_write_status(plugin, GL_VERDICT_OTHER);
}

static void after_unicast(struct gl_plugin *plugin)
{
    const osm_routing_engine_t *used = plugin->osm->routing_engine_used;
    bool is_reconciled = false;

    gl_take_engine(plugin);

    /* No engine runs on a subnet without switches. */
    if (cl_qmap_count(&plugin->osm->subn.sw_guid_tbl) == 0)
        gl_write_status(plugin, plugin->is_selected ? GL_VERDICT_NO_SWITCHES
                                                    : GL_VERDICT_OTHER);
    else if (used && used->context != plugin)
        yield_to(plugin, used->name);
    else if (used && plugin->progress == GL_ROUTED)
        is_reconciled = reconcile(plugin);
    plugin->has_discovered = false;
    plugin->progress = is_reconciled ? GL_RECONCILED : GL_IDLE;
    gl_leave_engine(plugin);
}

/* Apart from the watch thread's probe. */
static bool has_other_work(osm_sm_t *sm)
{
    cl_spinlock_acquire(&sm->signal_lock);

    unsigned signals =
        sm->signal_mask & ~(1U << OSM_SIGNAL_GUID_PROCESS_REQUEST);

    cl_spinlock_release(&sm->signal_lock);
    return signals;
}

/* Returns whether it had to give way, so that another routing must go on. */
static bool spread_over_idle_vls(struct gl_plugin *plugin)
{
    osm_opensm_t *osm = plugin->osm;
    struct gl_wire wire = gl_wire_of(&plugin->transport.for_updates);
    bool has_sent = false, goes_on;

    if (osm->subn.force_heavy_sweep)
        return false;
    do
        has_sent |= goes_on = gl_engine_spread(plugin->engine, &wire);
    while (goes_on && !has_other_work(&osm->sm));
    if (!has_sent || osm_exit_flag)
        return false;
    cl_plock_excl_acquire(&osm->lock);
    gl_copy_all_tables(plugin);
    cl_plock_release(&osm->lock);
    if (!goes_on)
        gl_inform(&plugin->engine->notes,
                  "traffic is spread over %u VLs by in port",
                  plugin->published->options.vls);
    return goes_on;
}

/* Multicast and the hosts' links have had their turn by now. */
static void after_sweep(struct gl_plugin *plugin)
{
    struct gl_engine *engine = plugin->engine;
    const struct gl_attempt *attempt = &engine->attempt;
    osm_subn_t *subn = &plugin->osm->subn;

    gl_date_path_sls(plugin);
    gl_take_engine(plugin);
    plugin->progress = GL_IDLE;
    overhear_activations(plugin);
    gl_engine_review_joins(engine);

    const char *verdict = verdict_of(plugin);

    if (strcmp(verdict, plugin->verdict) != 0)
        gl_write_status(plugin, verdict);
    if (attempt->wants_sweep)
        gl_request_sweep(plugin);

    /* Set this late, it retries at the next sweep and not in a tight loop. */
    if (attempt->failed || attempt->n_doubts)
        subn->force_heavy_sweep = TRUE;
    gl_watch_resume(&plugin->watch, gl_next_flap_review(engine),
                    spread_over_idle_vls(plugin));
    gl_leave_engine(plugin);
}

/* A routing without discovery, for the console or for a file that changed.
 * OpenSM leaves MulticastFDBTop, its dumps and the SLs towards itself as they
 * were. */
static void after_reroute(struct gl_plugin *plugin)
{
    osm_opensm_t *osm = plugin->osm;
    const struct gl_attempt *attempt = &plugin->engine->attempt;

    if (!attempt->unchanged && !osm->subn.opt.disable_multicast) {
        osm_mcast_mgr_process(&osm->sm, TRUE);
        if (wait_for_pending_transactions(&osm->stats))
            return;
    }
    if (osm_log_is_active(&osm->log, OSM_LOG_ROUTING))
        osm_dump_all(osm);
    after_sweep(plugin);
    if (attempt->laid_out_afresh)
        gl_request_sweep(plugin);
}

/* Other events come from other threads, and must not touch the engine. */
void gl_on_event(void *context, osm_epi_event_id_t event, void *data)
{
    struct gl_plugin *plugin = context;

    if (event == OSM_EVENT_ID_HEAVY_SWEEP_START && plugin->is_selected)
        before_discovery(plugin);
    if (event == OSM_EVENT_ID_HEAVY_SWEEP_DONE && plugin->is_selected)
        after_discovery(plugin);
    if (event == OSM_EVENT_ID_UCAST_ROUTING_DONE)
        after_unicast(plugin);
    if (event == OSM_EVENT_ID_UCAST_ROUTING_DONE &&
        plugin->progress == GL_RECONCILED &&
        (uintptr_t)data == UCAST_ROUTING_REROUTE)
        after_reroute(plugin);
    if (event == OSM_EVENT_ID_SUBNET_UP && plugin->progress == GL_RECONCILED)
        after_sweep(plugin);
}

void gl_on_answer(void *context, osm_madw_t *answer)
{
    struct gl_plugin *plugin = context;
    ib_net16_t attribute = osm_madw_get_smp_ptr(answer)->attr_id;

    if (attribute == IB_MAD_ATTR_NOTICE)
        note_trap(plugin, osm_madw_get_smp_ptr(answer));
    if (attribute == IB_MAD_ATTR_MCAST_FWD_TBL)
        gl_overhear_block(plugin, answer);
    if (attribute == IB_MAD_ATTR_PORT_INFO && plugin->progress == GL_RECONCILED)
        gl_hold_back_fallen_link(plugin, answer);
}
