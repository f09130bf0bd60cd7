#include "tally.h"

#include <string.h>

#include "base/parallel.h"
#include "base/util.h"

enum { CHUNK = 32 };

struct pass {
    struct gl_draft *draft;
    const struct gl_forest *forest;
    gl_states *used[GL_N_WORKERS]; /* All NULL unless turns are wanted. */
};

static unsigned count_workers(const struct gl_draft *draft)
{
    return GL_MIN(draft->task->options.threads, GL_N_WORKERS);
}

/* Farthest first, so that a switch is complete when its turn comes. */
static void tally_tree(struct gl_view *view, gl_states *restrict used)
{
    const struct gl_route_cdg *cdg = view->cdg;
    const struct gl_tree tree = *view->tree;
    float *restrict flow = view->flow;
    double *restrict load = view->loads->flow;
    gl_states *restrict needs = view->needs;

    for (gl_switch_id sw = 0; sw < view->graph->n_switches; sw++) {
        flow[sw] = gl_own_flow(&tree, sw);
        needs[sw] = gl_own_needs(view, sw);
    }
    for (uint32_t i = view->n_listed; i-- > 1;) {
        gl_switch_id sw = view->order[i], parent = view->parent[sw];
        const struct gl_link *link = view->link[sw], *next = view->link[parent];

        flow[parent] += flow[sw];
        load[link->id] += flow[sw];
        if (used && next) {
            uint32_t number = gl_turn_number(link, next);

            used[number] |= needs[sw];
            needs[parent] |= gl_states_after(cdg, &cdg->all[number], needs[sw]);
        }
    }
}

static bool are_alike(const struct gl_tree *a, const struct gl_tree *b,
                      size_t n)
{
    return a->root == b->root && (a->senders == b->senders) &&
           !memcmp(a->ports, b->ports, n);
}

/* Equal trees, as a switch's often are, are opened once. */
static void tally_chunk(void *context, unsigned worker, size_t chunk)
{
    const struct pass *pass = context;
    const struct gl_tree *trees = pass->forest->trees;
    struct gl_view *view = &pass->draft->workers[worker].view;
    size_t n = view->graph->n_switches;
    size_t end = GL_MIN((chunk + 1) * CHUNK, pass->forest->n_trees);

    for (size_t first = chunk * CHUNK, next; first < end; first = next) {
        struct gl_tree alike = trees[first];

        for (next = first + 1; next < end && are_alike(&alike, &trees[next], n);
             next++)
            alike.weight += trees[next].weight;
        if (!pass->used[worker] && alike.weight == 0)
            continue;
        gl_view_open(view, &alike);
        for (size_t i = first + 1; view->n_listed < n && i < next; i++)
            memmove(trees[i].ports, alike.ports, n);
        tally_tree(view, pass->used[worker]);
    }
}

static void run_pass(struct pass *pass)
{
    struct gl_draft *draft = pass->draft;
    uint32_t n_links = draft->graph->n_links;

    for (unsigned i = 0; i < count_workers(draft); i++)
        memset(draft->workers[i].loads.flow, 0, n_links * sizeof(double));
    gl_parallel_for(count_workers(draft),
                    (pass->forest->n_trees + CHUNK - 1) / CHUNK, tally_chunk,
                    pass);
    for (unsigned i = 0; i < count_workers(draft); i++)
        for (uint32_t id = 0; id < n_links; id++)
            draft->loads.flow[id] += draft->workers[i].loads.flow[id];
    gl_loads_rescale(&draft->loads, 0);
}

void gl_add_loads(struct gl_draft *draft, const struct gl_forest *forest)
{
    run_pass(&(struct pass){.draft = draft, .forest = forest});
}

void gl_sum_loads(struct gl_draft *draft, const struct gl_forest *forest)
{
    gl_loads_clear(&draft->loads);
    gl_add_loads(draft, forest);
}

gl_states *gl_list_used_turns(struct gl_draft *draft,
                              const struct gl_forest *forest,
                              struct gl_arena *memory)
{
    struct pass pass = {.draft = draft, .forest = forest};
    uint32_t n_turns = draft->graph->n_turns;

    for (unsigned i = 0; i < count_workers(draft); i++)
        pass.used[i] = GL_NEW(memory, n_turns, gl_states);
    if (memory->failed)
        return NULL;
    gl_loads_clear(&draft->loads);
    run_pass(&pass);
    for (unsigned i = 1; i < count_workers(draft); i++)
        for (uint32_t number = 0; number < n_turns; number++)
            pass.used[0][number] |= pass.used[i][number];
    return pass.used[0];
}
