#include "axes.h"

#include "base/util.h"
#include "route/trees/escape.h"

static bool leads_upwards(const struct gl_shape *shape,
                          const struct gl_link *link)
{
    unsigned from = gl_coordinates(shape, link->from)[link->axis];
    unsigned to = gl_coordinates(shape, link->to)[link->axis];

    return shape->axes[link->axis].kind == GL_AXIS_RING
               ? to == (from + 1) % shape->axes[link->axis].size
               : to > from;
}

static uint16_t count_hops(const struct gl_axes *axes, gl_switch_id sw,
                           unsigned axis, bool upwards)
{
    const struct gl_link *link;
    uint16_t hops = 0;

    if (axes->shape->axes[axis].kind == GL_AXIS_COMPLETE)
        return axes->shape->axes[axis].size;
    for (; hops < axes->shape->axes[axis].size &&
           (link = gl_axis_link(axes, sw, axis, 0, upwards));
         sw = link->to)
        hops++;
    return hops;
}

bool gl_axes_init(struct gl_axes *axes, struct gl_draft *draft)
{
    const struct gl_graph *graph = draft->graph;
    const struct gl_shape *shape = graph->shape;
    size_t n = graph->n_switches;

    *axes = (struct gl_axes){.graph = graph, .shape = shape};
    for (unsigned axis = 0; axis < shape->n_axes; axis++) {
        axes->first_slot[axis] = axes->n_slots;
        axes->n_slots += shape->axes[axis].kind == GL_AXIS_COMPLETE
                             ? shape->axes[axis].size
                             : 2;
    }
    axes->links =
        GL_NEW(&draft->memory, n * axes->n_slots, const struct gl_link *);
    axes->reach = GL_NEW(&draft->memory, n * shape->n_axes * 2, uint16_t);
    if (draft->memory.failed)
        return false;
    GL_FOR_ALL_LINKS (link, graph)
        if (link->axis != GL_NO_AXIS && !link->cable)
            axes->links[(size_t)link->from * axes->n_slots +
                        axes->first_slot[link->axis] +
                        (shape->axes[link->axis].kind == GL_AXIS_COMPLETE
                             ? gl_coordinates(shape, link->to)[link->axis]
                             : leads_upwards(shape, link))] = link;
    for (gl_switch_id sw = 0; sw < n; sw++)
        for (unsigned axis = 0; axis < shape->n_axes; axis++)
            for (int upwards = 0; upwards < 2; upwards++)
                *gl_reach(axes, sw, axis, upwards) =
                    count_hops(axes, sw, axis, upwards);
    return true;
}

static bool is_on_comb(const struct gl_axes *axes, const struct gl_link *link)
{
    const struct gl_shape *shape = axes->shape;
    const uint16_t *from = gl_coordinates(shape, link->from);
    unsigned axis = link->axis;

    for (unsigned later = axis + 1; later < shape->n_axes; later++)
        if (from[later])
            return false;
    if (shape->axes[axis].kind == GL_AXIS_COMPLETE)
        return !from[axis];
    return leads_upwards(shape, link) &&
           (gl_past_gap(axes, link->to, axis) > 0 ||
            (axes->offset[axis] &&
             *gl_reach(axes, link->from, axis, true) < shape->axes[axis].size));
}

/* By cable, multicast changes its cable at each hop, and so keeps to the first
 * lane. */
void gl_escape_comb(struct gl_draft *draft, const struct gl_axes *axes)
{
    GL_FOR_ALL_LINKS (link, draft->graph)
        if (link->axis != GL_NO_AXIS && is_on_comb(axes, link) &&
            link->cable == (draft->scheme.by_cable
                                ? gl_past_gap(axes, link->from, link->axis) %
                                      link->n_cables
                                : 0))
            gl_escape_add(draft, link);
}
