/* The SVG file.  Names appear only as escaped text. */
#include "cli/picture.h"

#include <inttypes.h>
#include <math.h>

#include "base/util.h"
#include "cli/report.h"
#include "cli/sketch.h"
#include "io/text.h"

enum {
    MARGIN = 20,
    ROW = 20,
    BOW = 26,
    LEAST_WIDTH = 680,
    SAMPLE = 26, /* The length of a line in the legend. */
    KEY_LETTER_WIDTH = 7,
    DENSE_DEGREE = 3,
};

struct canvas {
    FILE *file;
    struct sketch sketch;
    uint32_t n_cables[N_LINE_KINDS], n_hottest, widest;
    double width;     /* That the legend needs. */
    struct point pen; /* Where the legend goes on. */
};

#define DRAW(CANVAS, ...) ((void)fprintf((CANVAS)->file, __VA_ARGS__))

static const char style[] =
    "<style>\n"
    "text{font:12px sans-serif;fill:#222}.title{font:bold 16px sans-serif}\n"
    "g g text{font:10px monospace;text-anchor:middle}.hosts text{fill:#fff}\n"
    "g rect{fill:#fff;stroke:#333}.hosts rect{fill:#333}\n"
    "path{fill:none}.far{opacity:.13}\n"
    ".missing,.thin{stroke:#000;stroke-width:1.6;stroke-dasharray:7 4}\n"
    ".thin{stroke-dasharray:2 3}.missing rect{stroke-dasharray:3 2}\n"
    ".slow{stroke:#f0a000;stroke-width:6}.odd{stroke:#b235c9;stroke-width:4}\n"
    ".hottest{stroke:#e01b24;stroke-width:2}\n"
    "</style>\n";

static const char *const kind_names[N_LINE_KINDS] = {[SLOW] = "slow",
                                                     [ODD] = "odd",
                                                     [THIN] = "thin",
                                                     [MISSING] = "missing",
                                                     [HOTTEST] = "hottest"};

/* The shade is the load and the width the cables.  Both leave the faults room
 * to stand out. */
static void draw_stroke(const struct canvas *canvas, double load,
                        uint32_t n_cables)
{
    const struct sketch *sketch = &canvas->sketch;
    double range = sketch->peak_load - sketch->least_load;
    double share = range > 0 ? (load - sketch->least_load) / range : 0.5;
    double thinning =
        fmin(1, DENSE_DEGREE * sketch->n_boxes / (sketch->n_lines + 1.0));
    double most = fmin(canvas->widest, 5) * 1.5;

    DRAW(canvas, " stroke=\"#%02x%02x%02x\" stroke-width=\"%.2f\"",
         (unsigned)(214 - 150 * share), (unsigned)(226 - 100 * share),
         (unsigned)(240 - 44 * share),
         fmax(0.5, thinning * most * n_cables / canvas->widest));
}

/* In a tree, lines run from the top of one box to the foot of another. */
static void start_line(const struct canvas *canvas, const struct line *line)
{
    const struct sketch *sketch = &canvas->sketch;
    struct point a = sketch->boxes[line->boxes[0]].centre;
    struct point b = sketch->boxes[line->boxes[1]].centre;
    struct point span = {b.x - a.x, b.y - a.y};
    double length = hypot(span.x, span.y), bow = 0;

    if (sketch->is_upright) {
        a.y += (span.y > 0 ? 1 : -1) * sketch->box_size.y / 2;
        b.y += (span.y < 0 ? 1 : -1) * sketch->box_size.y / 2;
        bow = fabs(span.y) < 1;
    } else if (sketch->of_position) {
        /* Or it would run through the boxes between its own. */
        bow = fabs(span.x) > 2 * sketch->box_size.x + 3 * BOW ||
              fabs(span.y) > 4 * BOW;
    }
    bow *=
        (span.x > 0 || (span.x >= 0 && span.y > 0) ? 2 : -2) / fmax(length, 1);
    DRAW(canvas, "<path d=\"M%.0f %.0fQ%.0f %.0f %.0f %.0f\"", a.x, a.y,
         (a.x + b.x) / 2 + bow * span.y * (sketch->box_size.x / 2 + BOW / 2.0),
         (a.y + b.y) / 2 - bow * span.x * BOW, b.x, b.y);
}

/* Cables between a grid's planes are many and long, so they are kept faint. */
static bool joins_planes(const struct gl_shape *shape, gl_channel_id ch)
{
    struct gl_dimension dimensions[GL_MAX_AXES];

    if (shape->kind != GL_SHAPE_GRID)
        return false;

    unsigned n = gl_shape_dimensions(shape, dimensions);

    for (unsigned i = 2; i < n; i++)
        if (shape->axis_of_channel[ch] - dimensions[i].first_axis <
            dimensions[i].n_axes)
            return true;
    return false;
}

static void draw_name(const struct canvas *canvas, gl_switch_id sw)
{
    gl_write_xml_text(canvas->file,
                      canvas->sketch.subject->tables.topology->nodes[sw]->name);
}

static void describe_busiest(const struct canvas *canvas,
                             const struct line *line)
{
    const struct gl_channel *link =
        &canvas->sketch.subject->tables.fabric->channels[line->busiest];

    DRAW(canvas, "load %.0f: ", line->load);
    draw_name(canvas, link->from);
    DRAW(canvas, "[%u] \u2192 ", link->from_port);
    draw_name(canvas, link->to);
    DRAW(canvas, "[%u]", link->to_port);
}

static void draw_line(const struct canvas *canvas, const struct line *line)
{
    start_line(canvas, line);
    if (line->kind != PLAIN)
        DRAW(canvas, " class=\"%s\"", kind_names[line->kind]);
    else if (joins_planes(canvas->sketch.subject->shape, line->busiest))
        DRAW(canvas, " class=\"far\"");
    if (line->kind == PLAIN)
        draw_stroke(canvas, line->load, line->n_cables);
    DRAW(canvas, "><title>%ld %s", COUNTED(line->n_cables, "cable", "cables"));
    if (line->busiest == GL_NONE) {
        for (int side = 0; side < 2; side++) {
            DRAW(canvas, "%s", side ? " and " : " missing between ");
            gl_write_xml_text(canvas->file,
                              canvas->sketch.boxes[line->boxes[side]].label);
        }
    } else {
        DRAW(canvas, ", ");
        describe_busiest(canvas, line);
    }
    DRAW(canvas, "</title></path>\n");
}

static void start_box(const struct canvas *canvas, struct point centre,
                      const char *kind)
{
    bool is_upright = canvas->sketch.is_upright;
    struct point size = canvas->sketch.box_size;

    if (is_upright)
        size = (struct point){size.y, size.x};
    DRAW(
        canvas,
        "<g transform=\"translate(%.0f %.0f)%s\" class=\"%s\"><rect x=\"%.0f\" "
        "y=\"%.0f\" width=\"%.0f\" height=\"%.0f\" rx=\"3\"/><title>",
        centre.x, centre.y, is_upright ? " rotate(-90)" : "", kind, -size.x / 2,
        -size.y / 2, size.x, size.y);
}

static void draw_box(const struct canvas *canvas, uint32_t number)
{
    const struct gl_fabric *fabric = canvas->sketch.subject->tables.fabric;
    const struct box *box = &canvas->sketch.boxes[number];

    start_box(canvas, box->centre, box->n_hosts ? "hosts" : "switch");
    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++)
        if (canvas->sketch.box_of_switch[sw] == number) {
            draw_name(canvas, sw);
            DRAW(canvas, ", 0x%016" PRIx64 "\n", fabric->switches[sw].guid);
        }
    DRAW(canvas, "%ld %s</title><text y=\"3.5\">",
         COUNTED(box->n_hosts, "host", "hosts"));
    gl_write_xml_text(canvas->file, box->label);
    DRAW(canvas, "</text></g>\n");
}

static void draw_fabric(const struct canvas *canvas)
{
    const struct sketch *sketch = &canvas->sketch;
    const struct gl_shape *shape = sketch->subject->shape;

    for (uint32_t i = 0; i < sketch->n_lines; i++)
        draw_line(canvas, &sketch->lines[i]);
    for (uint32_t box = 0; box < sketch->n_boxes; box++)
        draw_box(canvas, box);
    for (uint32_t at = 0; sketch->of_position && at < shape->n_positions; at++)
        if (shape->switch_at[at] == GL_NONE) {
            start_box(canvas, sketch->of_position[at], "missing");
            DRAW(canvas, "missing switch</title></g>\n");
        }
}

static void start_key(const struct canvas *canvas)
{
    DRAW(canvas, "<path d=\"M%.0f %.0fh%d\"", canvas->pen.x, canvas->pen.y - 4,
         SAMPLE);
}

/* Ends the sample that start_key() began. */
static void finish_key(struct canvas *canvas, const char *before, double number,
                       const char *after)
{
    DRAW(canvas, "/><text x=\"%.0f\" y=\"%.0f\">", canvas->pen.x + SAMPLE + 5,
         canvas->pen.y);
    canvas->pen.x += SAMPLE + MARGIN +
                     KEY_LETTER_WIDTH * fprintf(canvas->file, "%s%.0f%s",
                                                before, number, after);
    DRAW(canvas, "</text>\n");
}

static void next_row(struct canvas *canvas)
{
    canvas->pen = (struct point){MARGIN, canvas->pen.y + ROW};
}

static void draw_scales(struct canvas *canvas)
{
    const struct sketch *sketch = &canvas->sketch;
    const double loads[] = {sketch->least_load, sketch->peak_load};
    const uint32_t widths[] = {1, canvas->widest};

    for (int i = loads[0] >= loads[1]; i < 2; i++) {
        start_key(canvas);
        draw_stroke(canvas, loads[i], canvas->widest);
        finish_key(canvas, "load ", loads[i], "");
    }
    for (int i = 0; canvas->widest > 1 && i < 2; i++) {
        start_key(canvas);
        draw_stroke(canvas, loads[1], widths[i]);
        finish_key(canvas, "", widths[i], i ? " cables" : " cable");
    }
}

static void draw_legend(struct canvas *canvas)
{
    static const char *const words[N_LINE_KINDS] = {[SLOW] = " slow",
                                                    [ODD] = " odd",
                                                    [THIN] = " short in trunks",
                                                    [MISSING] = " missing"};
    const struct sketch *sketch = &canvas->sketch;

    next_row(canvas);
    DRAW(canvas,
         "<text x=\"%d\" y=\"%.0f\">Load: flows on a cable if every host sends "
         "to "
         "every other. Dark boxes have hosts.%s</text>\n",
         MARGIN, canvas->pen.y,
         sketch->n_boxes < sketch->subject->tables.fabric->n_switches
             ? " +N: so many more like it."
             : "");
    next_row(canvas);
    draw_scales(canvas);
    next_row(canvas);
    for (unsigned kind = SLOW; kind < HOTTEST; kind++)
        if (canvas->n_cables[kind]) {
            start_key(canvas);
            DRAW(canvas, " class=\"%s\"", kind_names[kind]);
            finish_key(canvas, "", canvas->n_cables[kind], words[kind]);
        }
    for (uint32_t i = 1; i <= canvas->n_hottest; i++) {
        next_row(canvas);
        start_key(canvas);
        DRAW(canvas, " class=\"hottest\"/><text x=\"%d\" y=\"%.0f\">",
             MARGIN + SAMPLE + 5, canvas->pen.y);
        describe_busiest(canvas, &sketch->lines[sketch->n_lines - i]);
        DRAW(canvas, "</text>\n");
    }
}

static double width_of_key(const struct sketch *sketch, const struct line *line)
{
    const struct gl_tables *tables = &sketch->subject->tables;
    const struct gl_channel *link = &tables->fabric->channels[line->busiest];

    return 2 * MARGIN + SAMPLE +
           KEY_LETTER_WIDTH *
               (width_of("load 123456: [12] > [12]") +
                width_of(tables->topology->nodes[link->from]->name) +
                width_of(tables->topology->nodes[link->to]->name));
}

static void count_lines(struct canvas *canvas)
{
    canvas->width = LEAST_WIDTH;
    canvas->widest = 1;
    for (uint32_t i = 0; i < canvas->sketch.n_lines; i++) {
        const struct line *line = &canvas->sketch.lines[i];

        canvas->n_cables[line->kind] += line->n_cables;
        if (line->kind == HOTTEST) {
            canvas->n_hottest++;
            canvas->width =
                fmax(canvas->width, width_of_key(&canvas->sketch, line));
        }
        if (line->kind == PLAIN)
            canvas->widest = GL_MAX(canvas->widest, line->n_cables);
    }
}

static void draw(struct canvas *canvas, const char *title)
{
    enum { FIXED_ROWS = 5 };
    const struct sketch *sketch = &canvas->sketch;

    count_lines(canvas);

    double top = MARGIN + BOW + (FIXED_ROWS + canvas->n_hottest) * (double)ROW;
    double width = fmax(sketch->size.x + 2 * MARGIN + BOW, canvas->width);
    double height = top + sketch->size.y + MARGIN;

    DRAW(canvas,
         "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%.0f\" "
         "height=\"%.0f\" viewBox=\"0 0 %.0f %.0f\">\n%s"
         "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
         "<text x=\"%d\" y=\"%d\" class=\"title\">",
         width, height, width, height, style, MARGIN, MARGIN + ROW / 2);
    gl_write_xml_text(canvas->file, title);
    DRAW(canvas, "</text>\n");
    canvas->pen.y = MARGIN + ROW * 0.75;
    draw_legend(canvas);
    DRAW(canvas, "<g transform=\"translate(%d %.0f)\">\n", MARGIN, top);
    draw_fabric(canvas);
    DRAW(canvas, "</g>\n</svg>\n");
}

bool draw_picture(const struct subject *subject, const char *title,
                  const char *path, struct gl_error *err)
{
    struct gl_arena memory = {0};
    struct canvas canvas = {.sketch.subject = subject};

    group_switches(&canvas.sketch, &memory);
    label_boxes(&canvas.sketch, &memory);

    bool ok = join_boxes(&canvas.sketch, &memory, err) &&
              lay_out(&canvas.sketch, &memory, err);

    if (ok) {
        canvas.file = fopen(path, "w");
        if (canvas.file)
            draw(&canvas, title);
        ok = gl_close_written(canvas.file, path, err);
    }
    gl_arena_release(&memory);
    return ok;
}
