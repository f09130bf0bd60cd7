#include "bundles.h"

#include <string.h>

#include "base/parallel.h"
#include "base/util.h"

static uint32_t first_row(const struct gl_fabric *fabric, size_t sw)
{
    return sw < fabric->n_switches
               ? fabric->ends[fabric->first_end[sw]].first_row
               : fabric->n_rows;
}

static const uint8_t *old_ports(const struct gl_bundles *bundles, uint32_t row)
{
    return gl_ports_to(bundles->recall->routing, bundles->recall->old_row[row]);
}

/* The LIDs of one port are meant to differ, so they stay apart. */
static bool may_follow(const struct gl_bundles *bundles, uint32_t row)
{
    const struct gl_tree *tree = &bundles->run->rows.trees[row];
    size_t n = bundles->run->graph->n_switches, after = tree->root + 1;

    if (row == 0 || tree[-1].root != tree->root || tree[-1].n_lids > 1 ||
        tree->n_lids > 1)
        return false;

    const uint8_t *a = old_ports(bundles, row - 1),
                  *b = old_ports(bundles, row);

    return !memcmp(a, b, tree->root) &&
           !memcmp(a + after, b + after, n - after);
}

static void open_switch(void *context, unsigned worker, size_t sw)
{
    const struct gl_bundles *bundles = context;
    const struct gl_run *run = bundles->run;
    const struct gl_fabric *fabric = run->graph->fabric;

    (void)worker;
    for (uint32_t row = first_row(fabric, sw); row < first_row(fabric, sw + 1);
         row++) {
        bundles->follows[row] = may_follow(bundles, row);
        if (!bundles->follows[row])
            memcpy(run->rows.trees[row].exits, old_ports(bundles, row),
                   fabric->n_switches);
    }
}

bool gl_bundles_open(struct gl_bundles *bundles, struct gl_run *run,
                     const struct gl_recall *recall)
{
    struct gl_forest *leaders = &bundles->leaders;
    size_t n = run->graph->n_switches;

    *bundles = (struct gl_bundles){
        .run = run,
        .recall = recall,
        .follows = GL_NEW(&run->memory, run->rows.n_trees, bool),
        .leaders.trees =
            GL_NEW(&run->memory, run->rows.n_trees, struct gl_tree)};
    if (run->memory.failed)
        return false;
    memcpy(run->routing->sls, recall->routing->sls, n * n);
    gl_parallel_for(run->task->options.threads, n, open_switch, bundles);
    for (uint32_t row = 0; row < run->rows.n_trees; row++) {
        const struct gl_tree *tree = &run->rows.trees[row];

        if (bundles->follows[row])
            leaders->trees[leaders->n_trees - 1].weight += tree->weight;
        else
            leaders->trees[leaders->n_trees++] = *tree;
    }
    return true;
}

static void close_switch(void *context, unsigned worker, size_t sw)
{
    const struct gl_bundles *bundles = context;
    const struct gl_fabric *fabric = bundles->run->graph->fabric;

    (void)worker;
    for (uint32_t row = first_row(fabric, sw); row < first_row(fabric, sw + 1);
         row++) {
        const struct gl_tree *tree = &bundles->run->rows.trees[row];

        if (bundles->follows[row]) {
            memcpy(tree->exits, tree[-1].exits, fabric->n_switches);
            tree->exits[sw] = old_ports(bundles, row)[sw];
        }
    }
}

void gl_bundles_close(struct gl_bundles *bundles)
{
    const struct gl_run *run = bundles->run;

    gl_parallel_for(run->task->options.threads, run->graph->n_switches,
                    close_switch, bundles);
}
