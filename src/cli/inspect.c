#include "cli/inspect.h"

#include "cli/loads.h"
#include "cli/progress.h"
#include "cli/ratings.h"
#include "cli/report.h"
#include "cli/troubles.h"

static json_t *loop_json(const struct gl_tables *tables,
                         const struct gl_loop *loop)
{
    json_t *hops = json_array();

    for (uint32_t i = 0; i < loop->n_hops; i++)
        append(hops, hop_json(tables, loop->hops[i]));
    return hops;
}

static json_t *drop_text(const struct gl_tables *tables,
                         const struct gl_drop *drop)
{
    const struct gl_ib_node *sw = tables->topology->nodes[drop->sw];
    unsigned n_vls = gl_vls_at(tables->fabric, tables->routing,
                               tables->port_vls, drop->sw, drop->out);

    if (drop->at_adapter)
        return text("\"%s\" maps SL %u to VL %u on port %u, which has %ld %s",
                    sw->ports[drop->in].peer->name, drop->sl, drop->vl,
                    sw->ports[drop->in].peer_port, COUNTED(n_vls, "VL", "VLs"));
    if (!tables->port_vls)
        return text("\"%s\" maps SL %u to VL %u from port %u to port %u",
                    sw->name, drop->sl, drop->vl, drop->in, drop->out);
    return text("\"%s\" maps SL %u to VL %u from port %u to port %u, which has "
                "%ld %s",
                sw->name, drop->sl, drop->vl, drop->in, drop->out,
                COUNTED(n_vls, "VL", "VLs"));
}

static void put_losses(json_t *report, const struct gl_tables *tables,
                       const struct gl_audit *audit)
{
    struct gl_ib_node **nodes = tables->topology->nodes;
    json_t *lost = list_at(report, "unreachable_examples");
    json_t *drops = list_at(report, "drop_examples");

    put_count(report, "unreachable", audit->n_unreachable);
    put_count(report, "unreachable_between_hosts",
              audit->n_unreachable_between_hosts);
    put_count(report, "drops", audit->n_drops);
    for (uint32_t i = 0; i < audit->n_lost; i++) {
        const struct gl_lost_route *route = &audit->lost[i];
        const struct gl_end *end =
            &tables->fabric->ends[gl_end_of_lid(tables->fabric, route->lid)];

        append(lost,
               text("from \"%s\" to LID %u (\"%s\"): the route %s at \"%s\"",
                    nodes[route->from]->name, route->lid,
                    gl_node_of_end(tables->topology, end)->name,
                    gl_fate_text(route->fate), nodes[route->last]->name));
    }
    for (size_t i = 0; i < audit->n_drops && i < GL_AUDIT_EXAMPLES; i++)
        append(drops, drop_text(tables, &audit->drops[i]));
}

static void put_assumptions(json_t *report, const struct gl_tables *tables,
                            const struct gl_audit *audit)
{
    put_flag(report, "static_tables_only", true);
    put(report, "scope",
        json_string("static tables only; the verdict does not cover a fabric "
                    "that runs adaptive routing"));
    put_flag(report, "has_path_sls", tables->path_sls);
    put_flag(report, "has_sl2vl", tables->routing->folded_sl2vl);
    if (!tables->path_sls && audit->loop.n_hops)
        WARN(report, "no file gives path SLs, so all are taken as SL 0; for an "
                     "engine that hands out SLs, use --live");
    if (!audit->sls_symmetric)
        WARN(report, "some pairs have another SL each way, yet replies travel "
                     "on the request's SL");
    if (audit->n_unreachable && !audit->n_unreachable_between_hosts)
        WARN(report,
             "%ld %s to or from switches %s missing, as ftree and updn leave "
             "them; only management traffic would take them",
             COUNTED(audit->n_unreachable, "route", "routes"),
             audit->n_unreachable == 1 ? "is" : "are");
}

static void put_audit(json_t *report, const struct subject *subject,
                      const struct gl_audit *audit)
{
    static const char *const traffic[] = {
        [GL_TRAFFIC_ONE_WAY] = "paths between hosts",
        [GL_TRAFFIC_REPLIES] = "paths between hosts and their replies",
        [GL_TRAFFIC_SWITCHES] = "paths to and from switches",
        [GL_TRAFFIC_MULTICAST] = "multicast with unicast"};
    const struct gl_tables *tables = &subject->tables;
    unsigned fixed_sls =
        audit->safe_fixed_sls & (audit->loop_on_sl0.n_hops ? ~1U : ~0U);

    put_count(report, "sls", (unsigned)__builtin_popcount(audit->sls));
    put_count(report, "vls", (unsigned)__builtin_popcount(audit->vls));
    put_count(report, "vls_available", tables->routing->n_vls);
    put_count(report, "multicast_groups", subject->n_groups);
    put_count(report, "islands", count_islands(tables, audit->n_islands));
    put_losses(report, tables, audit);
    put_flag(report, "deadlock_free",
             !audit->loop.n_hops &&
                 !json_array_size(list_at(report, "unseen")));
    put(report, "credit_loop", loop_json(tables, &audit->loop));
    put(report, "credit_loop_traffic",
        audit->loop.n_hops ? json_string(traffic[audit->loop_traffic])
                           : json_null());
    put_flag(report, "safe_on_sl0", fixed_sls & 1);
    put(report, "safe_fixed_sls", bits_json(fixed_sls));
    put_flag(report, "safe_on_any_sl",
             (fixed_sls & 1) && !audit->looping_fixed_sls);
    put(report, "dropped_fixed_sls",
        bits_json(UINT16_MAX & ~(unsigned)(audit->safe_fixed_sls |
                                           audit->looping_fixed_sls)));
    put(report, "credit_loop_on_sl0", loop_json(tables, &audit->loop_on_sl0));
    put_flag(report, "sls_symmetric", audit->sls_symmetric);
    put_assumptions(report, tables, audit);
}

/* The worst that is wrong, or NULL. */
static json_t *objection(json_t *report, const struct gl_audit *audit,
                         bool clients_ask)
{
    unsigned longest = (unsigned)count_at(report, "longest_route");

    if (audit->loop.n_hops)
        return text("UNSAFE: a credit loop can deadlock the fabric");
    if (!gl_audit_passed(audit))
        return text("UNSAFE: some packets never arrive");
    if (audit->loop_on_sl0.n_hops && !clients_ask)
        return text("UNSAFE: clients that send on SL 0 can deadlock the "
                    "fabric; if all ask the SA, say --clients-ask-sa");
    if (count_at(report, "islands") > 1)
        return text("UNROUTABLE: the fabric is split into islands");
    if (longest > GL_MAX_PATH_HOPS)
        return text("UNROUTABLE: " TOO_LONG_FOR_THE_SA
                    "; use an engine with shorter paths, or add cables",
                    longest + 1);
    if (json_array_size(list_at(report, "unseen")))
        return text("INCOMPLETE: no credit loop in what could be seen, but "
                    "see the warnings");
    return NULL;
}

static void put_verdict(json_t *report, json_t *fault, bool safe_on_sl0,
                        const char *more)
{
    put_flag(report, "ok", !fault);
    put(report, "verdict",
        fault ? fault
              : text("deadlock-free%s%s",
                     safe_on_sl0 ? "" : " for clients that ask the SA", more));
}

static bool audit_tables(json_t *report, const struct subject *subject,
                         bool clients_ask, struct gl_error *err)
{
    struct gl_audit_input input = {.fabric = subject->tables.fabric,
                                   .routing = subject->tables.routing,
                                   .path_sls = subject->tables.path_sls,
                                   .port_vls = subject->tables.port_vls,
                                   .adapter_sl2vl =
                                       subject->tables.adapter_sl2vl,
                                   .groups = subject->groups,
                                   .n_groups = subject->n_groups};

    struct gl_routing by_switch = *input.routing;
    struct gl_arena scratch = {0};

    progress_phase("Auditing", 0);
    /* The audit is quicker by switch, but must know what each adapter sends to
     * judge its table. */
    if (input.path_sls && !input.adapter_sl2vl) {
        by_switch.sls = GL_NEW(
            &scratch, (size_t)by_switch.n_switches * by_switch.n_switches,
            uint8_t);
        if (by_switch.sls &&
            gl_tables_sls_by_switch(&subject->tables, by_switch.sls)) {
            input.routing = &by_switch;
            input.path_sls = NULL;
        }
    }

    struct gl_audit *audit = gl_audit(&input, subject->options.threads, err);

    gl_arena_release(&scratch);
    if (!audit)
        return false;
    put_audit(report, subject, audit);
    put_verdict(report, objection(report, audit, clients_ask),
                !audit->loop_on_sl0.n_hops,
                audit->n_unreachable ? ", and every host is reached"
                                     : ", and every LID is reached");
    gl_audit_free(audit);
    return true;
}

static void put_routing(json_t *report, const struct subject *subject)
{
    static const char *const folds[] = {
        [GL_FOLD_BY_AXIS] = "axis", [GL_FOLD_BY_TURN] = "turn"};
    const struct gl_routing *routing = subject->tables.routing;
    uint32_t islands =
        count_islands(&subject->tables, subject->hops->n_islands);
    struct gl_error too_long;
    json_t *fault = NULL;

    put(report, "plan", json_string(subject->report.plan));
    put_count(report, "sls", subject->report.n_sls);
    put_count(report, "vls", subject->report.n_vls);
    put_count(report, "vls_available", subject->options.vls);
    put_count(report, "classes", routing->n_classes);
    put(report, "fold", json_pack("s?", folds[routing->fold]));
    put_count(report, "islands", islands);
    put_flag(report, "deadlock_free", true);
    put_flag(report, "safe_on_sl0", subject->verdict.safe_on_sl0);
    put_flag(report, "safe_on_any_sl", routing->safe_on_any_sl);
    if (islands > 1)
        fault = text("UNROUTABLE: no cable joins the %u islands", islands);
    else if (!subject_fits_the_sa(subject, &too_long))
        fault = text("UNROUTABLE: %s", too_long.message);
    else if (!is_true(report, "complete"))
        fault = text(INCOMPLETE);
    put_verdict(report, fault, subject->verdict.safe_on_sl0, "");
}

static bool put_figures(json_t *report, const struct subject *subject,
                        bool in_full, struct gl_error *err)
{
    struct gl_arena memory = {0};
    struct loads loads;

    progress_phase("Measuring the routes", 0);

    bool ok = measure_loads(&loads, subject, GL_FIGURES_ALL & ~GL_FIGURES_LANES,
                            &memory, err);

    if (ok) {
        put_quality(report, &loads.quality);
        put_hottest(report, &subject->tables, &loads);
    }
    if (ok && in_full)
        put_inventory(report, &subject->tables, &loads);
    gl_arena_release(&memory);
    return ok;
}

bool put_inspection(json_t *report, const struct subject *subject,
                    const struct arguments *arguments, struct gl_error *err)
{
    if (!put_figures(report, subject, arguments->given[OPT_JSON], err) ||
        !put_ratings(report, subject, err))
        return false;
    if (subject->was_read)
        return audit_tables(report, subject, arguments->given[OPT_CLIENTS_ASK],
                            err);
    put_routing(report, subject);
    return true;
}
