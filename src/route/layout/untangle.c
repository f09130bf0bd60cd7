/* Hill climbing for bases whose pairs cannot change layers.  The turns that
 * early detours took often block better ones.  So force a detouring pair onto a
 * shortest path, evict what is in its way, grow all detours again, and keep the
 * result if traffic collides less. */
#include <math.h>
#include <string.h>

#include "base/util.h"
#include "grid.h"
#include "route/trees/fit.h"
#include "route/trees/run.h"
#include "route/trees/settle.h"
#include "route/trees/tally.h"
#include "untangle.h"

/* The power of the peak load that weighs against collisions. */
#define PEAK_WEIGHT 0.05
#define PEAK_WEIGHT_STEP 0.15

struct untangler {
    struct gl_run *run;
    uint8_t *best; /* [root * n_switches + switch] */
    gl_states *urgent;
    uint64_t random;
    double peak_weight;
};

static void copy_bases(const struct untangler *work, bool save)
{
    size_t n = work->run->graph->n_switches;

    for (gl_switch_id root = 0; root < n; root++) {
        uint8_t *live = gl_base(work->run, 0, root)->exits;
        uint8_t *saved = work->best + root * n;

        memcpy(save ? saved : live, save ? live : saved, n);
    }
}

static double collisions(const struct untangler *work)
{
    struct gl_run *run = work->run;
    double sum = 0;

    gl_sum_loads(run, &run->bases);
    for (gl_arc_id arc = 0; arc < run->graph->n_arcs; arc++)
        sum += run->load[arc] * run->load[arc] * run->graph->slowness[arc];
    for (uint32_t turn = run->graph->n_arcs; turn < run->graph->n_loads; turn++)
        sum -= GL_COMPANY * run->load[turn] * run->load[turn] *
               run->graph->slowness[0];
    return sum * pow(gl_peak_load(run->graph, run->load), work->peak_weight);
}

/* Its present exit if that leads nearer, or else any that does. */
static gl_arc_id step_nearer(struct untangler *work, const struct gl_tree *tree,
                             gl_switch_id sw)
{
    const struct gl_graph *graph = work->run->graph;
    const uint8_t *hops = gl_hops_to(graph->hops, tree->root);
    gl_arc_id choice = GL_NONE;
    uint32_t count = 0;

    GL_FOR_EACH_ARC (arc, graph, sw) {
        if (hops[graph->arcs[arc].to] >= hops[sw])
            continue;
        if (graph->arcs[arc].exit == tree->exits[sw])
            return arc;
        if (!gl_random_below(&work->random, ++count))
            choice = arc;
    }
    return choice;
}

static void force_shortest(struct untangler *work, const struct gl_tree *tree,
                           gl_switch_id sw)
{
    const struct gl_run *run = work->run;
    gl_arc_id in = GL_NONE;
    gl_states states = 0;

    while (sw != tree->root) {
        gl_arc_id out = step_nearer(work, tree, sw);

        if (in != GL_NONE) {
            work->urgent[gl_turn(run->graph, in, out)] |= states;
            states = gl_states_after(run->layers, in, states);
        }
        states |= gl_state_of_layer(gl_layers_with(run, tree->root)[sw]);
        tree->exits[sw] = run->graph->arcs[out].exit;
        sw = run->graph->arcs[out].to;
        in = out;
    }
}

/* Picks among the detouring pairs by their extra hops; false if none do. */
static bool force_some_pair(struct untangler *work)
{
    struct gl_run *run = work->run;
    gl_switch_id chosen_root = GL_NONE, chosen = GL_NONE;
    uint32_t total = 0;

    for (gl_switch_id root = 0; root < run->graph->n_switches; root++) {
        const uint8_t *hops = gl_hops_to(run->graph->hops, root);

        gl_view_open(&run->view, gl_base(run, 0, root));
        for (uint32_t i = 1; i < run->view.n_routed; i++) {
            gl_switch_id sw = run->view.order[i];
            uint32_t extra = (uint32_t)run->view.length[sw] - hops[sw];

            total += extra;
            if (extra && gl_random_below(&work->random, total) < extra) {
                chosen_root = root;
                chosen = sw;
            }
        }
    }
    if (total)
        force_shortest(work, gl_base(run, 0, chosen_root), chosen);
    return total > 0;
}

static bool climb(struct untangler *work, unsigned rounds)
{
    struct gl_run *run = work->run;
    double lowest = collisions(work);

    copy_bases(work, true);
    while (rounds-- > 0) {
        memset(work->urgent, 0, run->graph->n_turns * sizeof(*work->urgent));
        if (!force_some_pair(work))
            break;

        gl_unroute_detours(run);
        run->pivot = gl_random_below(&work->random, run->graph->n_switches);
        if (!gl_fit_forest(run, &run->bases, work->urgent) ||
            !gl_settle(run, &run->bases))
            return false;

        double cost = gl_forest_is_whole(run->graph, &run->bases)
                          ? collisions(work)
                          : 2 * lowest;

        copy_bases(work, cost <= lowest);
        lowest = GL_MIN(lowest, cost);
    }
    return gl_fit_forest(run, &run->bases, NULL);
}

bool gl_untangle(struct gl_run *run, unsigned attempt)
{
    size_t n = run->graph->n_switches;
    struct gl_arena scratch = {0};
    struct untangler work = {
        .run = run,
        .random = attempt,
        .peak_weight = PEAK_WEIGHT + PEAK_WEIGHT_STEP * attempt,
        .best = GL_NEW(&scratch, n * n, uint8_t),
        .urgent = GL_NEW(&scratch, run->graph->n_turns, gl_states),
    };

    run->when_stuck = GL_GIVE_UP;

    bool ok = !scratch.failed && climb(&work, gl_untangling_rounds(run->graph));

    run->when_stuck = GL_PERSIST;
    gl_arena_release(&scratch);
    return ok;
}
