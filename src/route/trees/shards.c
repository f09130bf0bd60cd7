#include "shards.h"

#include <string.h>

#include "base/parallel.h"
#include "base/util.h"

struct sharding {
    struct gl_draft *draft;
    const struct gl_forest *forest;
    unsigned echo;
    gl_tree_work *work;
    void *context;
    unsigned n_shards;
    uint32_t batch, n_batches, starts[GL_N_WORKERS + 1];
};

static void run_batch(void *context, unsigned worker, size_t shard)
{
    const struct sharding *sharding = context;
    struct gl_draft *draft = sharding->draft;
    struct gl_view *view =
        sharding->n_shards > 1 ? &draft->workers[shard].view : &draft->view;
    uint64_t first = sharding->starts[shard];
    uint64_t count = sharding->starts[shard + 1] - first;
    uint64_t end = first + count * (sharding->batch + 1) / sharding->n_batches;

    (void)worker;
    if (view != &draft->view)
        memcpy(view->loads->flow, draft->loads.flow,
               draft->graph->n_links * sizeof(double));
    view->loads->echo = view != &draft->view ? (float)sharding->echo : 1;
    gl_loads_rescale(view->loads, 0);
    for (uint64_t i = first + count * sharding->batch / sharding->n_batches;
         i < end; i++)
        sharding->work(sharding->context, (unsigned)shard, view,
                       &sharding->forest->trees[i]);
}

static void merge_loads(struct gl_draft *draft, unsigned echo)
{
    double *load = draft->loads.flow;

    for (uint32_t id = 0; id < draft->graph->n_links; id++) {
        double change = 0;

        for (unsigned i = 0; i < GL_N_WORKERS; i++)
            change += draft->workers[i].loads.flow[id] - load[id];
        load[id] += change / echo;
    }
}

void gl_work_in_shards(struct gl_draft *draft, const struct gl_forest *forest,
                       unsigned echo, gl_tree_work *work, void *context)
{
    const struct gl_graph *graph = draft->graph;
    const struct gl_tree *trees = forest->trees;
    struct sharding sharding = {
        draft,
        forest,
        echo,
        work,
        context,
        .n_shards =
            draft->cdg->is_sealed && gl_is_worth_threads(graph, &draft->rows)
                ? GL_N_WORKERS
                : 1};

    /* Each batch pays for a pass over the links. */
    uint32_t batch_size = GL_BATCH_TREES + graph->n_links / graph->n_switches;

    sharding.n_batches = 1 + forest->n_trees / sharding.n_shards / batch_size;
    for (unsigned i = 1; i <= sharding.n_shards; i++) {
        uint32_t end = forest->n_trees * i / sharding.n_shards;

        while (end > 0 && end < forest->n_trees &&
               trees[end].root == trees[end - 1].root)
            end++;
        sharding.starts[i] = end;
    }
    for (; sharding.batch < sharding.n_batches; sharding.batch++) {
        gl_parallel_for(draft->task->options.threads, sharding.n_shards,
                        run_batch, &sharding);
        if (sharding.n_shards > 1)
            merge_loads(draft, echo);
    }
    gl_loads_rescale(&draft->loads, 0);
}
