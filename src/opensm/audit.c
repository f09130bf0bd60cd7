#include "audit.h"

#include "engine/audit.h"

enum { GETS_A_SECOND = 100 };

/* Seconds.  Each new status is a whole file. */
#define BETWEEN_REPORTS 30.0

/* Returns false if a sweep is at work. */
static bool borrow_engine(struct gl_plugin *plugin)
{
    if (sem_trywait(&plugin->turn) != 0)
        return false;
    if (plugin->progress == GL_IDLE && plugin->published)
        return true;
    gl_leave_engine(plugin);
    return false;
}

static bool end_round(struct gl_plugin *plugin, struct gl_audit_round *round)
{
    struct gl_engine *engine = plugin->engine;
    bool has_read = round->batch.count;
    bool differs = gl_audit_end(engine, round);

    if (differs || (has_read && (!engine->audit.next.guid ||
                                 gl_seconds() > plugin->watch.reported_at +
                                                    BETWEEN_REPORTS)))
        gl_write_status(plugin, differs ? NULL : plugin->verdict);
    if (differs && engine->attempt.wants_sweep)
        gl_request_sweep(plugin);
    return differs;
}

bool gl_audit_for_a_second(struct gl_plugin *plugin)
{
    struct gl_engine *engine = plugin->engine;
    struct gl_wire wire = gl_wire_of(&plugin->transport.for_audits);
    struct gl_audit_round round = {0};
    struct gl_error ignored;

    if (!borrow_engine(plugin))
        return false;

    bool has_doubts = !plugin->osm->stats.qp0_mads_outstanding &&
                      gl_engine_review_joins(engine);

    if (has_doubts)
        gl_write_status(plugin, NULL);
    else if (!engine->options.no_audit && plugin->osm->subn.opt.sweep_interval)
        gl_audit_begin(engine, GETS_A_SECOND, &round);
    gl_leave_engine(plugin);

    /* One at a time, so that a sweep never queues behind it. */
    wire.window = 1;
    if (round.version && gl_batch_send(&round.batch, &wire, &ignored) &&
        borrow_engine(plugin)) {
        has_doubts = end_round(plugin, &round);
        gl_leave_engine(plugin);
    }
    gl_batch_release(&round.batch);
    return has_doubts;
}
