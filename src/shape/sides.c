/* A tree's even and odd levels.  A stray cable between two levels of the same
 * parity lies on no square, so parity spreads along squares first. */
#include "find.h"

/* These bound the work in a fabric that has no squares. */
enum { NEIGHBOURS_TRIED = 6, MAX_REFUSALS = 2 };

enum { NO_SIDE = 0xff };

struct spread {
    const struct gl_geometry *geometry;
    uint8_t *side, *n_refusals;
    gl_switch_id *queue;
    uint32_t n_queued;
};

static bool spans_square(const struct gl_geometry *geometry, gl_switch_id sw,
                         gl_switch_id neighbour)
{
    const struct gl_neighbours *graph = &geometry->graph;
    uint32_t step = 1 + gl_degree(graph, sw) / NEIGHBOURS_TRIED;

    for (uint32_t arc = graph->first[sw]; arc < graph->first[sw + 1];
         arc += step)
        if (gl_geometry_corner(geometry, sw, graph->to[arc], neighbour) !=
            GL_NONE)
            return true;
    return false;
}

static void cross(struct spread *spread, gl_switch_id from, gl_switch_id to)
{
    spread->side[to] = !spread->side[from];
    spread->queue[spread->n_queued++] = to;
}

static void cross_squares(struct spread *spread, gl_switch_id sw)
{
    const struct gl_geometry *geometry = spread->geometry;

    GL_FOR_EACH_ARC (arc, &geometry->graph, sw) {
        gl_switch_id next = geometry->graph.to[arc];

        if (spread->side[next] == NO_SIDE &&
            (spread->n_refusals[next]++ == MAX_REFUSALS ||
             spans_square(geometry, sw, next) ||
             spans_square(geometry, next, sw)))
            cross(spread, sw, next);
    }
}

static bool cross_any_link(struct spread *spread, gl_switch_id sw)
{
    const struct gl_neighbours *graph = &spread->geometry->graph;

    GL_FOR_EACH_ARC (arc, graph, sw) {
        if (spread->side[graph->to[arc]] == NO_SIDE) {
            cross(spread, sw, graph->to[arc]);
            return true;
        }
    }
    return false;
}

uint8_t *gl_find_sides(struct gl_finder *finder)
{
    uint32_t n_switches = finder->fabric->n_switches, fast = 0, slow = 0;
    struct spread spread = {
        .geometry = &finder->geometry,
        .side = GL_NEW_UNSET(&finder->scratch, n_switches, uint8_t),
        .n_refusals = GL_NEW(&finder->scratch, n_switches, uint8_t),
        .queue = GL_NEW(&finder->scratch, n_switches, gl_switch_id),
        .n_queued = 1}; /* Switch 0. */

    if (!spread.side || !spread.n_refusals || !spread.queue)
        return NULL;
    spread.side[0] = 0;
    while (slow < spread.n_queued && spread.n_queued < n_switches) {
        if (fast < spread.n_queued)
            cross_squares(&spread, spread.queue[fast++]);
        else if (!cross_any_link(&spread, spread.queue[slow]))
            slow++;
    }
    return spread.side;
}
