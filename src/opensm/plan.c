#include "plan.h"

#include <string.h>

#include "base/util.h"
#include "measure/quality.h"
#include "state/site_files.h"

bool gl_plan_suits(const struct gl_plan *plan,
                   const struct gl_route_options *new)
{
    const struct gl_route_options *old = &plan->options;
    unsigned known_sls = old->multicast_sls | plan->routing->multicast_sls;

    return old->vls == new->vls && old->first_vl == new->first_vl &&
           old->max_sls == new->max_sls && old->may_fold == new->may_fold &&
           old->classes == new->classes &&
           old->class_of_sl == new->class_of_sl &&
           old->detours == new->detours && old->may_spread == new->may_spread &&
           !(new->multicast_sls & ~known_sls);
}

static bool same_channel(const struct gl_channel *a, const struct gl_channel *b)
{
    return a->from == b->from && a->to == b->to && a->rate == b->rate &&
           a->from_port == b->from_port && a->to_port == b->to_port;
}

static bool same_end(const struct gl_end *a, const struct gl_end *b)
{
    return a->guid == b->guid && a->sw == b->sw && a->port == b->port &&
           a->lid == b->lid && a->n_lids == b->n_lids &&
           a->is_aggregator == b->is_aggregator;
}

static bool same_fabric(const struct gl_fabric *a, const struct gl_fabric *b)
{
    bool same = a->n_switches == b->n_switches &&
                a->n_channels == b->n_channels && a->n_ends == b->n_ends;

    for (gl_switch_id sw = 0; same && sw < a->n_switches; sw++)
        same = a->switches[sw].guid == b->switches[sw].guid &&
               a->switches[sw].n_ports == b->switches[sw].n_ports;
    for (gl_channel_id ch = 0; same && ch < a->n_channels; ch++)
        same = same_channel(&a->channels[ch], &b->channels[ch]);
    for (gl_end_id end = 0; same && end < a->n_ends; end++)
        same = same_end(&a->ends[end], &b->ends[end]);
    return same;
}

bool gl_plan_serves(const struct gl_plan *plan,
                    const struct gl_request *request)
{
    return gl_plan_suits(plan, &request->options) &&
           gl_site_equal(plan->options.site, request->options.site) &&
           same_fabric(plan->fabric, request->fabric);
}

static bool keeps_turns_at(const struct gl_plan *plan,
                           const struct gl_plan *old, gl_switch_id sw)
{
    const struct gl_switch *now = &plan->fabric->switches[sw];
    gl_switch_id id = gl_find_switch(old->fabric, now->guid);
    const struct gl_switch *was =
        id == GL_NONE ? NULL : &old->fabric->switches[id];
    size_t width = now->n_ports + 1U;

    if (!was || now->n_hosts > was->n_hosts)
        return false;
    GL_FOR_EACH_OUT_CHANNEL (ch, plan->fabric, sw)
        if (gl_channel_at(old->fabric, id,
                          plan->fabric->channels[ch].from_port) == GL_NONE)
            return false;
    return was->n_ports == now->n_ports &&
           (!plan->routing->folded_sl2vl ||
            memcmp(plan->routing->folded_sl2vl + now->first_port_pair,
                   old->routing->folded_sl2vl + was->first_port_pair,
                   width * width * sizeof(gl_sl2vl)) == 0);
}

bool gl_plan_keeps_turns(const struct gl_plan *plan, const struct gl_plan *old)
{
    bool keeps = gl_plan_suits(old, &plan->options) &&
                 plan->one_layer == old->one_layer &&
                 plan->routing->sl2vl == old->routing->sl2vl &&
                 !plan->routing->folded_sl2vl == !old->routing->folded_sl2vl;

    for (gl_switch_id sw = 0; keeps && sw < plan->fabric->n_switches; sw++)
        keeps = keeps_turns_at(plan, old, sw);
    return keeps;
}

static bool route_and_verify(struct gl_plan *plan,
                             const struct gl_previous *previous,
                             struct gl_error *err)
{
    gl_routing_free(plan->routing);
    plan->routing = gl_route(plan->fabric, plan->hops, plan->shape,
                             &plan->options, previous, &plan->report, err);
    return plan->routing &&
           gl_verify(plan->fabric, plan->routing, plan->options.threads,
                     &plan->verdict, err);
}

static bool repair_or_route(struct gl_plan *plan,
                            const struct gl_previous *previous,
                            struct gl_error *err)
{
    if (route_and_verify(plan, previous, err))
        return true;

    /* A shortage passes, and is no reason to move every route. */
    if (!previous->routing || err->status == GL_NO_MEMORY)
        return false;
    plan->rejection = *err;
    return route_and_verify(
        plan, &(struct gl_previous){.history = previous->history}, err);
}

static bool all_on_sl0(const struct gl_routing *routing)
{
    size_t n_pairs = (size_t)routing->n_switches * routing->n_switches;
    uint8_t sls = 0;

    for (size_t pair = 0; pair < n_pairs; pair++)
        sls |= routing->sls[pair];
    return sls == 0;
}

static bool has_data_vl(const struct gl_plan *plan, unsigned sl)
{
    const struct gl_route_options *options = &plan->options;
    unsigned vl = gl_vl_of(plan->routing->sl2vl, sl);

    if (plan->site_decides)
        return true; /* The SA checks the site's tables. */
    if (options->max_sls <= 1 && !plan->is_plain)
        return vl < options->vls;
    return sl >= options->first_vl && vl >= options->first_vl &&
           vl < options->vls && (options->may_fold || vl == sl);
}

static uint16_t find_granted_sls(const struct gl_plan *plan)
{
    unsigned granted = 0;

    /* SL 0 mostly means "no wish", and gets the pair's SL. */
    for (unsigned sl = 1; plan->routing->safe_on_any_sl && sl < GL_N_SLS; sl++)
        granted |= (unsigned)has_data_vl(plan, sl) << sl;
    return (uint16_t)granted;
}

static void classify(struct gl_plan *plan)
{
    const struct gl_route_options *options = &plan->options;
    const struct gl_routing *routing = plan->routing;

    plan->one_layer = gl_is_one_layer(routing);
    plan->is_plain =
        plan->one_layer && routing->n_classes == 1 && all_on_sl0(routing);
    plan->site_decides = options->may_fold && plan->one_layer &&
                         !options->first_vl &&
                         (routing->n_classes == 1 || options->class_of_sl);
    plan->granted_sls = find_granted_sls(plan);
}

static bool fill(struct gl_plan *plan, const struct gl_previous *previous,
                 struct gl_error *err)
{
    uint32_t n_switches = plan->fabric->n_switches;

    plan->branches = GL_NEW(&plan->memory, n_switches, struct gl_branch);
    plan->branch_list = GL_NEW(&plan->memory, n_switches, gl_switch_id);
    plan->multicast_barred =
        GL_NEW(&plan->memory, plan->fabric->n_channels, bool);
    if (plan->memory.failed)
        return gl_fail_memory(err, "the routing");
    memset(plan->multicast_barred, true, plan->fabric->n_channels);
    plan->hops = gl_hops_create(plan->fabric, plan->options.threads, err);
    if (!plan->hops)
        return false;
    plan->shape = gl_shape_find(plan->fabric, plan->hops, err);
    if (!plan->shape || !repair_or_route(plan, previous, err))
        return false;
    classify(plan);
    return true;
}

void gl_request_release(struct gl_request *request)
{
    gl_fabric_free(request->fabric);
    gl_arena_release(&request->site_memory);
}

struct gl_plan *gl_plan_create(struct gl_request *request,
                               const struct gl_previous *previous,
                               struct gl_error *err)
{
    struct gl_arena memory = {0};
    struct gl_plan *plan = GL_NEW(&memory, 1, struct gl_plan);

    if (!plan) {
        gl_request_release(request);
        gl_fail_memory(err, "the routing");
        return NULL;
    }
    *plan = (struct gl_plan){.fabric = request->fabric,
                             .options = request->options,
                             .had_past = previous->history != NULL,
                             .memory = memory,
                             .site_memory = request->site_memory};
    if (fill(plan, previous, err))
        return plan;
    gl_plan_free(plan);
    return NULL;
}

void gl_plan_free(struct gl_plan *plan)
{
    if (!plan)
        return;
    gl_routing_free(plan->routing);
    gl_shape_free(plan->shape);
    gl_hops_free(plan->hops);
    gl_fabric_free(plan->fabric);
    gl_arena_release(&plan->site_memory);
    gl_arena_release(&plan->memory);
}

bool gl_plan_settle_for(struct gl_plan *plan, uint8_t *ports,
                        gl_channel_id *tree, struct gl_error *err)
{
    struct gl_routing mix = *plan->routing;
    struct gl_verdict verdict;
    struct gl_quality quality;

    mix.ports = ports;
    mix.multicast_parent = tree;
    if (!mix.safe_on_any_sl)
        mix.multicast_sls &= plan->options.multicast_sls;
    if (!gl_verify(plan->fabric, &mix, plan->options.threads, &verdict, err))
        return false;
    if (verdict.longest_path >
        GL_MAX(plan->verdict.longest_path, GL_MAX_PATH_HOPS))
        return gl_fail(err, GL_UNSAFE, "a path would be too long for the SA");
    if (!gl_measure(plan->fabric, &mix, GL_FIGURES_LOAD, plan->options.threads,
                    &quality, NULL, err))
        return false;
    plan->report.stretch = plan->routing->stretch = quality.stretch;
    plan->report.vls_for_shortest = plan->report.folded_vls_for_shortest = 0;
    memcpy(plan->routing->ports, ports,
           (size_t)plan->fabric->n_rows * plan->fabric->n_switches);
    memmove(plan->routing->multicast_parent, tree,
            plan->fabric->n_switches * sizeof(*tree));
    plan->routing->multicast_sls = mix.multicast_sls;
    plan->verdict = verdict;
    plan->is_mixed = true;
    plan->is_recorded = false;
    return true;
}

bool gl_plan_mend(const struct gl_plan *plan, const struct gl_history *history,
                  uint8_t *ports, gl_channel_id *tree,
                  struct gl_routing **mended, struct gl_error *err)
{
    size_t n = plan->fabric->n_switches;
    struct gl_routing held = *plan->routing;
    struct gl_plan repair = *plan;

    held.ports = ports;
    held.multicast_parent = tree;
    repair.routing = NULL;
    repair.options.only_mends = true;

    bool ok = route_and_verify(
        &repair,
        &(struct gl_previous){history, plan->fabric, &held, plan->options.site},
        err);

    *mended = ok && repair.report.patched &&
                      memcmp(repair.routing->sls, held.sls, n * n) == 0
                  ? repair.routing
                  : NULL;
    if (!*mended)
        gl_routing_free(repair.routing);
    return ok || err->status != GL_NO_MEMORY;
}

struct gl_routing *gl_plan_one_layer(const struct gl_plan *plan,
                                     struct gl_error *err)
{
    const struct gl_route_options options = {
        .vls = 1, .threads = plan->options.threads, .site = plan->options.site};
    struct gl_route_report report;
    struct gl_verdict verdict;
    struct gl_routing *routing = gl_route(plan->fabric, plan->hops, plan->shape,
                                          &options, NULL, &report, err);

    if (routing &&
        gl_verify(plan->fabric, routing, options.threads, &verdict, err))
        return routing;
    gl_routing_free(routing);
    return NULL;
}
