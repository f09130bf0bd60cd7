#include "dodge.h"

#include "axes.h"
#include "base/parallel.h"
#include "base/util.h"

enum { NO_WAY = 0xffff };

struct dodger {
    struct gl_draft *draft;
    struct gl_axes axes;
    bool may_dodge;

    /* With two axes the same turns would step aside and step back, so each use
     * gets half of them, at the price of a detour for half of the paths. */
    bool shares_turns;
};

/* One switch's way to one root. */
struct trip {
    const struct dodger *dodger;
    const struct gl_axes *axes;
    gl_switch_id sw, root;
    const uint16_t *from, *to;
    unsigned variant;
};

/* The shorter way along one axis. */
struct leg {
    unsigned hops;
    bool upwards;
};

static inline bool is_open(const struct gl_axes *axes, gl_switch_id sw,
                           unsigned axis, struct leg leg)
{
    return *gl_reach(axes, sw, axis, leg.upwards) >= leg.hops;
}

/* Half-way round, the two switches on either side of the gap cross it and the
 * others do not, which evens out a ring of 8, and with two variants one of 6.
 */
static bool tie_goes_up(const struct trip *trip, gl_switch_id sw, unsigned axis,
                        unsigned half)
{
    unsigned place = gl_past_gap(trip->axes, sw, axis);
    bool upwards = place < half ? place >= 2 : place + 2 >= 2 * half;

    if (half == 3 && place % 3 == 1)
        upwards = (trip->root + trip->variant) % 2;
    return upwards ==
           is_open(trip->axes, sw, axis, (struct leg){half, upwards});
}

static inline struct leg leg_of(const struct trip *trip, gl_switch_id sw,
                                unsigned axis, unsigned to)
{
    const struct gl_axis *along = &trip->axes->shape->axes[axis];
    unsigned from = trip->from[axis], hops = from < to ? to - from : from - to;

    if (along->kind != GL_AXIS_RING || 2 * hops < along->size)
        return (struct leg){hops, from < to};
    if (2 * hops > along->size)
        return (struct leg){along->size - hops, from > to};
    return (struct leg){hops, tie_goes_up(trip, sw, axis, hops)};
}

/* The hops that the other way round costs more. */
static unsigned price_of_other_way(const struct gl_axes *axes, gl_switch_id sw,
                                   unsigned axis, struct leg leg)
{
    unsigned size = axes->shape->axes[axis].size;

    return axes->shape->axes[axis].kind == GL_AXIS_RING &&
                   is_open(axes, sw, axis,
                           (struct leg){size - leg.hops, !leg.upwards})
               ? size - 2 * leg.hops
               : NO_WAY;
}

/* The step to a neighbour whose ring is open for 'leg', or NULL. */
static const struct gl_link *step_aside(const struct trip *trip,
                                        gl_switch_id sw, unsigned axis,
                                        struct leg leg, bool upwards)
{
    const struct gl_axes *axes = trip->axes;
    unsigned side = gl_side_axis(axes->shape, axis);
    const struct gl_link *link =
        axes->shape->axes[side].kind == GL_AXIS_COMPLETE
            ? NULL
            : gl_axis_link(axes, sw, side, 0, upwards);

    return link && is_open(axes, link->to, axis, leg) &&
                   (!trip->dodger->shares_turns || upwards != leg.upwards)
               ? link
               : NULL;
}

/* For a leg that is not open.  It steps towards the root if it can, or for the
 * last axis, away from it. */
static const struct gl_link *go_round(const struct trip *trip, unsigned axis,
                                      struct leg leg)
{
    const struct gl_axes *axes = trip->axes;
    unsigned side = gl_side_axis(axes->shape, axis);
    unsigned price = price_of_other_way(axes, trip->sw, axis, leg);
    bool is_level = trip->from[side] == trip->to[side];
    bool upwards = is_level
                       ? trip->root % 2
                       : leg_of(trip, trip->sw, side, trip->to[side]).upwards;
    const struct gl_link *link = NULL;

    if (trip->dodger->may_dodge && side != axis) {
        if (price > (is_level ? GL_LEAST_DETOUR : 0))
            link = step_aside(trip, trip->sw, axis, leg, upwards);
        if (!link && price > GL_LEAST_DETOUR)
            link = step_aside(trip, trip->sw, axis, leg, !upwards);
    }
    return link || price == NO_WAY
               ? link
               : gl_axis_link(axes, trip->sw, axis, 0, !leg.upwards);
}

static gl_switch_id on_last_ring(const struct trip *trip, gl_switch_id member)
{
    const struct gl_shape *shape = trip->axes->shape;
    unsigned last = shape->n_axes - 1;
    uint32_t plane = shape->n_positions / shape->axes[last].size;

    return shape->switch_at[gl_shape_position(shape, member) % plane +
                            plane * trip->from[last]];
}

/* For a switch one hop short of the root on the first axis: whether it leaves
 * that hop for the end.  It does where the root's last ring is not open, and on
 * the neighbouring ring also further on, since paths from there pass. */
static bool stays_aside(const struct trip *trip, bool upwards)
{
    const struct gl_axes *axes = trip->axes;
    const struct gl_shape *shape = axes->shape;
    unsigned last = shape->n_axes - 1, size = shape->axes[last].size;
    gl_switch_id beside = on_last_ring(trip, trip->root);

    if (trip->from[last] == trip->to[last] || beside == GL_NONE ||
        shape->axes[last].kind == GL_AXIS_COMPLETE)
        return false;

    struct leg leg = leg_of(trip, beside, last, trip->to[last]);
    const struct gl_link *aside = step_aside(trip, beside, last, leg, !upwards);

    if (!aside || !is_open(axes, beside, last, leg))
        return aside;
    if (aside->to != trip->sw)
        return false;

    unsigned farthest = shape->axes[last].kind == GL_AXIS_RING ? (size - 1) / 2
                        : leg.upwards                          ? trip->to[last]
                                      : size - 1 - trip->to[last];
    struct trip far = *trip;
    uint16_t at[GL_MAX_AXES];

    at[last] = (uint16_t)((trip->to[last] +
                           (leg.upwards ? size - farthest : farthest)) %
                          size);
    far.from = at;
    beside = on_last_ring(&far, trip->root);
    return beside == GL_NONE ||
           !is_open(axes, beside, last, (struct leg){farthest, leg.upwards});
}

static const struct gl_link *next_link(const struct trip *trip)
{
    const struct gl_axes *axes = trip->axes;
    unsigned n_axes = axes->shape->n_axes;
    bool is_aside = false;

    for (unsigned axis = 0; axis < n_axes; axis++) {
        if (trip->from[axis] == trip->to[axis])
            continue;

        struct leg leg = leg_of(trip, trip->sw, axis, trip->to[axis]);
        const struct gl_link *step =
            gl_axis_link(axes, trip->sw, axis, trip->to[axis], leg.upwards);

        if (!axis && leg.hops == 1 && trip->dodger->may_dodge && n_axes > 1 &&
            axes->shape->axes[0].kind != GL_AXIS_COMPLETE &&
            stays_aside(trip, leg.upwards)) {
            is_aside = true;
            continue;
        }
        if (is_aside && axis + 1 == n_axes)
            return gl_axis_link(axes, trip->sw, axis, 0,
                                leg_of(trip, on_last_ring(trip, trip->root),
                                       axis, trip->to[axis])
                                    .upwards);
        return is_open(axes, trip->sw, axis, leg) ? step
                                                  : go_round(trip, axis, leg);
    }
    return NULL;
}

static void route_to(void *context, unsigned worker, size_t root)
{
    const struct dodger *dodger = context;
    const struct gl_shape *shape = dodger->axes.shape;
    struct trip trip = {dodger, &dodger->axes, .root = (gl_switch_id)root,
                        .to = gl_coordinates(shape, (gl_switch_id)root)};

    (void)worker;
    for (trip.variant = dodger->draft->n_variants; trip.variant-- > 0;) {
        uint8_t *ports = gl_base(dodger->draft, trip.variant, trip.root)->ports;

        for (trip.sw = 0; trip.sw < dodger->axes.graph->n_switches; trip.sw++) {
            trip.from = gl_coordinates(shape, trip.sw);

            const struct gl_link *link = next_link(&trip);

            ports[trip.sw] = link ? link->port : GL_NO_PORT;
        }
    }
}

static void open_gaps(const struct gl_axes *axes, unsigned axis)
{
    unsigned size = axes->shape->axes[axis].size;

    for (gl_switch_id sw = 0; sw < axes->graph->n_switches; sw++) {
        unsigned place = gl_past_gap(axes, sw, axis);

        for (int upwards = 0; upwards < 2; upwards++) {
            uint16_t *reach = gl_reach(axes, sw, axis, upwards);
            unsigned before_gap = upwards ? size - 1 - place : place;

            if (*reach == size && before_gap >= 2)
                *reach = (uint16_t)before_gap;
        }
    }
}

bool gl_propose_dodges(struct gl_draft *draft)
{
    const struct gl_graph *graph = draft->graph;
    const struct gl_shape *shape = graph->shape;
    struct dodger dodger = {draft, .may_dodge = true};
    unsigned n_variants = 1;

    if (!gl_axes_init(&dodger.axes, draft))
        return false;
    for (gl_switch_id sw = 0; sw < graph->n_switches; sw++)
        dodger.may_dodge &=
            graph->adjacency[sw].n_arcs <= draft->scheme.n_lanes;
    dodger.shares_turns =
        shape->n_axes == 2 && shape->axes[0].size > 2 * 3 + GL_LEAST_DETOUR;
    for (unsigned axis = 0; axis < shape->n_axes; axis++) {
        const struct gl_axis *along = &shape->axes[axis];

        /* Multicast turns back at coordinate 0, so nothing that starts there
         * may cross the gap. */
        if (along->kind == GL_AXIS_RING && along->size > 3)
            dodger.axes.offset[axis] = 2;
        if (along->kind == GL_AXIS_RING && along->size == 6)
            n_variants = 2;
        if (along->kind == GL_AXIS_RING && along->size > 6 &&
            shape->n_axes > 1 && dodger.may_dodge)
            dodger.axes.stagger[axis] = GL_MAX((along->size - 1U) / 2 - 1, 1);
    }
    gl_escape_comb(draft, &dodger.axes);
    for (unsigned axis = 0; axis < shape->n_axes; axis++)
        if (shape->axes[axis].kind == GL_AXIS_RING)
            open_gaps(&dodger.axes, axis);
    gl_add_variants(draft, n_variants);
    gl_parallel_for(draft->task->options.threads, graph->n_switches, route_to,
                    &dodger);
    return true;
}
