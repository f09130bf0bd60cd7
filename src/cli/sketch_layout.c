/* Where each box goes: grids by coordinates, trees by level, and the rest where
 * Graphviz puts them. */
#include <math.h>
#include <stdlib.h>

#include "base/util.h"
#include "cli/report.h"
#include "cli/sketch.h"

#ifdef HAVE_GRAPHVIZ
#include <gvc.h> /* Last: it declares a type called "port". */
#endif

enum {
    LETTER_WIDTH = 6,
    BOX_HEIGHT = 16,
    GAP = 44,
    TREE_GAP = 8,
    TREE_WIDTH = 640,
    TREE_SWEEPS = 3,
    MOST_FOR_NEATO = 300, /* Its time grows with the square of the boxes. */
};

static struct point on_circle(struct point step, unsigned index, unsigned count)
{
    double radius = GL_MAX(count, 6U) * step.x / (2 * M_PI);
    double angle = 2 * M_PI * index / count;

    return (struct point){radius * sin(angle), -radius * cos(angle)};
}

/* The first two dimensions make a plane; further ones repeat it across and
 * down in turn, wrapping a long row. */
static struct point in_planes(const struct gl_shape *shape, struct point step,
                              const struct gl_dimension *dimensions, unsigned n,
                              uint32_t position)
{
    double stride[2] = {step.x, step.y}, at[2] = {0, 0};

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
        stride[side] = stride[side] * size + GAP;
    }
    return (struct point){at[0], at[1]};
}

static void lay_out_grid(struct sketch *sketch)
{
    const struct gl_shape *shape = sketch->subject->shape;
    const struct point step = {sketch->box_size.x + GAP, BOX_HEIGHT + GAP};
    struct gl_dimension dimensions[GL_MAX_AXES];
    unsigned n = gl_shape_dimensions(shape, dimensions);

    for (uint32_t position = 0; position < shape->n_positions; position++) {
        gl_switch_id sw = shape->switch_at[position];

        sketch->of_position[position] =
            n == 1 && dimensions[0].kind != GL_AXIS_LINE
                ? on_circle(
                      step,
                      gl_dimension_coordinate(shape, dimensions, position),
                      dimensions[0].size)
                : in_planes(shape, step, dimensions, n, position);
        if (sw != GL_NONE)
            sketch->boxes[sketch->box_of_switch[sw]].centre =
                sketch->of_position[position];
    }
}

struct seat {
    double wish, weight;
    uint32_t box;
};

static int by_wish(const void *left, const void *right)
{
    const struct seat *a = left, *b = right;

    return a->wish < b->wish
               ? -1
               : (a->wish > b->wish ? 1 : GL_COMPARE(a->box, b->box));
}

static unsigned level_of(const struct sketch *sketch, uint32_t box)
{
    return sketch->subject->shape->level[sketch->boxes[box].first];
}

/* Each box wishes for the mean x of its neighbours on the level 'guide'.  Those
 * that are missing count too, or a fault would upset the order of the names. */
static void gather_wishes(const struct sketch *sketch, struct seat *seats,
                          unsigned guide)
{
    for (uint32_t box = 0; box < sketch->n_boxes; box++)
        seats[box] = (struct seat){.box = box};
    for (uint32_t i = 0; i < 2 * sketch->n_lines; i++) {
        const struct line *line = &sketch->lines[i / 2];
        uint32_t peer = line->boxes[!(i % 2)];

        if (line->kind != HOTTEST && level_of(sketch, peer) == guide) {
            seats[line->boxes[i % 2]].wish +=
                line->n_cables * sketch->boxes[peer].centre.x;
            seats[line->boxes[i % 2]].weight += line->n_cables;
        }
    }
    for (uint32_t box = 0; box < sketch->n_boxes; box++)
        seats[box].wish = round(100 * (seats[box].weight > 0
                                           ? seats[box].wish / seats[box].weight
                                           : sketch->boxes[box].centre.x));
}

/* Spreads a level evenly from x = 0 to 1, and returns how many boxes it has. */
static uint32_t seat_level(struct sketch *sketch, struct seat *seats,
                           unsigned level, unsigned guide)
{
    uint32_t count = 0;

    gather_wishes(sketch, seats, guide);
    for (uint32_t box = 0; box < sketch->n_boxes; box++)
        if (level_of(sketch, box) == level)
            seats[count++] = seats[box];
    qsort(seats, count, sizeof(*seats), by_wish);
    for (uint32_t i = 0; i < count; i++)
        sketch->boxes[seats[i].box].centre.x = (i + 0.5) / count;
    return count;
}

/* Sugiyama's barycentre sweeps bring each pod together. */
static void lay_out_tree(struct sketch *sketch, struct seat *seats)
{
    uint32_t widest = 0;

    for (unsigned sweep = 0; sweep < TREE_SWEEPS; sweep++)
        for (unsigned level = 0; level < sketch->subject->shape->n_levels;
             level++) {
            uint32_t count =
                seat_level(sketch, seats, level, level ? level - 1 : 1);

            widest = GL_MAX(widest, count);
        }

    double width = GL_MAX(widest * (BOX_HEIGHT + TREE_GAP), TREE_WIDTH);
    double rise = sketch->box_size.x + GL_MAX(width / 6, 4.0 * GAP);

    sketch->is_upright = true;
    sketch->box_size = (struct point){BOX_HEIGHT, sketch->box_size.x};
    for (uint32_t box = 0; box < sketch->n_boxes; box++)
        sketch->boxes[box].centre = (struct point){
            sketch->boxes[box].centre.x * width, -rise * level_of(sketch, box)};
}

#ifdef HAVE_GRAPHVIZ
static void set_inches(Agraph_t *graph, int kind, char *name, double pixels)
{
    char inches[32];

    (void)snprintf(inches, sizeof(inches), "%.2f", pixels / POINTS_PER_INCH);
    (void)agattr(graph, kind, name, inches);
}

/* Graphviz sees only numbered boxes, never a description. */
static Agraph_t *make_graph(const struct sketch *sketch, Agnode_t **nodes)
{
    Agraph_t *graph = agopen("fabric", Agstrictundirected, NULL);

    (void)agattr(graph, AGNODE, "shape", "point");
    (void)agattr(graph, AGNODE, "label", ""); /* Or it loads fonts. */
    (void)agattr(graph, AGRAPH, "overlap", "false");
    (void)agattr(graph, AGRAPH, "splines", "none");
    set_inches(graph, AGNODE, "width", sketch->box_size.x + TREE_GAP);
    set_inches(graph, AGEDGE, "len", 2 * (sketch->box_size.x + GAP));
    for (uint32_t box = 0; box < sketch->n_boxes; box++) {
        char name[sizeof("4294967295")];

        (void)snprintf(name, sizeof(name), "%u", box);
        nodes[box] = agnode(graph, name, 1);
    }
    for (uint32_t i = 0; i < sketch->n_lines; i++)
        (void)agedge(graph, nodes[sketch->lines[i].boxes[0]],
                     nodes[sketch->lines[i].boxes[1]], NULL, 1);
    return graph;
}

static bool lay_out_freely(struct sketch *sketch, struct gl_arena *memory,
                           struct gl_error *err)
{
    Agnode_t **nodes = GL_NEW(memory, sketch->n_boxes, Agnode_t *);

    if (!nodes)
        return gl_fail_memory(err, "the picture");

    GVC_t *context = gvContext();
    Agraph_t *graph = make_graph(sketch, nodes);
    bool ok =
        gvLayout(context, graph,
                 sketch->n_boxes <= MOST_FOR_NEATO ? "neato" : "sfdp") == 0;

    for (uint32_t box = 0; ok && box < sketch->n_boxes; box++)
        sketch->boxes[box].centre =
            (struct point){ND_coord(nodes[box]).x, ND_coord(nodes[box]).y};
    if (ok)
        (void)gvFreeLayout(context, graph);
    (void)agclose(graph);
    (void)gvFreeContext(context);
    return ok ||
           gl_fail(err, GL_SYSTEM,
                   "Graphviz cannot lay the fabric out; install its neato "
                   "plugin, which is in graphviz or, on newer Debian and "
                   "Ubuntu, libgvplugin-neato-layout8");
}
#else
static bool lay_out_freely(struct sketch *sketch, struct gl_arena *memory,
                           struct gl_error *err)
{
    (void)sketch, (void)memory;
    return gl_fail(err, GL_BAD_INPUT,
                   "this build lacks Graphviz, and draws only trees and grids; "
                   "use --html, or build with libgraphviz-dev");
}
#endif

static struct point *point_at(const struct sketch *sketch, uint32_t index)
{
    return index < sketch->n_boxes
               ? &sketch->boxes[index].centre
               : &sketch->of_position[index - sketch->n_boxes];
}

static void move_to_origin(struct sketch *sketch)
{
    uint32_t n =
        sketch->n_boxes +
        (sketch->of_position ? sketch->subject->shape->n_positions : 0);
    struct point low = sketch->boxes[0].centre;

    for (uint32_t i = 0; i < n; i++)
        low = (struct point){fmin(low.x, point_at(sketch, i)->x),
                             fmin(low.y, point_at(sketch, i)->y)};
    for (uint32_t i = 0; i < n; i++) {
        struct point *point = point_at(sketch, i);

        point->x += sketch->box_size.x / 2 - low.x;
        point->y += sketch->box_size.y / 2 - low.y;
        sketch->size.x =
            fmax(sketch->size.x, point->x + sketch->box_size.x / 2);
        sketch->size.y =
            fmax(sketch->size.y, point->y + sketch->box_size.y / 2);
    }
}

bool lay_out(struct sketch *sketch, struct gl_arena *memory,
             struct gl_error *err)
{
    const struct gl_shape *shape = sketch->subject->shape;
    struct seat *seats = GL_NEW(memory, sketch->n_boxes, struct seat);
    int longest = 0;

    if (shape->kind == GL_SHAPE_GRID)
        sketch->of_position = GL_NEW(memory, shape->n_positions, struct point);
    if (memory->failed)
        return gl_fail_memory(err, "the picture");
    if (!sketch->n_boxes)
        return true;
    for (uint32_t box = 0; box < sketch->n_boxes; box++)
        longest = GL_MAX(longest, width_of(sketch->boxes[box].label));
    sketch->box_size = (struct point){(longest + 2) * LETTER_WIDTH, BOX_HEIGHT};
    if (sketch->of_position)
        lay_out_grid(sketch);
    else if (shape->kind == GL_SHAPE_TREE)
        lay_out_tree(sketch, seats);
    else if (!lay_out_freely(sketch, memory, err))
        return false;
    move_to_origin(sketch);
    return true;
}
