/* Sets the task, and passes it through the rooms. */
#include <string.h>

#include "base/parallel.h"
#include "base/util.h"
#include "route/balance/jobs.h"
#include "route/graph/drain.h"
#include "route/graph/roots.h"
#include "route/layout/fresh.h"
#include "route/repair/idle.h"
#include "route/repair/repair.h"
#include "route/repair/rivals.h"
#include "route/tables/export.h"

static const struct gl_site no_site;

static struct gl_budget divide_vls(const struct gl_route_options *options)
{
    unsigned vls = options->vls, n_classes = 1;
    unsigned first_vl = options->first_vl < vls ? options->first_vl : 0;
    gl_sl2vl class_of_sl = options->max_sls > 1 ? 0 : options->class_of_sl;
    unsigned most = class_of_sl ? GL_MAX_VLS : GL_MAX_CLASSES;

    for (unsigned more = 2; more <= GL_MIN(options->classes, most); more++)
        if (GL_ROUND_UP(first_vl, more) + more <= vls)
            n_classes = more;

    unsigned first = GL_ROUND_UP(first_vl, n_classes);
    unsigned n_sls = (GL_N_SLS - first) / n_classes;

    return (struct gl_budget){
        .first = first,
        .n_classes = n_classes,
        .n_lanes = (vls - first) / n_classes,
        .n_sls = GL_MIN(n_sls, GL_MAX(options->max_sls, 1)),
        .class_of_sl = class_of_sl,
    };
}

static bool set_task(struct gl_task *task, struct gl_graph graphs[2],
                     const struct gl_fabric *fabric, const struct gl_hops *hops,
                     const struct gl_shape *shape, struct gl_arena *memory)
{
    struct gl_route_options *options = &task->options;

    options->vls = GL_MIN(GL_MAX(options->vls, 1), GL_MAX_VLS);
    options->threads = options->threads
                           ? GL_MIN(options->threads, GL_MAX_THREADS)
                           : gl_available_cores();
    if ((uint64_t)fabric->n_switches * fabric->n_rows < GL_THREADED_ENTRIES)
        options->threads = 1;
    options->may_fold |= options->max_sls <= 1;
    task->budget = divide_vls(options);
    task->graph = task->graph_by_cable = &graphs[0];
    shape = gl_shape_under_roots(fabric, hops, shape, options->site, memory);
    if (!shape ||
        !gl_demand_init(&task->demand, fabric, options->site, memory) ||
        !gl_graph_init(&graphs[0], fabric, hops, shape, options->site, false,
                       memory))
        return false;
    if (graphs[0].n_arcs == graphs[0].n_links)
        return true;
    task->graph_by_cable = &graphs[1];
    return gl_graph_init(&graphs[1], fabric, hops, shape, options->site, true,
                         memory);
}

static struct gl_task on_one_sl(const struct gl_task *task, bool may_fold)
{
    struct gl_task narrow = *task;

    narrow.budget.n_sls = 1;
    narrow.options.may_fold |= may_fold;
    return narrow;
}

/* Clients may hold any SL if the routes allowed it, so that stays, unless most
 * of the fabric is new and nobody is known to rely on it. */
static bool must_stay_on_one_sl(const struct gl_task *task,
                                const struct gl_past *past)
{
    return task->budget.n_sls > 1 && past->history->safe_on_any_sl &&
           (task->options.keep_any_sl ||
            2 * past->n_known >= task->graph->n_switches);
}

/* 'past' and 'recall' may be NULL. */
static struct gl_routing *conclude(struct gl_draft *draft,
                                   const struct gl_past *past,
                                   const struct gl_recall *recall,
                                   struct gl_route_report *report)
{
    if (!draft)
        return NULL;

    const struct gl_routing *last = recall ? recall->routing : NULL;
    struct gl_routing *routing = draft->routing;

    routing->n_idle_links = gl_count_idle_links(draft);
    routing->laid_out_unevenness = gl_unevenness(draft);
    routing->laid_out_stretch = gl_stretch(draft, &draft->rows);
    if (last && last->laid_out_unevenness > 0 && !recall->has_grown &&
        !recall->has_new_roles) {
        routing->laid_out_unevenness =
            GL_MIN(routing->laid_out_unevenness, last->laid_out_unevenness);
        routing->laid_out_stretch =
            GL_MIN(routing->laid_out_stretch, last->laid_out_stretch);
    }
    return gl_export(
        gl_draft_if(draft,
                    gl_route_jobs(draft, recall ? &recall->demand : NULL)),
        past, report);
}

static struct gl_routing *route_again(const struct gl_task *unbound,
                                      const struct gl_previous *previous,
                                      struct gl_route_report *report,
                                      struct gl_arena *memory)
{
    struct gl_past past;
    struct gl_recall found;
    const struct gl_recall *recall = previous->routing ? &found : NULL;

    if (!gl_past_init(&past, previous->history, unbound->graph->fabric,
                      memory) ||
        (recall && !gl_recall_init(&found, unbound, previous, memory)))
        return NULL;

    const struct gl_task bound =
        on_one_sl(unbound, past.history->fold == GL_FOLD_BY_TURN);
    const struct gl_task any_sl = on_one_sl(unbound, true);
    const struct gl_task *task =
        must_stay_on_one_sl(unbound, &past) ? &bound : unbound;

    gl_past_find_scheme(&past, task);
    return conclude(
        gl_route_again(task, unbound, &any_sl, &past, recall, report), &past,
        recall, report);
}

static struct gl_routing *
route(const struct gl_fabric *fabric, const struct gl_hops *hops,
      const struct gl_shape *shape, const struct gl_route_options *options,
      const struct gl_previous *previous, struct gl_route_report *report,
      struct gl_arena *memory)
{
    struct gl_task task = {.options = *options};
    struct gl_graph graphs[2];

    if (!set_task(&task, graphs, fabric, hops, shape, memory))
        return NULL;
    return previous->history
               ? route_again(&task, previous, report, memory)
               : conclude(gl_lay_out(&task, report), NULL, NULL, report);
}

/* All but the numbers of channels is the same in both fabrics. */
static bool renumber_channels(struct gl_routing *routing,
                              const struct gl_fabric *part,
                              const struct gl_fabric *whole)
{
    const uint8_t *axes = routing->axis_of_channel;

    for (gl_switch_id sw = 0; sw < part->n_switches; sw++) {
        gl_channel_id *up = &routing->multicast_parent[sw];

        if (*up != GL_NONE)
            *up = gl_channel_at(whole, sw, part->channels[*up].from_port);
    }
    if (!axes)
        return true;
    routing->axis_of_channel =
        GL_NEW_UNSET(&routing->memory, whole->n_channels, uint8_t);
    for (gl_channel_id ch = 0;
         routing->axis_of_channel && ch < part->n_channels; ch++)
        routing->axis_of_channel[gl_channel_at(whole, part->channels[ch].from,
                                               part->channels[ch].from_port)] =
            axes[ch];
    return routing->axis_of_channel != NULL;
}

/* A drained cable is routed round just like a lost one. */
static struct gl_routing *route_without(const struct gl_fabric *whole,
                                        const bool *cables,
                                        const struct gl_route_options *options,
                                        const struct gl_previous *previous,
                                        struct gl_route_report *report,
                                        struct gl_arena *memory,
                                        struct gl_error *err)
{
    struct gl_fabric *part =
        gl_fabric_without(whole, &(struct gl_outage){.channels = cables}, err);
    struct gl_hops *hops =
        part ? gl_hops_create(part, GL_MAX(options->threads, 1), err) : NULL;
    struct gl_shape *shape = hops ? gl_shape_find(part, hops, err) : NULL;
    struct gl_routing *routing =
        shape ? route(part, hops, shape, options, previous, report, memory)
              : NULL;

    if (routing && !renumber_channels(routing, part, whole)) {
        gl_routing_free(routing);
        routing = NULL;
    }
    if (shape && !routing)
        gl_fail_memory(err, "routing");
    gl_shape_free(shape);
    gl_hops_free(hops);
    gl_fabric_free(part);
    return routing;
}

struct gl_routing *
gl_route(const struct gl_fabric *fabric, const struct gl_hops *hops,
         const struct gl_shape *shape, const struct gl_route_options *options,
         const struct gl_previous *previous, struct gl_route_report *report,
         struct gl_error *err)
{
    struct gl_route_options wanted = *options;
    struct gl_previous before = previous ? *previous : (struct gl_previous){0};
    struct gl_arena memory = {0};
    struct gl_routing *routing = NULL;
    uint32_t n_drained;

    *report = (struct gl_route_report){0};
    wanted.site = wanted.site ? wanted.site : &no_site;
    before.site = before.site ? before.site : &no_site;

    const bool *drained =
        gl_find_drained_cables(fabric, wanted.site, &n_drained, &memory);

    if (n_drained)
        routing = route_without(fabric, drained, &wanted, &before, report,
                                &memory, err);
    else if (!drained || !(routing = route(fabric, hops, shape, &wanted,
                                           &before, report, &memory)))
        gl_fail_memory(err, "routing");
    gl_arena_release(&memory);
    return routing;
}
