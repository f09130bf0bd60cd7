/* OpenSM's clock, log and files, as the engine asks for them. */
#include "engine/status.h"
#include "plugin.h"

static struct gl_files *files_of(void *context)
{
    return ((struct gl_plugin *)context)->files;
}

static struct gl_notes *notes_of(void *context)
{
    return &((struct gl_plugin *)context)->engine->notes;
}

static double now(void *context)
{
    (void)context;
    return gl_seconds();
}

static void log_line(void *context, enum gl_level level, const char *line)
{
    static const char *const labels[] = {
        [GL_INFO] = "", [GL_WARNING] = "warning: ", [GL_ERROR] = "error: "};
    osm_log_t *log = &((struct gl_plugin *)context)->osm->log;

    osm_log(log, level == GL_INFO ? OSM_LOG_INFO : OSM_LOG_ERROR,
            "geolash: %s%s\n", labels[level], line);

    /* OpenSM flushes errors only. */
    cl_spinlock_acquire(&log->lock);
    if (log->out_port)
        (void)fflush(log->out_port);
    cl_spinlock_release(&log->lock);
}

static void publish(void *context, const struct gl_desired *desired)
{
    struct gl_plugin *plugin = context;

    if (!plugin->holds_lock)
        cl_plock_excl_acquire(&plugin->osm->lock);
    plugin->published = desired;
    if (!plugin->holds_lock)
        cl_plock_release(&plugin->osm->lock);
}

static const struct gl_site *read_site(void *context, struct gl_parts *listed,
                                       struct gl_arena *memory,
                                       struct gl_error *err)
{
    return gl_files_site(files_of(context), listed, gl_warn_text,
                         notes_of(context), memory, err);
}

static bool load_sls(void *context, const struct gl_fabric *fabric,
                     struct gl_sl_state *state, bool *is_own,
                     struct gl_error *err)
{
    return gl_files_load_sls(files_of(context), fabric, state, is_own,
                             gl_warn_text, notes_of(context), err);
}

static void save_sls(void *context, const struct gl_sl_state *state)
{
    gl_files_save_sls(files_of(context), state);
}

static void name_sl_file(void *context, char *path, size_t size)
{
    gl_files_name_sl_file(files_of(context), path, size);
}

static bool take_fresh_request(void *context)
{
    return gl_files_take_fresh_request(files_of(context));
}

static struct gl_parts own_drains(void *context)
{
    return gl_files_own_drains(files_of(context));
}

static void keep_own_drains(void *context, struct gl_parts parts)
{
    gl_files_keep_own_drains(files_of(context), parts);
}

static void list_drains(void *context, struct gl_parts parts)
{
    struct gl_error err;

    if (!gl_files_list_drains(files_of(context), parts, &err))
        gl_warn(notes_of(context),
                "%s; the drains of the manager before still hold, but 'geolash "
                "undrain' needs that file writable",
                err.message);
}

void gl_provide_host(struct gl_plugin *plugin)
{
    plugin->host = (struct gl_host){plugin,
                                    now,
                                    log_line,
                                    publish,
                                    read_site,
                                    load_sls,
                                    save_sls,
                                    name_sl_file,
                                    take_fresh_request,
                                    own_drains,
                                    keep_own_drains,
                                    list_drains};
}

void gl_write_status(struct gl_plugin *plugin, const char *verdict)
{
    struct gl_engine *engine = plugin->engine;
    struct gl_error err;

    plugin->verdict = verdict ? verdict : gl_engine_verdict(engine);
    if (!gl_watch_write_status(
            plugin, gl_engine_status(engine, plugin->verdict, plugin->files),
            &err))
        gl_warn(&engine->notes,
                "%s; 'geolash status' fails until that is mended", err.message);
}
