/* Local search on each LID's tree: a switch moves, with all that flows through
 * it, to the exit that lowers the total cost.
 *
 * An arc's cost has two parts.  Flows to different LIDs collide, which costs
 * bandwidth; flows to one LID cannot, since its port takes one at a time.  A
 * steep second part holds down the busiest arcs. */
#include <string.h>

#include "base/parallel.h"
#include "base/util.h"
#include "cover.h"

/* In units of one flow crossing one arc of average load. */
#define PEAK_COST 2.0F
#define DETOUR_COST 1.0F
#define SHARING_COST 0.3F

#define CLEAR_GAIN 0.15F
#define LEAST_GAIN 0.01F
#define NEGLIGIBLE_PASS 0.001F

enum {
    TRIES = 3,
    SIBLING_GROUP = 16,

    /* Large tables are split into a fixed number of shards, whatever the
     * thread count, which see each other's moves after every batch. */
    SHARDED_ENTRIES = 3000000,
    N_SHARDS = 4,
    BATCH = 8,
};

struct shard {
    const struct balancer *balancer;
    struct gl_view view;
    struct gl_cover cover;
    bool *overloaded; /* By switch: its path crosses an overloaded arc. */
    double *load;
    double gain;
    uint32_t next, end;
};

struct balancer {
    struct gl_run *run;
    const struct gl_balancing *goal;
    float per_mean, per_peak; /* Reciprocals of load over rate. */
    double total_flow;
    unsigned n_shards;
    struct shard shards[N_SHARDS];
};

struct option {
    gl_arc_id arc;
    float price;
};

static float power8(float x)
{
    x *= x;
    x *= x;
    return x * x;
}

/* For each flow, of a little more traffic to this tree's root. */
static float marginal_cost(const struct shard *shard, gl_arc_id arc, float own)
{
    const struct balancer *balancer = shard->balancer;
    float slowness = shard->view.graph->arcs[arc].slowness;
    float load = (float)shard->load[arc];

    return (load - own) * slowness * balancer->per_mean +
           PEAK_COST * slowness * power8(load * slowness * balancer->per_peak);
}

/* For each flow, of changing this tree's traffic on 'arc' by 'change'. */
static float exact_cost(const struct shard *shard, gl_arc_id arc, float own,
                        float change)
{
    const struct balancer *balancer = shard->balancer;
    float slowness = shard->view.graph->arcs[arc].slowness;
    float load = (float)shard->load[arc], scale = slowness * balancer->per_peak;

    /* Simpson's rule, which is the same in both directions. */
    float steep = (power8(load * scale) + power8((load + change) * scale) +
                   4 * power8((load + change / 2) * scale)) /
                  6;

    return (load - own) * slowness * balancer->per_mean +
           PEAK_COST * slowness * steep;
}

static float company(const struct shard *shard, gl_arc_id in, gl_arc_id out,
                     float own)
{
    const struct gl_graph *graph = shard->view.graph;

    return ((float)shard->load[gl_turn_load(graph, in, out)] - own) *
           GL_COMPANY * graph->arcs[out].slowness * shard->balancer->per_mean;
}

/* On the turn after 'arc'. */
static float company_after(const struct shard *shard, gl_arc_id arc)
{
    const struct gl_view *view = &shard->view;
    const struct gl_arc *step = &view->graph->arcs[arc];

    if (!gl_has_turn_loads(view->graph) || step->to == view->tree->root)
        return 0;
    return company(shard, arc, view->arc[step->to],
                   view->arc[step->from] == arc ? view->flow[step->from] : 0);
}

/* What the flows that pass through its switch gain by turning into 'arc'. */
static float company_gained(const struct shard *shard, gl_arc_id arc)
{
    const struct gl_view *view = &shard->view;
    gl_switch_id sw = view->graph->arcs[arc].from;
    float gain = 0;

    if (!gl_has_turn_loads(view->graph) || view->flow[sw] <= 0)
        return 0;
    GL_FOR_EACH_ARC (back, view->graph, sw) {
        gl_arc_id in = view->graph->arcs[back].reverse;
        gl_switch_id child = view->graph->arcs[back].to;

        if (view->arc[child] == in)
            gain += view->flow[child] *
                    (company(shard, in, arc, 0) - company_after(shard, in));
    }
    return gain / view->flow[sw];
}

/* Walks the old and the new path until they meet. */
static float gain_of_move(const struct shard *shard, gl_switch_id sw,
                          gl_arc_id arc)
{
    const struct gl_view *view = &shard->view;
    float flow = view->flow[sw];
    gl_switch_id old = view->parent[sw], new = view->graph->arcs[arc].to;
    float gain = exact_cost(shard, view->arc[sw], flow, -flow) -
                 exact_cost(shard, arc, 0, flow) +
                 DETOUR_COST * (float)(view->length[old] - view->length[new]);

    gain += company_gained(shard, arc) + company_after(shard, arc) -
            company_after(shard, view->arc[sw]);
    while (old != new) {
        if (view->length[old] >= view->length[new]) {
            gain += exact_cost(shard, view->arc[old], view->flow[old], -flow) -
                    company_after(shard, view->arc[old]);
            old = view->parent[old];
        } else {
            gain -= exact_cost(shard, view->arc[new], view->flow[new], flow) -
                    company_after(shard, view->arc[new]);
            new = view->parent[new];
        }
    }
    return gain;
}

/* Adds or, with 'sign' -1, removes all that flows through 'sw'. */
static void shift_flow(struct shard *shard, gl_switch_id sw, float sign)
{
    struct gl_view *view = &shard->view;
    const struct gl_graph *graph = view->graph;
    bool by_turn = gl_has_turn_loads(graph);
    float flow = sign * view->flow[sw];
    gl_arc_id in = view->arc[sw];

    GL_FOR_EACH_ARC (back, graph, sw) {
        gl_switch_id child = graph->arcs[back].to;

        if (by_turn && view->arc[child] == graph->arcs[back].reverse)
            shard->load[gl_turn_load(graph, view->arc[child], in)] +=
                sign * view->flow[child];
    }
    shard->load[in] += flow;
    GL_FOR_EACH_HOP (out, graph, view->tree, view->parent[sw]) {
        shard->load[out] += flow;
        view->flow[graph->arcs[out].from] += flow;
        if (by_turn)
            shard->load[gl_turn_load(graph, in, out)] += flow;
        in = out;
    }
}

static bool keeps_cover(struct shard *shard, gl_arc_id arc)
{
    const struct gl_arc *step = &shard->view.graph->arcs[arc];
    const struct gl_tree *tree = shard->view.tree;
    uint8_t *exit = &tree->exits[step->from], old = *exit;

    if (tree->offset >= shard->cover.n_trees)
        return true;
    gl_switch_id *moved = shard->view.scratch;
    uint32_t n_moved = gl_list_subtree(shard->view.graph, tree, step->from,
                                       moved, shard->view.graph->n_switches);
    uint32_t before = gl_count_covered(&shard->cover, moved, n_moved);

    *exit = step->exit;

    bool keeps =
        !before || gl_count_covered(&shard->cover, moved, n_moved) >= before;

    *exit = old;
    return keeps;
}

/* Counts, by exit, the other LIDs of the port that leave 'sw' by it. */
static void count_sharing(const struct gl_view *view, gl_switch_id sw,
                          uint8_t *sharing)
{
    const struct gl_graph *graph = view->graph;
    const struct gl_tree *tree = view->tree;
    unsigned first = (unsigned)tree->offset / SIBLING_GROUP * SIBLING_GROUP;
    unsigned end = GL_MIN(tree->n_lids, first + SIBLING_GROUP);

    memset(sharing, 0, graph->first_arc[sw + 1] - graph->first_arc[sw]);
    for (unsigned offset = first; offset < end; offset++) {
        uint8_t exit = gl_sibling(graph, tree, offset).exits[sw];

        if (offset != tree->offset && exit != GL_NO_EXIT)
            sharing[exit]++;
    }
}

/* Lists the few exits that look cheaper than 'limit', cheapest first. */
static unsigned list_options(const struct shard *shard, gl_switch_id sw,
                             float limit, const uint8_t *sharing,
                             struct option *options)
{
    const struct gl_view *view = &shard->view;
    const struct gl_layers *layers = shard->balancer->run->layers;
    unsigned most = view->length[sw] + shard->overloaded[sw], count = 0;

    GL_FOR_EACH_ARC (arc, view->graph, sw) {
        const struct gl_arc *step = &view->graph->arcs[arc];

        /* Switches still to come have no price, and may lie behind 'sw'. */
        if (view->length[step->to] >= most || view->price[step->to] < 0 ||
            arc == view->arc[sw])
            continue;

        float price = view->price[step->to] + DETOUR_COST +
                      marginal_cost(shard, arc, 0) - company_after(shard, arc) +
                      (sharing ? SHARING_COST * (float)sharing[step->exit] : 0);

        if (price >= limit ||
            view->needs[sw] & ~gl_view_unrefused(view, layers, arc))
            continue;

        unsigned place = count < TRIES ? count++ : TRIES - 1;

        for (; place > 0 && options[place - 1].price > price; place--)
            options[place] = options[place - 1];
        options[place] = (struct option){arc, price};
        if (count == TRIES)
            limit = options[TRIES - 1].price;
    }
    return count;
}

/* After a fault, entries that work change only for a clear gain. */
static float least_gain(const struct shard *shard, gl_switch_id sw)
{
    return shard->balancer->goal->overload > 0 && shard->view.flow[sw] > 0
               ? CLEAR_GAIN
               : LEAST_GAIN;
}

static void improve_switch(struct shard *shard, gl_switch_id sw)
{
    struct gl_view *view = &shard->view;
    struct option options[TRIES];
    uint8_t counts[GL_MAX_PORTS], *sharing = NULL;
    float limit = view->price[view->parent[sw]] + DETOUR_COST -
                  least_gain(shard, sw) +
                  marginal_cost(shard, view->arc[sw], view->flow[sw]) -
                  company_after(shard, view->arc[sw]);
    float shared_now = 0;

    if (view->tree->offset > 0) {
        sharing = counts;
        count_sharing(view, sw, sharing);
        shared_now = sharing[view->tree->exits[sw]];
    }

    unsigned count = list_options(shard, sw, limit + SHARING_COST * shared_now,
                                  sharing, options);

    for (unsigned i = 0; i < count; i++) {
        gl_arc_id arc = options[i].arc;
        float gain = gain_of_move(shard, sw, arc), flow = view->flow[sw];

        if (sharing)
            gain += SHARING_COST *
                    (shared_now - (float)sharing[view->graph->arcs[arc].exit]);
        if (gain > least_gain(shard, sw) && keeps_cover(shard, arc) &&
            gl_admit_move(view, shard->balancer->run->layers, arc)) {
            shift_flow(shard, sw, -1);
            gl_view_attach(view, arc);
            shift_flow(shard, sw, 1);
            shard->gain += gain * flow;
            return;
        }
    }
}

static void watch_siblings(struct shard *shard, const struct gl_tree *tree)
{
    struct gl_cover *cover = &shard->cover;

    cover->n_trees = 0;
    for (unsigned i = 0; i < tree->n_lids && i < GL_MAX_VARIANTS; i++) {
        cover->trees[i] = gl_sibling(cover->graph, tree, i);
        if (tree->n_lids < 2 ||
            !gl_tree_is_whole(cover->graph, &cover->trees[i]))
            return;
    }
    cover->n_trees = GL_MIN(tree->n_lids, GL_MAX_VARIANTS);
}

static bool is_overloaded(const struct shard *shard, gl_switch_id sw)
{
    const struct gl_view *view = &shard->view;
    gl_arc_id arc = view->arc[sw];

    return shard->overloaded[view->parent[sw]] ||
           shard->load[arc] * view->graph->arcs[arc].slowness >
               shard->balancer->goal->overload;
}

static void improve_tree(struct shard *shard, const struct gl_tree *tree)
{
    const struct gl_run *run = shard->balancer->run;
    const uint8_t *hops = gl_hops_to(run->graph->hops, tree->root);
    bool selective = shard->balancer->goal->overload > 0;
    struct gl_view *view = &shard->view;

    gl_view_open(view, tree);
    gl_view_sum_flows(view);
    gl_view_sum_needs(view, run->layers, gl_layers_with(run, tree->root));
    watch_siblings(shard, tree);
    for (gl_switch_id sw = 0; sw < run->graph->n_switches; sw++)
        view->price[sw] = -1;
    view->price[tree->root] = 0;
    shard->overloaded[tree->root] = false;
    for (uint32_t i = 1; i < view->n_routed; i++) {
        gl_switch_id sw = view->order[i];

        view->length[sw] = (uint16_t)(view->length[view->parent[sw]] + 1);
        shard->overloaded[sw] = selective && is_overloaded(shard, sw);
        if (!selective || shard->overloaded[sw] ||
            (view->flow[sw] > 0 &&
             (view->length[sw] > hops[sw] || shard->balancer->goal->anywhere)))
            improve_switch(shard, sw);
        shard->overloaded[sw] = selective && is_overloaded(shard, sw);
        view->price[sw] = view->price[view->parent[sw]] + DETOUR_COST +
                          marginal_cost(shard, view->arc[sw], view->flow[sw]) -
                          company_after(shard, view->arc[sw]);
        view->fits[sw] = gl_view_unrefused(view, run->layers, view->arc[sw]);
    }
}

static void run_batch(void *context, unsigned worker, size_t item)
{
    struct balancer *balancer = context;
    struct shard *shard = &balancer->shards[item];
    uint32_t end = GL_MIN(shard->next + BATCH, shard->end);

    (void)worker;
    if (balancer->n_shards > 1)
        memcpy(shard->load, balancer->run->load,
               balancer->run->graph->n_loads * sizeof(*shard->load));
    for (; shard->next < end; shard->next++)
        if (balancer->goal->forest->trees[shard->next].weight > 0)
            improve_tree(shard, &balancer->goal->forest->trees[shard->next]);
}

static void merge_loads(struct balancer *balancer)
{
    double *load = balancer->run->load;

    for (gl_arc_id arc = 0; arc < balancer->run->graph->n_loads; arc++) {
        double change = 0;

        for (unsigned i = 0; i < N_SHARDS; i++)
            change += balancer->shards[i].load[arc] - load[arc];
        load[arc] += change;
    }
}

/* A port's trees read each other, so a switch's stay in one shard. */
static void deal_trees(struct balancer *balancer)
{
    const struct gl_forest *forest = balancer->goal->forest;
    uint32_t start = 0;

    for (unsigned i = 0; i < balancer->n_shards; i++) {
        uint32_t end =
            GL_MAX(start, forest->n_trees * (i + 1) / balancer->n_shards);

        while (end > 0 && end < forest->n_trees &&
               forest->trees[end].root == forest->trees[end - 1].root)
            end++;
        balancer->shards[i].next = start;
        balancer->shards[i].end = start = end;
        balancer->shards[i].gain = 0;
    }
}

/* Returns false if there is no traffic. */
static bool set_scales(struct balancer *balancer)
{
    const struct gl_run *run = balancer->run;
    double squares = 0;

    balancer->total_flow = 0;
    for (gl_arc_id arc = 0; arc < run->graph->n_arcs; arc++) {
        balancer->total_flow += run->load[arc];
        squares +=
            run->load[arc] * run->load[arc] * run->graph->arcs[arc].slowness;
    }
    if (balancer->total_flow <= 0)
        return false;
    balancer->per_mean = (float)(balancer->total_flow / squares);
    balancer->per_peak = (float)(1 / gl_peak_load(run->graph, run->load));
    return true;
}

/* Returns the gain for each flow and hop. */
static double run_pass(struct balancer *balancer)
{
    double gain = 0;

    deal_trees(balancer);
    for (bool busy = true; busy && set_scales(balancer);) {
        gl_parallel_for(balancer->run->task->options.threads,
                        balancer->n_shards, run_batch, balancer);
        if (balancer->n_shards > 1)
            merge_loads(balancer);
        busy = false;
        for (unsigned i = 0; i < balancer->n_shards; i++)
            busy |= balancer->shards[i].next < balancer->shards[i].end;
    }
    for (unsigned i = 0; i < balancer->n_shards; i++)
        gain += balancer->shards[i].gain;
    return gain / GL_MAX(balancer->total_flow, 1);
}

bool gl_balance(struct gl_run *run, const struct gl_balancing *balancing)
{
    const struct gl_graph *graph = run->graph;
    uint64_t entries = (uint64_t)balancing->forest->n_trees * graph->n_switches;
    struct gl_arena scratch = {0};
    struct balancer balancer = {
        .run = run,
        .goal = balancing,
        .n_shards = entries > SHARDED_ENTRIES ? N_SHARDS : 1,
    };

    for (unsigned i = 0; i < balancer.n_shards; i++) {
        struct shard *shard = &balancer.shards[i];

        shard->balancer = &balancer;
        gl_view_init(&shard->view, graph, &scratch);
        gl_cover_init(&shard->cover, graph, &scratch);
        shard->overloaded = GL_NEW(&scratch, graph->n_switches, bool);
        shard->load = balancer.n_shards > 1
                          ? GL_NEW(&scratch, graph->n_loads, double)
                          : run->load;
    }

    bool ok = !scratch.failed;

    if (ok && balancer.n_shards > 1 && !run->layers->frozen)
        gl_layers_freeze(run->layers);
    for (unsigned pass = 0; ok && pass < balancing->passes; pass++)
        if (run_pass(&balancer) < NEGLIGIBLE_PASS)
            break;
    gl_arena_release(&scratch);
    return ok;
}
