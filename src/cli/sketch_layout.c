/* Where each switch goes: grids by coordinates, trees by level, and the rest
 * where Graphviz puts them. */
#include <math.h>
#include <stdlib.h>

#include "base/util.h"
#include "cli/picture.h"

#include <gvc.h> /* Last: it declares a type called "port". */

enum {
    TREE_SPACING = 26,
    TREE_SWEEPS = 4,
    MOST_FOR_NEATO = 300, /* Its time grows with the square of the switches. */
};

static struct point on_circle(unsigned index, unsigned count)
{
    double radius = GL_MAX(count, 6U) * LAYOUT_SPACING / (2 * M_PI);
    double angle = 2 * M_PI * index / count;

    return (struct point){radius * sin(angle), -radius * cos(angle)};
}

/* The first two dimensions make a plane; further ones repeat it across and
 * down in turn, wrapping a long row. */
static struct point in_planes(const struct gl_shape *shape,
                              const struct gl_dimension *dimensions, unsigned n,
                              uint32_t position)
{
    double stride[2] = {LAYOUT_SPACING, LAYOUT_SPACING}, at[2] = {0, 0};

    for (unsigned i = 0; i < n; i++) {
        unsigned value =
            gl_dimension_coordinate(shape, &dimensions[i], position);
        unsigned size = dimensions[i].size, side = i % 2;

        if (i == 2 && n == 3 && size > 3) {
            unsigned columns = (unsigned)ceil(sqrt(size));
            unsigned row = value / columns;

            at[1] += row * stride[1];
            value %= columns;
        }
        at[side] += value * stride[side];
        stride[side] = stride[side] * size + LAYOUT_SPACING;
    }
    return (struct point){at[0], at[1]};
}

static void lay_out_grid(const struct gl_shape *shape, struct layout *layout)
{
    struct gl_dimension dimensions[GL_MAX_AXES];
    unsigned n = gl_shape_dimensions(shape, dimensions);

    for (uint32_t position = 0; position < shape->n_positions; position++) {
        gl_switch_id sw = shape->switch_at[position];

        layout->of_position[position] =
            n == 1 && dimensions[0].kind != GL_AXIS_LINE
                ? on_circle(
                      gl_dimension_coordinate(shape, dimensions, position),
                      dimensions[0].size)
                : in_planes(shape, dimensions, n, position);
        if (sw != GL_NONE)
            layout->of_switch[sw] = layout->of_position[position];
    }
}

struct seat {
    double wish;
    gl_switch_id sw;
};

static int by_wish(const void *left, const void *right)
{
    const struct seat *a = left, *b = right;

    return a->wish < b->wish
               ? -1
               : (a->wish > b->wish ? 1 : GL_COMPARE(a->sw, b->sw));
}

/* The mean x of a switch's neighbours on another level, or its own. */
static double barycentre(const struct plan *plan, const struct point *points,
                         gl_switch_id sw, unsigned level)
{
    double sum = 0, count = 0;

    GL_FOR_EACH_OUT_CHANNEL (ch, plan->tables.fabric, sw) {
        gl_switch_id peer = plan->tables.fabric->channels[ch].to;

        if (plan->shape->level[peer] == level) {
            sum += points[peer].x;
            count++;
        }
    }
    return count > 0 ? sum / count : points[sw].x;
}

/* Spreads a level evenly from x = 0 to 1, and returns how many it has. */
static uint32_t seat_level(const struct plan *plan, struct point *points,
                           struct seat *seats, unsigned level, unsigned guide)
{
    uint32_t count = 0;

    for (gl_switch_id sw = 0; sw < plan->tables.fabric->n_switches; sw++)
        if (plan->shape->level[sw] == level)
            seats[count++] =
                (struct seat){barycentre(plan, points, sw, guide), sw};
    qsort(seats, count, sizeof(*seats), by_wish);
    for (uint32_t i = 0; i < count; i++)
        points[seats[i].sw].x = (i + 0.5) / count;
    return count;
}

/* Sugiyama's barycentre sweeps bring each pod together. */
static void lay_out_tree(const struct plan *plan, struct seat *seats,
                         struct layout *layout)
{
    struct point *points = layout->of_switch;
    uint32_t widest = 0;

    for (unsigned sweep = 0; sweep < TREE_SWEEPS; sweep++)
        for (unsigned level = 0; level < plan->shape->n_levels; level++) {
            uint32_t count =
                seat_level(plan, points, seats, level, level ? level - 1 : 1);

            widest = GL_MAX(widest, count);
        }

    double width = GL_MAX(widest * TREE_SPACING, 8 * LAYOUT_SPACING);
    double rise = GL_MAX(width / 8, 2.5 * LAYOUT_SPACING);

    layout->slanted_labels = true;
    for (gl_switch_id sw = 0; sw < plan->tables.fabric->n_switches; sw++)
        points[sw] = (struct point){points[sw].x * width,
                                    -rise * plan->shape->level[sw]};
}

/* Graphviz sees only numbered points, never a description. */
static bool ask_graphviz(const struct gl_fabric *fabric, Agnode_t **nodes,
                         struct layout *layout, struct gl_error *err)
{
    GVC_t *context = gvContext();
    Agraph_t *graph = agopen("fabric", Agstrictundirected, NULL);
    bool ok;

    (void)agattr(graph, AGNODE, "shape", "point");
    (void)agattr(graph, AGNODE, "label", ""); /* Or it loads fonts. */
    (void)agattr(graph, AGRAPH, "overlap", "true");
    (void)agattr(graph, AGRAPH, "splines", "none");
    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++) {
        char name[sizeof("4294967295")];

        (void)snprintf(name, sizeof(name), "%u", sw);
        nodes[sw] = agnode(graph, name, 1);
    }
    for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++)
        (void)agedge(graph, nodes[fabric->channels[ch].from],
                     nodes[fabric->channels[ch].to], NULL, 1);
    ok = gvLayout(context, graph,
                  fabric->n_switches <= MOST_FOR_NEATO ? "neato" : "sfdp") == 0;
    for (gl_switch_id sw = 0; ok && sw < fabric->n_switches; sw++)
        layout->of_switch[sw] =
            (struct point){ND_coord(nodes[sw]).x, ND_coord(nodes[sw]).y};
    (void)gvFreeLayout(context, graph);
    (void)agclose(graph);
    (void)gvFreeContext(context);
    return ok || gl_fail(err, GL_SYSTEM,
                         "Graphviz cannot lay the fabric out; install its "
                         "neato layout plugin");
}

static void fit(struct point *points, uint32_t count, struct point origin,
                double scale)
{
    for (uint32_t i = 0; i < count; i++)
        points[i] = (struct point){(points[i].x - origin.x) * scale,
                                   (points[i].y - origin.y) * scale};
}

/* Graphviz's units mean nothing, so its drawing is scaled to leave room. */
static void normalise(const struct plan *plan, struct layout *layout)
{
    uint32_t n = plan->tables.fabric->n_switches;
    uint32_t n_positions = layout->of_position ? plan->shape->n_positions : 0;
    const struct point *all =
        n_positions ? layout->of_position : layout->of_switch;
    struct point low = all[0], high = all[0];
    double scale = 1;

    for (uint32_t i = 0; i < GL_MAX(n, n_positions); i++) {
        low = (struct point){fmin(low.x, all[i].x), fmin(low.y, all[i].y)};
        high = (struct point){fmax(high.x, all[i].x), fmax(high.y, all[i].y)};
    }
    if (plan->shape->kind == GL_SHAPE_IRREGULAR)
        scale = 2 * LAYOUT_SPACING * sqrt(n) /
                fmax(1, fmax(high.x - low.x, high.y - low.y));
    fit(layout->of_switch, n, low, scale);
    fit(layout->of_position, n_positions, low, scale);
    fit(&high, 1, low, scale);
    layout->size = high;
}

bool lay_out(const struct plan *plan, struct gl_arena *memory,
             struct layout *layout, struct gl_error *err)
{
    const struct gl_shape *shape = plan->shape;
    uint32_t n = plan->tables.fabric->n_switches;
    struct seat *seats = GL_NEW(memory, n, struct seat);
    Agnode_t **nodes = GL_NEW(memory, n, Agnode_t *);

    layout->of_switch = GL_NEW(memory, n, struct point);
    if (shape->kind == GL_SHAPE_GRID)
        layout->of_position = GL_NEW(memory, shape->n_positions, struct point);
    if (memory->failed)
        return gl_fail_memory(err, "the picture");
    if (!n)
        return true;
    if (layout->of_position)
        lay_out_grid(shape, layout);
    else if (shape->kind == GL_SHAPE_TREE)
        lay_out_tree(plan, seats, layout);
    else if (!ask_graphviz(plan->tables.fabric, nodes, layout, err))
        return false;
    normalise(plan, layout);
    return true;
}
