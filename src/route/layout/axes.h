/* A grid's links by axis and direction, and how far each ring or line goes on.
 * A broken ring closes no cycle, so any way round it is safe. */
#ifndef GL_ROUTE_AXES_H
#define GL_ROUTE_AXES_H

#include "route/trees/draft.h"

struct gl_axes {
    const struct gl_graph *graph;
    const struct gl_shape *shape;
    uint32_t first_slot[GL_MAX_AXES], n_slots;
    const struct gl_link **links; /* [switch * n_slots + first_slot + slot] */

    /* The hops up to a break, or once round: see gl_reach(). */
    uint16_t *reach;

    /* By axis: how far coordinate 0 lies past a ring's gap, and how much
     * further on every other ring. */
    unsigned offset[GL_MAX_AXES], stagger[GL_MAX_AXES];
};

/* Puts each gap at the wrap.  Returns false if the draft's memory runs out. */
bool gl_axes_init(struct gl_axes *axes, struct gl_draft *draft);

/* Proposes an escape tree that agrees with dimension order: along each axis
 * where all later coordinates are 0, and across no gap. */
void gl_escape_comb(struct gl_draft *draft, const struct gl_axes *axes);

/* The first cable one step along an axis or, on a complete one, to 'to'.  NULL
 * if there is none. */
static inline const struct gl_link *gl_axis_link(const struct gl_axes *axes,
                                                 gl_switch_id sw, unsigned axis,
                                                 unsigned to, bool upwards)
{
    bool is_complete = axes->shape->axes[axis].kind == GL_AXIS_COMPLETE;

    return axes->links[(size_t)sw * axes->n_slots + axes->first_slot[axis] +
                       (is_complete ? to : upwards)];
}

static inline uint16_t *gl_reach(const struct gl_axes *axes, gl_switch_id sw,
                                 unsigned axis, bool upwards)
{
    return &axes->reach[((size_t)sw * axes->shape->n_axes + axis) * 2 +
                        upwards];
}

/* The hops from one coordinate to another, round the ring if need be. */
static inline unsigned gl_hops_along(unsigned size, unsigned from, unsigned to,
                                     bool upwards)
{
    unsigned ahead = upwards ? to - from : from - to;

    return ahead < size ? ahead : ahead + size;
}

/* The axis along which a ring's neighbours lie, for its stagger. */
static inline unsigned gl_side_axis(const struct gl_shape *shape, unsigned axis)
{
    return axis + 1 < shape->n_axes ? axis + 1 : 0;
}

/* A switch's place on its ring, counted upwards from the gap. */
static inline unsigned gl_past_gap(const struct gl_axes *axes, gl_switch_id sw,
                                   unsigned axis)
{
    const uint16_t *at = gl_coordinates(axes->shape, sw);

    return (at[axis] + axes->offset[axis] +
            at[gl_side_axis(axes->shape, axis)] % 2 * axes->stagger[axis]) %
           axes->shape->axes[axis].size;
}

#endif
