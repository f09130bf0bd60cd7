#include "plan.h"

static bool same_options(const struct gl_plan *plan,
                         const struct gl_route_options *new)
{
    const struct gl_route_options *old = &plan->options;
    unsigned known_sls = old->multicast_sls | plan->routing->multicast_sls;

    return old->vls == new->vls && old->first_vl == new->first_vl &&
           old->max_sls == new->max_sls && old->may_fold == new->may_fold &&
           old->classes == new->classes && old->detours == new->detours &&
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
           a->lid == b->lid && a->n_lids == b->n_lids;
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

bool gl_plan_serves(const struct gl_plan *plan, const struct gl_fabric *fabric,
                    const struct gl_route_options *options)
{
    return same_options(plan, options) && same_fabric(plan->fabric, fabric);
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

static bool repair_or_route(struct gl_plan *plan, const struct gl_plan *old,
                            const struct gl_history *history,
                            struct gl_error *err)
{
    if (old && same_options(old, &plan->options)) {
        struct gl_previous all = {history, old->fabric, old->routing, NULL};

        if (route_and_verify(plan, &all, err))
            return true;

        /* A shortage passes, and is no reason to move every route. */
        if (err->status == GL_NO_MEMORY)
            return false;
    }
    return route_and_verify(plan, &(struct gl_previous){.history = history},
                            err);
}

static bool is_one_layer(const struct gl_routing *routing)
{
    size_t n_pairs = (size_t)routing->n_switches * routing->n_switches;
    unsigned sls = 0;

    if (!routing->safe_on_any_sl || routing->fold != GL_FOLD_NONE ||
        routing->n_classes > 1 || !(routing->multicast_sls & 1))
        return false;
    for (size_t pair = 0; pair < n_pairs; pair++)
        sls |= routing->sls[pair];
    return sls == 0;
}

static bool has_data_vl(const struct gl_plan *plan, unsigned sl)
{
    const struct gl_route_options *options = &plan->options;
    unsigned vl = gl_vl_of(plan->routing->sl2vl, sl);

    if (options->may_fold && plan->one_layer)
        return true; /* The site's tables hold, and the SA checks them. */
    return sl >= options->first_vl && vl >= options->first_vl &&
           vl < options->vls && (options->may_fold || vl == sl);
}

static uint16_t find_granted_sls(const struct gl_plan *plan)
{
    unsigned granted = 0;

    if (!plan->routing->safe_on_any_sl)
        return 0;

    /* SL 0 mostly means "no wish", and a pair must not lose its SL just because
     * a fault happens to leave routes that are safe on any. */
    for (unsigned sl = plan->options.max_sls == 1 ? 0 : 1; sl < GL_N_SLS; sl++)
        granted |= (unsigned)has_data_vl(plan, sl) << sl;
    return (uint16_t)granted;
}

static void list_switch_lids(struct gl_plan *plan)
{
    const struct gl_fabric *fabric = plan->fabric;

    for (unsigned lid = 1; lid <= fabric->max_lid; lid++) {
        gl_end_id owner = fabric->end_of_lid[lid];
        const struct gl_end *end =
            owner == GL_NONE ? NULL : &fabric->ends[owner];

        if (end && end->port == 0 && end->lid == lid)
            plan->switch_lids[plan->n_switch_lids++] =
                (struct gl_switch_lid){end->sw, end->lid};
    }
}

static bool fill(struct gl_plan *plan, const struct gl_plan *old,
                 const struct gl_history *history, struct gl_error *err)
{
    uint32_t n_switches = plan->fabric->n_switches;

    plan->branches = GL_NEW(&plan->memory, n_switches, struct gl_branch);
    plan->branch_list = GL_NEW(&plan->memory, n_switches, gl_switch_id);
    plan->switch_lids = GL_NEW(&plan->memory, n_switches, struct gl_switch_lid);
    if (plan->memory.failed)
        return gl_fail_memory(err, "the routing");
    list_switch_lids(plan);
    plan->hops = gl_hops_create(plan->fabric, plan->options.threads, err);
    if (!plan->hops)
        return false;
    plan->shape = gl_shape_find(plan->fabric, plan->hops, err);
    if (!plan->shape || !repair_or_route(plan, old, history, err))
        return false;
    plan->one_layer = is_one_layer(plan->routing);
    plan->granted_sls = find_granted_sls(plan);
    return gl_plan_list_missing(plan, old, err);
}

struct gl_plan *gl_plan_create(struct gl_fabric *fabric,
                               const struct gl_route_options *options,
                               const struct gl_plan *old,
                               const struct gl_history *history,
                               struct gl_error *err)
{
    struct gl_arena memory = {0};
    struct gl_plan *plan = GL_NEW(&memory, 1, struct gl_plan);

    if (!plan) {
        gl_fabric_free(fabric);
        gl_fail_memory(err, "the routing");
        return NULL;
    }
    plan->memory = memory;
    plan->fabric = fabric;
    plan->options = *options;
    plan->had_past = history != NULL;
    if (fill(plan, old, history, err))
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
    gl_arena_release(&plan->memory);
}
