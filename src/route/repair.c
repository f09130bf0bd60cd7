#include "repair.h"

#include <string.h>

#include "base/util.h"

/* A repair relieves only arcs that it loads this far above the last peak. */
#define OVERLOAD 1.1

enum { PASSES = 6 };

static struct gl_run *start(const struct gl_task *task,
                            const struct gl_past *past)
{
    struct gl_run *run =
        gl_run_create(task, "repair", past->fold, past->n_layers);

    if (run && past->fold == GL_FOLD_BY_AXIS)
        gl_recall_axes(run, past->history, past->numbers);
    return run;
}

static void keep_sls(struct gl_run *run, struct gl_past *past)
{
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

/* Makes whole, safe trees of the wishes in 'forest'. */
static bool mend(struct gl_run *run, const struct gl_forest *forest)
{
    struct gl_pairing pairing = {.detours = true};

    if (run->n_layers == 1)
        gl_run_fill_layers(run, 0);
    if (!gl_fit_with_span(run, forest))
        return false;
    if (has_open_pairs(run)) {
        if (!gl_place_pairs(run, &pairing))
            return false;
        gl_trim_forest(run, forest);
    }
    return gl_settle(run, forest);
}

static struct gl_run *conclude(struct gl_run *run, bool ok)
{
    if (ok)
        return run;
    gl_run_free(run);
    return NULL;
}

/* Splits the rows into those with a past, or that are bases, and the new. */
static bool split_rows(struct gl_run *run, const struct gl_recall *recall,
                       struct gl_forest *known, struct gl_forest *added)
{
    *known = *added = (struct gl_forest){0};
    known->trees = GL_NEW(&run->memory, run->rows.n_trees, struct gl_tree);
    added->trees = GL_NEW(&run->memory, run->rows.n_trees, struct gl_tree);
    for (uint32_t row = 0; !run->memory.failed && row < run->rows.n_trees;
         row++) {
        const struct gl_tree *tree = &run->rows.trees[row];
        bool is_known = tree->exits == gl_base(run, 0, tree->root)->exits ||
                        recall->old_row[row] != GL_NONE;
        struct gl_forest *part = is_known ? known : added;

        part->trees[part->n_trees++] = *tree;
    }
    return !run->memory.failed;
}

/* Groups that had room keep it. */
static void keep_multicast_room(struct gl_run *run,
                                const struct gl_routing *last)
{
    GL_FOR_EACH_BIT (sl, last->multicast_sls & run->task->options.multicast_sls)
        run->span_layers |= gl_state_of_layer(
            gl_layer_of_sl(&run->task->budget, run->n_layers,
                           sl - sl % run->task->budget.n_classes));
}

struct gl_run *gl_repair_last(const struct gl_task *task, struct gl_past *past,
                              const struct gl_recall *recall, bool rebalance)
{
    struct gl_run *run = start(task, past);
    struct gl_forest known, added;

    if (!run || !gl_recall_routes(run, recall) ||
        !split_rows(run, recall, &known, &added))
        return conclude(run, false);
    keep_sls(run, past);
    keep_multicast_room(run, recall->routing);
    if (!mend(run, &known))
        return conclude(run, false);
    gl_run_sum_loads(run, &known);

    struct gl_balancing relief = {
        &known, PASSES,
        rebalance ? 0 : OVERLOAD * GL_MAX(recall->routing->peak_load, 1)};

    if ((rebalance || recall->has_lost) && !gl_balance(run, &relief))
        return conclude(run, false);
    return conclude(run, gl_fill_rows(run, &added));
}

struct gl_run *gl_repair_stored(const struct gl_task *task,
                                struct gl_past *past)
{
    struct gl_run *run = start(task, past);

    if (!run)
        return NULL;
    keep_sls(run, past);
    gl_recall_bases(run, past->history, past->numbers);
    if (!mend(run, &run->bases))
        return conclude(run, false);
    memset(run->load, 0, run->graph->n_arcs * sizeof(*run->load));
    return conclude(run, gl_fill_rows(run, &run->rows));
}

struct gl_run *gl_repair_fresh(const struct gl_task *task, struct gl_past *past,
                               const struct gl_run *fresh)
{
    size_t n = task->graph.n_switches;
    struct gl_run *run = start(task, past);

    if (!run)
        return NULL;
    for (uint32_t row = 0; row < run->rows.n_trees; row++)
        memcpy(run->rows.trees[row].exits, fresh->rows.trees[row].exits, n);
    for (size_t pair = 0; pair < n * n; pair++)
        if (fresh->routing->sls[pair] < run->n_layers)
            run->routing->sls[pair] = fresh->routing->sls[pair];
    memcpy(run->spans, fresh->spans, task->graph.n_arcs * sizeof(*run->spans));
    keep_sls(run, past);
    if (!mend(run, &run->rows))
        return conclude(run, false);
    gl_run_sum_loads(run, &run->rows);
    return conclude(
        run, gl_balance(run, &(struct gl_balancing){&run->rows, PASSES, 0}));
}
