/* The shape of a fabric, learnt from local geometry. */
#ifndef GL_SHAPE_SHAPE_H
#define GL_SHAPE_SHAPE_H

#include "model/routing.h"
#include "shape/hops.h"

enum gl_shape_kind { GL_SHAPE_IRREGULAR, GL_SHAPE_GRID, GL_SHAPE_TREE };

/* How the switches along one axis are cabled. */
enum gl_axis_kind {
    GL_AXIS_LINE,     /* Also any axis of size 2.  A ring of 4 is two such. */
    GL_AXIS_RING,     /* Size 3, or 5 and more. */
    GL_AXIS_COMPLETE, /* All to all, as in a HyperX; size 4 and more. */
};

struct gl_axis {
    uint16_t size;
    enum gl_axis_kind kind;
};

struct gl_missing_link {
    gl_switch_id between[2];
    uint8_t n_usual; /* Parallel cables that most such neighbours have. */
};

/* Neighbours with fewer parallel cables than most such neighbours have. */
struct gl_thin_trunk {
    gl_switch_id between[2];
    uint8_t n_cables, n_usual;
};

struct gl_shape {
    enum gl_shape_kind kind;

    /* Grids.  A position is a number whose digits are the coordinates, with
     * axis 0 as the lowest digit.  Every switch has a position of its own, and
     * a channel with an axis joins neighbours on it.  Longer axes come first.
     */
    unsigned n_axes;
    struct gl_axis axes[GL_MAX_AXES];
    uint32_t n_positions, n_missing_switches;
    uint16_t *coordinates;    /* [switch * n_axes + axis] */
    gl_switch_id *switch_at;  /* By position; GL_NONE where one is missing. */
    uint8_t *axis_of_channel; /* GL_NO_AXIS for a cable outside the grid. */
    uint32_t n_odd_cables;    /* Those outside the grid. */

    /* Trees: leaves are on level 0.  A few cables may stay within a level or
     * skip one. */
    unsigned n_levels;
    uint8_t *level;

    /* Neighbours by the shape, both present, with no cable between them. */
    uint32_t n_missing_links;
    struct gl_missing_link *missing_links;
    uint32_t n_thin_trunks;
    struct gl_thin_trunk *thin_trunks;

    struct gl_arena memory;
};

/* Returns a shape for gl_shape_free(); NULL only if memory runs out. */
struct gl_shape *gl_shape_find(const struct gl_fabric *fabric,
                               const struct gl_hops *hops,
                               struct gl_error *err);
void gl_shape_free(struct gl_shape *shape);

/* A grid's dimension as people count them: one axis, or two axes of size 2
 * that read better as a ring of 4, as in an 8x4 torus. */
struct gl_dimension {
    uint16_t size;
    enum gl_axis_kind kind;
    unsigned first_axis, n_axes;
};

/* Fills 'dimensions', longest first, and returns how many there are. */
unsigned gl_shape_dimensions(const struct gl_shape *shape,
                             struct gl_dimension dimensions[GL_MAX_AXES]);

/* Where a position, with or without a switch, lies along 'dimension'. */
unsigned gl_dimension_coordinate(const struct gl_shape *shape,
                                 const struct gl_dimension *dimension,
                                 uint32_t position);

/* By axis. */
static inline const uint16_t *gl_coordinates(const struct gl_shape *shape,
                                             gl_switch_id sw)
{
    return shape->coordinates + (size_t)sw * shape->n_axes;
}

static inline uint32_t gl_shape_position(const struct gl_shape *shape,
                                         gl_switch_id sw)
{
    uint32_t position = 0;

    for (unsigned axis = shape->n_axes; axis-- > 0;)
        position =
            position * shape->axes[axis].size + gl_coordinates(shape, sw)[axis];
    return position;
}

/* Writes a phrase such as "6x6x6 torus, 2 cables missing". */
void gl_shape_describe(const struct gl_shape *shape, char *text, size_t size);

#endif
