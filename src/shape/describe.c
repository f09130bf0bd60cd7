/* A shape in the words that people use for it. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "shape/shape.h"

/* Up to 4x4x4, a hypercube is better known as a torus. */
enum { MOST_AXES_OF_A_TORUS_OF_4 = 6 };

struct phrase {
    char *text;
    size_t size;
};

static bool is_hypercube(const struct gl_shape *shape)
{
    return shape->axes[0].size == 2;
}

/* Beside open axes only, two axes of size 2 are just more of the mesh. */
static bool has_rings_of_4(const struct gl_shape *shape)
{
    for (unsigned axis = 0; axis < shape->n_axes; axis++)
        if (shape->axes[axis].kind == GL_AXIS_RING)
            return true;
    return is_hypercube(shape) && shape->n_axes % 2 == 0 &&
           shape->n_axes <= MOST_AXES_OF_A_TORUS_OF_4;
}

unsigned gl_shape_dimensions(const struct gl_shape *shape,
                             struct gl_dimension dimensions[GL_MAX_AXES])
{
    bool pair = has_rings_of_4(shape);
    unsigned count = 0;

    for (unsigned axis = 0; axis < shape->n_axes;) {
        const struct gl_axis *along = &shape->axes[axis];
        struct gl_dimension next = {along->size, along->kind, axis, 1};
        unsigned at = count++;

        if (pair && along->size == 2 && axis + 1 < shape->n_axes)
            next = (struct gl_dimension){4, GL_AXIS_RING, axis, 2};
        for (; at > 0 && dimensions[at - 1].size < next.size; at--)
            dimensions[at] = dimensions[at - 1];
        dimensions[at] = next;
        axis += next.n_axes;
    }
    return count;
}

unsigned gl_dimension_coordinate(const struct gl_shape *shape,
                                 const struct gl_dimension *dimension,
                                 uint32_t position)
{
    for (unsigned axis = 0; axis < dimension->first_axis; axis++)
        position /= shape->axes[axis].size;
    position %= dimension->size;

    /* Round a square, the two bits count in Gray code. */
    return dimension->n_axes == 2 ? position ^ position >> 1 : position;
}

__attribute__((format(printf, 2, 3))) static void
append(const struct phrase *phrase, const char *format, ...)
{
    size_t length = strlen(phrase->text);
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(phrase->text + length, phrase->size - length, format,
                    arguments);
    va_end(arguments);
}

static void append_count(const struct phrase *phrase, uint32_t count,
                         const char *one, const char *many)
{
    if (count)
        append(phrase, ", %u %s", count, count == 1 ? one : many);
}

/* A dimension of 2 suits any kind of grid, and a ring of 3 is all-to-all. */
static bool suits(const struct gl_dimension *dimension, enum gl_axis_kind kind)
{
    return dimension->kind == kind || dimension->size == 2 ||
           (kind == GL_AXIS_COMPLETE && dimension->kind == GL_AXIS_RING &&
            dimension->size == 3);
}

static void name_grid(const struct phrase *phrase, const struct gl_shape *shape)
{
    static const struct {
        const char *alone, *several, *part;
    } names[] = {
        [GL_AXIS_LINE] = {"line", "mesh", "open"},
        [GL_AXIS_RING] = {"ring", "torus", "ring"},
        [GL_AXIS_COMPLETE] = {"all-to-all group", "HyperX", "all-to-all"},
    };
    struct gl_dimension dimensions[GL_MAX_AXES];
    unsigned count = gl_shape_dimensions(shape, dimensions);

    if (count == 1) {
        append(phrase, "%s of %u", names[dimensions[0].kind].alone,
               dimensions[0].size);
        return;
    }
    if (is_hypercube(shape) && count == shape->n_axes) {
        append(phrase, "%u-dimensional hypercube", count);
        return;
    }
    for (unsigned i = 0; i < count; i++)
        append(phrase, "%s%u", i ? "x" : "", dimensions[i].size);
    for (unsigned kind = GL_AXIS_LINE; kind <= GL_AXIS_COMPLETE; kind++) {
        unsigned n_suited = 0;

        while (n_suited < count && suits(&dimensions[n_suited], kind))
            n_suited++;
        if (n_suited == count) {
            append(phrase, " %s", names[kind].several);
            return;
        }
    }
    for (unsigned i = 0; i < count; i++)
        append(phrase, "%s%s", i ? ", " : " grid (",
               names[dimensions[i].kind].part);
    append(phrase, ")");
}

void gl_shape_describe(const struct gl_shape *shape, char *text, size_t size)
{
    const struct phrase phrase = {text, size};
    uint32_t n_cables = 0;

    if (size == 0)
        return;
    text[0] = '\0';
    if (shape->kind == GL_SHAPE_GRID)
        name_grid(&phrase, shape);
    else if (shape->kind == GL_SHAPE_IRREGULAR)
        append(&phrase, "irregular");
    else if (shape->n_levels == 1)
        append(&phrase, "single switch");
    else
        append(&phrase, "%u-level tree", shape->n_levels);
    for (uint32_t i = 0; i < shape->n_missing_links; i++)
        n_cables += shape->missing_links[i].n_usual;
    for (uint32_t i = 0; i < shape->n_thin_trunks; i++)
        n_cables += (uint32_t)(shape->thin_trunks[i].n_usual -
                               shape->thin_trunks[i].n_cables);
    append_count(&phrase, shape->n_missing_switches, "switch missing",
                 "switches missing");
    append_count(&phrase, n_cables, "cable missing", "cables missing");
    append_count(&phrase, shape->n_odd_cables, "odd cable", "odd cables");
}
