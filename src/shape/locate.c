#include "locate.h"

#include <stdlib.h>
#include <string.h>

#include "base/util.h"

/* An anchor may lie across an open ring's seam, or along an odd cable. */
enum { MAX_ANCHORS = 4 };

enum { NEARBY = 4 }; /* Hops. */

/* What the switch's other placed neighbours say for each point next to the
 * anchor.  A slot is a coordinate on an all-to-all axis; on any other axis,
 * slot 0 is a step back and slot 1 a step on. */
struct ballot {
    gl_switch_id sw, anchor;
    bool guessing;
    uint8_t votes[GL_MAX_AXES][GL_MAX_PORTS + 1];
    uint8_t on_axis[GL_MAX_AXES]; /* For every slot of an all-to-all axis. */
};

static unsigned count_slots(const struct gl_lattice *lattice, unsigned axis)
{
    /* One more than is in use: the origin may have lacked a cable. */
    return axis < lattice->n_complete
               ? (unsigned)GL_MIN(lattice->axes[axis].high + 1, GL_MAX_PORTS) +
                     1
               : 2;
}

static void cast_vote(const struct gl_lattice *lattice, struct ballot *ballot,
                      gl_switch_id voter)
{
    struct gl_offset offset = gl_lattice_offset(lattice, ballot->anchor, voter);

    if (offset.n_axes == 1) {
        unsigned axis = offset.axis[0];

        if (axis < lattice->n_complete)
            ballot->on_axis[axis]++;
        else if (abs(offset.by[0]) == 2)
            ballot->votes[axis][offset.by[0] > 0]++;
        else if (lattice->axes[axis].period == 3)
            ballot->votes[axis][offset.by[0] < 0]++;
    }
    if (offset.n_axes != 2)
        return;
    for (unsigned i = 0; i < 2; i++)
        if (offset.axis[i] >= lattice->n_complete && abs(offset.by[i]) != 1)
            return;

    /* Anchor and voter are opposite corners of a square. */
    for (unsigned i = 0; i < 2; i++) {
        unsigned axis = offset.axis[i];

        ballot->votes[axis][axis < lattice->n_complete
                                ? gl_lattice_point(lattice, voter)[axis]
                                : offset.by[i] > 0]++;
    }
}

static void hold_ballot(struct gl_lattice *lattice, struct ballot *ballot)
{
    const struct gl_neighbours *graph = &lattice->geometry->graph;
    gl_switch_id sw = ballot->sw;

    memset(ballot->on_axis, 0, sizeof(ballot->on_axis));
    for (unsigned axis = 0; axis < lattice->n_axes; axis++)
        memset(ballot->votes[axis], 0, count_slots(lattice, axis));
    GL_FOR_EACH_ARC (arc, graph, sw)
        if (lattice->placed[graph->to[arc]])
            cast_vote(lattice, ballot, graph->to[arc]);
    lattice->work += gl_degree(graph, sw);
}

/* Counts the placed switches nearby that the hop matrix has closer to 'sw' than
 * this point is. */
static uint32_t count_objections(struct gl_lattice *lattice,
                                 const struct ballot *ballot, unsigned axis,
                                 int32_t coordinate)
{
    const struct gl_hops *hops = lattice->geometry->hops;
    const uint8_t *to_sw = gl_hops_to(hops, ballot->sw);
    int32_t *point = gl_lattice_point(lattice, ballot->sw);
    uint32_t count = 0;

    memcpy(point, gl_lattice_point(lattice, ballot->anchor),
           lattice->n_axes * sizeof(*point));
    point[axis] = gl_lattice_wrap(lattice, axis, coordinate);
    for (gl_switch_id other = 0; other < hops->n_switches; other++)
        count += to_sw[other] <= NEARBY && lattice->placed[other] &&
                 gl_lattice_distance(lattice, ballot->sw, other) > to_sw[other];
    lattice->work += hops->n_switches / 16;
    return count;
}

/* Ranks points of equal support, lowest first: by objections, then by how much
 * they enlarge the grid, then by lot, so that each attempt tries others. */
static uint64_t rank_guess(struct gl_lattice *lattice,
                           const struct ballot *ballot, unsigned axis,
                           int32_t coordinate, bool inside)
{
    const struct gl_lattice_axis *range = &lattice->axes[axis];
    uint64_t objections = count_objections(lattice, ballot, axis, coordinate);
    uint64_t growth = inside ? 0 : UINT16_MAX;

    /* Most often it is the long axis that goes on, but not always. */
    if (!inside && lattice->n_starts % 2)
        growth -= (uint32_t)(range->high - range->low);

    return objections << 32 | growth << 16 | gl_random(&lattice->lots) >> 48;
}

static void consider(struct gl_lattice *lattice, const struct ballot *ballot,
                     struct gl_location *best, unsigned axis,
                     int32_t coordinate, unsigned support)
{
    const struct gl_lattice_axis *range = &lattice->axes[axis];
    bool inside = range->period ||
                  (coordinate >= range->low && coordinate <= range->high);

    if (support < best->support ||
        !gl_lattice_is_free(lattice, best->anchor, axis, coordinate))
        return;
    if (support > best->support)
        *best =
            (struct gl_location){.anchor = best->anchor, .support = support};

    uint64_t rank = ballot->guessing
                        ? rank_guess(lattice, ballot, axis, coordinate, inside)
                        : 0;

    if (best->n_equal == 0 || rank < best->rank) {
        best->axis = axis;
        best->coordinate = coordinate;
        best->rank = rank;
    }
    best->n_equal++;
    best->n_inside += inside;
}

static struct gl_location count_ballot(struct gl_lattice *lattice,
                                       const struct ballot *ballot,
                                       uint32_t axes)
{
    const int32_t *point = gl_lattice_point(lattice, ballot->anchor);
    struct gl_location best = {.anchor = ballot->anchor};

    GL_FOR_EACH_BIT (axis, axes) {
        bool complete = axis < lattice->n_complete;
        int32_t n_slots = (int32_t)count_slots(lattice, axis);

        /* One cable is too little reason to lengthen an all-to-all axis. */
        if (complete && !ballot->on_axis[axis])
            n_slots = lattice->axes[axis].high + 1;
        for (int32_t slot = 0; slot < n_slots; slot++)
            consider(lattice, ballot, &best, axis,
                     complete ? slot : point[axis] + 2 * slot - 1,
                     1U + ballot->votes[axis][slot] + ballot->on_axis[axis]);
    }
    return best;
}

/* The axes that the anchor's local geometry rules out for its cable to 'sw':
 * those with which that cable spans a square. */
static uint32_t crossed_axes(struct gl_lattice *lattice, gl_switch_id anchor,
                             gl_switch_id sw)
{
    const struct gl_neighbours *graph = &lattice->geometry->graph;
    uint32_t axes = 0;

    GL_FOR_EACH_ARC (arc, graph, anchor) {
        gl_switch_id other = graph->to[arc];

        if (!lattice->placed[other])
            continue;

        struct gl_offset offset = gl_lattice_offset(lattice, anchor, other);

        if (gl_lattice_is_step(lattice, &offset) &&
            offset.axis[0] >= lattice->n_complete &&
            gl_geometry_entry(lattice->geometry, anchor, other, sw, 2) == 2)
            axes |= 1U << offset.axis[0];
    }
    lattice->work += gl_degree(graph, anchor);
    return axes;
}

static struct gl_location locate_from(struct gl_lattice *lattice,
                                      gl_switch_id anchor, gl_switch_id sw,
                                      bool guessing)
{
    uint32_t all = (1U << lattice->n_axes) - 1, crossed = 0;
    struct ballot ballot;

    ballot.sw = sw;
    ballot.anchor = anchor;
    ballot.guessing = guessing;
    hold_ballot(lattice, &ballot);

    struct gl_location best = count_ballot(lattice, &ballot, all);

    if (best.support == 1 || best.n_equal > 1)
        crossed = crossed_axes(lattice, anchor, sw);
    if (crossed)
        best = count_ballot(lattice, &ballot, all & ~crossed);
    if (best.n_equal > 1)
        best.certainty = GL_GUESSED;
    else if (best.n_equal == 1)
        best.certainty = best.support > 1 || crossed ? GL_CERTAIN : GL_FORCED;
    return best;
}

struct gl_location gl_locate(struct gl_lattice *lattice, gl_switch_id sw)
{
    const struct gl_neighbours *graph = &lattice->geometry->graph;
    struct gl_location best = {0};
    gl_switch_id anchors[MAX_ANCHORS];
    unsigned n_placed = 0;

    GL_FOR_EACH_ARC (arc, graph, sw) {
        if (lattice->placed[graph->to[arc]] && n_placed++ < MAX_ANCHORS)
            anchors[n_placed - 1] = graph->to[arc];
    }
    for (unsigned i = 0; i < GL_MIN(n_placed, MAX_ANCHORS); i++) {
        struct gl_location found = locate_from(lattice, anchors[i], sw, false);

        if (found.support > best.support ||
            (found.support == best.support && found.certainty > best.certainty))
            best = found;
        if (best.certainty == GL_CERTAIN && 2 * best.support > n_placed)
            break;
    }
    best.rank = gl_random(&lattice->lots);
    return best;
}

void gl_guess(struct gl_lattice *lattice, gl_switch_id sw,
              struct gl_location *location)
{
    struct gl_location best = locate_from(lattice, location->anchor, sw, true);

    location->axis = best.axis;
    location->coordinate = best.coordinate;
}
