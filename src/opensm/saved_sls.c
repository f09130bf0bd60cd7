#include "saved_sls.h"

#include <limits.h>

static void replace_history(struct gl_engine *engine,
                            const struct gl_sl_state *state)
{
    gl_plan_free(engine->plan);
    engine->plan = NULL;
    engine->turns_confirmed = false;
    gl_history_free(engine->history);
    engine->history = state->history;
    engine->keep_any_sl = state->keep_any_sl || engine->after_other_engine;
}

bool gl_recall_sls(struct gl_engine *engine, const struct gl_fabric *fabric,
                   struct gl_error *err)
{
    uint32_t n_known =
        engine->history ? gl_switches_in_common(engine->history, fabric) : 0;
    bool takes_over = engine->osm->subn.coming_out_of_standby;
    char path[PATH_MAX];
    bool is_own;
    struct gl_sl_state found;

    /* Another master may have been at work while we stood by.  And if most
     * switches are new, we may have seen only a new switch of an old fabric. */
    if (!takes_over && 2 * n_known > fabric->n_switches)
        return true;
    if (!gl_files_load_sls(engine->files, fabric, &found, &is_own, gl_warn_text,
                           &engine->notes, err))
        return false;

    /* Memory is at least as new as a file that nobody else has written. */
    if (n_known && (!found.history || is_own ||
                    (!takes_over && gl_switches_in_common(
                                        found.history, fabric) <= n_known))) {
        gl_history_free(found.history);
        return true;
    }
    replace_history(engine, &found);
    gl_files_name_sl_file(engine->files, path, sizeof(path));
    if (found.history)
        gl_inform(&engine->notes, "keeping the SLs of %u switches from %s",
                  found.history->n_switches, path);
    else if (engine->options.sls > 1)
        gl_warn(&engine->notes,
                "no saved SLs for this fabric in %s, as on a first start; jobs "
                "that are already running may hold other SLs, so restart them",
                path);
    return true;
}

bool gl_record_sls(struct gl_engine *engine, struct gl_error *err)
{
    struct gl_plan *plan = engine->plan;
    struct gl_history *history;

    if (!plan || plan->is_recorded)
        return true;
    history =
        gl_history_record(engine->history, plan->fabric, plan->routing, err);
    if (!history)
        return false;
    gl_history_free(engine->history);
    engine->history = history;
    plan->is_recorded = true;
    return true;
}

void gl_save_sls(struct gl_engine *engine)
{
    struct gl_sl_state state = {engine->history, engine->keep_any_sl};

    if (state.history)
        gl_files_save_sls(engine->files, &state);
}

void gl_await_saved_sls(struct gl_engine *engine)
{
    struct gl_error err;

    if (!gl_files_await(engine->files, GL_SL_FILE,
                        &engine->osm->subn.force_heavy_sweep, &err))
        gl_warn(&engine->notes,
                "%s; a restart may change SLs, so make room there or make it "
                "writable, then send OpenSM SIGHUP",
                err.message);
}
