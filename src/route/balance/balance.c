/* Passes of local search over a forest.  Large ones are split into a fixed
 * number of shards, whatever the thread count, which work in frozen layers and
 * see each other's moves after every batch. */
#include <string.h>

#include "balance.h"
#include "base/parallel.h"
#include "base/util.h"
#include "improve.h"

/* A pass that gains less, for each flow and hop, is the last. */
#define NEGLIGIBLE_PASS 0.008F
#define NEGLIGIBLE_RELIEF 0.001F

enum {
    MOST_PASSES = 6,
    ARCS_IN_ALL = 400000000,
    SHARDED_ENTRIES = 150000,
    N_SHARDS = 4,
    BATCH = 16,
};

struct shard {
    _Alignas(64) struct gl_improver improver;
    uint32_t next, end;
    uint64_t n_moves_scaled; /* Made when costs were last rescaled. */
    double total_load;
};

struct balancer {
    struct gl_run *run;
    const struct gl_forest *forest;
    unsigned n_shards;
    struct shard shards[N_SHARDS];
};

static void run_batch(void *context, unsigned worker, size_t item)
{
    struct balancer *balancer = context;
    struct shard *shard = &balancer->shards[item];
    struct gl_costs *costs = &shard->improver.costs;
    uint32_t end = GL_MIN(shard->next + BATCH, shard->end);

    (void)worker;
    if (balancer->n_shards > 1)
        memcpy(costs->load, balancer->run->load,
               balancer->run->graph->n_loads * sizeof(*costs->load));
    if (balancer->n_shards > 1 || shard->total_load == 0 ||
        shard->improver.n_moves != shard->n_moves_scaled)
        shard->total_load = gl_costs_rescale(costs);
    shard->n_moves_scaled = shard->improver.n_moves;
    for (; shard->next < end; shard->next++)
        gl_improve_tree(&shard->improver,
                        &balancer->forest->trees[shard->next]);
}

static void merge_loads(struct balancer *balancer)
{
    double *load = balancer->run->load;

    for (uint32_t at = 0; at < balancer->run->graph->n_loads; at++) {
        double change = 0;

        for (unsigned i = 0; i < N_SHARDS; i++)
            change += balancer->shards[i].improver.costs.load[at] - load[at];
        load[at] += change;
    }
}

/* A port's trees read each other, so a switch's stay in one shard. */
static void deal_trees(struct balancer *balancer)
{
    const struct gl_forest *forest = balancer->forest;
    uint32_t start = 0;

    for (unsigned i = 0; i < balancer->n_shards; i++) {
        uint32_t end =
            GL_MAX(start, forest->n_trees * (i + 1) / balancer->n_shards);

        while (end > 0 && end < forest->n_trees &&
               forest->trees[end].root == forest->trees[end - 1].root)
            end++;
        balancer->shards[i].next = start;
        balancer->shards[i].end = start = end;
        balancer->shards[i].improver.gain = 0;
    }
}

/* Returns the gain for each flow and hop. */
static double run_pass(struct balancer *balancer)
{
    double gain = 0;

    if (balancer->n_shards > 1 && !balancer->run->layers->frozen)
        gl_layers_freeze(balancer->run->layers);
    deal_trees(balancer);
    for (bool busy = true; busy;) {
        gl_parallel_for(balancer->run->task->options.threads,
                        balancer->n_shards, run_batch, balancer);
        if (balancer->n_shards > 1)
            merge_loads(balancer);
        busy = false;
        for (unsigned i = 0; i < balancer->n_shards; i++)
            busy |= balancer->shards[i].next < balancer->shards[i].end;
    }
    for (unsigned i = 0; i < balancer->n_shards; i++)
        gain += balancer->shards[i].improver.gain;
    return gain / GL_MAX(balancer->shards[0].total_load, 1);
}

static void equip_shards(struct balancer *balancer,
                         const struct gl_balancing *goal,
                         struct gl_arena *memory)
{
    const struct gl_graph *graph = balancer->run->graph;

    for (unsigned i = 0; i < balancer->n_shards; i++) {
        struct gl_improver *improver = &balancer->shards[i].improver;

        improver->run = balancer->run;
        improver->goal = goal;
        gl_view_init(&improver->costs.view, graph, memory);
        gl_cover_init(&improver->cover, graph, memory);
        gl_choices_init(&improver->choices, graph, memory);
        improver->listed_root = graph->n_switches;
        improver->overloaded = GL_NEW(memory, graph->n_switches, bool);
        improver->costs.marginal = GL_NEW(memory, graph->n_arcs, float);
        improver->costs.load = balancer->n_shards > 1
                                   ? GL_NEW(memory, graph->n_loads, double)
                                   : balancer->run->load;
    }
}

/* Returns whether another pass is likely to pay. */
static bool make_progress(struct balancer *balancer, struct gl_balancing *goal,
                          double least_overload)
{
    const struct gl_run *run = balancer->run;
    double peak = gl_peak_load(run->graph, run->load);

    if (least_overload == 0)
        return run_pass(balancer) > NEGLIGIBLE_PASS ||
               gl_peak_load(run->graph, run->load) < 0.97 * peak;
    if (peak <= least_overload && !goal->after_fault)
        return false;
    if (!goal->after_fault) /* The worst first: fewer paths are disturbed. */
        goal->overload = GL_MAX(least_overload, 0.8 * peak);
    return run_pass(balancer) > NEGLIGIBLE_RELIEF ||
           gl_peak_load(run->graph, run->load) < 0.98 * peak;
}

/* Frozen layers admit no turn, which relayering and repairs depend on. */
static bool is_sharded(const struct gl_balancing *goal, uint64_t entries)
{
    return !goal->relayer &&
           entries > (uint64_t)SHARDED_ENTRIES * (goal->after_fault ? 200 : 1);
}

bool gl_balance(struct gl_run *run, const struct gl_forest *forest,
                const struct gl_balancing *balancing)
{
    uint64_t entries = (uint64_t)forest->n_trees * run->graph->n_switches;
    uint64_t passes = GL_MIN(
        1 + ARCS_IN_ALL / ((uint64_t)forest->n_trees * run->graph->n_arcs + 1),
        MOST_PASSES);
    struct gl_arena scratch = {0};
    struct gl_balancing goal = *balancing;
    struct balancer balancer = {
        .run = run,
        .forest = forest,
        .n_shards = is_sharded(&goal, entries) ? N_SHARDS : 1,
    };

    equip_shards(&balancer, &goal, &scratch);

    bool ok = !scratch.failed;

    while (ok && passes-- > 0 &&
           make_progress(&balancer, &goal, balancing->overload))
        continue;
    gl_arena_release(&scratch);
    return ok;
}
