/* The SVG file.  Names appear only as escaped text. */
#include "cli/picture.h"

#include <inttypes.h>
#include <math.h>

#include "base/util.h"
#include "check/quality.h"
#include "cli/flaws.h"
#include "cli/report.h"
#include "io/dump.h"
#include "io/text.h"

enum {
    MARGIN = 70,
    HEADER = 90,
    LEAST_WIDTH = 720,
    LEGEND_STEP = 100,
    DENSE_DEGREE = 6,
    LETTER_WIDTH = 5,
    LONGEST_LEVEL_LABEL = 12,
};

struct canvas {
    FILE *file;
    const struct plan *plan;
    struct layout layout;
    const double *flows; /* By channel. */
    double peak;         /* The most flows over rate. */
    uint32_t usual_rate;
};

#define DRAW(CANVAS, ...) ((void)fprintf((CANVAS)->file, __VA_ARGS__))

static const char style[] =
    "<style>\n"
    "text{font:9px sans-serif;fill:#222;stroke:#fff;stroke-width:2.5;"
    "stroke-linejoin:round;paint-order:stroke}\n"
    ".title{font:bold 16px sans-serif}.key{font:12px sans-serif}\n"
    "path{fill:none}.far{opacity:.13}\n"
    "circle{fill:#fff;stroke:#222;stroke-width:1.5}.hosts{fill:#222}\n"
    ".missing,.thin{stroke:#d7191c;stroke-width:2.5;stroke-dasharray:6 4}\n"
    ".thin{stroke-dasharray:2 4}circle.missing{stroke-dasharray:3 2}\n"
    ".slow{stroke:#f08c00;stroke-width:3}.odd{stroke:#b235c9;stroke-width:3}\n"
    "</style>\n";

/* From pale and thin for no load to dark and thick for the peak. */
static void draw_load_stroke(const struct canvas *canvas, double share)
{
    const struct gl_fabric *fabric = canvas->plan->tables.fabric;
    double thinning = fmin(1, DENSE_DEGREE * (double)fabric->n_switches /
                                  (fabric->n_channels + 1));

    share *= share; /* Most cables carry over half of the peak. */
    DRAW(canvas, " stroke=\"#%02x%02x%02x\" stroke-width=\"%.2f\"",
         (unsigned)(200 - 192 * share), (unsigned)(220 - 150 * share),
         (unsigned)(238 - 88 * share), (0.8 + 1.7 * share) * thinning);
}

static double distance(struct point a, struct point b)
{
    return hypot(b.x - a.x, b.y - a.y);
}

/* A cable bows if a straight one would run through other switches. */
static void start_cable(const struct canvas *canvas, gl_switch_id from,
                        gl_switch_id to)
{
    struct point a = canvas->layout.of_switch[from];
    struct point b = canvas->layout.of_switch[to];
    double length = distance(a, b), bow = 0;

    if (a.x > b.x || (a.x >= b.x && a.y > b.y)) {
        b = a;
        a = canvas->layout.of_switch[to];
    }
    if (length > 1.1 * LAYOUT_SPACING &&
        (canvas->layout.of_position || fabs(a.y - b.y) < 0.01))
        bow = fmin(0.2, 0.7 * LAYOUT_SPACING / length);
    DRAW(canvas, "<path d=\"M%.1f %.1fQ%.1f %.1f %.1f %.1f\"", a.x, a.y,
         (a.x + b.x) / 2 + bow * (b.y - a.y),
         (a.y + b.y) / 2 - bow * (b.x - a.x), b.x, b.y);
}

static void draw_name(const struct canvas *canvas, gl_switch_id sw)
{
    gl_write_xml_text(canvas->file,
                      canvas->plan->tables.topology->nodes[sw]->name);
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

static void draw_cables(const struct canvas *canvas, bool flawed)
{
    const struct gl_fabric *fabric = canvas->plan->tables.fabric;

    for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++) {
        const struct gl_channel *link = &fabric->channels[ch];
        const char *flaw = link->rate < canvas->usual_rate  ? "slow"
                           : is_odd_cable(canvas->plan, ch) ? "odd"
                                                            : NULL;
        double flows = fmax(canvas->flows[ch], canvas->flows[link->reverse]);

        if (link->reverse < ch || flawed != (flaw != NULL))
            continue;
        start_cable(canvas, link->from, link->to);
        if (flaw || joins_planes(canvas->plan->shape, ch))
            DRAW(canvas, " class=\"%s\"", flaw ? flaw : "far");
        if (!flaw)
            draw_load_stroke(canvas,
                             flows > 0 ? flows / link->rate / canvas->peak : 0);
        DRAW(canvas, "><title>");
        draw_name(canvas, link->from);
        DRAW(canvas, " [%u] - ", link->from_port);
        draw_name(canvas, link->to);
        DRAW(canvas, " [%u]: %.0f Gb/s, %.0f flows</title></path>\n",
             link->to_port, link->rate / 1000.0, flows);
    }
}

static void draw_gap(const struct canvas *canvas, const gl_switch_id between[2],
                     const char *flaw)
{
    start_cable(canvas, between[0], between[1]);
    DRAW(canvas, " class=\"%s\"><title>%s: ", flaw, flaw);
    draw_name(canvas, between[0]);
    DRAW(canvas, " - ");
    draw_name(canvas, between[1]);
    DRAW(canvas, "</title></path>\n");
}

static void draw_gaps(const struct canvas *canvas)
{
    const struct gl_shape *shape = canvas->plan->shape;
    const struct point *points = canvas->layout.of_position;

    for (uint32_t i = 0; i < shape->n_missing_links; i++)
        draw_gap(canvas, shape->missing_links[i].between, "missing");
    for (uint32_t i = 0; i < shape->n_thin_trunks; i++)
        draw_gap(canvas, shape->thin_trunks[i].between, "thin");
    for (uint32_t at = 0; points && at < shape->n_positions; at++)
        if (shape->switch_at[at] == GL_NONE)
            DRAW(canvas,
                 "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"8\" class=\"missing\">"
                 "<title>missing switch</title></circle>\n",
                 points[at].x, points[at].y);
}

static void draw_switch(const struct canvas *canvas, gl_switch_id sw)
{
    const struct gl_switch *at = &canvas->plan->tables.fabric->switches[sw];
    struct point point = canvas->layout.of_switch[sw];
    bool is_root = canvas->plan->shape->kind == GL_SHAPE_TREE && point.y < 1;
    int slant = canvas->layout.slanted_labels ? 40 : 0;

    DRAW(canvas, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"6\"%s><title>", point.x,
         point.y, at->n_hosts ? " class=\"hosts\"" : "");
    draw_name(canvas, sw);
    DRAW(canvas, ", 0x%016" PRIx64 ", %ld %s</title></circle>\n", at->guid,
         COUNTED(at->n_hosts, "host", "hosts"));
    DRAW(canvas, "<text transform=\"translate(%.1f %.1f) rotate(%d)\">",
         point.x + 6, point.y + (is_root ? -8 : 14), is_root ? -slant : slant);
    draw_name(canvas, sw);
    DRAW(canvas, "</text>\n");
}

static void draw_legend(const struct canvas *canvas)
{
    static const char *const keys[] = {"idle", "peak load", "missing",
                                       "thin", "slow",      "odd"};

    for (unsigned i = 0; i < GL_COUNT(keys); i++) {
        unsigned x = 20 + i * LEGEND_STEP;

        DRAW(canvas, "<path d=\"M%u 52h24\"", x);
        if (i < 2)
            draw_load_stroke(canvas, i);
        else
            DRAW(canvas, " class=\"%s\"", keys[i]);
        DRAW(canvas, "/><text x=\"%u\" y=\"56\" class=\"key\">%s</text>\n",
             x + 29, keys[i]);
    }
    DRAW(canvas, "<circle cx=\"620\" cy=\"52\" r=\"6\" class=\"hosts\"/>"
                 "<text x=\"632\" y=\"56\" class=\"key\">has hosts</text>\n");
}

static void draw(struct canvas *canvas, const char *title)
{
    const struct plan *plan = canvas->plan;
    int longest = 0;

    for (gl_switch_id sw = 0; sw < plan->tables.fabric->n_switches; sw++)
        longest =
            GL_MAX(longest, width_of(plan->tables.topology->nodes[sw]->name));
    canvas->layout.slanted_labels |= longest > LONGEST_LEVEL_LABEL;

    double room = MARGIN + fmax(MARGIN, longest * LETTER_WIDTH);
    double width = fmax(canvas->layout.size.x + room, LEAST_WIDTH);
    double top = HEADER + (plan->shape->kind == GL_SHAPE_TREE
                               ? 0.7 * longest * LETTER_WIDTH
                               : MARGIN / 2.0);
    double height = top + canvas->layout.size.y + room - MARGIN;

    DRAW(canvas,
         "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%.0f\" "
         "height=\"%.0f\" viewBox=\"0 0 %.0f %.0f\">\n%s"
         "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
         "<text x=\"20\" y=\"30\" class=\"title\">",
         width, height, width, height, style);
    gl_write_xml_text(canvas->file, title);
    DRAW(canvas, "</text>\n");
    draw_legend(canvas);
    DRAW(canvas, "<g transform=\"translate(%d %.0f)\">\n", MARGIN, top);
    draw_cables(canvas, false);
    draw_cables(canvas, true);
    draw_gaps(canvas);
    for (gl_switch_id sw = 0; sw < plan->tables.fabric->n_switches; sw++)
        draw_switch(canvas, sw);
    DRAW(canvas, "</g>\n</svg>\n");
}

static bool measure(struct canvas *canvas, struct gl_arena *memory,
                    struct gl_error *err)
{
    const struct plan *plan = canvas->plan;
    double *flows = GL_NEW(memory, plan->tables.fabric->n_channels, double);
    struct gl_quality quality;

    canvas->flows = flows;
    if (!flows)
        return gl_fail_memory(err, "the picture");
    if (!gl_measure(plan->tables.fabric, plan->tables.routing, GL_FIGURES_LOAD,
                    plan->options.threads, &quality, flows, err))
        return false;
    for (gl_channel_id ch = 0; ch < plan->tables.fabric->n_channels; ch++)
        canvas->peak = fmax(canvas->peak,
                            flows[ch] / plan->tables.fabric->channels[ch].rate);
    return true;
}

bool draw_picture(const struct plan *plan, const char *title, const char *path,
                  struct gl_error *err)
{
    struct gl_arena memory = {0};
    struct canvas canvas = {
        .plan = plan, .usual_rate = usual_link_rate(plan->tables.topology)};
    bool ok = measure(&canvas, &memory, err) &&
              lay_out(plan, &memory, &canvas.layout, err);

    if (ok) {
        canvas.file = fopen(path, "w");
        if (canvas.file)
            draw(&canvas, title);
        ok = gl_close_written(canvas.file, path, err);
    }
    gl_arena_release(&memory);
    return ok;
}
