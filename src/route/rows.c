/* From the bases to a balanced tree for every LID. */
#include <string.h>

#include "base/util.h"
#include "run.h"

enum { PASSES = 6 };

void gl_copy_base(const struct gl_run *run, const struct gl_tree *row)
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

/* Dimension order is as even as it gets, unless links differ. */
static bool is_even_already(const struct gl_run *run)
{
    const struct gl_graph *graph = run->graph;

    if (!run->in_dimension_order || run->task->most_lids > 1)
        return false;
    for (gl_arc_id arc = 0; arc < graph->n_arcs; arc++)
        if (graph->arcs[arc].slowness != graph->arcs[0].slowness)
            return false;
    return true;
}

static bool spread(struct gl_run *run, const struct gl_forest *part)
{
    if (run->graph->shape->kind == GL_SHAPE_TREE) {
        for (uint32_t i = 0; i < part->n_trees; i++)
            gl_copy_base(run, &part->trees[i]);
        if (!gl_spread_over_spines(run, part))
            return false;
    } else {
        gl_run_add_loads(run, part);
    }
    return is_even_already(run) ||
           gl_balance(run,
                      &(struct gl_balancing){.forest = part, .passes = PASSES});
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
            gl_copy_base(run, &forest->trees[i]);

    /* Most clients use only base LIDs, so those are balanced on their own. */
    for (int base_lids = 1; base_lids >= 0; base_lids--) {
        struct gl_forest part = select_rows(forest, base_lids, room);

        if (part.n_trees && !spread(run, &part))
            return false;
    }
    return true;
}
