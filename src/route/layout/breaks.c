#include "breaks.h"

static uint16_t *reach_of(const struct gl_breaks *breaks, gl_switch_id sw,
                          unsigned axis)
{
    return breaks->reach + ((size_t)sw * breaks->shape->n_axes + axis) * 2;
}

static gl_switch_id next_on_ring(const struct gl_graph *graph, gl_switch_id sw,
                                 unsigned axis, bool upwards)
{
    const struct gl_shape *shape = graph->shape;
    unsigned size = shape->axes[axis].size;
    unsigned next =
        (gl_coordinates(shape, sw)[axis] + (upwards ? 1 : size - 1)) % size;

    GL_FOR_EACH_ARC (arc, graph, sw)
        if (gl_axis_of_arc(graph, arc) == axis &&
            gl_coordinates(shape, graph->heads[arc])[axis] == next)
            return graph->heads[arc];
    return GL_NONE;
}

static uint16_t count_hops(const struct gl_graph *graph, gl_switch_id sw,
                           unsigned axis, bool upwards)
{
    uint16_t hops = 0;

    while (hops < graph->shape->axes[axis].size &&
           (sw = next_on_ring(graph, sw, axis, upwards)) != GL_NONE)
        hops++;
    return hops;
}

bool gl_find_breaks(struct gl_breaks *breaks, const struct gl_graph *graph,
                    struct gl_arena *memory)
{
    const struct gl_shape *shape = graph->shape;

    *breaks = (struct gl_breaks){
        shape, GL_NEW(memory, (size_t)graph->n_switches * shape->n_axes * 2,
                      uint16_t)};
    for (gl_switch_id sw = 0; breaks->reach && sw < graph->n_switches; sw++) {
        for (unsigned axis = 0; axis < shape->n_axes; axis++) {
            uint16_t *reach = reach_of(breaks, sw, axis);

            if (shape->axes[axis].kind == GL_AXIS_RING) {
                reach[false] = count_hops(graph, sw, axis, false);
                reach[true] = count_hops(graph, sw, axis, true);
            }
        }
    }
    return breaks->reach != NULL;
}

bool gl_must_turn_round(const struct gl_breaks *breaks, gl_switch_id sw,
                        unsigned axis, unsigned to, bool upwards)
{
    const uint16_t *reach = reach_of(breaks, sw, axis);
    unsigned size = breaks->shape->axes[axis].size;
    unsigned from = gl_coordinates(breaks->shape, sw)[axis];
    unsigned hops_up = to > from ? to - from : to + size - from;
    unsigned hops = upwards ? hops_up : size - hops_up;

    return reach[upwards] < hops && reach[!upwards] >= size - hops;
}
