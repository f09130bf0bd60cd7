#include "fresh.h"

#include <math.h>

#include "base/util.h"
#include "compare.h"
#include "finish.h"
#include "grid.h"
#include "lanes.h"
#include "route/graph/shortcuts.h"

/* A peak over the mean that a mesh's middle does not account for. */
#define HOT 1.55

/* Turns that shortest paths take, for each turn of each layer. */
#define CROWDED 1.5

enum { OPEN_LAYERS = 3, SPARE_LAYERS = 7 };

enum shape {
    TREE = 1,
    WHOLE_GRID = 2,
    BROKEN_GRID = 4,
    IRREGULAR = 8,
    GRID = WHOLE_GRID | BROKEN_GRID
};

struct contest {
    const struct gl_task *task;
    bool may_fold;
    struct gl_layout best; /* Without a draft before the first strategy. */
    unsigned n_needed;     /* Layers for shortest paths; 0 if unknown. */
    bool is_out_of_memory;
};

struct strategy {
    enum shape shapes;
    bool (*is_due)(struct contest *contest);
    struct gl_layout (*lay_out)(struct contest *contest);
    gl_comparison *choose; /* Between the best so far and this one. */
};

static struct gl_layout best_of(const struct strategy *strategies,
                                struct contest *contest);

/* When a strategy is due. */

static bool always(struct contest *contest)
{
    (void)contest;
    return true;
}

static bool is_small(const struct contest *contest)
{
    return contest->task->graph->n_switches <= GL_SMALL_FABRIC;
}

static unsigned count_layers(const struct contest *contest)
{
    return gl_layers_for(contest->task, GL_FOLD_NONE);
}

static bool finish_best(struct contest *contest)
{
    contest->is_out_of_memory |= !gl_finish(&contest->best, false);
    return !contest->is_out_of_memory;
}

/* With few lanes, dimension order can leave a single way round a fault: the
 * peak of mesh:6x6x6,cut=5 is then up to twice that of a start from the
 * traffic. */
static bool has_hot_spot(struct contest *contest)
{
    const struct gl_loads *loads = &contest->best.draft->loads;

    return contest->best.stretch > 1 && is_small(contest) &&
           finish_best(contest) &&
           gl_peak_load(loads) > HOT * gl_mean_load(loads);
}

static double count_down_up_flows(struct gl_draft *draft)
{
    struct gl_view *view = &draft->view;
    double count = 0;

    for (gl_switch_id root = 0; root < draft->graph->n_switches; root++) {
        if (!gl_has_traffic(draft->demand, root))
            continue;
        gl_view_open(view, gl_base(draft, 0, root));
        gl_view_sum_flows(view);
        for (uint32_t i = 1; i < view->n_listed; i++) {
            const struct gl_link *in = view->link[view->order[i]];
            const struct gl_link *out = view->link[in->to];

            if (out && gl_is_down_up(draft->graph, in, out))
                count += view->flow[in->from];
        }
    }
    return count;
}

/* Too little traffic makes no hot spot, even if it all shares a link.  Where
 * the peak is near its bound only bandwidth is at stake, which takes more. */
static bool needs_down_up_turns(struct contest *contest)
{
    struct gl_draft *draft = contest->best.draft;
    double stretch = contest->best.stretch;

    if (stretch > gl_length_margin(contest->task))
        return true;
    if (!finish_best(contest))
        return false;

    double peak = gl_peak_load(&draft->loads);
    double extra_hops = (stretch - 1) * gl_total_load(&draft->loads);

    double share =
        peak > GL_OVERLOAD * gl_leaf_bound(contest->task) ? GL_EVEN - 1 : 1;

    return count_down_up_flows(draft) + extra_hops > share * peak;
}

static bool tree_could_fold(struct contest *contest)
{
    return contest->may_fold && needs_down_up_turns(contest);
}

static bool tree_could_use_layers(struct contest *contest)
{
    return count_layers(contest) > 1 &&
           (contest->best.draft->scheme.fold != GL_FOLD_NONE ||
            needs_down_up_turns(contest));
}

static enum gl_fold fold_of_grid(const struct contest *contest)
{
    const struct gl_task *task = contest->task;
    unsigned n_wanted = gl_grid_layers(task->graph->shape);

    return contest->may_fold &&
                   count_layers(contest) < GL_MIN(n_wanted, task->pool.n_sls)
               ? GL_FOLD_BY_AXIS
               : GL_FOLD_NONE;
}

static bool datelines_fit(struct contest *contest)
{
    return gl_layers_for(contest->task, fold_of_grid(contest)) >=
           gl_grid_layers(contest->task->graph->shape);
}

static bool torus_detours(struct contest *contest)
{
    return contest->best.stretch > GL_NEARLY_SHORTEST &&
           gl_is_torus(contest->task->graph->shape);
}

static bool detours(struct contest *contest)
{
    return contest->best.stretch > 1;
}

static bool has_layers_to_spare(struct contest *contest)
{
    return detours(contest) && count_layers(contest) >= SPARE_LAYERS;
}

/* Where paths far outnumber turns, repairs jam unless most layers hold the
 * escape tree.  random:512x8 sls=16 dead then moves 45% of all entries, and
 * otherwise 0.6%.  Layers past the eighth give a repair no more room. */
static bool is_crowded(struct contest *contest)
{
    const struct gl_graph *graph = contest->task->graph;
    unsigned n_layers = GL_MIN(count_layers(contest), 8);
    uint64_t n_taken = 0;

    for (gl_switch_id a = 0; a < graph->n_switches; a++) {
        const uint8_t *hops = gl_hops_to(graph->hops, a);

        for (gl_switch_id b = 0; b < graph->n_switches; b++)
            n_taken += hops[b] && hops[b] != GL_NO_HOPS ? hops[b] - 1U : 0;
    }
    return n_layers > OPEN_LAYERS + 1 &&
           (double)n_taken >
               CROWDED * n_layers * (graph->n_turns - graph->n_arcs);
}

/* On a large grid a search is no match for the grid's own strategies. */
static bool small_grid_detours(struct contest *contest)
{
    return detours(contest) && is_small(contest);
}

/* Only short paths lose nothing in one layer. */
static bool one_layer_could_do(struct contest *contest)
{
    enum { SHORT_PATHS = 4 };
    unsigned n_used = gl_count_layers(contest->best.draft);

    if (contest->best.stretch > (contest->may_fold ? 1 : GL_NEARLY_SHORTEST))
        return true;
    return contest->task->graph->hops->diameter <= SHORT_PATHS &&
           (contest->may_fold ? n_used > 1 : n_used == 2);
}

/* How it lays out. */

static struct gl_layout on_one_lane(struct contest *contest)
{
    return gl_escape_strategy(contest->task, (struct gl_scheme){.n_layers = 1},
                              false, NULL);
}

static struct gl_scheme one_layer(const struct contest *contest)
{
    return contest->may_fold ? gl_scheme_by_turn(contest->task)
                             : (struct gl_scheme){.n_layers = 1};
}

static struct gl_layout by_traffic(struct contest *contest)
{
    return gl_escape_strategy(contest->task, one_layer(contest), false, NULL);
}

static struct gl_layout by_axes(struct contest *contest)
{
    return gl_escape_strategy(contest->task, one_layer(contest), true, NULL);
}

static struct gl_layout by_datelines(struct contest *contest)
{
    return gl_grid_strategy(contest->task, fold_of_grid(contest));
}

static struct gl_layout round_breaks(struct contest *contest)
{
    return gl_round_breaks_strategy(contest->task, fold_of_grid(contest), NULL);
}

static struct gl_layout search(struct contest *contest, struct gl_search how)
{
    unsigned n_needed = 0;
    struct gl_layout layout = gl_search_strategy(contest->task, how, &n_needed);

    if (n_needed && (!contest->n_needed || n_needed < contest->n_needed))
        contest->n_needed = n_needed;
    return layout;
}

static struct gl_layout lash_from_axes(struct contest *contest)
{
    return search(contest,
                  (struct gl_search){GL_LONG_SEARCH, fold_of_grid(contest),
                                     .may_detour = true, .from_grid = true});
}

static struct gl_layout lash(struct contest *contest)
{
    return search(contest,
                  (struct gl_search){GL_LONG_SEARCH, .may_detour = true,
                                     .n_escape_layers = 1});
}

/* It takes a layer or two more, and much less time. */
static struct gl_layout quick_lash(struct contest *contest)
{
    return search(contest,
                  (struct gl_search){GL_TINY_SEARCH, .n_escape_layers = 1});
}

/* The last layers go without the escape tree, for the hardest pairs. */
static struct gl_layout guarded_lash(struct contest *contest)
{
    return search(contest,
                  (struct gl_search){GL_LONG_SEARCH,
                                     .n_escape_layers =
                                         count_layers(contest) - OPEN_LAYERS});
}

/* clang-format off */
static const struct strategy for_any_sl[] = {
    {TREE,             always,                on_one_lane,    NULL},
    {TREE,             tree_could_fold,       by_traffic,     gl_less_congested},
    {GRID,             always,                by_axes,        NULL},
    {GRID,             has_hot_spot,          by_traffic,     gl_cooler},
    {IRREGULAR,        always,                by_traffic,     NULL},
    {0}};
/* clang-format on */

/* Where pairs do not fit their layers, it takes lanes by turn even unasked: one
 * lane has ten times their peak on mesh:32x32,cut=30 sls=16. */
static struct gl_layout in_one_layer(struct contest *contest)
{
    bool must_fold = contest->best.stretch > 1 &&
                     !gl_is_tree(contest->task->graph) &&
                     contest->task->pool.n_lanes > 1;
    struct contest inner = {contest->task,
                            .may_fold = contest->may_fold || must_fold};

    return best_of(for_any_sl, &inner);
}

/* clang-format off */
static const struct strategy per_pair[] = {
    {TREE,             always,                in_one_layer,   NULL},
    {TREE,             tree_could_use_layers, lash,           gl_less_congested},
    {WHOLE_GRID,       always,                by_datelines,   NULL},
    {BROKEN_GRID,      datelines_fit,         lash_from_axes, NULL},
    {BROKEN_GRID,      torus_detours,         round_breaks,   gl_shorter},
    {GRID,             small_grid_detours,    lash,           gl_shorter},
    {IRREGULAR,        is_crowded,            guarded_lash,   NULL},
    {IRREGULAR,        has_layers_to_spare,   quick_lash,     gl_shorter},
    {IRREGULAR,        detours,               lash,           gl_shorter},
    {GRID | IRREGULAR, one_layer_could_do,    in_one_layer,   gl_shorter_or_safer},
    {0}};
/* clang-format on */

static enum shape shape_of(const struct gl_graph *graph)
{
    if (gl_is_grid(graph))
        return gl_grid_is_whole(graph->shape) ? WHOLE_GRID : BROKEN_GRID;
    return gl_is_tree(graph) ? TREE : IRREGULAR;
}

static struct gl_layout best_of(const struct strategy *strategies,
                                struct contest *contest)
{
    struct gl_layout *best = &contest->best;

    best->stretch = INFINITY;
    for (const struct strategy *strategy = strategies;
         strategy->shapes && !contest->is_out_of_memory; strategy++) {
        if (!(strategy->shapes & shape_of(contest->task->graph)) ||
            !strategy->is_due(contest))
            continue;

        struct gl_layout offered = strategy->lay_out(contest);

        *best = best->draft ? strategy->choose(*best, offered) : offered;
        contest->is_out_of_memory = !best->draft;
    }
    best->draft = gl_draft_if(best->draft, !contest->is_out_of_memory);
    return *best;
}

static void advise(const struct gl_task *task, unsigned n_needed,
                   struct gl_route_report *report)
{
    const struct gl_graph *graph = task->graph;
    unsigned n_classes =
        GL_MIN(GL_MAX(task->options.classes, 1), GL_MAX_CLASSES);
    unsigned first = GL_ROUND_UP(task->options.first_vl, n_classes);
    unsigned vls = first + n_classes * n_needed;

    report->vls_for_shortest = n_needed && vls <= GL_MAX_VLS ? vls : 0;
    if ((gl_grid_is_whole(graph->shape) &&
         gl_grid_layers(graph->shape) <= task->pool.n_sls) ||
        graph->hops->diameter <= 2)
        report->folded_vls_for_shortest = first + 2 * n_classes;
}

struct gl_draft *gl_lay_out(const struct gl_task *task,
                            struct gl_route_report *report)
{
    const struct gl_graph *graph = task->graph;
    struct contest contest = {
        task, task->options.may_fold && task->pool.n_lanes > 1,
        .n_needed = gl_is_grid(graph) ? gl_grid_layers(graph->shape) : 0};
    struct gl_layout best =
        best_of(task->pool.n_sls > 1 ? per_pair : for_any_sl, &contest);

    if (best.stretch > 1)
        advise(task, contest.n_needed, report);
    return gl_draft_if(best.draft, best.draft && gl_finish(&best, false));
}
