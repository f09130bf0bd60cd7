#include "audit.h"

/* A change must be seen twice, so this also gathers a burst of them. */
#define BETWEEN_LOOKS 0.1
#define BETWEEN_PROBES 1.0

/* A sweep that sends more than this is going round in circles. */
enum { REQUESTS_FOR_A_PORT = 50 };

static const char *path_of(const struct gl_plugin *plugin,
                           enum gl_site_file kind)
{
    const osm_subn_opt_t *opt = &plugin->osm->subn.opt;
    const char *paths[GL_N_SITE_FILES] = {
        [GL_DRAIN_FILE] = plugin->engine->options.drain,
        [GL_TRAFFIC_FILE] = plugin->engine->options.traffic,
        [GL_CN_GUID_FILE] = opt->cn_guid_file,
        [GL_IO_GUID_FILE] = opt->io_guid_file,
        [GL_ROOT_GUID_FILE] = opt->root_guid_file,
        [GL_GUID_ROUTING_ORDER_FILE] = opt->guid_routing_order_file,
        [GL_HOP_WEIGHTS_FILE] = opt->hop_weights_file,
        [GL_PORT_PROF_IGNORE_FILE] = opt->port_prof_ignore_file,
    };

    return paths[kind] && *paths[kind] ? paths[kind] : NULL;
}

static uint32_t count_requests(const osm_opensm_t *osm)
{
    return (uint32_t)osm->sm.sm_trans_id;
}

/* The sweeping thread takes all signals whenever it is free, and this one gives
 * it nothing to do.  While it is busy, packets show that it gets on. */
static bool makes_progress(struct gl_plugin *plugin)
{
    struct gl_watch *watch = &plugin->watch;
    osm_sm_t *sm = &plugin->osm->sm;
    uint32_t before = watch->requests;

    if (gl_seconds() < watch->probed_at + BETWEEN_PROBES)
        return false;
    watch->probed_at = gl_seconds();
    cl_spinlock_acquire(&sm->signal_lock);

    bool was_free = !(sm->signal_mask & 1U << OSM_SIGNAL_GUID_PROCESS_REQUEST);

    cl_spinlock_release(&sm->signal_lock);
    osm_sm_signal(sm, OSM_SIGNAL_GUID_PROCESS_REQUEST);
    watch->requests = count_requests(plugin->osm);
    watch->is_audit_due = was_free;
    if (was_free)
        watch->requests_when_free = watch->requests;
    return was_free || (watch->requests != before &&
                        watch->requests - watch->requests_when_free <=
                            watch->requests_of_a_sweep);
}

/* A site that has turned periodic sweeps off wants none but its own. */
static void ask_for_routing(struct gl_plugin *plugin, bool has_news)
{
    struct gl_watch *watch = &plugin->watch;
    bool saw_change = watch->saw_change;

    watch->saw_change =
        watch->may_ask && (has_news || (plugin->osm->subn.opt.sweep_interval &&
                                        watch->review_at > 0 &&
                                        gl_seconds() >= watch->review_at));
    if (!saw_change || !watch->saw_change)
        return;
    watch->may_ask = watch->saw_change = false;
    plugin->osm->subn.force_reroute = TRUE;
    osm_sm_signal(&plugin->osm->sm, OSM_SIGNAL_SWEEP);
}

static void report_idleness(struct gl_plugin *plugin, bool stands_by)
{
    struct gl_watch *watch = &plugin->watch;
    const char *verdict = stands_by ? GL_VERDICT_STANDBY : GL_VERDICT_WAITING;

    if (!gl_sm_port(plugin) ||
        (watch->idle_verdict && strcmp(watch->idle_verdict, verdict) == 0))
        return;

    watch->idle_verdict = verdict;
    gl_files_set_port(plugin->files, gl_sm_port(plugin));
    gl_files_write_status(plugin->files,
                          json_pack("{ss sn s[] s[]}", "verdict", verdict,
                                    "error", "warnings", "missing_links"));
}

static void look(struct gl_plugin *plugin)
{
    const osm_subn_t *subn = &plugin->osm->subn;
    unsigned state = subn->sm_state;
    bool is_master = state == IB_SMINFO_STATE_MASTER;
    bool has_news = gl_files_tend(
        plugin->files, plugin->watch.may_ask && subn->opt.sweep_interval,
        gl_sm_port(plugin) && makes_progress(plugin));

    if (is_master)
        ask_for_routing(plugin, has_news || plugin->watch.wants_routing);
    else
        report_idleness(plugin, state == IB_SMINFO_STATE_STANDBY);
}

/* Without the mutex, since a dead switch can take seconds to time out. */
static void audit(struct gl_plugin *plugin)
{
    struct gl_watch *watch = &plugin->watch;

    if (!watch->is_audit_due || !watch->may_ask ||
        plugin->osm->subn.sm_state != IB_SMINFO_STATE_MASTER)
        return;
    watch->is_audit_due = false;
    pthread_mutex_unlock(&watch->mutex);

    bool has_doubts = gl_audit_for_a_second(plugin);

    pthread_mutex_lock(&watch->mutex);
    watch->wants_routing |= has_doubts;
}

static void *keep_watch(void *context)
{
    struct gl_plugin *plugin = context;
    struct gl_watch *watch = &plugin->watch;

    pthread_mutex_lock(&watch->mutex);
    while (!watch->must_stop) {
        struct timespec next = gl_deadline(CLOCK_MONOTONIC, BETWEEN_LOOKS);

        if (!osm_exit_flag) {
            look(plugin);
            audit(plugin);
        }
        if (!watch->must_stop)
            pthread_cond_timedwait(&watch->wake, &watch->mutex, &next);
    }
    pthread_mutex_unlock(&watch->mutex);
    return NULL;
}

void gl_watch_init(struct gl_watch *watch)
{
    pthread_condattr_t attributes;

    pthread_mutex_init(&watch->mutex, NULL);
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&watch->wake, &attributes);
    pthread_condattr_destroy(&attributes);
}

/* OpenSM blocks its signals before it loads plugins, so the thread takes none.
 */
void gl_watch_start(struct gl_plugin *plugin)
{
    struct gl_watch *watch = &plugin->watch;

    watch->is_running =
        pthread_create(&watch->thread, NULL, keep_watch, plugin) == 0;
    if (!watch->is_running)
        gl_warn(&plugin->engine->notes,
                "cannot start a thread, so files are read at heavy sweeps only "
                "and the status stalls; raise the limit on threads "
                "and restart OpenSM");
}

void gl_watch_end(struct gl_watch *watch)
{
    pthread_mutex_lock(&watch->mutex);
    watch->must_stop = true;
    pthread_cond_signal(&watch->wake);
    pthread_mutex_unlock(&watch->mutex);
    if (watch->is_running)
        pthread_join(watch->thread, NULL);
    pthread_cond_destroy(&watch->wake);
    pthread_mutex_destroy(&watch->mutex);
}

void gl_watch_read_files(struct gl_plugin *plugin)
{
    struct gl_watch *watch = &plugin->watch;
    const char *paths[GL_N_SITE_FILES];
    uint32_t n_requests = 0;

    GL_FOR_EACH_IN_MAP (osm_node_t, node, &plugin->osm->subn.node_guid_tbl) {
        uint32_t n_ports = osm_node_get_num_physp(node);

        n_requests += n_ports * (REQUESTS_FOR_A_PORT + 2 * n_ports);
    }
    watch->requests_of_a_sweep = n_requests;
    pthread_mutex_lock(&watch->mutex);
    watch->may_ask = watch->wants_routing = false;
    pthread_mutex_unlock(&watch->mutex);
    for (enum gl_site_file kind = 0; kind < GL_N_SITE_FILES; kind++)
        paths[kind] = path_of(plugin, kind);
    gl_files_set_port(plugin->files, gl_sm_port(plugin));
    gl_files_read_site(plugin->files, paths);
}

void gl_watch_resume(struct gl_watch *watch, double review_at, bool has_more)
{
    pthread_mutex_lock(&watch->mutex);
    watch->may_ask = true;
    watch->review_at = review_at;
    watch->wants_routing |= has_more;
    pthread_mutex_unlock(&watch->mutex);
}

bool gl_watch_write_status(struct gl_plugin *plugin, json_t *status,
                           struct gl_error *err)
{
    struct gl_watch *watch = &plugin->watch;

    pthread_mutex_lock(&watch->mutex);
    watch->idle_verdict = NULL;
    watch->reported_at = gl_seconds();
    gl_files_set_port(plugin->files, gl_sm_port(plugin));
    gl_files_write_status(plugin->files, status);
    pthread_mutex_unlock(&watch->mutex);
    return gl_files_await(plugin->files, GL_STATUS_FILE,
                          &plugin->osm->subn.force_heavy_sweep, err);
}
