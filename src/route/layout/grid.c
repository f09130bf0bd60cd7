/* A ring's dateline lies between its last position and its first. */
#include "grid.h"

#include <stdlib.h>
#include <string.h>

#include "axes.h"
#include "base/parallel.h"
#include "base/util.h"

/* The part of a path along one axis. */
struct leg {
    bool upwards, in_dateline_layer;
};

struct grid {
    struct gl_draft *draft;
    const struct gl_shape *shape;
    uint8_t dateline_bit[GL_MAX_AXES]; /* As a mask; 0 for none. */
    unsigned n_dateline_layers;

    /* LMC variants take the axes in reverse too.  Then a layer holds only
     * paths whose directions along the axes are all the same or all opposite,
     * and these cannot turn back. */
    bool both_orders;

    /* Variant 1 takes the other way round, where a pair has the choice. */
    bool both_ways;

    bool round_breaks; /* Else paths end at a break. */
    struct gl_axes axes;

    /* By axis: [((variant * size + to) * size + from) * 2 + parity]. */
    struct leg *legs[GL_MAX_AXES];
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

/* Whether only the other way round leads to coordinate 'to'. */
static bool must_turn_round(const struct grid *grid, gl_switch_id sw,
                            unsigned axis, unsigned to, bool upwards)
{
    unsigned size = grid->shape->axes[axis].size;
    unsigned hops =
        gl_hops_along(size, gl_coordinates(grid->shape, sw)[axis], to, upwards);

    return grid->shape->axes[axis].kind == GL_AXIS_RING &&
           *gl_reach(&grid->axes, sw, axis, upwards) < hops &&
           *gl_reach(&grid->axes, sw, axis, !upwards) >= size - hops;
}

/* The dateline by cable.  A packet changes its cable at each hop while the wrap
 * lies ahead, and never after. */
static const struct gl_link *choose_cable(const struct gl_link *link,
                                          size_t size, size_t from, size_t to,
                                          bool upwards, unsigned variant)
{
    size_t place = upwards ? from : size - 1 - from;
    bool wraps = upwards ? from > to : from < to;

    for (size_t i = (variant + (wraps ? place : size - 1)) % link->n_cables;
         i > 0; i--)
        link = link->next_cable;
    return link;
}

static void route_pair(const struct grid *grid, gl_switch_id sw,
                       gl_switch_id root, unsigned variant)
{
    const struct gl_shape *shape = grid->shape;
    const uint16_t *from = gl_coordinates(shape, sw);
    const uint16_t *to = gl_coordinates(shape, root);
    const struct gl_link *first = NULL, *last = NULL;
    unsigned layer = 0, parity = 0, moving = 0, rising = 0;

    /* Backwards, since a tie may only depend on the axes still to come. */
    for (unsigned axis = shape->n_axes; axis-- > 0;) {
        if (from[axis] == to[axis])
            continue;

        size_t size = shape->axes[axis].size;
        struct leg leg =
            grid->legs[axis]
                      [((grid->both_ways * variant % 2 * size + to[axis]) *
                            size +
                        from[axis]) *
                           2 +
                       parity % 2];

        if (grid->round_breaks)
            leg.upwards ^=
                must_turn_round(grid, sw, axis, to[axis], leg.upwards);
        first = gl_axis_link(&grid->axes, sw, axis, to[axis], leg.upwards);
        if (grid->draft->scheme.by_cable && first)
            first = choose_cable(first, size, from[axis], to[axis], leg.upwards,
                                 variant);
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
        gl_base(grid->draft, 1, root)->ports[sw] =
            last ? last->port : GL_NO_PORT;
    }
    gl_base(grid->draft, variant, root)->ports[sw] =
        first ? first->port : GL_NO_PORT;
    if (grid->draft->pairs.stride)
        gl_layers_with(grid->draft, root)[sw].number = (uint8_t)layer;
}

static void route_to(void *context, unsigned worker, size_t item)
{
    const struct grid *grid = context;

    (void)worker;
    for (unsigned variant = grid->both_orders ? 1 : grid->draft->n_variants;
         variant-- > 0;)
        for (gl_switch_id sw = 0; sw < grid->draft->graph->n_switches; sw++)
            route_pair(grid, sw, (gl_switch_id)item, variant);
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
    unsigned layer = gl_layer_of(grid->draft, a, b);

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

bool gl_layers_follow_datelines(struct gl_draft *draft)
{
    enum { SAMPLED_PAIRS = 1000, MOST_EXCEPTIONS = 200 };
    struct grid grid = {.draft = draft, .shape = draft->graph->shape};
    uint32_t n = draft->graph->n_switches, n_exceptions = 0;
    uint64_t random = 0;

    if (!gl_is_torus(grid.shape) || draft->scheme.n_layers == 1)
        return false;
    place_datelines(&grid, draft->scheme.n_layers);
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
        GL_NEW(&grid->draft->memory, (size_t)size * size * 4, struct leg);

    grid->legs[axis] = leg;
    for (unsigned variant = 0; leg && variant < 2; variant++)
        for (unsigned to = 0; to < size; to++)
            for (unsigned from = 0; from < size; from++)
                for (unsigned parity = 0; parity < 2; parity++)
                    *leg++ = leg_between(grid, axis, from, to,
                                         (struct ties){parity, variant});
    return leg != NULL;
}

static bool has_room_for_both_orders(const struct gl_draft *draft,
                                     unsigned n_layers)
{
    const struct gl_shape *shape = draft->graph->shape;
    uint64_t layers = 1;

    for (unsigned axis = 0; axis < shape->n_axes; axis++)
        layers <<= (axis > 0) + (shape->axes[axis].kind == GL_AXIS_RING);
    return draft->demand->most_lids > 1 && shape->n_axes > 1 &&
           draft->scheme.fold == GL_FOLD_NONE && layers <= n_layers;
}

/* A ring of 6 is even only if hosts take both ways half-way round, and a trunk
 * only if they start on different cables. */
static unsigned count_variants(struct grid *grid)
{
    const struct gl_draft *draft = grid->draft;
    unsigned count = grid->both_orders ? 2 : 1;

    for (unsigned axis = 0; axis < grid->shape->n_axes; axis++)
        grid->both_ways |=
            grid->shape->axes[axis].kind == GL_AXIS_RING &&
            grid->shape->axes[axis].size == 6 && count == 1 &&
            !grid->round_breaks && draft->graph->has_equal_links &&
            gl_grid_is_whole(grid->shape) && gl_grid_has_room(draft);
    if (draft->scheme.by_cable)
        GL_FOR_ALL_LINKS (link, draft->graph)
            count = GL_MAX(count, link->n_cables);
    return GL_MIN(GL_MAX(count, 1U + grid->both_ways), GL_MAX_VARIANTS);
}

bool gl_grid_has_room(const struct gl_draft *draft)
{
    const struct gl_shape *shape = draft->graph->shape;

    /* Half-way round, a ring of 6 can spare the turn that one lane must omit.
     */
    if (draft->scheme.fold == GL_FOLD_BY_TURN)
        return draft->scheme.by_cable || shape->axes[0].size <= 6 ||
               !gl_is_torus(shape);
    return draft->scheme.n_layers >= gl_grid_layers(shape);
}

bool gl_propose_grid(struct gl_draft *draft, unsigned n_layers,
                     bool round_breaks)
{
    const struct gl_graph *graph = draft->graph;
    struct grid grid = {.draft = draft,
                        .shape = graph->shape,
                        .round_breaks = round_breaks,
                        .both_orders =
                            !round_breaks &&
                            has_room_for_both_orders(draft, n_layers)};

    if (!gl_axes_init(&grid.axes, draft))
        return false;
    place_datelines(&grid, n_layers);
    for (unsigned axis = 0; axis < grid.shape->n_axes; axis++)
        if (!tabulate_legs(&grid, axis))
            return false;
    GL_FOR_ALL_LINKS (link, graph)
        if (draft->scheme.fold == GL_FOLD_BY_AXIS && link->axis != GL_NO_AXIS &&
            grid.dateline_bit[link->axis])
            draft->cdg->axis[link->id] =
                (uint8_t)__builtin_ctz(grid.dateline_bit[link->axis]);
    gl_escape_comb(draft, &grid.axes);
    gl_add_variants(draft, count_variants(&grid));
    gl_parallel_for(draft->task->options.threads, graph->n_switches, route_to,
                    &grid);
    return true;
}
