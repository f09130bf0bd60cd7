/* The cables between two boxes, as one line for each kind. */
#include <math.h>
#include <stdlib.h>

#include "base/util.h"
#include "cli/flaws.h"
#include "cli/loads.h"
#include "cli/sketch.h"

enum { MOST_HOTTEST = 5 };

static void add_line(struct sketch *sketch, gl_switch_id a, gl_switch_id b,
                     struct line line)
{
    line.boxes[0] = GL_MIN(sketch->box_of_switch[a], sketch->box_of_switch[b]);
    line.boxes[1] = GL_MAX(sketch->box_of_switch[a], sketch->box_of_switch[b]);
    sketch->lines[sketch->n_lines++] = line;
}

static void add_cables(struct sketch *sketch, const struct loads *loads)
{
    const struct gl_fabric *fabric = sketch->subject->tables.fabric;
    uint32_t usual_rate = usual_link_rate(sketch->subject->tables.topology);

    sketch->least_load = fabric->n_channels ? INFINITY : 0;
    for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++) {
        const struct gl_channel *link = &fabric->channels[ch];
        double there = load_of(loads, ch), back = load_of(loads, link->reverse);
        const struct line line = {.kind = link->rate < usual_rate ? SLOW
                                          : is_odd_cable(sketch->subject, ch)
                                              ? ODD
                                              : PLAIN,
                                  .n_cables = 1,
                                  .busiest = there >= back ? ch : link->reverse,
                                  .load = fmax(there, back)};

        if (link->reverse < ch)
            continue;
        add_line(sketch, link->from, link->to, line);
        sketch->least_load = fmin(sketch->least_load, line.load);
        sketch->peak_load = fmax(sketch->peak_load, line.load);
    }
}

static void add_gaps(struct sketch *sketch)
{
    const struct gl_shape *shape = sketch->subject->shape;

    for (uint32_t i = 0; i < shape->n_missing_links; i++) {
        const struct gl_missing_link *gap = &shape->missing_links[i];

        add_line(sketch, gap->between[0], gap->between[1],
                 (struct line){.kind = MISSING,
                               .n_cables = gap->n_usual,
                               .busiest = GL_NONE});
    }
    for (uint32_t i = 0; i < shape->n_thin_trunks; i++) {
        const struct gl_thin_trunk *gap = &shape->thin_trunks[i];

        add_line(
            sketch, gap->between[0], gap->between[1],
            (struct line){.kind = THIN,
                          .n_cables = (uint32_t)(gap->n_usual - gap->n_cables),
                          .busiest = GL_NONE});
    }
}

static int by_place(const void *left, const void *right)
{
    const struct line *a = left, *b = right;
    int order = GL_COMPARE(a->kind, b->kind);

    order = order ? order : GL_COMPARE(a->boxes[0], b->boxes[0]);
    return order ? order : GL_COMPARE(a->boxes[1], b->boxes[1]);
}

static int by_place_busiest_first(const void *left, const void *right)
{
    const struct line *a = left, *b = right;
    int order = by_place(a, b);

    order = order ? order : GL_COMPARE(b->load, a->load);
    return order ? order : GL_COMPARE(a->busiest, b->busiest);
}

static int by_load(const void *left, const void *right)
{
    const struct line *a = left, *b = right;
    int order = GL_COMPARE(a->load, b->load);

    return order ? order : by_place(b, a);
}

static int by_kind_and_load(const void *left, const void *right)
{
    const struct line *a = left, *b = right;

    return a->kind == b->kind ? by_load(a, b) : GL_COMPARE(a->kind, b->kind);
}

static void bundle(struct sketch *sketch)
{
    struct line *lines = sketch->lines;
    uint32_t count = 0;

    qsort(lines, sketch->n_lines, sizeof(*lines), by_place_busiest_first);
    for (uint32_t i = 0; i < sketch->n_lines; i++) {
        if (count && by_place(&lines[count - 1], &lines[i]) == 0)
            lines[count - 1].n_cables += lines[i].n_cables;
        else
            lines[count++] = lines[i];
    }
    sketch->n_lines = count;
}

/* Only those stand out that few others match, and most are well below. */
static void mark_hottest(struct sketch *sketch, double least)
{
    struct line *lines = sketch->lines;
    uint32_t n = sketch->n_lines;

    qsort(lines, n, sizeof(*lines), by_load);
    for (uint32_t i = n; i-- > n - GL_MIN(n, MOST_HOTTEST);)
        if (lines[i].load > fmax(least, 1.05 * lines[n / 2].load) &&
            (n <= MOST_HOTTEST ||
             lines[i].load > lines[n - MOST_HOTTEST - 1].load)) {
            lines[sketch->n_lines] = lines[i];
            lines[sketch->n_lines++].kind = HOTTEST;
        }
}

bool join_boxes(struct sketch *sketch, struct gl_arena *memory,
                struct gl_error *err)
{
    const struct subject *subject = sketch->subject;
    struct loads loads;

    sketch->lines = GL_NEW(memory,
                           subject->tables.fabric->n_channels / 2 +
                               subject->shape->n_missing_links +
                               subject->shape->n_thin_trunks + MOST_HOTTEST,
                           struct line);
    if (memory->failed)
        return gl_fail_memory(err, "the picture");
    if (!measure_loads(&loads, subject, GL_FIGURES_LOAD, memory, err))
        return false;
    add_cables(sketch, &loads);
    add_gaps(sketch);
    bundle(sketch);
    mark_hottest(sketch, hot_load(&loads));
    qsort(sketch->lines, sketch->n_lines, sizeof(struct line),
          by_kind_and_load);
    return true;
}
