#include "engine.h"

/* A change must be seen twice, so this also gathers a burst of them. */
enum { LOOKS_A_SECOND = 10, NANOSECONDS = 1000000000 };

static const char *path_of(const struct gl_engine *engine,
                           enum gl_site_file kind)
{
    const osm_subn_opt_t *opt = &engine->osm->subn.opt;
    const char *paths[GL_N_SITE_FILES] = {
        [GL_DRAIN_FILE] = engine->options.drain,
        [GL_TRAFFIC_FILE] = engine->options.traffic,
        [GL_CN_GUID_FILE] = opt->cn_guid_file,
        [GL_IO_GUID_FILE] = opt->io_guid_file,
        [GL_ROOT_GUID_FILE] = opt->root_guid_file,
        [GL_GUID_ROUTING_ORDER_FILE] = opt->guid_routing_order_file,
        [GL_HOP_WEIGHTS_FILE] = opt->hop_weights_file,
        [GL_PORT_PROF_IGNORE_FILE] = opt->port_prof_ignore_file,
    };

    return paths[kind] && *paths[kind] ? paths[kind] : NULL;
}

static bool has_changed(const struct gl_engine *engine, enum gl_site_file kind,
                        const char *path)
{
    return *path && gl_site_file_changed(&engine->watch.files, kind, path);
}

/* A site that has turned periodic sweeps off wants none but its own. */
static void look_at_files(struct gl_engine *engine)
{
    struct gl_watch *watch = &engine->watch;
    bool saw_change = watch->saw_change;

    watch->saw_change =
        watch->may_ask && engine->osm->subn.opt.sweep_interval &&
        ((watch->review_at > 0 && gl_seconds() >= watch->review_at) ||
         has_changed(engine, GL_DRAIN_FILE, engine->options.drain) ||
         has_changed(engine, GL_TRAFFIC_FILE, engine->options.traffic));
    if (!saw_change || !watch->saw_change)
        return;
    watch->may_ask = watch->saw_change = false;
    engine->osm->subn.force_reroute = TRUE;
    osm_sm_signal(&engine->osm->sm, OSM_SIGNAL_SWEEP);
}

static void report_idleness(struct gl_engine *engine, bool stands_by)
{
    struct gl_watch *watch = &engine->watch;
    const char *verdict = stands_by ? GL_VERDICT_STANDBY : GL_VERDICT_WAITING;
    struct gl_error err;

    if (!gl_sm_port(engine) ||
        (watch->idle_verdict && strcmp(watch->idle_verdict, verdict) == 0))
        return;

    json_t *status = json_pack("{ss sn s[] s[]}", "verdict", verdict, "error",
                               "warnings", "missing_links");

    watch->idle_verdict = verdict;
    if (!gl_status_write(engine->store.directory, gl_sm_port(engine), status,
                         &watch->status_lock, &err))
        osm_log(&engine->osm->log, OSM_LOG_ERROR,
                "geolash: warning: %s; 'geolash status' fails until that is "
                "mended\n",
                err.message);
    json_decref(status);
}

static void *keep_watch(void *context)
{
    struct gl_engine *engine = context;
    struct gl_watch *watch = &engine->watch;
    struct timespec next;

    pthread_mutex_lock(&watch->mutex);
    while (!watch->must_stop) {
        unsigned state = engine->osm->subn.sm_state;

        if (state == IB_SMINFO_STATE_MASTER)
            look_at_files(engine);
        else
            report_idleness(engine, state == IB_SMINFO_STATE_STANDBY);
        clock_gettime(CLOCK_MONOTONIC, &next);
        next.tv_nsec += NANOSECONDS / LOOKS_A_SECOND;
        next.tv_sec += next.tv_nsec / NANOSECONDS;
        next.tv_nsec %= NANOSECONDS;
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
void gl_watch_start(struct gl_engine *engine)
{
    struct gl_watch *watch = &engine->watch;

    watch->is_running =
        pthread_create(&watch->thread, NULL, keep_watch, engine) == 0;
    if (!watch->is_running)
        gl_warn(&engine->notes,
                "cannot start a thread, so files are read at heavy sweeps only "
                "and a standby reports no status; raise the limit on threads "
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
    gl_status_unlock(&watch->status_lock);
    gl_site_files_release(&watch->files);
    pthread_cond_destroy(&watch->wake);
    pthread_mutex_destroy(&watch->mutex);
}

void gl_watch_read_files(struct gl_engine *engine)
{
    struct gl_watch *watch = &engine->watch;
    struct gl_error err;

    pthread_mutex_lock(&watch->mutex);
    watch->may_ask = false;
    for (enum gl_site_file kind = 0; kind < GL_N_SITE_FILES; kind++)
        if (!gl_site_files_read(&watch->files, kind, path_of(engine, kind),
                                &err))
            gl_warn(&engine->notes, "%s; until then, what it last said holds",
                    err.message);
    pthread_mutex_unlock(&watch->mutex);
}

/* Only this thread changes the files. */
const struct gl_site *gl_watch_site(struct gl_engine *engine,
                                    struct gl_arena *memory,
                                    struct gl_error *err)
{
    return gl_site_parse(&engine->watch.files, gl_warn_text, &engine->notes,
                         memory, err);
}

void gl_watch_resume(struct gl_watch *watch, double review_at)
{
    pthread_mutex_lock(&watch->mutex);
    watch->may_ask = true;
    watch->review_at = review_at;
    pthread_mutex_unlock(&watch->mutex);
}

bool gl_watch_write_status(struct gl_engine *engine, json_t *status,
                           struct gl_error *err)
{
    struct gl_watch *watch = &engine->watch;

    pthread_mutex_lock(&watch->mutex);
    watch->idle_verdict = NULL;

    bool ok = gl_status_write(engine->store.directory, gl_sm_port(engine),
                              status, &watch->status_lock, err);

    pthread_mutex_unlock(&watch->mutex);
    return ok;
}
