#include "cli/plan.h"

#include "cli/live.h"
#include "cli/progress.h"

enum { USUAL_VLS = 8 };

static bool load_topology(struct plan *plan, const struct arguments *arguments,
                          struct gl_error *err)
{
    struct live live = {0};

    plan->options.vls = USUAL_VLS;
    if (!arguments->given[OPT_LIVE]) {
        progress_phase("Reading the fabric", 0);
        plan->topology = gl_topology_read(arguments->input, err);
        return plan->topology != NULL;
    }
    plan->topology = live_discover(&live, arguments, err);
    if (live.n_vls)
        plan->options.vls = live.n_vls;
    live_close(&live);
    return plan->topology != NULL;
}

static bool choose_options(struct gl_route_options *options,
                           const struct arguments *arguments,
                           struct gl_error *err)
{
    if (arguments->given[OPT_VLS])
        options->vls = arguments->number[OPT_VLS];
    options->first_vl = arguments->number[OPT_START_VL];
    options->max_sls = arguments->number[OPT_SLS];
    options->classes = arguments->number[OPT_CLASSES];
    options->threads = thread_count(arguments);
    options->detours = arguments->given[OPT_DETOURS];
    options->may_fold = arguments->given[OPT_QOS];
    return options->first_vl < options->vls ||
           gl_fail(err, GL_BAD_INPUT,
                   "--start-vl %u leaves none of the %u VLs; lower it or raise "
                   "--vls",
                   options->first_vl, options->vls);
}

bool plan_load(struct plan *plan, const struct arguments *arguments,
               struct gl_error *err)
{
    unsigned lmc =
        arguments->given[OPT_LMC] ? arguments->number[OPT_LMC] : GL_KEEP_LMC;

    if (!load_topology(plan, arguments, err) ||
        !choose_options(&plan->options, arguments, err) ||
        !gl_topology_map_names(plan->topology, arguments->given[OPT_NAME_MAP],
                               err) ||
        !gl_topology_assign_lids(plan->topology, lmc, err))
        return false;
    plan->fabric = gl_topology_fabric(plan->topology, err);
    return plan->fabric != NULL;
}

bool plan_survey(struct plan *plan, struct gl_error *err)
{
    plan->hops = gl_hops_create(plan->fabric, plan->options.threads, err);
    if (plan->hops)
        plan->shape = gl_shape_find(plan->fabric, plan->hops, err);
    return plan->shape != NULL;
}

bool plan_route(struct plan *plan, const struct gl_previous *previous,
                struct gl_error *err)
{
    /* OpenSM calls no engine on a fabric without switches. */
    if (!plan->fabric->n_switches) {
        plan->report = (struct gl_route_report){.plan = "none", .stretch = 1};
        plan->verdict.safe_on_sl0 = true;
        plan->routing = gl_routing_create(plan->fabric, err);
        return plan->routing != NULL;
    }
    plan->routing = gl_route(plan->fabric, plan->hops, plan->shape,
                             &plan->options, previous, &plan->report, err);
    return plan->routing &&
           gl_verify(plan->fabric, plan->routing, plan->options.threads,
                     &plan->verdict, err);
}

void plan_release(struct plan *plan)
{
    gl_routing_free(plan->routing);
    gl_shape_free(plan->shape);
    gl_hops_free(plan->hops);
    gl_fabric_free(plan->fabric);
    gl_topology_free(plan->topology);
}

uint32_t count_islands(const struct gl_topology *topology,
                       const struct gl_fabric *fabric, uint32_t switch_islands)
{
    return switch_islands + (topology->n_end_ports - fabric->n_hosts) / 2;
}
