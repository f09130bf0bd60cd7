/* The grid plan: dimension order, with a layer bit for each ring's dateline,
 * which lies between its last position and its first. */
#include <stdlib.h>
#include <string.h>

#include "base/parallel.h"
#include "base/util.h"
#include "breaks.h"
#include "grid.h"
#include "route/trees/run.h"

/* The part of a path along one axis. */
struct leg {
    bool upwards, in_dateline_layer;
};

struct grid {
    struct gl_run *run;
    const struct gl_shape *shape;
    uint8_t dateline_bit[GL_MAX_AXES]; /* As a mask; 0 for none. */
    unsigned n_dateline_layers;

    /* LMC variants take the axes in reverse too.  Then a layer holds only
     * paths whose directions along the axes are all the same or all opposite,
     * and these cannot turn back. */
    bool both_orders;

    /* Variant 1 takes the other way round, where a pair has the choice. */
    bool both_ways;

    /* Without a 'reach' in here, paths end at a break. */
    struct gl_breaks breaks;

    /* By axis: [((variant * size + to) * size + from) * 2 + parity]. */
    struct leg *legs[GL_MAX_AXES];

    uint32_t first_slot[GL_MAX_AXES], n_slots;
    uint8_t *exit_to; /* [switch * n_slots + first_slot[axis] + slot] */
};

/* What decides between two equally short ways round a ring. */
struct ties {
    unsigned parity; /* Of both ends' coordinates on the axes still to come. */
    unsigned variant;
};

static bool needs_dateline(const struct gl_axis *axis)
{
    return axis->kind == GL_AXIS_RING && axis->size > 3;
}

unsigned gl_grid_layers(const struct gl_shape *shape)
{
    unsigned layers = 1;

    for (unsigned axis = 0; axis < shape->n_axes; axis++)
        layers <<= needs_dateline(&shape->axes[axis]);
    return layers;
}

bool gl_is_torus(const struct gl_shape *shape)
{
    return shape->kind == GL_SHAPE_GRID && gl_grid_layers(shape) > 1;
}

bool gl_grid_is_whole(const struct gl_shape *shape)
{
    return shape->kind == GL_SHAPE_GRID && !shape->n_missing_links &&
           !shape->n_missing_switches && !shape->n_odd_cables;
}

/* Half-way round a ring both arcs are shortest.  A pair normally takes the
 * same arc both ways, which loads the ring unevenly.  But a layer only has to
 * omit one turn in each direction, so a pair whose own switches sit at that
 * turn can send both ways upwards, or both downwards. */
static struct leg half_way_leg(const struct grid *grid, unsigned half,
                               unsigned from, struct ties ties)
{
    unsigned low = from % half;
    bool wraps = (low + ties.parity) % 2;

    if (!grid->both_orders && (low < 2 || low + 2 >= half)) {
        bool either = half == 3 && low == 1;

        return (struct leg){.upwards = either ? (ties.parity + ties.variant) % 2
                                              : low < 2,
                            .in_dateline_layer = low != 0 && low != half - 1};
    }
    return (struct leg){.upwards = (from < half) != wraps,
                        .in_dateline_layer = wraps};
}

static struct leg leg_between(const struct grid *grid, unsigned axis,
                              unsigned from, unsigned to, struct ties ties)
{
    unsigned size = grid->shape->axes[axis].size;
    unsigned direct = from < to ? to - from : from - to;
    bool open = grid->shape->axes[axis].kind != GL_AXIS_RING;

    /* All layers must cut a ring without a dateline in one place: at position
     * 0. A single layer does better if traffic decides which turn gives way. */
    if (needs_dateline(&grid->shape->axes[axis]) && !grid->dateline_bit[axis] &&
        grid->n_dateline_layers > 1)
        open = from && to;

    if (open || 2 * direct < size)
        return (struct leg){.upwards = from < to};
    if (2 * direct > size)
        return (struct leg){.upwards = from > to, .in_dateline_layer = true};
    return half_way_leg(grid, direct, from, ties);
}

/* Where a leg's exit is found: by direction, or on a complete axis by goal. */
static uint32_t slot_of(const struct grid *grid, unsigned axis, unsigned to,
                        bool upwards)
{
    bool complete = grid->shape->axes[axis].kind == GL_AXIS_COMPLETE;

    return grid->first_slot[axis] + (complete ? to : upwards);
}

static void route_pair(const struct grid *grid, gl_switch_id sw,
                       gl_switch_id root, unsigned variant)
{
    const struct gl_shape *shape = grid->shape;
    const uint16_t *from = gl_coordinates(shape, sw);
    const uint16_t *to = gl_coordinates(shape, root);
    const uint8_t *exit_to = grid->exit_to + (size_t)sw * grid->n_slots;

    uint8_t first = GL_NO_EXIT, last = GL_NO_EXIT;
    unsigned layer = 0, parity = 0, moving = 0, rising = 0;

    /* Backwards, since a tie may only depend on the axes still to come. */
    for (unsigned axis = shape->n_axes; axis-- > 0;) {
        if (from[axis] == to[axis])
            continue;

        size_t size = shape->axes[axis].size;
        struct leg leg =
            grid->legs[axis]
                      [((variant * size + to[axis]) * size + from[axis]) * 2 +
                       parity % 2];

        if (grid->breaks.reach)
            leg.upwards ^= gl_must_turn_round(&grid->breaks, sw, axis, to[axis],
                                              leg.upwards);
        first = exit_to[slot_of(grid, axis, to[axis], leg.upwards)];
        last = moving ? last : first;
        layer |= leg.in_dateline_layer ? grid->dateline_bit[axis] : 0;
        moving |= 1U << axis;
        rising |= (unsigned)leg.upwards << axis;
        if (!grid->both_orders)
            parity += from[axis] + to[axis];
    }
    if (grid->both_orders) {
        if (moving && rising >> (31 - __builtin_clz(moving)))
            rising ^= moving;
        layer += rising * grid->n_dateline_layers;
        gl_base(grid->run, 1, root)->exits[sw] = last;
    }
    gl_base(grid->run, variant, root)->exits[sw] = first;
    gl_layers_with(grid->run, root)[sw] = (uint8_t)layer;
}

static void route_to(void *context, unsigned worker, size_t item)
{
    const struct grid *grid = context;

    (void)worker;
    for (unsigned variant = grid->both_ways + 1U; variant-- > 0;)
        for (gl_switch_id sw = 0; sw < grid->run->graph->n_switches; sw++)
            route_pair(grid, sw, (gl_switch_id)item, variant);
}

/* The comb: along each axis only where all later coordinates are 0. */
static bool is_on_comb(const struct gl_shape *shape, unsigned axis,
                       const uint16_t *from, const uint16_t *to)
{
    for (unsigned later = axis + 1; later < shape->n_axes; later++)
        if (from[later])
            return false;
    if (shape->axes[axis].kind == GL_AXIS_COMPLETE)
        return !from[axis] || !to[axis];
    return from[axis] + 1 == to[axis] || to[axis] + 1 == from[axis];
}

static void survey_arc(struct grid *grid, gl_arc_id id)
{
    const struct gl_shape *shape = grid->shape;
    const struct gl_arc *arc = &grid->run->graph->arcs[id];
    unsigned axis = gl_axis_of_arc(grid->run->graph, id);

    if (axis == GL_NO_AXIS)
        return;

    const uint16_t *from = gl_coordinates(shape, arc->from);
    const uint16_t *to = gl_coordinates(shape, arc->to);
    bool upwards =
        leg_between(grid, axis, from[axis], to[axis], (struct ties){0}).upwards;

    grid->exit_to[(size_t)arc->from * grid->n_slots +
                  slot_of(grid, axis, to[axis], upwards)] = arc->exit;
    grid->run->spans[id] = is_on_comb(shape, axis, from, to);
    if (grid->run->layers->fold == GL_FOLD_BY_AXIS && grid->dateline_bit[axis])
        grid->run->layers->axis[id] =
            (uint8_t)__builtin_ctz(grid->dateline_bit[axis]);
}

/* Longer rings get their datelines first.  A ring of 3 needs one only if paths
 * also take the axes in reverse. */
static void place_datelines(struct grid *grid, unsigned n_layers)
{
    const struct gl_shape *shape = grid->shape;

    grid->n_dateline_layers = 1;
    while (2 * grid->n_dateline_layers <= n_layers) {
        unsigned best = GL_NO_AXIS, longest = grid->both_orders ? 2 : 3;

        for (unsigned axis = 0; axis < shape->n_axes; axis++) {
            if (shape->axes[axis].kind == GL_AXIS_RING &&
                !grid->dateline_bit[axis] && shape->axes[axis].size > longest) {
                longest = shape->axes[axis].size;
                best = axis;
            }
        }
        if (best == GL_NO_AXIS)
            return;
        grid->dateline_bit[best] = (uint8_t)grid->n_dateline_layers;
        grid->n_dateline_layers *= 2;
    }
}

static bool has_dateline_layer(const struct grid *grid, gl_switch_id a,
                               gl_switch_id b)
{
    const uint16_t *from = gl_coordinates(grid->shape, a);
    const uint16_t *to = gl_coordinates(grid->shape, b);
    unsigned layer = gl_layers_with(grid->run, a)[b];

    for (unsigned axis = 0; axis < grid->shape->n_axes; axis++) {
        unsigned size = grid->shape->axes[axis].size,
                 bit = grid->dateline_bit[axis];
        unsigned direct = (unsigned)abs(from[axis] - to[axis]);

        if (2 * direct != size &&
            (layer & bit) != (2 * direct > size ? bit : 0))
            return false;
    }
    return true;
}

bool gl_layers_follow_datelines(struct gl_run *run)
{
    enum { SAMPLED_PAIRS = 1000, MOST_EXCEPTIONS = 200 };
    struct grid grid = {.run = run, .shape = run->graph->shape};
    uint32_t n = run->graph->n_switches, n_exceptions = 0;
    uint64_t random = 0;

    if (!gl_is_torus(grid.shape) || run->n_layers == 1)
        return false;
    place_datelines(&grid, run->n_layers);
    for (unsigned i = 0; i < SAMPLED_PAIRS; i++) {
        gl_switch_id a = gl_random_below(&random, n);

        n_exceptions +=
            !has_dateline_layer(&grid, a, gl_random_below(&random, n));
    }
    return n_exceptions <= MOST_EXCEPTIONS;
}

static bool tabulate_legs(struct grid *grid, unsigned axis)
{
    unsigned size = grid->shape->axes[axis].size;
    struct leg *leg =
        GL_NEW(&grid->run->memory, (size_t)size * size * 4, struct leg);

    grid->legs[axis] = leg;
    for (unsigned variant = 0; leg && variant < 2; variant++)
        for (unsigned to = 0; to < size; to++)
            for (unsigned from = 0; from < size; from++)
                for (unsigned parity = 0; parity < 2; parity++)
                    *leg++ = leg_between(grid, axis, from, to,
                                         (struct ties){parity, variant});
    return leg != NULL;
}

static bool has_room_for_both_orders(const struct gl_run *run,
                                     unsigned n_layers)
{
    const struct gl_shape *shape = run->graph->shape;
    uint64_t layers = 1;

    for (unsigned axis = 0; axis < shape->n_axes; axis++)
        layers <<= (axis > 0) + (shape->axes[axis].kind == GL_AXIS_RING);
    return run->task->most_lids > 1 && shape->n_axes > 1 &&
           run->layers->fold == GL_FOLD_NONE && layers <= n_layers;
}

void gl_unroute_detours(struct gl_run *run)
{
    for (uint32_t i = 0; i < run->bases.n_trees; i++) {
        const struct gl_tree *tree = &run->bases.trees[i];
        const uint8_t *hops = gl_hops_to(run->graph->hops, tree->root);

        gl_view_open(&run->view, tree);
        for (gl_switch_id sw = 0; sw < run->graph->n_switches; sw++)
            if (run->view.length[sw] > hops[sw])
                tree->exits[sw] = GL_NO_EXIT;
    }
}

bool gl_wish_grid(struct gl_run *run, unsigned n_layers, bool round_breaks)
{
    const struct gl_graph *graph = run->graph;
    struct grid grid = {.run = run,
                        .shape = graph->shape,
                        .both_orders = !round_breaks &&
                                       has_room_for_both_orders(run, n_layers)};

    for (unsigned axis = 0; axis < grid.shape->n_axes; axis++) {
        const struct gl_axis *along = &grid.shape->axes[axis];

        grid.both_ways |= along->kind == GL_AXIS_RING && along->size == 6 &&
                          !round_breaks && !grid.both_orders &&
                          graph->has_equal_arcs &&
                          gl_grid_is_whole(grid.shape) &&
                          n_layers >= gl_grid_layers(grid.shape);
        grid.first_slot[axis] = grid.n_slots;
        grid.n_slots += along->kind == GL_AXIS_COMPLETE ? along->size : 2;
    }
    grid.exit_to = GL_NEW_UNSET(
        &run->memory, (size_t)graph->n_switches * grid.n_slots, uint8_t);
    if (!grid.exit_to ||
        (round_breaks && !gl_find_breaks(&grid.breaks, graph, &run->memory)))
        return false;
    place_datelines(&grid, n_layers);
    for (unsigned axis = 0; axis < grid.shape->n_axes; axis++)
        if (!tabulate_legs(&grid, axis))
            return false;
    for (gl_arc_id arc = 0; arc < graph->n_arcs; arc++)
        survey_arc(&grid, arc);
    gl_run_add_variants(run, grid.both_orders || grid.both_ways ? 2 : 1);
    gl_parallel_for(run->task->options.threads, graph->n_switches, route_to,
                    &grid);

    return true;
}
