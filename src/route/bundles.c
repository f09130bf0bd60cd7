#include "bundles.h"

#include <string.h>

#include "base/parallel.h"
#include "base/util.h"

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

static uint32_t first_row_of_share(const struct gl_run *run, size_t share)
{
    return (uint32_t)(run->rows.n_trees * share / run->task->options.threads);
}

static void open_share(void *context, unsigned worker, size_t share)
{
    const struct gl_bundles *bundles = context;
    const struct gl_run *run = bundles->run;

    (void)worker;
    for (uint32_t row = first_row_of_share(run, share),
                  end = first_row_of_share(run, share + 1);
         row < end; row++) {
        bundles->follows[row] = may_follow(bundles, row);
        memcpy(run->rows.trees[row].exits, old_ports(bundles, row),
               run->graph->n_switches);
    }
}

bool gl_bundles_open(struct gl_bundles *bundles, struct gl_run *run,
                     const struct gl_recall *recall)
{
    struct gl_forest *leaders = &bundles->leaders;
    size_t n = run->graph->n_switches;
    unsigned threads = run->task->options.threads;

    *bundles = (struct gl_bundles){
        .run = run,
        .recall = recall,
        .follows = GL_NEW(&run->memory, run->rows.n_trees, bool),
        .leaders.trees =
            GL_NEW(&run->memory, run->rows.n_trees, struct gl_tree)};
    if (run->memory.failed)
        return false;
    memcpy(run->routing->sls, recall->routing->sls, n * n);
    gl_parallel_for(threads, threads, open_share, bundles);
    for (uint32_t row = 0; row < run->rows.n_trees; row++) {
        const struct gl_tree *tree = &run->rows.trees[row];

        if (bundles->follows[row])
            leaders->trees[leaders->n_trees - 1].weight += tree->weight;
        else
            leaders->trees[leaders->n_trees++] = *tree;
    }
    return true;
}

void gl_bundles_close(struct gl_bundles *bundles)
{
    const struct gl_run *run = bundles->run;

    for (uint32_t row = 0; row < run->rows.n_trees; row++) {
        const struct gl_tree *tree = &run->rows.trees[row];
        uint8_t last_hop = old_ports(bundles, row)[tree->root];

        if (bundles->follows[row]) {
            memcpy(tree->exits, tree[-1].exits, run->graph->n_switches);
            tree->exits[tree->root] = last_hop;
        }
    }
}
