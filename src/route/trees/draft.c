#include "draft.h"

#include <string.h>

#include "base/parallel.h"
#include "base/util.h"

int64_t gl_effort_of_stage(const struct gl_graph *graph)
{
    return GL_EFFORT_OF_ANY_STAGE + GL_EFFORT_FOR_A_PAIR *
                                        (int64_t)graph->n_switches *
                                        graph->n_switches;
}

/* LMC offsets take turns among the variants; without LMC, hosts do.  Where each
 * variant has a cable of its own both do, or all base LIDs would share one. */
static void plant_rows(struct gl_draft *draft, gl_switch_id sw)
{
    const struct gl_fabric *fabric = draft->graph->fabric;
    bool hosts_rotate =
        draft->demand->most_lids == 1 ||
        (draft->scheme.by_cable && !draft->task->options.detours);
    unsigned n_receivers = 0;

    GL_FOR_EACH_END (id, fabric, sw) {
        const struct gl_end *end = &fabric->ends[id];
        const struct gl_receiver *receiver = &draft->demand->receivers[id];
        bool is_idle = receiver->role == GL_ROLE_IDLE;

        for (unsigned i = 0; i < end->n_lids; i++)
            draft->rows.trees[end->first_row + i] = (struct gl_tree){
                .root = sw,
                .weight = is_idle ? 0 : 1.0F / (float)end->n_lids,
                .senders = receiver->senders,
                .ports = gl_ports_to(draft->routing, end->first_row + i),
                .offset = (uint8_t)i,
                .n_lids = (uint8_t)end->n_lids,
                .variant = (uint8_t)(is_idle ? 0 : i + n_receivers)};
        n_receivers += !is_idle && hosts_rotate;
    }
}

static void plant_base(struct gl_draft *draft, gl_switch_id sw)
{
    const struct gl_fabric *fabric = draft->graph->fabric;
    struct gl_tree *base = &draft->bases.trees[sw];

    *base = (struct gl_tree){
        .root = sw, .senders = draft->demand->senders, .n_lids = 1};
    if (fabric->first_end[sw] < fabric->first_end[sw + 1]) {
        base->ports = gl_ports_to(
            draft->routing, fabric->ends[fabric->first_end[sw]].first_row);
    } else { /* A switch without a LID still needs a tree for its pairs. */
        base->ports = GL_NEW_UNSET(&draft->memory, fabric->n_switches, uint8_t);
        draft->rows.trees[draft->rows.n_trees++] = *base;
    }
    base->weight = draft->demand->senders[sw];
}

static struct gl_route_cdg *create_cdg(struct gl_draft *draft)
{
    struct gl_scheme scheme = draft->scheme;
    unsigned n_states = scheme.n_layers, n_lanes = scheme.n_layers;

    if (scheme.fold == GL_FOLD_BY_TURN)
        n_states = n_lanes = scheme.n_lanes;
    if (scheme.fold == GL_FOLD_BY_AXIS)
        for (n_lanes = 1; 2 * n_lanes <= draft->task->pool.n_lanes;)
            n_lanes *= 2;
    return gl_route_cdg_create(draft->graph, scheme.fold, n_states, n_lanes,
                               &draft->memory);
}

static bool allocate(struct gl_draft *draft)
{
    const struct gl_graph *graph = draft->graph;
    struct gl_arena *memory = &draft->memory;
    size_t n = graph->n_switches;
    struct gl_error err;

    draft->routing = gl_routing_reserve(graph->fabric, &err);
    draft->cdg = create_cdg(draft);
    draft->pairs =
        draft->scheme.n_layers > 1
            ? (struct gl_pair_layers){GL_NEW_UNSET(memory, n * n, gl_layer), n}
            : (struct gl_pair_layers){GL_NEW(memory, n, gl_layer), 0};
    draft->rows.trees =
        GL_NEW(memory, graph->fabric->n_rows + n, struct gl_tree);
    draft->bases.trees = GL_NEW(memory, GL_MAX_VARIANTS * n, struct gl_tree);
    draft->on_escape_tree = GL_NEW(memory, graph->n_links, bool);
    if (!draft->routing || memory->failed)
        return false;
    gl_loads_init(&draft->loads, graph, memory);
    gl_view_init(&draft->view, draft->cdg, &draft->loads, draft->pairs, memory);
    for (unsigned i = 0; i < GL_N_WORKERS; i++) {
        struct gl_worker *worker = &draft->workers[i];

        gl_loads_init(&worker->loads, graph, memory);
        gl_view_init(&worker->view, draft->cdg, &worker->loads, draft->pairs,
                     memory);
    }
    draft->rows.n_trees = graph->fabric->n_rows;
    draft->bases.n_trees = graph->n_switches;
    for (gl_switch_id sw = 0; sw < n; sw++) {
        plant_rows(draft, sw);
        plant_base(draft, sw);
    }
    return !memory->failed;
}

static void clear_share(void *context, unsigned worker, size_t share)
{
    const struct gl_draft *draft = context;
    size_t n = draft->graph->n_switches, n_rows = draft->graph->fabric->n_rows;
    size_t n_shares = draft->task->options.threads;
    size_t first = n_rows * share / n_shares,
           end = n_rows * (share + 1) / n_shares;

    (void)worker;
    memset(draft->routing->ports + first * n, GL_NO_PORT, (end - first) * n);
}

struct gl_draft *gl_draft_create(const struct gl_task *task,
                                 const char *strategy, struct gl_scheme scheme)
{
    struct gl_arena memory = {0};
    struct gl_draft *draft = GL_NEW(&memory, 1, struct gl_draft);

    if (!draft)
        return NULL;
    *draft = (struct gl_draft){.task = task,
                               .graph = scheme.by_cable ? task->graph_by_cable
                                                        : task->graph,
                               .demand = &task->demand,
                               .strategy = strategy,
                               .scheme = scheme,
                               .n_variants = 1,
                               .escape_layers = 1,
                               .memory = memory};
    if (!allocate(draft))
        return gl_draft_if(draft, false);
    draft->effort_of_relief =
        GL_MAX(GL_EFFORT_OF_RELIEF,
               (int64_t)draft->graph->n_switches * draft->graph->n_switches);
    draft->cdg->effort = gl_effort_of_stage(draft->graph);

    /* Touching new memory is slow enough to be worth threads. */
    gl_parallel_for(task->options.threads, task->options.threads, clear_share,
                    draft);
    return draft;
}

void gl_draft_free(struct gl_draft *draft)
{
    if (draft) {
        gl_routing_free(draft->routing);
        gl_arena_release(&draft->memory);
    }
}

struct gl_draft *gl_draft_if(struct gl_draft *draft, bool ok)
{
    if (ok)
        return draft;
    gl_draft_free(draft);
    return NULL;
}

/* A row of 'sw' that starts from 'variant', or NULL. */
static uint8_t *row_of_variant(const struct gl_draft *draft, gl_switch_id sw,
                               unsigned variant)
{
    const struct gl_fabric *fabric = draft->graph->fabric;

    GL_FOR_EACH_END (id, fabric, sw) {
        const struct gl_tree *rows =
            &draft->rows.trees[fabric->ends[id].first_row];

        for (unsigned offset = 0; offset < rows->n_lids; offset++)
            if (rows[offset].variant == variant)
                return rows[offset].ports;
    }
    return NULL;
}

/* Variants weigh nothing, so the loads stay those of the first bases. */
void gl_add_variants(struct gl_draft *draft, unsigned n_variants)
{
    uint32_t n = draft->graph->n_switches;
    unsigned n_given = draft->scheme.by_cable ? draft->n_variants : 1;

    for (; draft->n_variants < n_variants; draft->n_variants++) {
        for (gl_switch_id sw = 0; sw < n; sw++) {
            uint8_t *row = row_of_variant(draft, sw, draft->n_variants);
            struct gl_tree variant =
                *gl_base(draft, draft->n_variants % n_given, sw);

            if (row)
                variant.ports = memcpy(row, variant.ports, n);
            variant.weight = 0;
            draft->bases.trees[draft->bases.n_trees++] = variant;
        }
    }
}

struct gl_forest gl_list_rows(const struct gl_draft *draft, enum gl_role role,
                              bool of_base_lids, struct gl_tree *room)
{
    const struct gl_fabric *fabric = draft->graph->fabric;
    struct gl_forest rows = {room, 0};

    for (uint32_t i = 0; i < fabric->n_ends; i++) {
        gl_end_id id = draft->demand->in_order[i];
        const struct gl_end *end = &fabric->ends[id];
        uint32_t stop = end->first_row + (of_base_lids ? 1 : end->n_lids);

        for (uint32_t row = end->first_row + !of_base_lids;
             draft->demand->receivers[id].role == role && row < stop; row++)
            room[rows.n_trees++] = draft->rows.trees[row];
    }
    return rows;
}

unsigned gl_count_layers(const struct gl_draft *draft)
{
    size_t n_pairs = draft->pairs.stride * draft->graph->n_switches;
    uint8_t count = 1;

    for (size_t pair = 0; pair < n_pairs; pair++) {
        uint8_t through = (uint8_t)(draft->pairs.matrix[pair].number + 1);

        count = GL_MAX(count, through);
    }
    return count;
}

static double count_fewest_hops(const struct gl_hops *all_hops,
                                const struct gl_tree *tree)
{
    const uint8_t *hops = gl_hops_to(all_hops, tree->root);
    int32_t sum = 0;

    for (gl_switch_id sw = 0; sw < all_hops->n_switches; sw++)
        sum += (int32_t)tree->senders[sw] *
               (hops[sw] == GL_NO_HOPS ? 0 : hops[sw]);
    return sum;
}

double gl_stretch_over(const struct gl_draft *draft,
                       const struct gl_forest *forest,
                       const struct gl_hops *hops)
{
    const struct gl_tree *last = NULL;
    double fewest = 0, of_tree = 0;

    GL_FOR_EACH_TREE (tree, forest) {
        if (tree->weight == 0)
            continue;
        if (!last || last->root != tree->root || last->senders != tree->senders)
            of_tree = count_fewest_hops(hops, tree);
        fewest += of_tree * tree->weight;
        last = tree;
    }
    return fewest > 0 ? gl_total_load(&draft->loads) / fewest : 1;
}
