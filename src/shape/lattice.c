#include "lattice.h"

#include <stdlib.h>
#include <string.h>

#include "base/util.h"

/* A longer ring would not fit the hop matrix. */
enum { MAX_PERIOD = 2 * GL_NO_HOPS };

bool gl_lattice_init(struct gl_lattice *lattice, struct gl_geometry *geometry,
                     struct gl_arena *memory)
{
    size_t n_switches = geometry->graph.n_switches, n_slots = 4;

    while (n_slots < 4 * n_switches)
        n_slots *= 2;
    *lattice = (struct gl_lattice){
        .geometry = geometry,
        .placed = GL_NEW(memory, n_switches, bool),
        .points = GL_NEW(memory, n_switches * GL_MAX_AXES, int32_t),
        .taken = GL_NEW(memory, n_slots, uint64_t),
        .n_slots = n_slots};
    return !memory->failed;
}

/* Never 0.  Two points with one key would only cost this attempt. */
static uint64_t key_of(const struct gl_lattice *lattice, const int32_t *point,
                       unsigned changed_axis, int32_t coordinate)
{
    uint64_t key = 0;

    for (unsigned axis = 0; axis < lattice->n_axes; axis++) {
        int32_t at = axis == changed_axis ? coordinate : point[axis];

        key = (key + (uint32_t)gl_lattice_wrap(lattice, axis, at)) *
              0x9e3779b97f4a7c15U;
    }
    return gl_random(&key) | 1;
}

static uint64_t *slot_of(const struct gl_lattice *lattice, uint64_t key)
{
    size_t mask = lattice->n_slots - 1, slot = (key >> 32) & mask;

    while (lattice->taken[slot] && lattice->taken[slot] != key)
        slot = (slot + 1) & mask;
    return &lattice->taken[slot];
}

/* False if the switch's point was taken already. */
static bool take_point(struct gl_lattice *lattice, gl_switch_id sw)
{
    uint64_t key =
        key_of(lattice, gl_lattice_point(lattice, sw), GL_NO_AXIS, 0);
    uint64_t *slot = slot_of(lattice, key);
    bool was_free = !*slot;

    *slot = key;
    return was_free;
}

static void free_all_points(struct gl_lattice *lattice)
{
    memset(lattice->taken, 0, lattice->n_slots * sizeof(*lattice->taken));
}

static void enter(struct gl_lattice *lattice, gl_switch_id sw)
{
    int32_t *point = gl_lattice_point(lattice, sw);

    lattice->placed[sw] = take_point(lattice, sw);
    if (!lattice->placed[sw])
        return;
    for (unsigned axis = 0; axis < lattice->n_axes; axis++) {
        struct gl_lattice_axis *range = &lattice->axes[axis];
        int32_t at = point[axis] = gl_lattice_wrap(lattice, axis, point[axis]);

        range->low = lattice->n_placed ? GL_MIN(range->low, at) : at;
        range->high = lattice->n_placed ? GL_MAX(range->high, at) : at;
    }
    lattice->n_placed++;
}

void gl_lattice_refresh(struct gl_lattice *lattice)
{
    free_all_points(lattice);
    lattice->n_placed = 0;
    for (gl_switch_id sw = 0; sw < lattice->geometry->graph.n_switches; sw++)
        if (lattice->placed[sw])
            enter(lattice, sw);
}

void gl_lattice_start(struct gl_lattice *lattice, const struct gl_frame *frame)
{
    const struct gl_neighbours *graph = &lattice->geometry->graph;
    const gl_switch_id *neighbours = &graph->to[graph->first[frame->origin]];

    lattice->n_starts++;
    lattice->n_axes = frame->n_axes;
    lattice->n_complete = frame->n_complete;
    memset(lattice->axes, 0, sizeof(lattice->axes));
    memset(lattice->placed, 0, graph->n_switches * sizeof(bool));
    memset(gl_lattice_point(lattice, frame->origin), 0,
           frame->n_axes * sizeof(int32_t));
    lattice->placed[frame->origin] = true;
    gl_lattice_refresh(lattice);
    for (unsigned i = 0; i < gl_degree(graph, frame->origin); i++)
        if (frame->axis[i] != GL_NO_AXIS)
            gl_lattice_place(lattice, neighbours[i], frame->origin,
                             frame->axis[i], frame->offset[i]);
}

bool gl_lattice_is_free(const struct gl_lattice *lattice, gl_switch_id anchor,
                        unsigned axis, int32_t coordinate)
{
    const int32_t *point = gl_lattice_point(lattice, anchor);

    return !*slot_of(lattice, key_of(lattice, point, axis, coordinate));
}

void gl_lattice_place(struct gl_lattice *lattice, gl_switch_id sw,
                      gl_switch_id anchor, unsigned axis, int32_t coordinate)
{
    int32_t *point = gl_lattice_point(lattice, sw);

    memcpy(point, gl_lattice_point(lattice, anchor),
           lattice->n_axes * sizeof(*point));
    point[axis] = coordinate;
    enter(lattice, sw);
}

/* The shorter way round, on a closed axis. */
static int32_t difference(const struct gl_lattice *lattice, unsigned axis,
                          int32_t from, int32_t to)
{
    int32_t by = to - from, period = lattice->axes[axis].period;

    if (2 * abs(by) <= period)
        return by;
    return by > 0 ? by - period : by + period;
}

uint32_t gl_lattice_distance(const struct gl_lattice *lattice,
                             gl_switch_id from, gl_switch_id to)
{
    const int32_t *a = gl_lattice_point(lattice, from);
    const int32_t *b = gl_lattice_point(lattice, to);
    uint32_t distance = 0;

    for (unsigned axis = 0; axis < lattice->n_axes; axis++)
        distance +=
            axis < lattice->n_complete
                ? a[axis] != b[axis]
                : (uint32_t)abs(difference(lattice, axis, a[axis], b[axis]));
    return distance;
}

struct gl_offset gl_lattice_offset(const struct gl_lattice *lattice,
                                   gl_switch_id from, gl_switch_id to)
{
    const int32_t *a = gl_lattice_point(lattice, from);
    const int32_t *b = gl_lattice_point(lattice, to);
    struct gl_offset offset = {0};

    for (unsigned axis = 0; axis < lattice->n_axes; axis++) {
        if (a[axis] == b[axis])
            continue;
        if (offset.n_axes++ == 2)
            break;
        offset.axis[offset.n_axes - 1] = axis;
        offset.by[offset.n_axes - 1] =
            difference(lattice, axis, a[axis], b[axis]);
    }
    return offset;
}

bool gl_lattice_is_step(const struct gl_lattice *lattice,
                        const struct gl_offset *offset)
{
    return offset->n_axes == 1 &&
           (offset->axis[0] < lattice->n_complete || abs(offset->by[0]) == 1);
}

/* Votes for each period of 'axis' that would make 'offset' a single step. */
static void vote_for_periods(const struct gl_offset *offset, unsigned axis,
                             uint32_t votes[MAX_PERIOD])
{
    unsigned side = offset->n_axes == 2 && offset->axis[1] == axis;
    int32_t span = abs(offset->by[side]);

    if (offset->n_axes > 2 || offset->axis[side] != axis || span < 2 ||
        span + 1 >= MAX_PERIOD)
        return;
    if (offset->n_axes == 1) {
        votes[span - 1]++;
        votes[span + 1]++;
    } else if (abs(offset->by[!side]) == 1) {
        votes[span]++; /* The fronts met in a ragged line. */
    }
}

static void count_periods(struct gl_lattice *lattice, unsigned axis,
                          uint32_t votes[MAX_PERIOD])
{
    const struct gl_neighbours *graph = &lattice->geometry->graph;

    for (gl_switch_id sw = 0; sw < graph->n_switches; sw++) {
        if (!lattice->placed[sw])
            continue;
        GL_FOR_EACH_ARC (arc, graph, sw) {
            gl_switch_id far = graph->to[arc];

            if (lattice->placed[far] &&
                gl_lattice_point(lattice, far)[axis] >
                    gl_lattice_point(lattice, sw)[axis] + 1) {
                struct gl_offset offset = gl_lattice_offset(lattice, sw, far);

                vote_for_periods(&offset, axis, votes);
            }
        }
    }
    lattice->work += graph->n_arcs / 4;
}

static uint32_t count_shared_points(struct gl_lattice *lattice)
{
    uint32_t count = 0;

    free_all_points(lattice);
    for (gl_switch_id sw = 0; sw < lattice->geometry->graph.n_switches; sw++)
        count += lattice->placed[sw] && !take_point(lattice, sw);
    return count;
}

static bool close_ring(struct gl_lattice *lattice, unsigned axis)
{
    struct gl_lattice_axis *range = &lattice->axes[axis];
    int32_t longest = GL_MIN(range->high - range->low + 1, MAX_PERIOD - 1);
    uint32_t votes[MAX_PERIOD] = {0}, period = 3;

    if (range->period || longest < 3)
        return false;
    count_periods(lattice, axis, votes);

    for (int32_t other = 4; other <= longest; other++)
        if (votes[other] >= votes[period])
            period = (uint32_t)other;

    /* Less than a quarter of a cross-section is a few odd cables. */
    if (4 * votes[period] * period < lattice->geometry->graph.n_switches)
        return false;
    range->period = (int32_t)period;
    if (2 * count_shared_points(lattice) > votes[period])
        range->period = 0;
    gl_lattice_refresh(lattice);
    return range->period != 0;
}

bool gl_lattice_close_rings(struct gl_lattice *lattice)
{
    bool closed = false;

    for (unsigned axis = lattice->n_complete; axis < lattice->n_axes; axis++)
        closed |= close_ring(lattice, axis);
    return closed;
}
