/* Turns a plan's bases into balanced rows for every LID. */
#include "base/util.h"
#include "plans.h"
#include "route/balance/balance.h"
#include "route/balance/multipath.h"
#include "route/balance/rows.h"
#include "route/trees/fit.h"
#include "route/trees/tally.h"

/* Times the mean load. */
#define HOT_SPOT 2.0

/* While there is one tree to a switch, pairs can still change layers to get off
 * the busiest arcs.  That is worth one more VL, but not a first one. */
static bool relieve_bases(struct gl_run *run)
{
    enum { FEW_LAYERS = 4, MOST_SWITCHES = 2500 };
    unsigned n_layers = run->n_layers, n_used = gl_run_count_layers(run);
    bool irregular = run->graph->shape->kind == GL_SHAPE_IRREGULAR;

    if (n_used == 1 || run->in_dimension_order ||
        (run->graph->n_switches > MOST_SWITCHES && irregular))
        return true;
    run->n_layers =
        GL_MIN(n_layers, n_used + (irregular && n_used < FEW_LAYERS));
    gl_sum_loads(run, &run->bases);

    struct gl_balancing goal = {.overload = GL_BUSY *
                                            gl_mean_load(run->graph, run->load),
                                .relayer = true};
    bool ok = goal.overload == 0 || (gl_balance(run, &run->bases, &goal) &&
                                     gl_fit_forest(run, &run->bases, NULL));

    run->n_layers = n_layers;
    return ok;
}

/* Where paths detour anyway, a few more hops are better than a hot spot. */
static bool cool_hot_spots(struct gl_run *run)
{
    struct gl_balancing goal = {.overload = HOT_SPOT *
                                            gl_mean_load(run->graph, run->load),
                                .after_fault = true};

    return gl_peak_load(run->graph, run->load) <= goal.overload ||
           gl_balance(run, &run->rows, &goal);
}

bool gl_finish(struct gl_layout *layout)
{
    struct gl_run *run = layout->run;
    unsigned n_variants = GL_MIN(run->task->most_lids, GL_MAX_VARIANTS);
    bool by_spines = run->graph->shape->kind == GL_SHAPE_TREE;

    if (layout->balanced)
        return true;
    layout->balanced = true;
    if (!by_spines && run->n_variants == 1 && !relieve_bases(run))
        return false;
    if (n_variants > 1 && !by_spines) {
        run->layers->patience = GL_PATIENT;
        gl_run_add_variants(run, n_variants);
        if (!gl_diversify(run))
            return false;
    }
    gl_clear_loads(run);
    return gl_fill_rows(run, &run->rows) &&
           (layout->stretch == 1 || by_spines || cool_hot_spots(run));
}
