/* Makes whole, safe trees of wished-for routes, in the layers that pairs keep.
 */
#include "repair.h"
#include "route/balance/balance.h"
#include "route/layout/grid.h"
#include "route/layout/pairs.h"
#include "route/layout/untangle.h"
#include "route/trees/fit.h"
#include "route/trees/settle.h"
#include "route/trees/tally.h"

void gl_keep_sls(struct gl_run *run, struct gl_past *past)
{
    if (past->fold == GL_FOLD_BY_AXIS)
        gl_recall_axes(run, past->history, past->numbers);
    past->n_reassigned = gl_recall_layers(run, past->history, past->numbers);
}

static bool has_open_pairs(const struct gl_run *run)
{
    uint32_t n = run->graph->n_switches;

    for (gl_switch_id a = 0; a < n; a++) {
        const uint8_t *hops = gl_hops_to(run->graph->hops, a);
        const uint8_t *layer = gl_layers_with(run, a);
        uint32_t n_open = 0;

        for (gl_switch_id b = 0; b < n; b++)
            n_open += (layer[b] == GL_NO_SL) & (hops[b] != GL_NO_HOPS);
        if (n_open > (layer[a] == GL_NO_SL))
            return true;
    }
    return false;
}

/* Unroutes the switches whose paths do not fit or are longer than the base's.
 */
static void follow_base(struct gl_run *run, const struct gl_tree *tree)
{
    struct gl_view *view = &run->view;

    gl_view_open(view, gl_base(run, 0, tree->root));
    for (gl_switch_id sw = 0; sw < run->graph->n_switches; sw++)
        view->price[sw] = view->length[sw];
    gl_view_open(view, tree);
    for (gl_switch_id sw = 0; sw < run->graph->n_switches; sw++)
        if ((float)view->length[sw] > view->price[sw])
            tree->exits[sw] = GL_NO_EXIT;
    gl_view_open(view, tree);
    gl_trim(run);
}

static bool follow_bases(struct gl_run *run, const struct gl_forest *forest)
{
    for (uint32_t i = 0; i < forest->n_trees; i++)
        follow_base(run, &forest->trees[i]);
    gl_sum_loads(run, forest);
    return gl_settle(run, forest);
}

/* Starts the bases over, without the turns that earlier detours took. */
static bool go_round_breaks(struct gl_run *run, struct gl_past *past)
{
    if (!gl_wish_grid(run, run->n_layers, true))
        return false;
    gl_keep_sls(run, past);
    gl_run_ration_rescues(run, 1);
    run->is_thrifty = true;
    if (!gl_fit_with_span(run, &run->bases) || !gl_settle(run, &run->bases))
        return false;
    run->is_thrifty = false;

    const struct gl_balancing relief = {
        .after_fault = true,
        .overload = GL_BUSY * gl_mean_load(run->graph, run->load)};

    return gl_balance(run, &run->bases, &relief);
}

static bool settle(struct gl_run *run, struct gl_past *past,
                   const struct gl_forest *forest)
{
    if (!gl_layers_follow_datelines(run))
        return gl_settle(run, forest);
    run->when_stuck = GL_EVICT;
    if (!gl_untangling_rounds(run->graph))
        gl_run_ration_rescues(run, GL_SHARE_BEFORE_ROUNDING);
    if (!gl_settle(run, forest))
        return false;
    run->when_stuck = GL_PERSIST;
    return gl_forest_is_whole(run->graph, &run->bases) ||
           (go_round_breaks(run, past) && follow_bases(run, forest));
}

bool gl_mend(struct gl_run *run, struct gl_past *past,
             const struct gl_forest *forest, double tolerable_stretch,
             unsigned attempt)
{
    struct gl_pairing pairing = {.detours = true};
    gl_states span_layers = run->span_layers;

    if (run->n_layers == 1)
        gl_run_fill_layers(run, 0);
    if (!gl_fit_with_span(run, forest))
        return false;
    if (has_open_pairs(run)) {
        if (!gl_place_pairs(run, &pairing))
            return false;
        gl_trim_forest(run, forest);
    }
    if (!settle(run, past, forest))
        return false;
    if (!gl_untangling_rounds(run->graph) ||
        gl_run_stretch(run, &run->bases) < tolerable_stretch)
        return true;
    run->span_layers = span_layers;
    return gl_untangle(run, attempt) && follow_bases(run, forest);
}
