/* What the log says of a routing. */
#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "phases.h"
#include "state/store.h"

/* From this peak load, or this share of bandwidth, a fresh layout is worth a
 * quiet hour. */
#define NOTABLE_EXCESS 1.25
#define NOTABLE_COST 0.05

#define MORE_VLS "a change of max_op_vls takes every host link down"

enum { PHRASE_SIZE = 200 };

void gl_log_failure(struct gl_engine *engine)
{
    char line[GL_NOTE_SIZE];

    (void)snprintf(line, sizeof(line), "%s (%s)", engine->attempt.error.message,
                   engine->desired ? "the last good tables stay"
                                   : "nothing was routed");
    engine->host->log(engine->host->context, GL_ERROR, line);
}

static void log_update(struct gl_engine *engine)
{
    const struct gl_attempt *attempt = &engine->attempt;

    if (!attempt->n_stages && !attempt->packets.forwarding &&
        !attempt->packets.lanes)
        return;
    gl_inform(&engine->notes,
              "update: %u stage%s; packets: %" PRIu64 " forwarding, %" PRIu64
              " SL2VL and arbitration, %" PRIu64 " multicast, %" PRIu64
              " port; broken routes mended after %.4f s, done after %.4f s",
              attempt->n_stages, gl_plural(attempt->n_stages),
              attempt->packets.forwarding, attempt->packets.lanes,
              attempt->packets.multicast, attempt->packets.ports,
              attempt->mended_after, attempt->done_after);
    if (engine->desired->compromise && !attempt->unchanged)
        gl_inform(&engine->notes,
                  "update: no safe order led all the way, so some routes stay "
                  "as they were; the figures are those of the tables reached");
    if (attempt->n_halted)
        gl_inform(&engine->notes,
                  "update: no safe order kept all routes whole, so %" PRIu64
                  " of the tables' entries dropped packets for a moment",
                  attempt->n_halted);
}

static const char *safety_of(const struct gl_desired *desired)
{
    if (desired->routing->safe_on_any_sl)
        return "safe on any SL";
    return desired->verdict.safe_on_sl0
               ? "hosts that ignore the SA and use SL 0 are safe"
               : "hosts that ignore the SA and use SL 0 are NOT safe";
}

static void log_summary(struct gl_engine *engine)
{
    const struct gl_desired *desired = engine->desired;
    const struct gl_route_report *report = &desired->report;
    const struct gl_fabric *fabric = desired->fabric;
    char shape[PHRASE_SIZE];

    gl_shape_describe(desired->request->shape, shape, sizeof(shape));
    gl_inform(&engine->notes,
              "shape: %s (switches %u, links %u, end ports %u, LIDs %u)", shape,
              fabric->n_switches, fabric->n_channels / 2,
              gl_count_hosts(engine), fabric->n_rows);
    gl_inform(&engine->notes,
              "plan: %s%s, %u SL%s on %u of %u VL%s%s, stretch %.3f",
              report->plan, engine->attempt.unchanged ? " (unchanged)" : "",
              report->n_sls, gl_plural(report->n_sls), report->n_vls,
              desired->options.vls, gl_plural(desired->options.vls),
              desired->routing->fold == GL_FOLD_NONE ? "" : " (folded)",
              report->stretch);
    log_update(engine);
    if (engine->attempt.n_doubts)
        gl_inform(&engine->notes, "verified in %.3f s, but NOT confirmed",
                  engine->attempt.seconds);
    else
        gl_inform(&engine->notes, "verified deadlock-free in %.3f s; %s",
                  engine->attempt.seconds, safety_of(desired));
}

static void find_remedy(const struct gl_desired *desired, char *remedy,
                        size_t size)
{
    unsigned vls = desired->report.vls_for_shortest;

    if (!vls)
        (void)snprintf(remedy, size, "%s",
                       desired->had_past
                           ? "SLs were kept, and 'geolash route --live' shows "
                             "what a fresh layout would give"
                           : "no number of VLs is known to remove that");
    else
        (void)snprintf(remedy, size, "%u VL%s would remove that%s%s%s", vls,
                       gl_plural(vls),
                       desired->had_past ? " in a fresh layout" : "",
                       desired->options.max_sls < GL_N_SLS
                           ? " with geolash.sls=16, if all clients ask the SA"
                           : "",
                       vls > desired->options.vls ? "; " MORE_VLS : "");
}

static void advise_on_stretch(struct gl_engine *engine)
{
    const struct gl_desired *desired = engine->desired;
    const struct gl_route_report *report = &desired->report;
    unsigned folded = report->folded_vls_for_shortest;
    char remedy[PHRASE_SIZE];

    if (report->stretch <= 1)
        return;
    if (desired->options.detours && !report->vls_for_shortest)
        return; /* The operator asked for longer paths. */
    if (desired->options.max_sls <= 1 && report->stretch < 1 + NOTABLE_COST)
        return; /* The price of safety on any SL, and a small one. */
    if (desired->options.site->drained.count || report->n_shortcuts)
        return;
    find_remedy(desired, remedy, sizeof(remedy));
    gl_warn(&engine->notes,
            "paths are %.3g%% longer than the shortest on average; %s",
            100 * (report->stretch - 1), remedy);
    if (folded && !desired->options.may_fold && desired->options.max_sls > 1)
        gl_warn(&engine->notes,
                "with 'qos TRUE', %u VL%s would give shortest paths", folded,
                gl_plural(folded));
}

static void advise_on_sls(struct gl_engine *engine)
{
    const struct gl_desired *desired = engine->desired;
    const struct gl_route_report *report = &desired->report;
    char sl_file[PATH_MAX];
    double wanted_peak = engine->attempt.wanted_peak;

    engine->host->name_sl_file(engine->host->context, sl_file, sizeof(sl_file));
    if (!desired->verdict.safe_on_sl0)
        gl_warn(&engine->notes,
                "clients with a fixed SL (UCX, NCCL, Open MPI) can deadlock "
                "these routes; for them, remove geolash.sls from "
                "event_plugin_options");
    if (report->pairs_reassigned && !engine->attempt.unchanged &&
        desired->options.max_sls > 1)
        gl_warn(&engine->notes,
                "%" PRIu64 " switch pair%s got a new SL, because the old one "
                "lost its VL or is beyond geolash.sls; restart the jobs that "
                "are running",
                report->pairs_reassigned, gl_plural(report->pairs_reassigned));
    if (report->kept_sl_cost > NOTABLE_COST)
        gl_warn(&engine->notes,
                "keeping the SLs costs about %.0f%% of bandwidth; to lay out "
                "afresh while no job runs, create %s" GL_FRESH_SUFFIX
                " and send OpenSM SIGHUP",
                100 * report->kept_sl_cost, sl_file);
    if (desired->compromise && wanted_peak > 0 &&
        desired->routing->peak_load > NOTABLE_EXCESS * wanted_peak)
        gl_warn(&engine->notes,
                "the busiest link carries %.1f times as much as it need, since "
                "no way to better routes keeps all working; to take them while "
                "no job runs, create %s" GL_FRESH_SUFFIX
                " and send OpenSM SIGHUP",
                desired->routing->peak_load / wanted_peak, sl_file);
    if (engine->after_other_engine && engine->options.sls > 1)
        gl_warn(&engine->notes,
                "clients hold SLs from another engine, so routes stay safe on "
                "any SL; to lift that while no job runs, create "
                "%s" GL_FRESH_SUFFIX " and send OpenSM SIGHUP",
                sl_file);
    if (desired->options.classes != desired->request->options.classes ||
        desired->options.class_of_sl != desired->request->options.class_of_sl)
        gl_warn(&engine->notes,
                "the classes stay as they were, since no way to the new ones "
                "keeps all routes working; to change them while no job runs, "
                "create %s" GL_FRESH_SUFFIX " and send OpenSM SIGHUP",
                sl_file);
    else if (desired->routing->n_classes < desired->options.classes)
        gl_warn(&engine->notes,
                "%u classes got VLs for only %u; ask for fewer, or for more "
                "VLs (" MORE_VLS "), then lay out afresh",
                desired->options.classes, desired->routing->n_classes);
}

static void advise_on_links(struct gl_engine *engine)
{
    const struct gl_desired *desired = engine->desired;
    const struct gl_fabric *fabric = desired->fabric;
    const uint8_t *cut_off = memchr(gl_hops_to(desired->request->hops, 0),
                                    GL_NO_HOPS, fabric->n_switches);
    unsigned unhealthy = engine->attempt.unhealthy_links;

    if (desired->report.n_shortcuts)
        gl_warn(
            &engine->notes,
            "routes avoid %u stray cable%s in the tree, which shortest paths "
            "would overload; see 'geolash shape --live'",
            desired->report.n_shortcuts,
            gl_plural(desired->report.n_shortcuts));
    if (unhealthy)
        gl_warn(&engine->notes,
                "routes avoid %u link%s that OpenSM marked unhealthy; see its "
                "traps, and replace the cable%s",
                unhealthy, gl_plural(unhealthy), gl_plural(unhealthy));
    if (cut_off)
        gl_warn(
            &engine->notes,
            "the switches form %u islands, each routed alone: no healthy "
            "link leads from 0x%016" PRIx64 " to 0x%016" PRIx64
            "; repair the cables between them",
            desired->request->hops->n_islands, fabric->switches[0].guid,
            fabric->switches[cut_off - gl_hops_to(desired->request->hops, 0)]
                .guid);
}

static void advise_on_length(struct gl_engine *engine)
{
    const struct gl_desired *desired = engine->desired;

    if (gl_is_too_long(desired))
        gl_warn(
            &engine->notes,
            "the longest path has %u hops between switches, and the SA gives "
            "no record for one of over %d; %s",
            desired->verdict.longest_path, GL_MAX_PATH_HOPS,
            desired->request->hops->diameter > GL_MAX_PATH_HOPS
                ? "even the shortest is too long, so add cables"
                : "add or repair cables, or set geolash.sls=16 if all clients "
                  "ask the SA");
}

void gl_log_result(struct gl_engine *engine)
{
    const struct gl_error *rejection = &engine->desired->rejection;

    if (rejection->status != GL_OK && !engine->attempt.unchanged)
        gl_warn(&engine->notes,
                "a repair was replaced by a whole new routing: %s",
                rejection->message);
    advise_on_links(engine);
    advise_on_length(engine);
    advise_on_stretch(engine);
    advise_on_sls(engine);
    log_summary(engine);
}
