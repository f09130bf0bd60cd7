#include "balance.h"

#include "base/util.h"
#include "route/trees/shards.h"

/* A pass that gains less, for each flow and hop, and leaves this much of the
 * peak, is the last. */
#define NEGLIGIBLE_GAIN 0.008
#define SAME_PEAK 0.97

/* A pass of relief aims this far below the peak, and from a little lower on a
 * link costs more than a detour.  Per-pair layers have few turns to spare, and
 * large steps spend them too soon: torus:8x8 sls=16 cut cut cut. */
#define RELIEF_STEP 0.93
#define STEP_IN_LAYERS 0.97
#define STEEP_BELOW 0.02
#define STANDSTILL 0.995

/* Once a link is stuck, others need only get this far below it. */
#define NEAR 0.99F

/* More drives a LID's flows apart.  dragonfly:8x4,hosts=4. */
enum { ECHO = 2 };

enum { RELIEF_PASSES = 24, MOST_FUTILE_TREES = 256 };

static void improve_tree(void *improvers, unsigned shard, struct gl_view *view,
                         const struct gl_tree *tree)
{
    gl_improve_tree((struct gl_improver *)improvers + shard, view, tree);
}

/* Returns whether another pass is likely to pay. */
static bool run_pass(struct gl_draft *draft, const struct gl_forest *forest,
                     struct gl_improver *improvers)
{
    double peak = gl_peak_load(&draft->loads), gain = 0;

    gl_work_in_shards(draft, forest, ECHO, improve_tree, improvers);
    for (unsigned i = 0; i < GL_N_WORKERS; i++) {
        gain += improvers[i].gain;
        improvers[i].gain = 0;
    }
    return gain > NEGLIGIBLE_GAIN * gl_total_load(&draft->loads) ||
           gl_peak_load(&draft->loads) < SAME_PEAK * peak;
}

bool gl_balance(struct gl_draft *draft, const struct gl_forest *forest,
                const struct gl_moving *moving, unsigned most_passes)
{
    struct gl_improver improvers[GL_N_WORKERS];
    struct gl_arena scratch = {0};

    for (unsigned i = 0; i < GL_N_WORKERS; i++)
        gl_improver_init(&improvers[i], draft, moving, &scratch);
    if (gl_is_worth_threads(draft->graph, forest))
        gl_route_cdg_seal(draft->cdg);

    bool ok = !scratch.failed;

    while (ok && most_passes-- > 0 && run_pass(draft, forest, improvers))
        continue;
    gl_arena_release(&scratch);
    return ok;
}

struct relief {
    struct gl_draft *draft;
    const struct gl_forest *forest;
    struct gl_improver improver;
    uint32_t next_tree;
    int64_t effort;
};

static void relieve_link(struct relief *relief, const struct gl_link *busy,
                         float goal)
{
    struct gl_draft *draft = relief->draft;
    const struct gl_forest *forest = relief->forest;
    unsigned n_futile = 0;

    for (uint32_t i = 0;
         i < forest->n_trees && gl_usage(&draft->loads, busy) > goal &&
         relief->effort > 0 && n_futile < MOST_FUTILE_TREES;
         i++) {
        const struct gl_tree *tree = &forest->trees[relief->next_tree];
        double load = draft->loads.flow[busy->id];

        if (++relief->next_tree == forest->n_trees)
            relief->next_tree = 0;
        relief->effort--;
        if (tree->weight == 0 || tree->ports[busy->from] != busy->port ||
            (relief->improver.moving->spares_base && tree->n_lids > 1 &&
             !tree->offset))
            continue;
        relief->effort -= gl_improve_branch(&relief->improver, &draft->view,
                                            tree, busy, goal);
        n_futile = draft->loads.flow[busy->id] < load
                       ? 0
                       : n_futile + (draft->view.flow[busy->from] > 0);
    }
}

bool gl_relieve(struct gl_draft *draft, const struct gl_forest *forest,
                const struct gl_moving *moving, double goal)
{
    struct gl_arena scratch = {0};

    /* Detours come last, and get what is left. */
    int64_t share = draft->effort_of_relief / (moving->may_lengthen ? 1 : 2);
    struct relief relief = {draft, forest, .effort = share};
    double peak = gl_peak_load(&draft->loads);
    double step = draft->pairs.stride ? STEP_IN_LAYERS : RELIEF_STEP;

    gl_route_cdg_reopen(draft->cdg);
    gl_improver_init(&relief.improver, draft, moving, &scratch);

    bool ok = !scratch.failed;

    for (unsigned pass = 0; ok && pass < RELIEF_PASSES && peak > goal; pass++) {
        double standstill = STANDSTILL * peak;
        float aim = (float)GL_MAX(goal, step * peak);

        gl_loads_rescale(&draft->loads,
                         GL_MAX(goal, (step - STEEP_BELOW) * peak));
        GL_FOR_ALL_LINKS (link, draft->graph) {
            relieve_link(&relief, link, aim);
            aim = GL_MAX(aim, NEAR * gl_usage(&draft->loads, link));
        }
        peak = gl_peak_load(&draft->loads);
        if (peak > standstill)
            break;
    }
    draft->effort_of_relief -= share - relief.effort;
    gl_loads_rescale(&draft->loads, 0);
    gl_arena_release(&scratch);
    return ok;
}

bool gl_attract(struct gl_draft *draft, const struct gl_moving *moving,
                const gl_channel_id *channels, uint32_t n_channels)
{
    const struct gl_graph *graph = draft->graph;
    struct gl_arena scratch = {0};
    struct gl_improver improver;

    gl_improver_init(&improver, draft, moving, &scratch);

    bool ok = !scratch.failed;

    GL_FOR_EACH_TREE (tree, &draft->rows) {
        const uint8_t *hops = gl_hops_to(graph->hops, tree->root);

        for (uint32_t i = 0; ok && tree->weight > 0 && i < n_channels; i++) {
            const struct gl_channel *cable =
                &graph->fabric->channels[channels[i]];

            if (hops[cable->to] < hops[cable->from] &&
                tree->ports[cable->from] != cable->from_port)
                gl_improve_top(&improver, &draft->view, tree, cable->from);
        }
    }
    gl_arena_release(&scratch);
    return ok;
}
