/* Chooses between a fresh layout and a repair that keeps the SLs. */
#include <math.h>

#include "base/parallel.h"
#include "base/util.h"
#include "route/balance/estimate.h"
#include "route/layout/fresh.h"
#include "route/repair/repair.h"
#include "route/tables/export.h"
#include "route/tables/ledger.h"

/* Tables stay as they are unless others are this much better. */
#define WORTH_A_CHANGE 1.005

/* A patch that raises the peak load this much gets a rival. */
#define HOT_PATCH 1.4

/* Starting threads costs more than they save on smaller tables. */
enum { THREADED_ENTRIES = 100000 };

struct choice {
    struct gl_task task;
    const struct gl_previous *previous;
    struct gl_route_report *report;
    struct gl_past past;
    struct gl_recall recall;
    bool has_last;
};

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

static void set_task(struct gl_task *task, const struct gl_fabric *fabric,
                     const struct gl_route_options *options)
{
    task->options = *options;
    task->options.vls = GL_MIN(GL_MAX(options->vls, 1), GL_MAX_VLS);
    task->options.threads = options->threads
                                ? GL_MIN(options->threads, GL_MAX_THREADS)
                                : gl_available_cores();
    if ((uint64_t)fabric->n_switches * fabric->n_rows < THREADED_ENTRIES)
        task->options.threads = 1;
    task->options.may_fold |= options->max_sls <= 1;
    task->budget = divide_vls(&task->options);
    task->most_lids = 1;
    for (gl_end_id id = 0; id < fabric->n_ends; id++)
        if (fabric->ends[id].port)
            task->most_lids = GL_MAX(task->most_lids, fabric->ends[id].n_lids);
}

/* Clients may hold any SL if the routes allowed it, so that stays, unless most
 * of the fabric is new and nobody is known to rely on it. */
static bool must_stay_on_one_sl(const struct choice *choice)
{
    uint32_t n = choice->task.graph.n_switches, n_known = 0;

    for (gl_switch_id sw = 0; sw < n; sw++)
        n_known += choice->past.numbers[sw] != GL_NONE;
    return choice->past.history->safe_on_any_sl &&
           (choice->task.options.keep_any_sl || 2 * n_known >= n);
}

static void study_history(struct choice *choice)
{
    const struct gl_task *task = &choice->task;
    struct gl_past *past = &choice->past;
    bool one_sl = task->budget.n_sls == 1 || must_stay_on_one_sl(choice);

    past->fold = past->history->fold;
    if (one_sl && past->fold == GL_FOLD_BY_TURN)
        choice->task.options.may_fold = true;
    if (!task->options.may_fold || task->budget.n_lanes < 2 ||
        (past->fold == GL_FOLD_BY_TURN && !one_sl) ||
        (past->fold == GL_FOLD_BY_AXIS && task->budget.n_sls == 1))
        past->fold = GL_FOLD_NONE;
    past->n_layers = one_sl ? 1 : gl_layers_for(task, past->fold);
}

/* Whether some pair, perhaps one that is away, has a layer past the first. */
static bool has_other_sls(const struct choice *choice)
{
    const struct gl_past *past = &choice->past;
    size_t n = past->history->n_switches;
    bool seen[UINT8_MAX + 1] = {0}, has_other = false;

    for (size_t pair = 0; past->n_layers > 1 && pair < n * n; pair++)
        seen[past->history->sls[pair]] = true;
    for (unsigned sl = 0; sl < GL_N_SLS; sl++) {
        uint8_t layer =
            gl_layer_of_sl(&choice->task.budget, past->n_layers, sl);

        has_other |= seen[sl] && layer && layer != GL_NO_SL;
    }
    return has_other;
}

/* Whether 'fresh' gives every pair the SL that it has, if that still exists. */
static bool keeps_sls(struct choice *choice, const struct gl_run *fresh)
{
    struct gl_past *past = &choice->past;
    uint32_t n = choice->task.graph.n_switches;
    unsigned n_layers = GL_MAX(past->n_layers, fresh->n_layers);

    if (past->n_layers == 1 && gl_run_count_layers(fresh) > 1 &&
        must_stay_on_one_sl(choice))
        return false;
    past->n_reassigned = 0;
    for (gl_switch_id a = 0; a < n; a++) {
        const uint8_t *layers = gl_layers_with(fresh, a);

        for (gl_switch_id b = 0; past->numbers[a] != GL_NONE && b < a; b++) {
            if (past->numbers[b] == GL_NONE)
                continue;

            uint8_t sl =
                past->history
                    ->sls[(size_t)past->numbers[a] * past->history->n_switches +
                          past->numbers[b]];
            uint8_t kept = gl_layer_of_sl(&choice->task.budget, n_layers, sl);

            if (kept == GL_NO_SL)
                past->n_reassigned += sl != GL_NO_SL;
            else if (kept != (layers[b] == GL_NO_SL ? 0 : layers[b]))
                return false;
        }
    }
    return true;
}

/* Returns 'kept' unless 'other' is clearly better, and its bandwidth. */
static struct gl_run *better(struct gl_run *kept, struct gl_run *other,
                             double *bandwidth, bool *is_other)
{
    double rival = other ? gl_estimate_bandwidth(other) : -1;

    *bandwidth = kept ? gl_estimate_bandwidth(kept) : -1;
    *is_other = rival > *bandwidth * WORTH_A_CHANGE;
    if (*bandwidth < 0 || rival < 0) {
        gl_run_free(kept);
        gl_run_free(other);
        return NULL;
    }
    if (!*is_other) {
        gl_run_free(other);
        return kept;
    }
    gl_run_free(kept);
    *bandwidth = rival;
    return other;
}

static struct gl_run *lay_out_on_kept_sls(struct choice *choice,
                                          const struct gl_run *fresh,
                                          struct gl_task *one_sl)
{
    struct gl_route_report unused = {0};

    if (choice->past.n_layers > 1)
        return gl_repair_fresh(&choice->task, &choice->past, fresh);
    *one_sl = choice->task;
    one_sl->budget.n_sls = 1;
    return gl_lay_out(one_sl, &unused);
}

/* After a restart, or when parts have come back. */
static struct gl_run *reconsider(struct choice *choice, struct gl_task *one_sl)
{
    struct gl_route_report advice = {0};
    struct gl_run *fresh = gl_lay_out(&choice->task, &advice);

    if (!fresh || keeps_sls(choice, fresh)) {
        *choice->report = advice;
        choice->has_last = false;
        return fresh;
    }

    double at_best = gl_estimate_bandwidth(fresh), bandwidth;
    struct gl_run *other = lay_out_on_kept_sls(choice, fresh, one_sl);

    gl_run_free(fresh);

    struct gl_run *run =
        choice->has_last
            ? gl_repair_last(&choice->task, &choice->past, &choice->recall)
            : gl_repair_stored(&choice->task, &choice->past);

    bool is_other;

    run = better(run, other, &bandwidth, &is_other);
    if (at_best < 0) {
        gl_run_free(run);
        return NULL;
    }
    choice->has_last &= !is_other;
    choice->report->kept_sl_cost = GL_MAX(1 - bandwidth / at_best, 0);
    return run;
}

/* Routes that are safe on any SL let each pair keep its own, as long as that
 * is in the class of a pair that asks for none. */
static void restore_sls(const struct choice *choice, struct gl_routing *routing)
{
    const struct gl_past *past = &choice->past;
    const struct gl_budget *budget = &choice->task.budget;
    size_t n = routing->n_switches;
    bool stays[UINT8_MAX + 1] = {0};

    for (unsigned sl = budget->first; sl + budget->n_classes <= GL_N_SLS; sl++)
        stays[sl] = gl_vl_of(routing->sl2vl, sl) != GL_DROP_VL &&
                    (budget->class_of_sl
                         ? gl_vl_of(budget->class_of_sl, sl) ==
                               gl_vl_of(budget->class_of_sl, budget->first)
                         : sl % budget->n_classes == 0) &&
                    (choice->task.options.max_sls != 1 || sl == budget->first);
    choice->report->pairs_reassigned = 0;
    for (gl_switch_id a = 0; a < n; a++) {
        for (gl_switch_id b = 0; past->numbers[a] != GL_NONE && b < n; b++) {
            uint8_t sl =
                past->numbers[b] == GL_NONE
                    ? GL_NO_SL
                    : past->history->sls[(size_t)past->numbers[a] *
                                             past->history->n_switches +
                                         past->numbers[b]];

            if (stays[sl])
                routing->sls[a * n + b] = sl;
            else
                choice->report->pairs_reassigned += sl != GL_NO_SL && a < b;
        }
    }
}

static struct gl_routing *conclude(struct choice *choice, struct gl_run *run)
{
    if (run)
        run->other_sls_in_use = has_other_sls(choice);
    choice->report->pairs_reassigned = choice->past.n_reassigned;

    struct gl_routing *routing = gl_export(
        run, choice->has_last ? &choice->recall : NULL, choice->report);

    if (routing && choice->past.n_layers == 1 && routing->safe_on_any_sl &&
        choice->report->n_sls == routing->n_classes)
        restore_sls(choice, routing);
    return routing;
}

/* The thorough repair rebuilds the layers, which can open a way round a hot
 * spot that a patch does not find. */
static struct gl_routing *repair(struct choice *choice)
{
    const struct gl_recall *recall = &choice->recall;
    const struct gl_fabric *fabric = choice->task.graph.fabric;
    struct gl_route_report of_patch = {0};
    struct gl_routing *patched, *thorough = NULL;

    if (!gl_patch(&choice->task, &choice->past, recall, &of_patch, &patched))
        return NULL;

    double peak = patched ? gl_peak_of_cables(fabric, patched) : INFINITY;

    if (!patched ||
        peak > HOT_PATCH * gl_peak_of_cables(recall->fabric, recall->routing)) {
        thorough = conclude(
            choice, gl_repair_last(&choice->task, &choice->past, recall));
        if (!thorough || gl_peak_of_cables(fabric, thorough) <= peak) {
            gl_routing_free(patched);
            return thorough;
        }
    }
    gl_routing_free(thorough);
    *choice->report = of_patch;
    return patched;
}

static struct gl_routing *route_again(struct choice *choice,
                                      struct gl_arena *memory)
{
    const struct gl_fabric *fabric = choice->task.graph.fabric;
    const struct gl_previous *previous = choice->previous;
    struct gl_task one_sl;

    choice->past.history = previous->history;
    choice->past.numbers = gl_recall_numbers(previous->history, fabric, memory);
    choice->has_last = previous->routing != NULL;
    if (!choice->past.numbers ||
        (choice->has_last &&
         !gl_recall_init(&choice->recall, fabric, previous->fabric,
                         previous->routing, memory)))
        return NULL;
    study_history(choice);
    if (!choice->has_last || choice->recall.has_gained)
        return conclude(choice, reconsider(choice, &one_sl));
    return repair(choice);
}

struct gl_routing *
gl_route(const struct gl_fabric *fabric, const struct gl_hops *hops,
         const struct gl_shape *shape, const struct gl_route_options *options,
         const struct gl_previous *previous, struct gl_route_report *report,
         struct gl_error *err)
{
    struct choice choice = {.previous = previous, .report = report};
    struct gl_arena memory = {0};
    struct gl_routing *routing = NULL;

    *report = (struct gl_route_report){0};
    set_task(&choice.task, fabric, options);
    if (gl_graph_init(&choice.task.graph, fabric, hops, shape, &memory))
        routing =
            previous && previous->history
                ? route_again(&choice, &memory)
                : gl_export(gl_lay_out(&choice.task, report), NULL, report);
    gl_arena_release(&memory);
    if (!routing)
        gl_fail_memory(err, "routing");
    return routing;
}
