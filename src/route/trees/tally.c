/* One threaded pass over a forest for its loads and the turns that it uses.
 * Flows are multiples of 1/128, so sums are exact in any order. */
#include <string.h>

#include "base/parallel.h"
#include "base/util.h"
#include "run.h"
#include "tally.h"

enum { CHUNK = 32 };

struct pass {
    const struct gl_run *run;
    const struct gl_forest *forest;
    bool wish;
};

static void mark_turns(struct gl_tally *tally, const struct gl_run *run)
{
    struct gl_view *view = &tally->view;

    gl_view_sum_needs(view, run->layers, gl_layers_with(run, view->tree->root));
    for (uint32_t i = 1; i < view->n_routed; i++) {
        gl_switch_id sw = view->order[i];

        if (view->length[sw] > 1)
            tally->used[gl_turn(run->graph, view->arc[sw],
                                view->arc[view->parent[sw]])] |=
                view->needs[sw];
    }
}

/* Equal trees, as a switch's often are, are opened once. */
static void tally_chunk(void *context, unsigned worker, size_t chunk)
{
    const struct pass *pass = context;
    const struct gl_graph *graph = pass->run->graph;
    const struct gl_tree *trees = pass->forest->trees;
    struct gl_tally *tally = &pass->run->tallies[worker];
    size_t end = GL_MIN((chunk + 1) * CHUNK, pass->forest->n_trees);

    for (size_t first = chunk * CHUNK, next; first < end; first = next) {
        struct gl_tree alike = trees[first];

        for (next = first + 1;
             next < end && gl_trees_are_equal(graph, &alike, &trees[next]);
             next++)
            alike.weight += trees[next].weight;
        if (!pass->wish && alike.weight == 0)
            continue;
        gl_view_open(&tally->view, &alike);
        if (tally->view.n_routed < graph->n_switches) /* Dead ends are gone. */
            for (size_t i = first + 1; i < next; i++)
                memmove(trees[i].exits, alike.exits, graph->n_switches);
        if (pass->wish)
            mark_turns(tally, pass->run);
        if (alike.weight > 0) {
            gl_view_sum_flows(&tally->view);
            gl_view_add_load(&tally->view, 1, tally->load);
        }
    }
}

static void run_pass(struct gl_run *run, const struct gl_forest *forest,
                     bool wish)
{
    const struct gl_graph *graph = run->graph;
    struct pass pass = {run, forest, wish};

    gl_parallel_for(gl_count_tallies(run),
                    (forest->n_trees + CHUNK - 1) / CHUNK, tally_chunk, &pass);
    for (unsigned i = 1; i < gl_count_tallies(run); i++) {
        struct gl_tally *tally = &run->tallies[i];

        for (uint32_t at = 0; at < graph->n_loads; at++)
            run->load[at] += tally->load[at];
        memset(tally->load, 0, graph->n_loads * sizeof(*tally->load));
        if (!wish)
            continue;
        for (gl_turn_id turn = 0; turn < graph->n_turns; turn++)
            run->layers->allowed[turn] |= tally->used[turn];
        memset(tally->used, 0, graph->n_turns * sizeof(*tally->used));
    }
}

void gl_clear_loads(struct gl_run *run)
{
    memset(run->load, 0, run->graph->n_loads * sizeof(*run->load));
}

void gl_add_loads(struct gl_run *run, const struct gl_forest *forest)
{
    run_pass(run, forest, false);
}

void gl_sum_loads(struct gl_run *run, const struct gl_forest *forest)
{
    gl_clear_loads(run);
    run_pass(run, forest, false);
}

void gl_wish_used_turns(struct gl_run *run, const struct gl_forest *forest)
{
    gl_clear_loads(run);
    run_pass(run, forest, true);
}
