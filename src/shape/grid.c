/* Grows a grid from one frame after another, and keeps the best fit. */
#include <stdlib.h>

#include "base/util.h"
#include "find.h"
#include "grow.h"

enum {
    MAX_PRUNINGS = 3,
    ENOUGH_CONFIRMATIONS = 4,
    ENOUGH_FAILURES = 6,
    ODD_CABLE_COST = 4, /* In missing cables, which are far more common. */

    /* The work allowed, in passes over the fabric, and for the smallest. */
    PASSES_PER_ATTEMPT = 24,
    PASSES_IN_ALL = 64,
    LEAST_WORK_PER_ATTEMPT = 20000,
    LEAST_WORK_IN_ALL = 200000,
};

struct fit {

    bool plausible;
    bool beyond_doubt; /* Another attempt would not do better. */
    uint64_t cost;
};

struct contest {
    struct gl_lattice_growth growth;
    struct gl_embedding entry, best;
    struct fit best_fit;
    unsigned n_confirmations; /* Attempts that ended at the best cost. */
    unsigned n_failures;      /* Attempts that came nowhere near a grid. */
};

unsigned gl_embedding_axis(const struct gl_embedding *embedding, gl_switch_id a,
                           gl_switch_id b)
{
    const uint16_t *from =
        &embedding->coordinates[(size_t)a * embedding->n_axes];
    const uint16_t *to = &embedding->coordinates[(size_t)b * embedding->n_axes];
    unsigned found = GL_NO_AXIS;

    for (unsigned axis = 0; axis < embedding->n_axes; axis++) {
        const struct gl_axis *along = &embedding->axes[axis];
        int apart = abs(from[axis] - to[axis]);

        if (apart == 0)
            continue;
        if (found != GL_NO_AXIS ||
            !(apart == 1 || along->kind == GL_AXIS_COMPLETE ||
              (along->kind == GL_AXIS_RING && apart == along->size - 1)))
            return GL_NO_AXIS;
        found = axis;
    }
    return found;
}

static struct gl_axis axis_of(const struct gl_lattice *lattice, unsigned axis)
{
    const struct gl_lattice_axis *range = &lattice->axes[axis];
    int32_t size = range->high - range->low + 1;
    enum gl_axis_kind kind = GL_AXIS_LINE;

    if (axis < lattice->n_complete && size >= 3)
        kind = size == 3 ? GL_AXIS_RING : GL_AXIS_COMPLETE;
    else if (size == range->period)
        kind = GL_AXIS_RING;
    return (struct gl_axis){(uint16_t)size, kind};
}

/* A ring of 4, which faults hid from the frame, becomes two axes of size 2. */
static bool copy_layout(const struct gl_lattice *lattice,
                        struct gl_embedding *embedding)
{
    uint32_t split = 0;
    uint16_t *next = embedding->coordinates;

    embedding->n_axes = 0;
    for (unsigned axis = 0; axis < lattice->n_axes; axis++) {
        struct gl_axis along = axis_of(lattice, axis);
        unsigned halves = along.size == 4 && along.kind == GL_AXIS_RING;

        if (embedding->n_axes + halves >= GL_MAX_AXES)
            return false;
        if (halves)
            along = embedding->axes[embedding->n_axes++] =
                (struct gl_axis){2, GL_AXIS_LINE};
        embedding->axes[embedding->n_axes++] = along;
        split |= halves << axis;
    }
    for (gl_switch_id sw = 0; sw < lattice->n_placed; sw++) {
        for (unsigned axis = 0; axis < lattice->n_axes; axis++) {
            int32_t at =
                gl_lattice_point(lattice, sw)[axis] - lattice->axes[axis].low;

            if (split >> axis & 1) {
                *next++ = at == 1 || at == 2;
                at /= 2;
            }
            *next++ = (uint16_t)at;
        }
    }
    return true;
}

static uint64_t links_along(const struct gl_axis *axis)
{
    uint64_t size = axis->size;

    if (axis->kind == GL_AXIS_COMPLETE)
        return size * (size - 1) / 2;
    return axis->kind == GL_AXIS_RING ? size : size - 1;
}

static uint64_t count_odd_links(const struct gl_neighbours *graph,
                                const struct gl_embedding *embedding)
{
    uint64_t count = 0;

    for (gl_switch_id sw = 0; sw < graph->n_switches; sw++)
        GL_FOR_EACH_ARC (arc, graph, sw)
            count +=
                graph->to[arc] > sw &&
                gl_embedding_axis(embedding, sw, graph->to[arc]) == GL_NO_AXIS;
    return count;
}

static struct fit measure_fit(const struct gl_neighbours *graph,
                              const struct gl_embedding *embedding)
{
    uint64_t n_positions = 1, n_expected = 0, smallest_slice = UINT64_MAX;

    for (unsigned axis = 0; axis < embedding->n_axes; axis++) {
        n_positions *= embedding->axes[axis].size;
        if (4 * n_positions > 5 * (uint64_t)graph->n_switches)
            return (struct fit){0};
    }
    for (unsigned axis = 0; axis < embedding->n_axes; axis++) {
        uint64_t slice = n_positions / embedding->axes[axis].size;

        n_expected += slice * links_along(&embedding->axes[axis]);
        smallest_slice = GL_MIN(smallest_slice, slice);
    }

    uint64_t n_odd = count_odd_links(graph, embedding);
    uint64_t n_present = graph->n_arcs / 2 - n_odd;
    uint64_t n_holes = n_positions - graph->n_switches;

    /* Odd cables for most of a slice are a design, such as a twisted torus. */
    return (struct fit){
        .plausible = 10 * n_present >= 7 * n_expected &&
                     16 * n_odd <= n_present && 2 * n_odd <= smallest_slice,
        .beyond_doubt = n_odd == 0 && 2 * n_holes < smallest_slice,
        .cost = n_expected - n_present + ODD_CABLE_COST * n_odd};
}

/* Enters the lattice, which holds every switch, and returns how it fits. */
static struct fit enter(struct contest *contest)
{
    struct gl_lattice *lattice = &contest->growth.lattice;
    const struct gl_neighbours *graph = &lattice->geometry->graph;

    if (!copy_layout(lattice, &contest->entry))
        return (struct fit){0};
    lattice->work += graph->n_arcs / 2;

    struct fit fit = measure_fit(graph, &contest->entry);

    if (fit.plausible &&
        (!contest->best_fit.plausible || fit.cost < contest->best_fit.cost)) {
        struct gl_embedding beaten = contest->best;

        contest->best = contest->entry;
        contest->entry = beaten;
        contest->best_fit = fit;
        contest->n_confirmations = 0;
    }
    return fit;
}

static void attempt(struct contest *contest, const struct gl_frame *frame)
{
    struct gl_lattice *lattice = &contest->growth.lattice;
    const struct gl_neighbours *graph = &lattice->geometry->graph;
    uint64_t limit = lattice->work + LEAST_WORK_PER_ATTEMPT +
                     (uint64_t)PASSES_PER_ATTEMPT * graph->n_arcs;
    struct fit fit = {0};

    gl_lattice_start(lattice, frame);
    for (unsigned round = 0;; round++) {
        if (gl_grow(&contest->growth, limit))
            fit = enter(contest);
        if (contest->best_fit.beyond_doubt || round == MAX_PRUNINGS)
            break;
        gl_prune(&contest->growth, round % 2);

        /* In a fabric that is no grid, hardly a switch fits with every cable.
         */
        bool failed = round == 0 && 4 * lattice->n_placed < graph->n_switches;

        contest->n_failures += failed;
        if (failed || lattice->work >= limit)
            break;
    }
    contest->n_confirmations +=
        fit.plausible && fit.cost == contest->best_fit.cost;
}

static bool is_decided(const struct contest *contest, unsigned n_attempts)
{
    const struct gl_lattice *lattice = &contest->growth.lattice;
    uint64_t n_arcs = lattice->geometry->graph.n_arcs;

    return contest->best_fit.beyond_doubt ||
           (contest->n_confirmations >= ENOUGH_CONFIRMATIONS &&
            lattice->work >= LEAST_WORK_PER_ATTEMPT) ||
           (!contest->best_fit.plausible &&
            contest->n_failures >= ENOUGH_FAILURES &&
            4 * contest->n_failures > 3 * n_attempts) ||
           lattice->work >= LEAST_WORK_IN_ALL + PASSES_IN_ALL * n_arcs;
}

bool gl_find_grid(struct gl_finder *finder, struct gl_embedding *embedding)
{
    struct gl_arena *scratch = &finder->scratch;
    const struct gl_neighbours *graph = &finder->geometry.graph;
    size_t n_coordinates = (size_t)graph->n_switches * GL_MAX_AXES;

    struct gl_frame *frames = GL_NEW(scratch, GL_MAX_FRAMES, struct gl_frame);
    unsigned n_frames = frames ? gl_find_frames(&finder->geometry, frames) : 0;
    struct contest contest = {0};

    if (n_frames == 0)
        return false;
    contest.entry.coordinates = GL_NEW(scratch, n_coordinates, uint16_t);
    contest.best.coordinates = GL_NEW(scratch, n_coordinates, uint16_t);
    if (!contest.entry.coordinates || !contest.best.coordinates ||
        !gl_lattice_growth_init(&contest.growth, &finder->geometry, scratch))
        return false;
    for (unsigned i = 0; i < GL_MAX_FRAMES && !is_decided(&contest, i); i++)
        attempt(&contest, &frames[i % n_frames]);
    *embedding = contest.best;
    return contest.best_fit.plausible;
}
