#include "report.h"

#include <limits.h>

#include "parts.h"

/* The share of bandwidth from which a fresh layout is worth a quiet hour. */
#define NOTABLE_COST 0.05

#define MORE_VLS "a change of max_op_vls takes every host link down"

enum { PHRASE_SIZE = 200, MOST_DOUBTS_NAMED = 4 };

static const char *kind_of(const osm_physp_t *port)
{
    return port->p_node->sw ? "switch" : "host";
}

void gl_doubt(struct gl_engine *engine, const osm_physp_t *port,
              const char *table)
{
    char of_port[sizeof(" of port 255")] = "";

    if (port->port_num)
        (void)snprintf(of_port, sizeof(of_port), " of port %u", port->port_num);
    if (engine->attempt.n_doubts++ < MOST_DOUBTS_NAMED)
        gl_warn(&engine->notes,
                "%s '%s' (0x%016" PRIx64 ") did not confirm %s%s; each sweep "
                "tries again, and if that fails, reset or replace it",
                kind_of(port), port->p_node->print_desc,
                gl_node_guid(port->p_node), table, of_port);
}

void gl_doubt_link(struct gl_engine *engine, const osm_physp_t *port,
                   const char *failed_to)
{
    if (engine->attempt.n_doubts++ < MOST_DOUBTS_NAMED)
        gl_warn(&engine->notes,
                "port %u of switch '%s' (0x%016" PRIx64 ") did not %s, so no "
                "route uses its link; each sweep tries again, and if that "
                "fails, reset or replace the switch",
                port->port_num, port->p_node->print_desc,
                gl_node_guid(port->p_node), failed_to);
}

void gl_log_failure(struct gl_engine *engine)
{
    osm_log(&engine->osm->log, OSM_LOG_ERROR, "geolash: error: %s (%s)\n",
            engine->attempt.error.message,
            engine->plan ? "the last good tables stay" : "nothing was routed");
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
    if (engine->plan->is_mixed && !attempt->unchanged)
        gl_inform(&engine->notes,
                  "update: no safe order led all the way, so some routes stay "
                  "as they were; the figures are those of the tables reached");
    if (attempt->n_halted)
        gl_inform(&engine->notes,
                  "update: no safe order kept all routes whole, so %" PRIu64
                  " of the tables' entries dropped packets for a moment",
                  attempt->n_halted);
}

static const char *safety_of(const struct gl_plan *plan)
{
    if (plan->routing->safe_on_any_sl)
        return "safe on any SL";
    return plan->verdict.safe_on_sl0
               ? "hosts that ignore the SA and use SL 0 are safe"
               : "hosts that ignore the SA and use SL 0 are NOT safe";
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
              report->n_sls, gl_plural(report->n_sls), report->n_vls,
              plan->options.vls, gl_plural(plan->options.vls),
              plan->routing->fold == GL_FOLD_NONE ? "" : " (folded)",
              report->stretch);
    log_update(engine);
    if (engine->attempt.n_doubts)
        gl_inform(&engine->notes, "verified in %.3f s, but NOT confirmed",
                  engine->attempt.seconds);
    else
        gl_inform(&engine->notes, "verified deadlock-free in %.3f s; %s",
                  engine->attempt.seconds, safety_of(plan));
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
                       gl_plural(vls),
                       plan->had_past ? " in a fresh layout" : "",
                       plan->options.max_sls < GL_N_SLS
                           ? " with geolash.sls=16, if all clients ask the SA"
                           : "",
                       vls > plan->options.vls ? "; " MORE_VLS : "");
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
    if (plan->options.max_sls <= 1 && report->stretch < 1 + NOTABLE_COST)
        return; /* The price of safety on any SL, and a small one. */
    if (plan->options.site->drained.count)
        return;
    find_remedy(plan, remedy, sizeof(remedy));
    gl_warn(&engine->notes,
            "paths are %.3g%% longer than the shortest on average; %s",
            100 * (report->stretch - 1), remedy);
    if (folded && !plan->options.may_fold && plan->options.max_sls > 1)
        gl_warn(&engine->notes,
                "with 'qos TRUE', %u VL%s would give shortest paths", folded,
                gl_plural(folded));
}

static void advise_on_sls(struct gl_engine *engine)
{
    const struct gl_plan *plan = engine->plan;
    const struct gl_route_report *report = &plan->report;
    char sl_file[PATH_MAX];

    gl_files_name_sl_file(engine->files, sl_file, sizeof(sl_file));
    if (!plan->verdict.safe_on_sl0)
        gl_warn(&engine->notes,
                "clients with a fixed SL (UCX, NCCL, Open MPI) can deadlock "
                "these routes; for them, remove geolash.sls from "
                "event_plugin_options");
    if (report->pairs_reassigned && !engine->attempt.unchanged &&
        plan->options.max_sls > 1)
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
    if (engine->after_other_engine && engine->options.sls > 1)
        gl_warn(&engine->notes,
                "clients hold SLs from another engine, so routes stay safe on "
                "any SL; to lift that while no job runs, create "
                "%s" GL_FRESH_SUFFIX " and send OpenSM SIGHUP",
                sl_file);
    if (plan->routing->n_classes < plan->options.classes)
        gl_warn(&engine->notes,
                "%u classes got VLs for only %u; ask for fewer, or for more "
                "VLs (" MORE_VLS "), then lay out afresh",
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
                unhealthy, gl_plural(unhealthy), gl_plural(unhealthy));
    if (cut_off)
        gl_warn(&engine->notes,
                "the switches form %u islands, each routed alone: no healthy "
                "link leads from 0x%016" PRIx64 " to 0x%016" PRIx64
                "; repair the cables between them",
                plan->hops->n_islands, fabric->switches[0].guid,
                fabric->switches[cut_off - gl_hops_to(plan->hops, 0)].guid);
}

static bool is_too_long(const struct gl_plan *plan)
{
    return plan->verdict.longest_path > GL_MAX_PATH_HOPS;
}

static void advise_on_length(struct gl_engine *engine)
{
    const struct gl_plan *plan = engine->plan;

    if (is_too_long(plan))
        gl_warn(
            &engine->notes,
            "the longest path has %u hops between switches, and the SA gives "
            "no record for one of over %d; %s",
            plan->verdict.longest_path, GL_MAX_PATH_HOPS,
            plan->hops->diameter > GL_MAX_PATH_HOPS
                ? "even the shortest is too long, so add cables"
                : "add or repair cables, or set geolash.sls=16 if all clients "
                  "ask the SA");
}

void gl_log_plan(struct gl_engine *engine)
{
    const struct gl_error *rejection = &engine->plan->rejection;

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

const char *gl_verdict_of(const struct gl_engine *engine)
{
    if (engine->attempt.failed)
        return GL_VERDICT_STALE;
    if (engine->attempt.n_doubts || engine->multicast.refuser ||
        engine->osm->subn.subnet_initialization_error)
        return GL_VERDICT_UNCONFIRMED;
    return is_too_long(engine->plan) ? GL_VERDICT_TOO_LONG : GL_VERDICT_GOOD;
}

static json_t *describe_update(const struct gl_attempt *attempt)
{
    return json_pack(
        "{sI sI sf sf s{sI sI sI sI}}", "stages", (json_int_t)attempt->n_stages,
        "halted_entries", (json_int_t)attempt->n_halted, "mended_after",
        attempt->mended_after, "done_after", attempt->done_after, "packets",
        "forwarding", (json_int_t)attempt->packets.forwarding, "lanes",
        (json_int_t)attempt->packets.lanes, "multicast",
        (json_int_t)attempt->packets.multicast, "ports",
        (json_int_t)attempt->packets.ports);
}

static json_t *describe_plan(const struct gl_engine *engine)
{
    const struct gl_plan *plan = engine->plan;
    const struct gl_fabric *fabric = plan->fabric;
    char shape[PHRASE_SIZE], state_file[PATH_MAX];

    gl_shape_describe(plan->shape, shape, sizeof(shape));
    gl_files_name_sl_file(engine->files, state_file, sizeof(state_file));
    return json_pack(
        "{ss ss so si si si si si si si sf sf sb sb si so}", "shape", shape,
        "plan", plan->report.plan, "state_file", gl_json_text(state_file),
        "switches", (int)fabric->n_switches, "end_ports", (int)fabric->n_hosts,
        "links", (int)fabric->n_channels / 2, "sls", (int)plan->report.n_sls,
        "vls", (int)plan->report.n_vls, "vls_available", (int)plan->options.vls,
        "longest_path", (int)plan->verdict.longest_path, "stretch",
        plan->report.stretch, "seconds", engine->attempt.seconds, "safe_on_sl0",
        plan->verdict.safe_on_sl0, "safe_on_any_sl",
        plan->routing->safe_on_any_sl, "jobs", (int)plan->options.site->n_jobs,
        "update", describe_update(&engine->attempt));
}

static json_t *list_warnings(const struct gl_warnings *warnings)
{
    json_t *list = json_array();

    for (unsigned i = 0; i < warnings->count; i++)
        if (json_array_append_new(list, gl_json_text(warnings->text[i])) != 0) {
            json_decref(list);
            return NULL;
        }
    return list;
}

/* Takes 'keys'. */
static bool add_keys(json_t *status, json_t *keys)
{
    bool ok = json_object_update(status, keys) == 0;

    json_decref(keys);
    return ok;
}

void gl_write_status(struct gl_engine *engine, const char *verdict)
{
    const struct gl_attempt *attempt = &engine->attempt;
    bool is_installed = !attempt->failed && !attempt->n_doubts;
    struct gl_error err;
    json_t *status = json_pack(
        "{ss so s[]}", "verdict", verdict, "error",
        attempt->failed ? gl_json_text(attempt->error.message) : json_null(),
        "missing_links");
    bool ok = !engine->plan || strcmp(verdict, GL_VERDICT_NO_SWITCHES) == 0 ||
              (add_keys(status, describe_plan(engine)) &&
               add_keys(status, gl_review_parts(engine, is_installed)));

    ok = ok && json_object_set_new(status, "warnings",
                                   list_warnings(&engine->notes.current)) == 0;
    engine->attempt.verdict = verdict;
    if (!ok)
        json_decref(status);
    if (!gl_watch_write_status(engine, ok ? status : NULL, &err))
        gl_warn(&engine->notes,
                "%s; 'geolash status' fails until that is mended", err.message);
}
