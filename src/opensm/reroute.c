#include "base/parallel.h"
#include "engine.h"
#include "survey.h"

static unsigned first_vl(struct gl_engine *engine, unsigned vls)
{
    unsigned wanted = engine->osm->subn.opt.lash_start_vl;

    if (wanted < vls)
        return wanted;
    gl_warn(&engine->notes,
            "lash_start_vl %u is ignored, because the links have no VL above "
            "%u; lower it or raise max_op_vls",
            wanted, vls - 1);
    return 0;
}

static struct gl_route_options choose_options(struct gl_engine *engine,
                                              unsigned vls)
{
    const struct gl_options *given = &engine->options;
    bool inherits = !engine->start_afresh;

    return (struct gl_route_options){
        .vls = vls,
        .first_vl = first_vl(engine, vls),
        .max_sls = inherits && engine->after_other_engine ? 1 : given->sls,
        .classes = given->classes,
        .threads = given->threads ? given->threads : gl_available_cores(),
        .detours = given->detours,
        .may_fold = engine->osm->subn.opt.qos,
        .keep_any_sl = inherits && engine->keep_any_sl,
        .multicast_sls = engine->asked_multicast_sls,
    };
}

static void adopt(struct gl_engine *engine, struct gl_plan *plan,
                  struct gl_history *history)
{
    if (engine->history && engine->history->fold != GL_FOLD_NONE)
        engine->was_folded = true;
    gl_plan_free(engine->plan);
    gl_history_free(engine->history);
    engine->plan = plan;
    engine->history = history;
    if (engine->start_afresh) {
        engine->start_afresh = false;
        engine->after_other_engine = false;
        engine->keep_any_sl = false;
        gl_inform(&engine->notes, "laid out afresh as asked; SLs that clients "
                                  "hold from before are no longer safe");
    }
}

/* Takes 'fabric'. */
static bool replan(struct gl_engine *engine, struct gl_fabric *fabric,
                   unsigned vls, struct gl_error *err)
{
    struct gl_route_options options = choose_options(engine, vls);
    const struct gl_plan *old = engine->start_afresh ? NULL : engine->plan;
    const struct gl_history *past =
        engine->start_afresh ? NULL : engine->history;
    struct gl_history *history;
    struct gl_plan *plan;

    if (old && gl_plan_serves(old, fabric, &options)) {
        engine->attempt.unchanged = true;
        gl_fabric_free(fabric);
        return true;
    }
    plan = gl_plan_create(fabric, &options, old, past, err);
    if (!plan)
        return false;
    history = gl_history_record(past, plan->fabric, plan->routing, err);
    if (!history) {
        gl_plan_free(plan);
        return false;
    }
    adopt(engine, plan, history);
    return true;
}

bool gl_reroute(struct gl_engine *engine, struct gl_error *err)
{
    struct gl_survey survey;

    /* Before anything can fail, or a group would ask for sweeps for ever. */
    engine->asked_multicast_sls = gl_multicast_sls_in_use(engine->osm);
    if (!gl_survey_subnet(engine->osm, engine->stuck_ports != 0, &survey, err))
        return false;
    engine->attempt.unhealthy_links = survey.unhealthy_links;
    if (!gl_recall_sls(engine, survey.fabric, err)) {
        gl_fabric_free(survey.fabric);
        return false;
    }
    if (gl_store_take_fresh_request(&engine->store))
        engine->start_afresh = true;
    return replan(engine, survey.fabric, survey.vls, err);
}
