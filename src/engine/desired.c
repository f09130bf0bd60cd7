#include "engine/desired.h"

#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "measure/quality.h"
#include "state/site_files.h"

struct gl_routing *gl_route_and_verify(
    const struct gl_fabric *fabric, const struct gl_hops *hops,
    const struct gl_shape *shape, const struct gl_route_options *options,
    const struct gl_previous *previous, struct gl_route_report *report,
    struct gl_verdict *verdict, struct gl_error *err)
{
    struct gl_routing *routing =
        gl_route(fabric, hops, shape, options, previous, report, err);

    if (routing &&
        gl_verify(fabric, routing, GL_MAX(options->threads, 1), verdict, err))
        return routing;
    gl_routing_free(routing);
    return NULL;
}

struct gl_request *gl_request_create(struct gl_error *err)
{
    struct gl_request *request = calloc(1, sizeof(*request));

    if (!request)
        gl_fail_memory(err, "the routing");
    return request;
}

void gl_request_free(struct gl_request *request)
{
    if (!request || request->n_sharers--)
        return;
    gl_shape_free(request->shape);
    gl_hops_free(request->hops);
    gl_fabric_free(request->fabric);
    gl_arena_release(&request->memory);
    free(request);
}

static bool same_options(const struct gl_route_options *old,
                         const struct gl_route_options *new,
                         const struct gl_routing *routing)
{
    unsigned known_sls = old->multicast_sls | routing->multicast_sls;

    return old->vls == new->vls && old->first_vl == new->first_vl &&
           old->max_sls == new->max_sls && old->may_fold == new->may_fold &&
           old->classes == new->classes &&
           old->class_of_sl == new->class_of_sl &&
           old->detours == new->detours && old->may_spread == new->may_spread &&
           !(new->multicast_sls & ~known_sls);
}

bool gl_desired_suits(const struct gl_desired *desired,
                      const struct gl_route_options *options)
{
    return same_options(&desired->options, options, desired->routing);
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

bool gl_desired_serves(const struct gl_desired *desired,
                       const struct gl_request *request)
{
    const struct gl_request *own = desired->request;

    return same_options(&own->options, &request->options, desired->routing) &&
           gl_site_equal(own->options.site, request->options.site) &&
           own->listed_drains.count == request->listed_drains.count &&
           same_fabric(own->fabric, request->fabric);
}

static bool all_on_sl0(const struct gl_routing *routing)
{
    size_t n_pairs = (size_t)routing->n_switches * routing->n_switches;
    uint8_t sls = 0;

    for (size_t pair = 0; pair < n_pairs; pair++)
        sls |= routing->sls[pair];
    return sls == 0;
}

static bool has_data_vl(const struct gl_desired *desired, unsigned sl)
{
    const struct gl_route_options *options = &desired->options;
    unsigned vl = gl_vl_of(desired->routing->sl2vl, sl);

    if (desired->site_decides)
        return true; /* The SA checks the site's tables. */
    if (options->max_sls <= 1 && !desired->is_plain)
        return vl < options->vls;
    return sl >= options->first_vl && vl >= options->first_vl &&
           vl < options->vls && (options->may_fold || vl == sl);
}

static uint16_t find_granted_sls(const struct gl_desired *desired)
{
    unsigned granted = 0;

    /* SL 0 mostly means "no wish", and gets the pair's SL. */
    for (unsigned sl = 1; desired->routing->safe_on_any_sl && sl < GL_N_SLS;
         sl++)
        granted |= (unsigned)has_data_vl(desired, sl) << sl;
    return (uint16_t)granted;
}

static void classify(struct gl_desired *desired)
{
    const struct gl_route_options *options = &desired->options;
    const struct gl_routing *routing = desired->routing;

    desired->one_layer = gl_is_one_layer(routing);
    desired->is_plain =
        desired->one_layer && routing->n_classes == 1 && all_on_sl0(routing);
    desired->site_decides = options->may_fold && desired->one_layer &&
                            !options->first_vl &&
                            (routing->n_classes == 1 || options->class_of_sl);
    desired->granted_sls = find_granted_sls(desired);
}

static struct gl_desired *begin(struct gl_request *request,
                                const struct gl_route_options *options,
                                struct gl_error *err)
{
    struct gl_desired *desired = calloc(1, sizeof(*desired));

    if (!desired) {
        gl_fail_memory(err, "the routing");
        return NULL;
    }
    request->n_sharers++;
    desired->request = request;
    desired->fabric = request->fabric;
    desired->options = *options;
    return desired;
}

static struct gl_desired *finish(struct gl_desired *desired, bool ok)
{
    if (!ok) {
        gl_desired_free(desired);
        return NULL;
    }
    classify(desired);
    return desired;
}

static bool find_shape(struct gl_request *request, struct gl_error *err)
{
    if (!request->hops)
        request->hops =
            gl_hops_create(request->fabric, request->options.threads, err);
    if (request->hops && !request->shape)
        request->shape = gl_shape_find(request->fabric, request->hops, err);
    return request->shape;
}

struct gl_desired *gl_desired_route(struct gl_request *request,
                                    const struct gl_route_options *options,
                                    const struct gl_previous *previous,
                                    struct gl_error *err)
{
    struct gl_desired *desired =
        find_shape(request, err) ? begin(request, options, err) : NULL;

    if (!desired)
        return NULL;
    desired->had_past = previous->history;
    desired->routing = gl_route_and_verify(
        request->fabric, request->hops, request->shape, options, previous,
        &desired->report, &desired->verdict, err);
    return finish(desired, desired->routing);
}

static bool differ_only_in_drains_and_jobs(const struct gl_site *old,
                                           const struct gl_site *new,
                                           bool *has_new_jobs)
{
    struct gl_site like_new = *old;

    like_new.drained = new->drained;
    *has_new_jobs = !gl_site_equal(&like_new, new);
    like_new.jobs = new->jobs;
    like_new.n_jobs = new->n_jobs;
    return !*has_new_jobs || gl_site_equal(&like_new, new);
}

static bool mend(struct gl_desired *desired, const struct gl_desired *old,
                 bool has_new_jobs, struct gl_error *err)
{
    struct gl_request *request = desired->request;
    struct gl_mend mend;

    if (!gl_mend(desired->state, request->fabric, request->options.site,
                 has_new_jobs, &mend, err))
        return false;
    old->request->n_sharers++;
    desired->routing = mend.routing;
    desired->staging =
        (struct gl_staging){old->request, gl_routing_hold(old->routing),
                            mend.stages, mend.n_stages, mend.memory};
    if (!find_shape(request, err))
        return false;
    desired->had_past = true;
    desired->routing->stretch =
        gl_mended_stretch(desired->state, request->hops);
    desired->report =
        (struct gl_route_report){.plan = "repair",
                                 .patched = true,
                                 .n_sls = old->report.n_sls,
                                 .n_vls = old->report.n_vls,
                                 .n_shortcuts = old->report.n_shortcuts,
                                 .stretch = desired->routing->stretch};
    desired->verdict = old->verdict;
    return true;
}

struct gl_desired *gl_desired_mend(struct gl_desired *old,
                                   struct gl_request *request,
                                   struct gl_error *err)
{
    bool has_new_jobs;

    if (!old->state || !gl_desired_suits(old, &request->options) ||
        !differ_only_in_drains_and_jobs(old->options.site,
                                        request->options.site, &has_new_jobs)) {
        gl_fail(err, GL_UNROUTABLE, "no state suits the request");
        return NULL;
    }

    struct gl_desired *desired = begin(request, &request->options, err);

    if (!desired)
        return NULL;
    desired->state = old->state;
    old->state = NULL;
    return finish(desired, mend(desired, old, has_new_jobs, err));
}

static void drop_staging(struct gl_staging *staging)
{
    gl_request_free(staging->start);
    gl_routing_free(staging->start_routing);
    gl_arena_release(&staging->memory);
    *staging = (struct gl_staging){0};
}

/* A compromise may still cross what is drained, which a mend would not see. */
bool gl_desired_keep_state(struct gl_desired *desired, struct gl_error *err)
{
    if (desired->staging.start && desired->state)
        desired->verdict.longest_path = gl_mended_longest_path(desired->state);
    drop_staging(&desired->staging);
    if (desired->state || desired->cannot_be_mended ||
        (desired->compromise && desired->options.site->drained.count))
        return true;
    desired->state = gl_mend_state_create(desired->fabric, desired->routing,
                                          desired->options.site, err);
    desired->cannot_be_mended = !desired->state && err->status != GL_NO_MEMORY;
    return desired->state || desired->cannot_be_mended;
}

static struct gl_routing *copy_routing(const struct gl_fabric *fabric,
                                       const struct gl_routing *routing,
                                       struct gl_error *err)
{
    struct gl_arena memory = {0};
    struct gl_routing *copy = GL_COPY(&memory, 1, routing);
    size_t n = fabric->n_switches;

    if (copy) {
        copy->ports = GL_COPY(&memory, n * fabric->n_rows, routing->ports);
        copy->sls = GL_COPY(&memory, n * n, routing->sls);
        copy->multicast_parent = GL_COPY(&memory, n, routing->multicast_parent);
        if (routing->folded_sl2vl)
            copy->folded_sl2vl =
                GL_COPY(&memory, fabric->n_port_pairs, routing->folded_sl2vl);
        if (routing->axis_of_channel)
            copy->axis_of_channel =
                GL_COPY(&memory, fabric->n_channels, routing->axis_of_channel);
        if (routing->is_left_out)
            copy->is_left_out =
                GL_COPY(&memory, fabric->n_channels, routing->is_left_out);
        copy->origin = NULL;
        copy->n_holds = 0;
        copy->memory = memory;
    }
    if (!memory.failed)
        return copy;
    gl_arena_release(&memory);
    gl_fail_memory(err, "the routing");
    return NULL;
}

static bool judge(struct gl_desired *desired, const struct gl_desired *base,
                  struct gl_error *err)
{
    unsigned threads = base->options.threads;
    struct gl_quality quality;

    if (!gl_verify(base->fabric, desired->routing, threads, &desired->verdict,
                   err))
        return false;
    if (desired->verdict.longest_path >
        GL_MAX(base->verdict.longest_path, GL_MAX_PATH_HOPS))
        return gl_fail(err, GL_UNSAFE, "a path would be too long for the SA");
    if (!gl_measure(base->fabric, desired->routing, GL_FIGURES_LOAD, threads,
                    &quality, NULL, err))
        return false;
    desired->report.stretch = desired->routing->stretch = quality.stretch;
    return true;
}

struct gl_desired *gl_desired_with(const struct gl_desired *base,
                                   const uint8_t *ports,
                                   const gl_channel_id *tree,
                                   struct gl_error *err)
{
    struct gl_desired *desired = begin(base->request, &base->options, err);
    struct gl_routing mix = *base->routing;

    if (!desired)
        return NULL;
    *desired = *base;
    desired->staging = (struct gl_staging){0};
    desired->state = NULL;
    desired->report.vls_for_shortest = 0;
    desired->report.folded_vls_for_shortest = 0;
    mix.ports = (uint8_t *)ports;
    mix.multicast_parent = (gl_channel_id *)tree;
    if (!mix.safe_on_any_sl)
        mix.multicast_sls &= base->options.multicast_sls;
    desired->routing = copy_routing(base->fabric, &mix, err);
    return finish(desired, desired->routing && judge(desired, base, err));
}

void gl_desired_free(struct gl_desired *desired)
{
    if (!desired)
        return;
    drop_staging(&desired->staging);
    gl_mend_state_free(desired->state);
    gl_routing_free(desired->routing);
    gl_request_free(desired->request);
    free(desired);
}

/* The SA can ask about LIDs that are newer than the routing.  They have no
 * route yet, so any SL that has a VL will do. */
unsigned gl_planned_sl(const struct gl_desired *desired, unsigned wish,
                       unsigned slid, unsigned dlid)
{
    const struct gl_fabric *fabric = desired->fabric;
    gl_end_id from = gl_end_of_lid(fabric, slid);
    gl_end_id to = gl_end_of_lid(fabric, dlid);
    unsigned sl = from == GL_NONE || to == GL_NONE
                      ? gl_pair_sl(desired->routing, 0, 0)
                      : gl_pair_sl(desired->routing, fabric->ends[from].sw,
                                   fabric->ends[to].sw);

    return desired->options.class_of_sl
               ? sl
               : sl + wish % desired->routing->n_classes;
}
