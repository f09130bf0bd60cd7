#include "recompute.h"

#include <math.h>

#include "base/util.h"
#include "idle.h"
#include "repair.h"
#include "route/balance/estimate.h"
#include "route/layout/finish.h"
#include "route/layout/fresh.h"
#include "route/layout/grid.h"

/* How much lower a recomputation's peak must be for the entries that it moves,
 * and for other lanes too; or, at the same peak, how much higher its bandwidth.
 * Set by bench/trial torus:12x12 cut cut back. */
#define WORTH 1.15
#define WORTH_OTHER_LANES 1.5
#define WORTH_IN_BANDWIDTH 1.015

/* Giving up per-pair layers changes every lane, and drops packets for a moment.
 * A jam that ends on the escape tree mostly stays below this. */
#define WORTH_A_HALT 4

/* The stretch that may stay when cables return. */
#define LEFTOVER_STRETCH 0.002

struct comparison {
    const struct gl_task *task;
    const struct gl_past *past;
    struct gl_draft *best; /* NULL once memory has run out. */
    bool is_repair;
};

static double peak_of(const struct gl_draft *draft)
{
    return gl_forest_is_whole(draft->graph, &draft->rows)
               ? gl_peak_load(&draft->loads)
               : INFINITY;
}

/* There a layout that agrees with the past is close to the repair, so the last
 * detours are worth it. */
static bool has_one_layout(const struct gl_draft *draft)
{
    return draft->scheme.n_layers > 1 || gl_grid_is_whole(draft->graph->shape);
}

/* Returns 1 or 0, or -1 if memory ran out. */
static int beats(struct gl_draft *recomputed, struct gl_draft *best,
                 double margin)
{
    if (margin * peak_of(recomputed) < peak_of(best))
        return 1;
    if (margin != WORTH || peak_of(recomputed) > peak_of(best) ||
        peak_of(recomputed) == INFINITY)
        return 0;

    if (has_one_layout(best) && gl_stretch(best, &best->rows) > 1 &&
        gl_stretch(recomputed, &recomputed->rows) == 1)
        return 1;

    double offered = gl_estimate_bandwidth(recomputed);
    double held = gl_estimate_bandwidth(best);

    return offered < 0 || held < 0 ? -1 : offered > WORTH_IN_BANDWIDTH * held;
}

/* Takes 'recomputed', which wins if the best has 'margin' times its peak. */
static void compare_with(struct comparison *comparison,
                         struct gl_draft *recomputed, double margin)
{
    int verdict = recomputed && comparison->best
                      ? beats(recomputed, comparison->best, margin)
                      : -1;

    if (verdict)
        gl_draft_free(comparison->best);
    if (verdict != 1)
        gl_draft_free(recomputed);
    if (verdict) {
        comparison->best = verdict == 1 ? recomputed : NULL;
        comparison->is_repair = false;
    }
}

static struct gl_draft *finished(struct gl_layout layout)
{
    return gl_draft_if(layout.draft,
                       layout.draft && (layout.stretch == INFINITY ||
                                        gl_finish(&layout, true)));
}

/* A layout that knows nothing of the past may have to change the SL2VL tables,
 * but never an SL that a pair depends on. */
static void compare_with_fresh(struct comparison *comparison,
                               struct gl_draft *fresh)
{
    bool agrees = fresh && gl_agrees_with_past(fresh, comparison->past);

    if (fresh && !agrees && fresh->scheme.n_layers > 1)
        gl_draft_free(fresh);
    else if (fresh && fresh->scheme.fold == GL_FOLD_BY_TURN &&
             comparison->past->scheme.n_layers > 1)
        compare_with(comparison, fresh, WORTH_A_HALT);
    else
        compare_with(comparison, fresh, agrees ? WORTH : WORTH_OTHER_LANES);
}

static void recompute_on_kept_scheme(struct comparison *comparison)
{
    const struct gl_past *past = comparison->past;

    if (past->scheme.fold == GL_FOLD_BY_TURN)
        compare_with(comparison,
                     finished(gl_escape_strategy(
                         comparison->task, past->scheme,
                         gl_is_grid(comparison->task->graph), past)),
                     WORTH);
    else if (gl_layers_follow_datelines(comparison->best))
        compare_with(comparison,
                     finished(gl_round_breaks_strategy(
                         comparison->task, past->scheme.fold, past)),
                     WORTH);
}

static bool is_poor(const struct gl_draft *draft,
                    const struct gl_recall *recall, double margin)
{
    const struct gl_routing *last = recall ? recall->routing : NULL;
    double peak = peak_of(draft);

    if (!last || peak == INFINITY || recall->has_grown)
        return true;
    if (recall->n_gained && margin == WORTH &&
        gl_stretch(draft, &draft->rows) >
            last->laid_out_stretch +
                (has_one_layout(draft) && last->laid_out_stretch == 1
                     ? 0
                     : LEFTOVER_STRETCH))
        return true;
    if (recall->n_gained)
        return gl_unevenness(draft) > margin * last->laid_out_unevenness;

    /* Only a loss that made things worse is a reason to look further. */
    return gl_unevenness(draft) >
               margin * GL_BUSY * last->laid_out_unevenness &&
           peak > GL_OVERLOAD * last->peak_load;
}

static bool is_whole_tree(const struct gl_graph *graph)
{
    return gl_is_tree(graph) && !graph->shape->n_missing_links &&
           !graph->shape->n_thin_trunks;
}

/* Only a fresh layout gives a tree its rotation, for new hosts or once it is
 * whole again.  Then it moves no more than the faults did. */
static bool lacks_rotation(const struct gl_graph *graph,
                           const struct gl_recall *recall)
{
    return (recall->has_grown && gl_is_tree(graph)) ||
           (recall->n_gained && is_whole_tree(graph));
}

/* Routes on one lane are safe on the turns' old lanes too. */
static bool needs_no_lanes(const struct gl_draft *fresh,
                           const struct gl_past *past)
{
    return past->scheme.fold == GL_FOLD_BY_TURN &&
           fresh->scheme.fold == GL_FOLD_NONE && gl_count_layers(fresh) == 1;
}

/* Idle cables that draw traffic count as cables that have returned.  Returns
 * whether any did. */
static bool use_idle_links(struct comparison *comparison,
                           const struct gl_recall *recall)
{
    struct gl_route_report advice = {0};
    uint32_t n_idle = gl_count_idle_links(comparison->best);

    if (n_idle <= recall->routing->n_idle_links ||
        peak_of(comparison->best) == INFINITY)
        return false;
    comparison->best =
        gl_draft_if(comparison->best, gl_use_idle_links(comparison->best));
    if (!comparison->best || gl_count_idle_links(comparison->best) == n_idle)
        return false;
    if (!is_whole_tree(comparison->task->graph))
        return true;

    struct gl_draft *fresh = gl_lay_out(comparison->task, &advice);

    if (fresh && (!gl_agrees_with_past(fresh, comparison->past) ||
                  gl_count_idle_links(fresh) >= n_idle))
        gl_draft_free(fresh);
    else
        compare_with(comparison, fresh, 0);
    return true;
}

struct gl_draft *
gl_route_again(const struct gl_task *task, const struct gl_task *unbound,
               const struct gl_task *any_sl, const struct gl_past *past,
               const struct gl_recall *recall, struct gl_route_report *report)
{
    struct gl_route_report advice = {0};
    bool starts_over =
        !recall || recall->has_new_roles ||
        (!task->options.only_mends && lacks_rotation(task->graph, recall));
    struct gl_draft *fresh = starts_over ? gl_lay_out(unbound, &advice) : NULL;
    struct comparison comparison = {.task = task, .past = past};
    bool has_grown = past->n_known < task->graph->n_switches ||
                     (recall && (recall->has_grown || recall->has_new_roles));

    bool breaks_routes =
        recall && (recall->has_lost || recall->has_new_switches);

    if (starts_over && (!fresh || gl_agrees_with_past(fresh, past) ||
                        (recall && needs_no_lanes(fresh, past)))) {
        *report = advice;
        report->exceeds_mending = breaks_routes;
        return fresh;
    }

    double at_best = fresh && !recall ? gl_estimate_bandwidth(fresh) : 0;

    comparison.best = gl_repair(task, past, recall);
    comparison.is_repair = true;
    if (task->options.only_mends && !fresh && comparison.best &&
        peak_of(comparison.best) < INFINITY) {
        report->patched = true;
        return comparison.best;
    }

    bool has_woken =
        recall && comparison.best && use_idle_links(&comparison, recall);

    if (comparison.best &&
        (has_grown || is_poor(comparison.best, recall, WORTH))) {
        recompute_on_kept_scheme(&comparison);
        if (fresh && task == unbound) {
            compare_with_fresh(&comparison, fresh);
            fresh = NULL;
        } else if (comparison.best &&
                   (past->scheme.fold == GL_FOLD_BY_TURN
                        ? has_grown
                        : past->scheme.n_layers == 1 || has_grown ||
                              (recall && recall->n_gained))) {
            compare_with_fresh(&comparison, gl_lay_out(task, &advice));
        }
    }
    gl_draft_free(fresh);
    if (comparison.best && past->scheme.n_layers > 1 &&
        is_poor(comparison.best, recall, WORTH_OTHER_LANES))
        compare_with(&comparison, gl_lay_out(any_sl, &advice), WORTH_A_HALT);
    if (comparison.best && at_best != 0) {
        double bandwidth = gl_estimate_bandwidth(comparison.best);

        report->kept_sl_cost = GL_MAX(1 - bandwidth / at_best, 0);
        return gl_draft_if(comparison.best, bandwidth >= 0 && at_best >= 0);
    }
    report->patched = comparison.is_repair;
    report->exceeds_mending = breaks_routes && (!comparison.is_repair ||
                                                recall->n_gained || has_woken);
    return comparison.best;
}
