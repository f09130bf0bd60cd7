#include "reroute.h"

#include "base/parallel.h"
#include "saved_sls.h"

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
    struct gl_route_options options = {
        .vls = vls,
        .first_vl = first_vl(engine, vls),
        .max_sls = inherits && engine->after_other_engine && given->sls
                       ? 1
                       : given->sls,
        .threads = given->threads ? given->threads : gl_available_cores(),
        .detours = given->detours,
        .may_fold = engine->qos.is_on,
        .keep_any_sl = inherits && engine->keep_any_sl,
        .multicast_sls = engine->asked_multicast_sls,
    };

    options.classes = given->classes;
    gl_choose_classes(&engine->qos, &options);
    return options;
}

static bool make_request(struct gl_engine *engine, enum gl_vl_count count,
                         struct gl_request *request, struct gl_error *err)
{
    struct gl_survey survey;

    *request = (struct gl_request){0};
    if (!gl_survey_subnet(engine->osm,
                          engine->stuck_ports ? count : GL_VLS_PLANNED, &survey,
                          err))
        return false;
    engine->attempt.unhealthy_links = survey.unhealthy_links;
    request->fabric = survey.fabric;
    request->options.vls = survey.vls;
    return true;
}

/* Releases the request if it fails. */
static bool complete_request(struct gl_engine *engine,
                             struct gl_request *request, struct gl_error *err)
{
    const struct gl_site *site =
        gl_files_site(engine->files, gl_warn_text, &engine->notes,
                      &request->site_memory, err);

    request->options = choose_options(engine, request->options.vls);
    request->options.site = site ? gl_drain_flapping(&engine->flaps, site,
                                                     &request->site_memory, err)
                                 : NULL;
    if (!request->options.site)
        gl_request_release(request);
    return request->options.site;
}

static void forget_the_past(struct gl_engine *engine)
{
    gl_plan_free(engine->before);
    gl_history_free(engine->history);
    engine->before = NULL;
    engine->turns_confirmed = false;
    engine->history = NULL;
    engine->start_afresh = false;
    engine->after_other_engine = false;
    engine->keep_any_sl = false;
    engine->attempt.laid_out_afresh = true;
    gl_inform(&engine->notes, "laid out afresh as asked; pairs have new SLs");
}

/* The plan that the sweep found stays at hand until it ends. */
static void adopt(struct gl_engine *engine, struct gl_plan *plan)
{
    if (engine->attempt.unchanged)
        engine->before = engine->plan;
    else
        gl_plan_free(engine->plan);
    engine->attempt.unchanged = plan == engine->before;
    if (engine->attempt.unchanged)
        engine->before = NULL;
    engine->plan = plan;
    if (engine->start_afresh)
        forget_the_past(engine);
    gl_lanes_init(&engine->lanes, engine->osm, plan, &engine->qos);
}

static bool route(struct gl_engine *engine, struct gl_request *request,
                  const struct gl_previous *previous, struct gl_error *err)
{
    struct gl_plan *plan = gl_plan_create(request, previous, err);

    if (plan)
        adopt(engine, plan);
    return plan;
}

/* A mix may still cross what the site has drained. */
static bool is_finished(const struct gl_plan *plan)
{
    return !plan->is_mixed || !plan->options.site->drained.count;
}

static bool replan(struct gl_engine *engine, struct gl_request *request,
                   struct gl_error *err)
{
    struct gl_plan *old = engine->before && !engine->plan->is_mixed
                              ? engine->before
                              : engine->plan;
    struct gl_previous previous = {.history = engine->history};

    if (!complete_request(engine, request, err))
        return false;
    if (engine->start_afresh)
        return route(engine, request, &(struct gl_previous){0}, err);
    if (old && is_finished(old) && gl_plan_serves(old, request)) {
        gl_request_release(request);
        if (old != engine->plan)
            adopt(engine, old);
        return true;
    }
    if (old && gl_plan_suits(old, &request->options))
        previous =
            (struct gl_previous){engine->history, old->fabric, old->routing,
                                 old->is_mixed ? NULL : old->options.site};
    return route(engine, request, &previous, err);
}

bool gl_reroute(struct gl_engine *engine, struct gl_error *err)
{
    struct gl_request request;

    engine->attempt.unchanged = true;
    gl_read_site_qos(&engine->osm->subn, &engine->qos);
    if (engine->plan)
        gl_lanes_init(&engine->lanes, engine->osm, engine->plan, &engine->qos);
    if (!gl_record_sls(engine, err) || !gl_note_flaps(engine, err) ||
        !make_request(engine, GL_VLS_OF_ACTIVE_PORTS, &request, err))
        return false;
    if (!gl_recall_sls(engine, request.fabric, err)) {
        gl_request_release(&request);
        return false;
    }
    if (gl_files_take_fresh_request(engine->files))
        engine->start_afresh = true;
    return replan(engine, &request, err);
}

bool gl_reconsider(struct gl_engine *engine, struct gl_error *err)
{
    struct gl_request request;

    return make_request(engine, GL_VLS_PRESENT, &request, err) &&
           replan(engine, &request, err);
}

bool gl_reroute_from(struct gl_engine *engine, const struct gl_routing *held,
                     struct gl_error *err)
{
    const struct gl_fabric *fabric = engine->plan->fabric;
    struct gl_history *history =
        gl_history_record(engine->history, fabric, held, err);
    struct gl_request request;
    bool ok = history &&
              make_request(engine, GL_VLS_OF_ACTIVE_PORTS, &request, err) &&
              complete_request(engine, &request, err) &&
              route(engine, &request,
                    &(struct gl_previous){history, fabric, held, NULL}, err);

    gl_history_free(history);
    return ok;
}
