/* What the operator learns of a routing: the log block and the status file. */
#include <limits.h>
#include <time.h>

#include "engine.h"

/* The share of bandwidth from which a fresh layout is worth a quiet hour. */
#define NOTABLE_COST 0.05

enum { PHRASE_SIZE = 160 };

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

static void log_summary(struct gl_engine *engine)
{
    const struct gl_plan *plan = engine->plan;
    const struct gl_route_report *report = &plan->report;
    const struct gl_fabric *fabric = plan->fabric;
    char shape[PHRASE_SIZE];

    gl_shape_describe(plan->shape, shape, sizeof(shape));
    gl_inform(&engine->notes,
              "shape: %s (switches %u, links %u, end ports %u, LIDs %u)", shape,
              fabric->n_switches, fabric->n_channels / 2, fabric->n_hosts,
              fabric->n_rows);
    gl_inform(&engine->notes,
              "plan: %s%s, %u SL%s on %u of %u VL%s%s, stretch %.3f",
              report->plan, engine->attempt.unchanged ? " (unchanged)" : "",
              report->n_sls, plural(report->n_sls), report->n_vls,
              plan->options.vls, plural(plan->options.vls),
              plan->routing->fold == GL_FOLD_NONE ? "" : " (folded)",
              report->stretch);
    gl_inform(&engine->notes,
              "verified deadlock-free in %.3f s; hosts that ignore the SA and "
              "use SL 0 are %s",
              engine->attempt.seconds,
              plan->verdict.safe_on_sl0 ? "safe" : "NOT safe");
}

static void find_remedy(const struct gl_plan *plan, char *remedy, size_t size)
{
    unsigned vls = plan->report.vls_for_shortest;

    if (!vls)
        (void)snprintf(remedy, size, "%s",
                       plan->had_past
                           ? "SLs were kept, and 'geolash route --live' shows "
                             "what a fresh layout would give"
                           : "no number of VLs is known to remove that");
    else
        (void)snprintf(remedy, size, "%u VL%s would remove that%s%s%s", vls,
                       plural(vls), plan->had_past ? " in a fresh layout" : "",
                       plan->options.max_sls ? " with no limit from geolash.sls"
                                             : "",
                       vls > plan->options.vls ? " (see max_op_vls)" : "");
}

static void advise_on_stretch(struct gl_engine *engine)
{
    const struct gl_plan *plan = engine->plan;
    const struct gl_route_report *report = &plan->report;
    unsigned folded = report->folded_vls_for_shortest;
    char remedy[PHRASE_SIZE];

    if (report->stretch <= 1)
        return;
    if (plan->options.detours && !report->vls_for_shortest)
        return; /* The operator asked for longer paths. */
    find_remedy(plan, remedy, sizeof(remedy));
    gl_warn(&engine->notes,
            "paths are %.3g%% longer than the shortest on average; %s",
            100 * (report->stretch - 1), remedy);
    if (folded && !plan->options.may_fold)
        gl_warn(&engine->notes,
                "with 'qos TRUE', %u VL%s would give shortest paths", folded,
                plural(folded));
}

static void advise_on_sls(struct gl_engine *engine)
{
    const struct gl_plan *plan = engine->plan;
    const struct gl_route_report *report = &plan->report;
    const struct gl_store *store = &engine->store;

    if (!plan->verdict.safe_on_sl0)
        gl_warn(&engine->notes,
                "clients with a fixed SL (UCX, NCCL, Open MPI) can deadlock "
                "these routes; for them, set event_plugin_options "
                "geolash.sls=1");
    if (report->pairs_reassigned && !engine->attempt.unchanged)
        gl_warn(&engine->notes,
                "%" PRIu64 " switch pair%s got a new SL, because the old one "
                "lost its VL or is beyond geolash.sls; restart the jobs that "
                "are running",
                report->pairs_reassigned, plural(report->pairs_reassigned));
    if (report->kept_sl_cost > NOTABLE_COST)
        gl_warn(&engine->notes,
                "keeping the SLs costs about %.0f%% of bandwidth; to lay out "
                "afresh while no job runs, create %s/%s" GL_FRESH_SUFFIX
                " and send OpenSM SIGHUP",
                100 * report->kept_sl_cost, store->directory, store->name);
    if (engine->after_other_engine)
        gl_warn(&engine->notes,
                "clients hold SLs from another engine, so routes stay safe on "
                "any SL; to lift that while no job runs, create "
                "%s/%s" GL_FRESH_SUFFIX " and send OpenSM SIGHUP",
                store->directory, store->name);
    if (plan->routing->n_classes < plan->options.classes)
        gl_warn(&engine->notes,
                "geolash.classes=%u got only %u; raise max_op_vls or lower the "
                "option, then lay out afresh",
                plan->options.classes, plan->routing->n_classes);
}

static void advise_on_links(struct gl_engine *engine)
{
    const struct gl_plan *plan = engine->plan;
    const struct gl_fabric *fabric = plan->fabric;
    const uint8_t *cut_off =
        memchr(gl_hops_to(plan->hops, 0), GL_NO_HOPS, fabric->n_switches);
    unsigned unhealthy = engine->attempt.unhealthy_links;

    if (unhealthy)
        gl_warn(&engine->notes,
                "routes avoid %u link%s that OpenSM marked unhealthy; see its "
                "traps, and replace the cable%s",
                unhealthy, plural(unhealthy), plural(unhealthy));
    if (cut_off)
        gl_warn(&engine->notes,
                "the switches form %u islands, each routed alone: no healthy "
                "link leads from 0x%016" PRIx64 " to 0x%016" PRIx64
                "; repair the cables between them",
                plan->hops->n_islands, fabric->switches[0].guid,
                fabric->switches[cut_off - gl_hops_to(plan->hops, 0)].guid);
}

void gl_log_plan(struct gl_engine *engine)
{
    log_summary(engine);
    advise_on_links(engine);
    advise_on_stretch(engine);
    advise_on_sls(engine);
}

/* A switch that is away keeps the name that it had when last seen here. */
static void name_end(osm_subn_t *subn, struct gl_cable_end *end)
{
    const osm_node_t *node = osm_get_node_by_guid(subn, cl_hton64(end->guid));

    if (node && node->print_desc)
        (void)snprintf(end->description, sizeof(end->description), "%s",
                       node->print_desc);
}

void gl_name_missing_cables(struct gl_engine *engine)
{
    for (size_t i = 0; i < engine->plan->n_missing; i++)
        for (unsigned side = 0; side < 2; side++)
            name_end(&engine->osm->subn, &engine->plan->missing[i].ends[side]);
}

static void write_report(struct gl_engine *engine,
                         const struct gl_status_report *report)
{
    const char *warnings[GL_MAX_WARNINGS];
    struct gl_status_report whole = *report;
    struct gl_error err;

    whole.time = time(NULL);
    whole.sm_port = gl_sm_port(engine);
    whole.error = engine->attempt.failed ? engine->attempt.error.message : NULL;
    whole.warnings = warnings;
    whole.n_warnings = engine->notes.current.count;
    for (size_t i = 0; i < whole.n_warnings; i++)
        warnings[i] = engine->notes.current.text[i];
    if (!gl_status_write(engine->store.directory, &whole, &err))
        gl_warn(&engine->notes,
                "%s; 'geolash status' is out of date until that is mended",
                err.message);
}

void gl_write_status(struct gl_engine *engine, const char *verdict)
{
    const struct gl_plan *plan = engine->plan;
    char shape[PHRASE_SIZE], state_file[PATH_MAX];

    if (!plan) {
        write_report(engine, &(struct gl_status_report){.verdict = verdict});
        return;
    }
    gl_shape_describe(plan->shape, shape, sizeof(shape));
    (void)snprintf(state_file, sizeof(state_file), "%s/%s",
                   engine->store.directory, engine->store.name);

    struct gl_status_tables tables = {
        .shape = shape,
        .plan = plan->report.plan,
        .state_file = state_file,
        .switches = plan->fabric->n_switches,
        .end_ports = plan->fabric->n_hosts,
        .links = plan->fabric->n_channels / 2,
        .sls = plan->report.n_sls,
        .vls = plan->report.n_vls,
        .vls_available = plan->options.vls,
        .stretch = plan->report.stretch,
        .seconds = engine->attempt.seconds,
        .safe_on_sl0 = plan->verdict.safe_on_sl0,
    };

    write_report(
        engine, &(struct gl_status_report){.verdict = verdict,
                                           .tables = &tables,
                                           .missing_links = plan->missing,
                                           .n_missing_links = plan->n_missing});
}
