/* Numbers a grid's axes and coordinates by GUID alone.  The frame that it grew
 * from leaves no trace, so a lost cable changes no coordinate. */
#include <stdlib.h>

#include "base/util.h"
#include "find.h"

/* The switches that share a coordinate on one axis. */
struct slice {
    gl_switch_id first; /* Lowest GUID; GL_NONE if the slice is empty. */
    uint16_t coordinate;
};

struct renumbering {
    uint16_t *coordinate; /* New, by old. */
    struct gl_axis axis;
    unsigned old_axis;
    gl_switch_id second; /* The first switch of the new slice 1. */
};

static int by_first_switch(const void *left, const void *right)
{
    const struct slice *a = left, *b = right;

    if (a->first != b->first)
        return GL_COMPARE(a->first, b->first);
    return GL_COMPARE(a->coordinate, b->coordinate);
}

static int by_size_and_kind(const void *left, const void *right)
{
    const struct renumbering *a = left, *b = right;

    if (a->axis.size != b->axis.size)
        return GL_COMPARE(b->axis.size, a->axis.size);
    if (a->axis.kind != b->axis.kind)
        return GL_COMPARE(b->axis.kind, a->axis.kind);
    if (a->second != b->second)
        return GL_COMPARE(a->second, b->second);
    return GL_COMPARE(a->old_axis, b->old_axis);
}

/* Lower GUIDs get lower coordinates, as far as the cabling leaves a choice. */
static void order_slices(struct renumbering *renumbering, struct slice *slices,
                         unsigned of_first_switch)
{
    unsigned size = renumbering->axis.size, start = 0, step = 1;

    if (renumbering->axis.kind == GL_AXIS_COMPLETE) {
        qsort(slices, size, sizeof(*slices), by_first_switch);
    } else if (renumbering->axis.kind == GL_AXIS_RING) {
        start = of_first_switch;
        if (slices[(start + size - 1) % size].first <
            slices[(start + 1) % size].first)
            step = size - 1;
    } else if (slices[size - 1].first < slices[0].first) {
        start = step = size - 1;
    }
    for (unsigned i = 0; i < size; i++)
        renumbering->coordinate[slices[(start + i * step) % size].coordinate] =
            (uint16_t)i;
    renumbering->second = slices[(start + step) % size].first;
}

static bool renumber_axis(struct gl_finder *finder,
                          const struct gl_embedding *embedding, unsigned axis,
                          struct renumbering *renumbering)
{
    uint16_t size = embedding->axes[axis].size;
    struct slice *slices = GL_NEW(&finder->scratch, size, struct slice);

    *renumbering = (struct renumbering){
        .axis = embedding->axes[axis],
        .old_axis = axis,
        .coordinate = GL_NEW(&finder->scratch, size, uint16_t)};
    if (!slices || !renumbering->coordinate)
        return false;
    for (uint16_t i = 0; i < size; i++)
        slices[i] = (struct slice){GL_NONE, i};
    for (gl_switch_id sw = finder->fabric->n_switches; sw-- > 0;)
        slices[embedding->coordinates[(size_t)sw * embedding->n_axes + axis]]
            .first = sw;
    order_slices(renumbering, slices, embedding->coordinates[axis]);
    return true;
}

static bool renumber(struct gl_finder *finder,
                     const struct gl_embedding *embedding,
                     struct gl_shape *grid, struct gl_arena *memory)
{
    size_t n_switches = finder->fabric->n_switches;
    struct renumbering renumberings[GL_MAX_AXES];

    for (unsigned axis = 0; axis < embedding->n_axes; axis++)
        if (embedding->axes[axis].size > 1 &&
            !renumber_axis(finder, embedding, axis,
                           &renumberings[grid->n_axes++]))
            return false;
    qsort(renumberings, grid->n_axes, sizeof(*renumberings), by_size_and_kind);
    grid->coordinates = GL_NEW(memory, n_switches * grid->n_axes, uint16_t);
    if (!grid->coordinates)
        return false;
    grid->n_positions = 1;
    for (unsigned axis = 0; axis < grid->n_axes; axis++) {
        const struct renumbering *renumbering = &renumberings[axis];
        const uint16_t *old = &embedding->coordinates[renumbering->old_axis];

        grid->axes[axis] = renumbering->axis;
        grid->n_positions *= renumbering->axis.size;
        for (size_t sw = 0; sw < n_switches; sw++)
            grid->coordinates[sw * grid->n_axes + axis] =
                renumbering->coordinate[old[sw * embedding->n_axes]];
    }
    return true;
}

/* What the router relies on is read off the final coordinates, so it holds
 * whatever the search made of the fabric. */
static bool index_parts(const struct gl_fabric *fabric, struct gl_shape *grid,
                        struct gl_arena *memory)
{
    struct gl_embedding final = {grid->n_axes,
                                 .coordinates = grid->coordinates};

    grid->switch_at = GL_NEW_UNSET(memory, grid->n_positions, gl_switch_id);
    grid->axis_of_channel = GL_NEW(memory, fabric->n_channels, uint8_t);
    if (!grid->switch_at || !grid->axis_of_channel)
        return false;
    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++) {
        gl_switch_id *holder = &grid->switch_at[gl_shape_position(grid, sw)];

        if (*holder != GL_NONE)
            return false;
        *holder = sw;
    }
    grid->n_missing_switches = grid->n_positions - fabric->n_switches;
    for (unsigned axis = 0; axis < grid->n_axes; axis++)
        final.axes[axis] = grid->axes[axis];
    for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++) {
        const struct gl_channel *channel = &fabric->channels[ch];
        unsigned axis = gl_embedding_axis(&final, channel->from, channel->to);

        grid->axis_of_channel[ch] = (uint8_t)axis;
        grid->n_odd_cables += axis == GL_NO_AXIS && ch < channel->reverse;
    }
    return true;
}

void gl_export_grid(struct gl_finder *finder,
                    const struct gl_embedding *embedding,
                    struct gl_shape *shape)
{
    struct gl_shape grid = {.kind = GL_SHAPE_GRID};

    if (renumber(finder, embedding, &grid, &shape->memory) &&
        index_parts(finder->fabric, &grid, &shape->memory)) {
        grid.memory = shape->memory;
        *shape = grid;
    }
}
