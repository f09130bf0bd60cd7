#include "fresh.h"

#include <math.h>

#include "base/util.h"
#include "down_up.h"
#include "finish.h"
#include "grid.h"
#include "lanes.h"
#include "route/balance/estimate.h"
#include "route/balance/multipath.h"

/* A layout that is safe on any SL wins unless it costs more than this. */
#define ANY_SL_TOLERANCE 0.02

/* A stretch that no other strategy is likely to beat. */
#define NEARLY_SHORTEST 1.005

/* A peak over the mean that a mesh's middle does not account for. */
#define HOT 1.55

/* Neighbours of a switch.  Above this, room for repairs is not worth the second
 * search: random:256x8 sls=16 dead. */
#define SPARSE 6.5

/* The last layers go without the escape tree, for the hardest pairs. */
enum { OPEN_LAYERS = 2 };

static struct gl_layout keep_one(struct gl_layout kept,
                                 struct gl_layout dropped)
{
    gl_draft_free(dropped.draft);
    return kept;
}

static struct gl_layout drop_both(struct gl_layout a, struct gl_layout b)
{
    gl_draft_free(a.draft);
    return keep_one((struct gl_layout){0}, b);
}

static struct gl_layout shorter(struct gl_layout first, struct gl_layout second)
{
    if (!first.draft || !second.draft)
        return drop_both(first, second);
    return second.stretch < first.stretch ? keep_one(second, first)
                                          : keep_one(first, second);
}

static struct gl_layout prefer_first(struct gl_layout first,
                                     struct gl_layout second)
{
    if (!first.draft || !second.draft || first.stretch != second.stretch)
        return shorter(first, second);
    if (!gl_finish(&first, false) || !gl_finish(&second, false))
        return drop_both(first, second);

    double bandwidth = gl_estimate_bandwidth(first.draft);
    double at_best = gl_estimate_bandwidth(second.draft);
    double diversity = gl_diversity(first.draft);
    double most_diversity = gl_diversity(second.draft);

    if (bandwidth < 0 || at_best < 0 || diversity < 0 || most_diversity < 0)
        return drop_both(first, second);
    return bandwidth >= (1 - ANY_SL_TOLERANCE) * at_best &&
                   gl_peak_load(&first.draft->loads) <=
                       1.1 * gl_peak_load(&second.draft->loads) &&
                   diversity >= most_diversity
               ? keep_one(first, second)
               : keep_one(second, first);
}

static bool may_fold(const struct gl_task *task)
{
    return task->options.may_fold && task->pool.n_lanes > 1;
}

static struct gl_layout cooler(struct gl_layout a, struct gl_layout b)
{
    if (!a.draft || !b.draft || !gl_finish(&a, false) || !gl_finish(&b, false))
        return drop_both(a, b);
    return GL_BUSY * gl_peak_load(&b.draft->loads) <
                   gl_peak_load(&a.draft->loads)
               ? keep_one(b, a)
               : keep_one(a, b);
}

/* With few lanes, dimension order can leave a single way round a fault: the
 * peak of mesh:6x6x6,cut=5 is then up to twice that of a start from the
 * traffic. */
static struct gl_layout try_escape(const struct gl_task *task,
                                   struct gl_scheme scheme)
{
    bool is_grid = gl_is_grid(task->graph);
    struct gl_layout best = gl_escape_strategy(task, scheme, is_grid, NULL);

    if (!is_grid || scheme.n_layers > 1 || best.stretch <= 1 ||
        task->graph->n_switches > GL_SMALL_FABRIC)
        return best;
    if (!gl_finish(&best, false))
        return drop_both(best, (struct gl_layout){0});
    return gl_peak_load(&best.draft->loads) >
                   HOT * gl_mean_load(&best.draft->loads)
               ? cooler(best, gl_escape_strategy(task, scheme, false, NULL))
               : best;
}

static struct gl_layout try_unfolded(const struct gl_task *task,
                                     unsigned n_layers)
{
    return try_escape(task, (struct gl_scheme){.n_layers = n_layers});
}

static struct gl_layout try_by_turn(const struct gl_task *task)
{
    return try_escape(task, gl_scheme_by_turn(task));
}

/* For pairs that do not fit their layers.  On a large fabric, shortening one
 * unfolded layer is slow and leaves hot spots: mesh:32x32,cut=30 sls=16 had ten
 * times the peak of lanes by turn.  So those are taken even unasked. */
static struct gl_layout try_last_resort(const struct gl_task *task)
{
    return task->graph->n_switches >= GL_LARGE_FABRIC && task->pool.n_lanes > 1
               ? try_by_turn(task)
               : try_unfolded(task, gl_layers_for(task, GL_FOLD_NONE));
}

/* From here on repairs jam even so, the sooner the fewer ways round there are.
 * random:100x4 and random:400x8 vls=4, with sls=16 dead. */
static bool is_overcrowded(const struct gl_graph *graph, double crowding)
{
    return crowding >
           GL_MAX(1 + 0.3 * graph->n_arcs / graph->n_switches, GL_CROWDED);
}

/* Below four neighbours a switch, and without a grid's short cycles, a fault
 * leaves hardly a way round.  Repairs in tight layers then halt routes, with
 * the escape tree or without: random:32x3 sls=16 stage=1 dead. */
static bool lacks_ways_round(const struct gl_graph *graph, double crowding)
{
    double neighbours = (double)graph->n_arcs / graph->n_switches;

    return graph->shape->kind == GL_SHAPE_IRREGULAR && neighbours < 4 &&
           crowding > GL_MAX(1.3 * neighbours - 3, 0.9);
}

/* The better of the strategies that start from dimension order. */
static struct gl_layout lay_out_by_axes(const struct gl_task *task,
                                        unsigned *n_needed)
{
    const struct gl_shape *shape = task->graph->shape;
    unsigned n_layers = gl_layers_for(task, GL_FOLD_NONE);
    unsigned n_wanted = gl_grid_layers(shape);
    enum gl_fold fold = GL_FOLD_NONE;

    if (may_fold(task) && n_layers < n_wanted && n_layers < task->pool.n_sls)
        fold = GL_FOLD_BY_AXIS;
    if (gl_grid_is_whole(shape))
        return gl_grid_strategy(task, fold);
    if (gl_layers_for(task, fold) < n_wanted)
        return gl_round_breaks_strategy(task, fold, NULL);

    const struct gl_search from_grid = {GL_LONG_SEARCH, fold,
                                        .may_detour = true, .from_grid = true};
    struct gl_layout best = gl_search_strategy(task, from_grid, n_needed);

    return best.stretch > NEARLY_SHORTEST && gl_is_torus(shape)
               ? shorter(best, gl_round_breaks_strategy(task, fold, NULL))
               : best;
}

/* On a large grid a search is no match for the grid's own strategies, nor one
 * layer for a torus's. */
static struct gl_layout lay_out_grid(const struct gl_task *task,
                                     unsigned *n_needed)
{
    unsigned n_layers = gl_layers_for(task, GL_FOLD_NONE), by_search = 0;
    bool is_small = task->graph->n_switches <= GL_SMALL_FABRIC;
    struct gl_layout best = lay_out_by_axes(task, n_needed);

    if (best.stretch > 1 && is_small)
        best = shorter(
            best, gl_search_strategy(task,
                                     (struct gl_search){GL_LONG_SEARCH,
                                                        .may_detour = true,
                                                        .n_escape_layers = 1},
                                     &by_search));
    if (best.stretch > NEARLY_SHORTEST &&
        (best.stretch == INFINITY || is_small ||
         !gl_is_torus(task->graph->shape)))
        best = shorter(best, try_last_resort(task));
    if (by_search && (!*n_needed || by_search < *n_needed))
        *n_needed = by_search;
    if (n_layers == 1 ||
        !is_overcrowded(task->graph, gl_crowding(task->graph, n_layers)))
        return best;

    /* No escape tree saves these.  torus:12x12,cut=6 sls=16 dead cut. */
    *n_needed = 0;
    return !best.draft || best.draft->scheme.fold == GL_FOLD_BY_TURN
               ? best
               : cooler(try_by_turn(task), best);
}

/* Sparse layers that are packed tight need evictions, which are hard to order,
 * several times as often.  random:40x4 sls=16 dead. */
static struct gl_layout search_with_room(const struct gl_task *task,
                                         unsigned search_budget,
                                         unsigned *n_needed)
{
    const struct gl_graph *graph = task->graph;
    unsigned n_layers = gl_layers_for(task, GL_FOLD_NONE), unused;
    struct gl_search search = {search_budget,
                               .may_detour = search_budget == GL_LONG_SEARCH,
                               .n_escape_layers = 1};
    struct gl_layout plain = gl_search_strategy(task, search, n_needed);

    if (plain.stretch != 1 || graph->n_switches > GL_SMALL_FABRIC ||
        (graph->shape->kind == GL_SHAPE_IRREGULAR &&
         graph->n_arcs > SPARSE * graph->n_switches) ||
        *n_needed <= OPEN_LAYERS || *n_needed >= n_layers)
        return plain;
    search =
        (struct gl_search){GL_LONG_SEARCH, .may_detour = true,
                           .n_escape_layers = n_layers, .leaves_room = true};
    return prefer_first(gl_search_strategy(task, search, &unused), plain);
}

static struct gl_layout search_round_escape_tree(const struct gl_task *task,
                                                 unsigned n_open,
                                                 unsigned *n_needed)
{
    unsigned n_layers = gl_layers_for(task, GL_FOLD_NONE);
    const struct gl_search search = {
        GL_LONG_SEARCH, .may_detour = true, .persists = n_open > 0,
        .n_escape_layers = GL_MAX(n_layers, n_open + 1) - n_open};

    return gl_search_strategy(task, search, n_needed);
}

/* Shortest paths are not worth a layout that the first fault overturns.  The
 * escape tree in every layer leaves hot spots on a sparse fabric, and then
 * lanes by turn do better. */
static struct gl_layout lay_out_overcrowded(const struct gl_task *task,
                                            unsigned *n_needed)
{
    if (task->graph->n_switches >= GL_LARGE_FABRIC)
        return try_by_turn(task);

    struct gl_layout best = search_round_escape_tree(task, 0, n_needed);

    return best.stretch == INFINITY ? shorter(best, try_by_turn(task))
                                    : cooler(best, try_by_turn(task));
}

/* With VLs to spare the search budget is tiny: that takes a layer or two more,
 * and much less time. */
static struct gl_layout search_uncrowded(const struct gl_task *task,
                                         unsigned *n_needed)
{
    enum { SPARE_LAYERS = 7 };
    struct gl_layout best = {.stretch = INFINITY};

    if (gl_layers_for(task, GL_FOLD_NONE) >= SPARE_LAYERS)
        best = search_with_room(task, GL_TINY_SEARCH, n_needed);
    if (best.stretch != INFINITY)
        return best;
    gl_draft_free(best.draft);
    return search_with_room(task, GL_LONG_SEARCH, n_needed);
}

/* Without it, the escape tree or lanes by turn make some paths longer. */
static bool has_room_for_shortest(const struct gl_graph *graph,
                                  unsigned n_layers)
{
    double crowding = gl_crowding(graph, n_layers);

    return crowding <= GL_CROWDED && !lacks_ways_round(graph, crowding);
}

static struct gl_layout lay_out_by_search(const struct gl_task *task,
                                          unsigned *n_needed)
{
    unsigned n_layers = gl_layers_for(task, GL_FOLD_NONE);
    double crowding = n_layers > 1 ? gl_crowding(task->graph, n_layers) : 0;
    struct gl_layout best;

    if (lacks_ways_round(task->graph, crowding))
        return try_by_turn(task);
    if (is_overcrowded(task->graph, crowding)) {
        best = lay_out_overcrowded(task, n_needed);
    } else {
        if (crowding > GL_CROWDED)
            best = search_round_escape_tree(task, OPEN_LAYERS, n_needed);
        else
            best = search_uncrowded(task, n_needed);
        if (best.stretch > NEARLY_SHORTEST)
            best = shorter(best, try_last_resort(task));
    }

    while (best.stretch > 1 && *n_needed &&
           !has_room_for_shortest(task->graph, *n_needed))
        *n_needed = *n_needed < GL_MAX_VLS ? *n_needed + 1 : 0;
    return best;
}

/* The less congested wins, and only then the shorter by 'length_margin'. */
static struct gl_layout less_congested(struct gl_layout first,
                                       struct gl_layout second,
                                       double length_margin)
{
    if (!first.draft || !second.draft || second.stretch == INFINITY)
        return shorter(first, second);
    if (!gl_finish(&first, false) || !gl_finish(&second, false))
        return drop_both(first, second);

    double held = gl_congestion(first.draft);
    double offered = gl_congestion(second.draft);

    if (held < 0 || offered < 0)
        return drop_both(first, second);
    return GL_OVERLOAD * offered < held ||
                   (offered <= GL_OVERLOAD * held &&
                    length_margin * second.stretch < first.stretch)
               ? keep_one(second, first)
               : keep_one(first, second);
}

/* A tree starts on one lane, which needs no SL2VL table for each turn.  More
 * lanes have to beat that, so they never make the routes worse. */
static struct gl_layout lay_out_tree(const struct gl_task *task,
                                     unsigned *n_needed)
{
    bool has_layers = gl_layers_for(task, GL_FOLD_NONE) > 1;
    double length_margin = has_layers ? 1 : NEARLY_SHORTEST;
    struct gl_layout best = try_unfolded(task, 1);

    if (!best.draft || !(has_layers || may_fold(task)))
        return best;

    double n_flows = gl_count_down_up_flows(task);

    if (n_flows < 0 || !gl_finish(&best, false))
        return drop_both(best, (struct gl_layout){0});

    const struct gl_loads *loads = &best.draft->loads;
    double extra_hops = (best.stretch - 1) * gl_total_load(loads);

    /* So little traffic makes no hot spot, even if it all shares a link. */
    if (n_flows + extra_hops <= (GL_EVEN - 1) * gl_peak_load(loads) &&
        best.stretch <= length_margin)
        return best;
    if (may_fold(task))
        best = less_congested(best, try_by_turn(task), length_margin);
    return has_layers ? less_congested(best, lay_out_by_search(task, n_needed),
                                       length_margin)
                      : best;
}

static struct gl_layout lay_out_in_layers(const struct gl_task *task,
                                          unsigned *n_needed)
{
    enum { SHORT_PATHS = 4 };
    struct gl_layout best = gl_is_grid(task->graph)
                                ? lay_out_grid(task, n_needed)
                                : lay_out_by_search(task, n_needed);

    if (!best.draft || best.draft->scheme.fold == GL_FOLD_BY_TURN)
        return best;

    /* Only short paths lose nothing in one layer. */
    unsigned n_used = gl_count_layers(best.draft);
    bool is_short = n_used > 1 && task->graph->hops->diameter <= SHORT_PATHS;

    if (may_fold(task) && (best.stretch > 1 || is_short))
        return prefer_first(try_by_turn(task), best);
    return is_short && n_used == 2 ? prefer_first(try_unfolded(task, 1), best)
                                   : best;
}

static struct gl_layout lay_out_for_any_sl(const struct gl_task *task)
{
    return may_fold(task) ? try_by_turn(task) : try_unfolded(task, 1);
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
    const struct gl_shape *shape = task->graph->shape;
    unsigned n_needed = gl_is_grid(task->graph) ? gl_grid_layers(shape) : 0;
    struct gl_layout best =
        gl_is_tree(task->graph) ? lay_out_tree(task, &n_needed)
        : task->pool.n_sls > 1  ? lay_out_in_layers(task, &n_needed)
                                : lay_out_for_any_sl(task);

    if (best.stretch > 1)
        advise(task, n_needed, report);
    return gl_draft_if(best.draft, best.draft && gl_finish(&best, false));
}
