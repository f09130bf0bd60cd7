/* From the bases to a balanced tree for every LID. */
#include <string.h>

#include "balance.h"
#include "base/util.h"
#include "route/trees/run.h"
#include "route/trees/tally.h"
#include "rows.h"
#include "spines.h"

/* A tree's rotation is disturbed only for arcs this far above the bound. */
#define TOLERABLE_PEAK 1.09

enum { FULLY_BALANCED_TREE = 2500000 }; /* LIDs times arcs. */

/* In larger grids, whatever their LMC, rows stay copies of bases that are in
 * dimension order, or whose peak is within so many times the mean load. */
enum { BALANCED_GRID_ENTRIES = 20000000 };
#define NEARLY_EVEN 1.2

static void copy_base(const struct gl_run *run, const struct gl_tree *row)
{
    const struct gl_tree *base =
        gl_base(run, row->variant % run->n_variants, row->root);

    if (row->exits != base->exits)
        memcpy(row->exits, base->exits, run->graph->n_switches);
}

/* The part of 'forest' that hosts' base LIDs, or their other LIDs, make up. */
static struct gl_forest select_rows(const struct gl_forest *forest,
                                    bool base_lids, struct gl_tree *room)
{
    struct gl_forest part = {room, 0};

    for (uint32_t i = 0; i < forest->n_trees; i++)
        if (forest->trees[i].weight > 0 &&
            (forest->trees[i].offset == 0) == base_lids)
            room[part.n_trees++] = forest->trees[i];
    return part;
}

/* Dimension order is as even as it gets, unless LMC mixes orders. */
static bool is_even_already(const struct gl_run *run)
{
    const struct gl_graph *graph = run->graph;

    if ((uint64_t)graph->n_switches * run->rows.n_trees <=
        BALANCED_GRID_ENTRIES)
        return run->in_dimension_order && run->task->most_lids == 1;
    return run->in_dimension_order ||
           (graph->shape->kind == GL_SHAPE_GRID &&
            gl_peak_load(graph, run->load) <=
                NEARLY_EVEN * gl_mean_load(graph, run->load));
}

/* The mean load over rate of all arcs, or of the busiest leaf's. */
static double least_peak(const struct gl_run *run)
{
    const struct gl_graph *graph = run->graph;
    double peak = gl_mean_load(graph, run->load);

    for (gl_switch_id sw = 0; sw < graph->n_switches; sw++) {
        double load = 0, rate = 0;

        GL_FOR_EACH_ARC (arc, graph, sw) {
            load += run->load[arc];
            rate += 1 / graph->slowness[arc];
        }
        if (rate > 0 && graph->shape->level[sw] == 0)
            peak = GL_MAX(peak, load / rate);
    }
    return peak;
}

bool gl_even_out(struct gl_run *run, const struct gl_forest *forest)
{
    struct gl_balancing goal = {0};

    if (run->graph->shape->kind == GL_SHAPE_TREE)
        goal.overload = TOLERABLE_PEAK * least_peak(run);

    /* Moving idle paths too finds more, where that is affordable. */
    if (gl_peak_load(run->graph, run->load) > goal.overload &&
        (uint64_t)forest->n_trees * run->graph->n_arcs < FULLY_BALANCED_TREE)
        goal.overload = 0;
    return gl_balance(run, forest, &goal);
}

static bool spread(struct gl_run *run, const struct gl_forest *part)
{
    if (run->graph->shape->kind == GL_SHAPE_TREE) {
        for (uint32_t i = 0; i < part->n_trees; i++)
            copy_base(run, &part->trees[i]);
        if (!gl_spread_over_spines(run, part))
            return false;
    } else {
        gl_add_loads(run, part);
    }
    return is_even_already(run) || gl_even_out(run, part);
}

bool gl_fill_rows(struct gl_run *run, const struct gl_forest *forest)
{
    struct gl_tree *room =
        GL_NEW(&run->memory, forest->n_trees, struct gl_tree);
    bool by_spines = run->graph->shape->kind == GL_SHAPE_TREE;

    if (!room)
        return false;
    for (uint32_t i = 0; i < forest->n_trees; i++)
        if (!by_spines || forest->trees[i].weight == 0)
            copy_base(run, &forest->trees[i]);

    /* Most clients use only base LIDs, so those are balanced on their own. */
    for (int base_lids = 1; base_lids >= 0; base_lids--) {
        struct gl_forest part = select_rows(forest, base_lids, room);

        if (part.n_trees && !spread(run, &part))
            return false;
    }
    return true;
}
