#include "fit.h"

#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "escape.h"
#include "route/graph/heap.h"
#include "tally.h"

/* In a tree's first layer down-up turns give way, whatever they carry. */
#define DOWN_UP_WEIGHT 1e-12F

/* The share of it for the lightest candidates, which are the most often
 * refused. */
#define LEAST_BUDGET 0.125F

struct candidate {
    uint32_t key; /* Lowest first. */
    uint32_t in;
    uint8_t exit, state;
};

/* A radix sort: qsort took a tenth of a layout.  'spare' has room for all. */
static void sort_candidates(struct candidate *candidates,
                            struct candidate *spare, size_t count)
{
    for (unsigned shift = 0; shift < 32; shift += 8) {
        struct candidate *from = shift % 16 ? spare : candidates;
        struct candidate *to = shift % 16 ? candidates : spare;
        size_t place[UINT8_MAX + 2] = {0};

        for (size_t i = 0; i < count; i++)
            place[(from[i].key >> shift & UINT8_MAX) + 1]++;
        for (unsigned digit = 0; digit < UINT8_MAX; digit++)
            place[digit + 1] += place[digit];
        for (size_t i = 0; i < count; i++)
            to[place[from[i].key >> shift & UINT8_MAX]++] = from[i];
    }
}

/* Only counts them while there is no list. */
static size_t list_candidates(const struct gl_route_cdg *cdg,
                              const float *weights,
                              struct candidate *candidates)
{
    const struct gl_graph *graph = cdg->graph;
    uint32_t count = 0;

    for (unsigned state = 0; state < cdg->n_states; state++) {
        GL_FOR_EACH_TURN (in, out, graph) {
            float weight = *weights++;

            if (weight <= 0)
                continue;
            if (!state && cdg->fold == GL_FOLD_NONE && gl_is_tree(graph) &&
                gl_is_down_up(graph, in, out))
                weight *= DOWN_UP_WEIGHT;

            /* The odd factor scatters the turns that give way. */
            if (candidates)
                candidates[count] = (struct candidate){
                    ~(uint32_t)(gl_heap_key(weight, 0) >> 32) ^
                        count * 2654435761U >> 22,
                    in->id, out->exit, (uint8_t)state};
            count++;
        }
    }
    return count;
}

bool gl_fit_weights(struct gl_draft *draft, unsigned search_budget,
                    const float *weights)
{
    const struct gl_graph *graph = draft->graph;
    struct gl_arena scratch = {0};
    size_t count = list_candidates(draft->cdg, weights, NULL);
    struct candidate *candidates =
        gl_arena_reserve(&scratch, 2 * count, sizeof(*candidates));

    if (!candidates)
        return false;
    list_candidates(draft->cdg, weights, candidates);
    sort_candidates(candidates, candidates + count, count);
    gl_route_cdg_clear(draft->cdg);
    draft->cdg->effort = gl_effort_of_stage(graph);
    gl_escape_admit(draft, draft->escape_layers);
    for (const struct candidate *candidate = candidates;
         candidate < candidates + count; candidate++) {
        const struct gl_link *in = &graph->links[candidate->in];
        float worth = 1 - (float)(candidate - candidates) / (float)count;
        unsigned steps = (unsigned)((float)search_budget *
                                    (LEAST_BUDGET + worth * worth * worth));

        gl_admit(gl_cycle_check_of(draft, steps), in,
                 &graph->adjacency[in->to].links[candidate->exit],
                 gl_state(candidate->state));
    }
    gl_route_cdg_conclude(draft->cdg, true);
    gl_arena_release(&scratch);
    return true;
}

void gl_weigh_tree(struct gl_view *view, const struct gl_tree *tree, float sign,
                   float (*flow)[GL_N_SLS], float *weights)
{
    const struct gl_graph *graph = view->graph;

    gl_view_open(view, tree);
    gl_view_sum_needs(view);
    memset(flow, 0, graph->n_switches * sizeof(*flow));
    for (uint32_t k = view->n_listed; k-- > 1;) {
        gl_switch_id sw = view->order[k], next = view->parent[sw];

        if (next == tree->root)
            break;

        uint32_t number = gl_turn_number(view->link[sw], view->link[next]);
        const struct gl_turn *turn = &view->cdg->all[number];

        if (view->layer[sw].number != GL_NO_LAYER)
            flow[sw][view->layer[sw].number] +=
                sign * (gl_own_flow(tree, sw) + GL_SWITCH_TRAFFIC);
        GL_FOR_EACH_BIT (state, view->needs[sw]) {
            weights[(size_t)state * graph->n_turns + number] += flow[sw][state];
            flow[next][gl_state_after(view->cdg, turn, state)] +=
                flow[sw][state];
        }
    }
}

static bool fit_by_traffic(struct gl_draft *draft,
                           const struct gl_forest *forest,
                           const gl_states *proposed)
{
    const struct gl_graph *graph = draft->graph;
    struct gl_arena scratch = {0};
    float *weights =
        GL_NEW(&scratch, (size_t)draft->cdg->n_states * graph->n_turns, float);
    float(*flow)[GL_N_SLS] =
        gl_arena_alloc(&scratch, graph->n_switches, sizeof(*flow));
    bool ok = !scratch.failed;
    uint64_t random = 0;

    for (uint32_t i = 0; ok && i < graph->n_turns; i++)
        GL_FOR_EACH_BIT (state, proposed[i])
            weights[(size_t)state * graph->n_turns + i] = GL_SWITCH_TRAFFIC;
    for (uint32_t i = 0; ok && i < forest->n_trees; i++)
        if (gl_random_below(&random, forest->n_trees) < GL_SAMPLED_TREES)
            gl_weigh_tree(&draft->view, &forest->trees[i], 1, flow, weights);
    ok = ok && gl_fit_weights(draft, GL_LONG_SEARCH, weights);
    gl_arena_release(&scratch);
    return ok;
}

void gl_trim(struct gl_view *view, const struct gl_tree *tree)
{
    struct gl_cycle_check check = {view->cdg, GL_LONG_SEARCH};
    bool has_flows = false;

    gl_view_open(view, tree);
    for (uint32_t k = 1; k < view->n_listed; k++) {
        gl_switch_id sw = view->order[k];
        const struct gl_link *link = view->link[sw];
        gl_states own = gl_own_needs(view, sw);
        bool has_parent = gl_is_routed(tree, link->to);

        view->fits[sw] = has_parent ? gl_view_fits(view, link) : 0;
        if (has_parent &&
            (!(own & ~view->fits[sw]) ||
             gl_route_cdg_conclude(check.cdg,
                                   gl_admit_path(check, tree, link, own)))) {
            view->fits[sw] |= own;
            continue;
        }
        if (!has_flows)
            gl_view_sum_flows(view);
        has_flows = true;
        gl_add_load(view->loads, link, -view->flow[sw]);
        if (has_parent)
            GL_FOR_EACH_HOP (onward, view->graph, tree, link->to)
                gl_add_load(view->loads, onward, -view->flow[sw]);
        tree->ports[sw] = GL_NO_PORT;
        view->ordered_root = GL_NONE;
    }
}

static bool is_lost(const struct gl_route_cdg *cdg, const gl_states *had,
                    const struct gl_link *in, const struct gl_link *out)
{
    return in && out &&
           had[gl_turn_number(in, out)] & ~gl_turn(cdg, in, out)->allowed;
}

void gl_trim_losers(struct gl_draft *draft, const struct gl_forest *forest,
                    const gl_states *had)
{
    const struct gl_graph *graph = draft->graph;
    gl_switch_id *losers = draft->workers[0].view.scratch;
    uint32_t n_losers = 0;

    for (gl_switch_id sw = 0; sw < graph->n_switches; sw++) {
        bool loses = false;

        GL_FOR_EACH_ARC (in, graph, sw)
            GL_FOR_EACH_ARC (out, graph, in->to)
                loses |= is_lost(draft->cdg, had, in, out);
        losers[n_losers] = sw;
        n_losers += loses;
    }
    GL_FOR_EACH_TREE (tree, forest) {
        for (uint32_t i = 0; i < n_losers; i++) {
            const struct gl_link *in = gl_next_link(graph, tree, losers[i]);

            if (in && is_lost(draft->cdg, had, in,
                              gl_next_link(graph, tree, in->to))) {
                gl_trim(&draft->view, tree);
                break;
            }
        }
    }
}

static bool propose_turn(void *proposed, const struct gl_link *in,
                         const struct gl_link *out, gl_states states)
{
    ((gl_states *)proposed)[gl_turn_number(in, out)] |= states;
    return true;
}

/* Returns the candidates without those at drained switches, or NULL. */
static gl_states *spare_drained_switches(const struct gl_graph *graph,
                                         const gl_states *used,
                                         struct gl_arena *memory)
{
    gl_states *proposed = GL_COPY(memory, graph->n_turns, used);

    if (proposed && graph->has_drained_switches)
        GL_FOR_EACH_TURN (in, out, graph)
            if (graph->adjacency[out->from].is_drained)
                proposed[gl_turn_number(in, out)] = 0;
    return proposed;
}

/* A tree's turns up and then down all fit together, and must keep their room
 * even while no path takes them. */
static bool adopt(struct gl_draft *draft, const gl_states *proposed,
                  struct gl_arena *scratch)
{
    const struct gl_graph *graph = draft->graph;
    gl_states *more = gl_is_tree(graph) && draft->scheme.n_layers == 1
                          ? GL_COPY(scratch, graph->n_turns, proposed)
                          : NULL;

    if (more)
        GL_FOR_EACH_TURN (in, out, graph)
            if (gl_goes_up_then_down(graph, in, out))
                more[gl_turn_number(in, out)] |= gl_first_states(
                    gl_turn(draft->cdg, in, out)->lane == 1 ? 2 : 1);
    return (more && gl_route_cdg_adopt(draft->cdg, more)) ||
           gl_route_cdg_adopt(draft->cdg, proposed);
}

bool gl_fit_forest(struct gl_draft *draft, const struct gl_forest *forest)
{
    struct gl_arena scratch = {0};
    const gl_states *used = gl_list_used_turns(draft, forest, &scratch);
    gl_states *proposed =
        used ? spare_drained_switches(draft->graph, used, &scratch) : NULL;
    bool ok = proposed != NULL, all_fit = false;

    if (ok) {
        gl_for_each_escape_turn(draft, draft->escape_layers, propose_turn,
                                proposed);
        all_fit = adopt(draft, proposed, &scratch);
        ok = all_fit || fit_by_traffic(draft, forest, proposed);
    }
    if (ok && (!all_fit || draft->graph->has_drained_switches))
        gl_trim_losers(draft, forest, used);
    ok &= !scratch.failed;
    gl_arena_release(&scratch);
    return ok;
}
