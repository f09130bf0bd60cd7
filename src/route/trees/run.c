#include "run.h"

#include <string.h>

#include "base/parallel.h"
#include "base/util.h"

/* Cycle searches get work in proportion to the tables' size, so that no fabric
 * can stall the subnet manager. */
static int64_t search_effort(const struct gl_graph *graph)
{
    return 50000000 + 8 * (int64_t)graph->n_switches * graph->n_switches;
}

/* LMC offsets take turns among the variants; without LMC, hosts do. */
static uint8_t variant_of(const struct gl_run *run, gl_end_id id, uint32_t row)
{
    const struct gl_fabric *fabric = run->graph->fabric;
    const struct gl_end *end = &fabric->ends[id];
    gl_end_id first_host =
        fabric->first_end[end->sw + 1] - fabric->switches[end->sw].n_hosts;

    if (!end->port)
        return 0;
    return (uint8_t)(run->task->most_lids > 1 ? row - end->first_row
                                              : id - first_host);
}

void gl_run_renew_effort(struct gl_run *run)
{
    run->layers->effort = search_effort(run->graph);
}

void gl_run_ration_rescues(struct gl_run *run, unsigned share)
{
    run->rescue_effort = search_effort(run->graph) / share;
}

static void plant_rows(struct gl_run *run)
{
    const struct gl_fabric *fabric = run->graph->fabric;

    for (gl_end_id id = 0; id < fabric->n_ends; id++) {
        const struct gl_end *end = &fabric->ends[id];

        for (uint32_t row = end->first_row; row < end->first_row + end->n_lids;
             row++)
            run->rows.trees[row] = (struct gl_tree){
                .root = end->sw,
                .weight = end->port ? 1.0F / (float)end->n_lids : 0,
                .exits = gl_ports_to(run->routing, row),
                .offset = (uint8_t)(row - end->first_row),
                .n_lids = (uint8_t)end->n_lids,
                .variant = variant_of(run, id, row)};
    }
    run->rows.n_trees = fabric->n_rows;
}

static void plant_bases(struct gl_run *run)
{
    const struct gl_fabric *fabric = run->graph->fabric;

    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++) {
        struct gl_tree *base = &run->bases.trees[sw];

        if (fabric->first_end[sw] < fabric->first_end[sw + 1]) {
            *base =
                run->rows.trees[fabric->ends[fabric->first_end[sw]].first_row];
        } else { /* A switch without a LID still needs a tree for its pairs. */
            *base = (struct gl_tree){
                .root = sw,
                .exits =
                    GL_NEW_UNSET(&run->memory, fabric->n_switches, uint8_t)};
            run->rows.trees[run->rows.n_trees++] = *base;
        }
        base->n_lids = 1;
        base->weight = run->graph->hosts[sw];
    }
    run->bases.n_trees = fabric->n_switches;
    run->n_variants = 1;
}

static struct gl_layers *create_layers(struct gl_run *run, enum gl_fold fold)
{
    unsigned n_states = run->n_layers, n_lanes = run->n_layers;
    unsigned available = run->task->budget.n_lanes;

    if (fold == GL_FOLD_BY_TURN)
        n_states = n_lanes = available;
    if (fold == GL_FOLD_BY_AXIS)
        for (n_lanes = 1; 2 * n_lanes <= available;)
            n_lanes *= 2;
    return gl_layers_create(run->graph, fold, n_states, n_lanes, &run->memory);
}

/* The first worker writes straight to the run. */
static void add_tallies(struct gl_run *run)
{
    const struct gl_graph *graph = run->graph;
    struct gl_arena *memory = &run->memory;

    run->tallies = GL_NEW(memory, gl_count_tallies(run), struct gl_tally);
    for (unsigned i = 0; !memory->failed && i < gl_count_tallies(run); i++) {
        struct gl_tally *tally = &run->tallies[i];

        gl_view_init(&tally->view, graph, memory);
        tally->load = i ? GL_NEW(memory, graph->n_loads, double) : run->load;
        tally->used = i ? GL_NEW(memory, graph->n_turns, gl_states)
                        : run->layers->allowed;
    }
}

static bool allocate(struct gl_run *run, enum gl_fold fold)
{
    const struct gl_graph *graph = run->graph;
    struct gl_arena *memory = &run->memory;
    size_t n = graph->n_switches;
    struct gl_error err;

    run->routing = gl_routing_reserve(graph->fabric, &err);
    run->layers = create_layers(run, fold);
    run->rows.trees = GL_NEW(memory, graph->fabric->n_rows + n, struct gl_tree);
    run->bases.trees = GL_NEW(memory, GL_MAX_VARIANTS * n, struct gl_tree);
    run->spans = GL_NEW(memory, graph->n_arcs, bool);
    run->load = GL_NEW(memory, graph->n_loads, double);
    gl_view_init(&run->view, graph, memory);
    add_tallies(run);
    if (!run->routing || memory->failed)
        return false;

    run->layers->effort = run->rescue_effort = search_effort(graph);
    plant_rows(run);
    plant_bases(run);
    return !memory->failed;
}

struct gl_run *gl_run_reserve(const struct gl_task *task, const char *plan,
                              enum gl_fold fold, unsigned n_layers)
{
    struct gl_arena memory = {0};
    struct gl_run *run = GL_NEW(&memory, 1, struct gl_run);

    if (!run)
        return NULL;
    *run = (struct gl_run){.task = task,
                           .graph = &task->graph,
                           .plan = plan,
                           .n_layers = n_layers,
                           .span_layers = 1,
                           .memory = memory};
    if (allocate(run, fold))
        return run;
    gl_run_free(run);
    return NULL;
}

static void clear_share(void *context, unsigned worker, size_t share)
{
    const struct gl_run *run = context;
    size_t n = run->graph->n_switches, n_rows = run->graph->fabric->n_rows;
    size_t n_shares = run->task->options.threads;
    size_t first = n_rows * share / n_shares,
           end = n_rows * (share + 1) / n_shares;

    (void)worker;
    memset(run->routing->ports + first * n, GL_NO_EXIT, (end - first) * n);
}

struct gl_run *gl_run_create(const struct gl_task *task, const char *plan,
                             enum gl_fold fold, unsigned n_layers)
{
    struct gl_run *run = gl_run_reserve(task, plan, fold, n_layers);
    size_t n = task->graph.n_switches;

    if (!run)
        return NULL;

    /* Touching new memory is slow enough to be worth threads. */
    gl_parallel_for(task->options.threads, task->options.threads, clear_share,
                    run);
    memset(run->routing->sls, GL_NO_SL, n * n);
    return run;
}

void gl_run_free(struct gl_run *run)
{
    if (run) {
        gl_routing_free(run->routing);
        gl_arena_release(&run->memory);
    }
}

/* A row of 'sw' that starts from 'variant', or NULL. */
static uint8_t *row_of_variant(const struct gl_run *run, gl_switch_id sw,
                               unsigned variant)
{
    const struct gl_fabric *fabric = run->graph->fabric;

    GL_FOR_EACH_END (id, fabric, sw) {
        const struct gl_tree *rows =
            &run->rows.trees[fabric->ends[id].first_row];

        for (unsigned offset = 0; offset < rows->n_lids; offset++)
            if (rows[offset].variant == variant)
                return rows[offset].exits;
    }
    return NULL;
}

void gl_run_add_variants(struct gl_run *run, unsigned n_variants)
{
    uint32_t n = run->graph->n_switches;

    for (; run->n_variants < n_variants; run->n_variants++) {

        for (gl_switch_id sw = 0; sw < n; sw++) {
            uint8_t *row = row_of_variant(run, sw, run->n_variants);
            struct gl_tree variant = *gl_base(run, 0, sw);

            if (row)
                variant.exits = memcpy(row, variant.exits, n);
            run->bases.trees[run->bases.n_trees++] = variant;
        }
    }
}

void gl_run_fill_layers(struct gl_run *run, unsigned layer)
{
    size_t n = run->graph->n_switches;
    uint8_t *layers = run->routing->sls;

    for (size_t pair = 0; pair < n * n; pair++)
        layers[pair] = layers[pair] == GL_NO_SL ? (uint8_t)layer : layers[pair];
}

double gl_peak_load(const struct gl_graph *graph, const double *load)
{
    double peak = 0;

    for (gl_arc_id arc = 0; arc < graph->n_arcs; arc++)
        peak = GL_MAX(peak, load[arc] * graph->slowness[arc]);
    return peak;
}

double gl_mean_load(const struct gl_graph *graph, const double *load)
{
    double total = 0, rate = 0;

    for (gl_arc_id arc = 0; arc < graph->n_arcs; arc++) {
        total += load[arc];
        rate += 1 / graph->slowness[arc];
    }
    return rate > 0 ? total / rate : 0;
}

unsigned gl_run_count_layers(const struct gl_run *run)
{
    size_t n = run->graph->n_switches;
    uint8_t count = 1;

    for (size_t pair = 0; pair < n * n; pair++) {
        uint8_t through = (uint8_t)(run->routing->sls[pair] + 1);

        count = GL_MAX(count, through);
    }
    return count;
}

double gl_run_stretch(struct gl_run *run, const struct gl_forest *forest)
{
    const struct gl_graph *graph = run->graph;
    const struct gl_view *view = &run->view;
    double taken = 0, fewest = 0;

    for (uint32_t i = 0; i < forest->n_trees; i++) {
        const struct gl_tree *tree = &forest->trees[i];
        const uint8_t *hops = gl_hops_to(graph->hops, tree->root);

        if (!gl_carries_jobs(graph, tree->root))
            continue;
        gl_view_open(&run->view, tree);
        for (uint32_t k = 1; k < view->n_routed; k++) {
            gl_switch_id sw = view->order[k];
            double flow = graph->hosts[sw] * tree->weight;

            if (!gl_carries_jobs(graph, sw))
                continue;
            taken += flow * view->length[sw];
            fewest += flow * hops[sw];
        }
    }
    return fewest > 0 ? taken / fewest : 1;
}

double gl_stretch_of_load(const struct gl_run *run)
{
    const struct gl_graph *graph = run->graph;
    double taken = 0, fewest = 0;

    for (gl_arc_id arc = 0; arc < graph->n_arcs; arc++)
        taken += run->load[arc];
    for (gl_switch_id root = 0; root < graph->n_switches; root++) {
        const uint8_t *hops = gl_hops_to(graph->hops, root);
        uint32_t sum = 0;

        for (gl_switch_id sw = 0; sw < graph->n_switches; sw++)
            sum += (uint16_t)(graph->n_hosts[sw] *
                              (uint8_t)(hops[sw] == GL_NO_HOPS ? 0 : hops[sw]));
        fewest += (double)sum * graph->hosts[root];
    }
    return fewest > 0 ? taken / fewest : 1;
}

unsigned gl_layers_for(const struct gl_task *task, enum gl_fold fold)
{
    if (fold == GL_FOLD_NONE)
        return GL_MIN(task->budget.n_lanes, task->budget.n_sls);
    return fold == GL_FOLD_BY_AXIS ? task->budget.n_sls : 1;
}
