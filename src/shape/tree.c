/* A tree's levels: the height above the leaves, except that a switch cabled
 * like one further down is put beside it.  That keeps a leaf or a whole pod
 * whose hosts are off from being taken for the top of the tree. */
#include <string.h>

#include "base/util.h"
#include "find.h"

enum { MAX_FAT_TREE_LEVELS = 6, LEAVES_SAMPLED = 16 };

struct climb {
    const struct gl_neighbours *graph;
    const struct gl_hops *hops;
    const uint8_t *side;
    uint8_t *level;
    uint8_t *height; /* Hops from the nearest sure leaf, by no stray cable. */
    gl_switch_id *queue; /* Ends up holding every switch. */
    uint8_t *count;      /* Scratch, by switch. */
};

/* Without a cycle the hosts do not matter: strips the tips, round by round. */
static void peel(struct climb *climb)
{
    const struct gl_neighbours *graph = climb->graph;
    uint32_t n_queued = 0;

    for (gl_switch_id sw = 0; sw < graph->n_switches; sw++) {
        climb->count[sw] = (uint8_t)gl_degree(graph, sw);
        if (climb->count[sw] <= 1) {
            climb->level[sw] = 0;
            climb->queue[n_queued++] = sw;
        }
    }
    for (uint32_t i = 0; i < n_queued; i++) {
        GL_FOR_EACH_ARC (arc, graph, climb->queue[i]) {
            gl_switch_id next = graph->to[arc];

            if (climb->level[next] == GL_NO_LEVEL &&
                --climb->count[next] == 1) {
                climb->level[next] = climb->level[climb->queue[i]] + 1;
                climb->queue[n_queued++] = next;
            }
        }
    }
}

static bool is_at(const struct climb *climb, gl_switch_id sw, unsigned level)
{
    return climb->level[sw] == level && climb->height[sw] == level;
}

static unsigned count_uplinks(const struct climb *climb, gl_switch_id sw)
{
    unsigned count = 0;

    GL_FOR_EACH_ARC (arc, climb->graph, sw)
        count += is_at(climb, climb->graph->to[arc], climb->level[sw] + 1U);
    return count;
}

/* Whether 'peer' is cabled to nearly all of 'below', and that is no accident
 * of a large switch reaching a small part of the tree. */
static bool is_cabled_like(const struct climb *climb, gl_switch_id sw,
                           gl_switch_id peer, const gl_switch_id *below,
                           unsigned n_below)
{
    const uint8_t *to_peer = gl_hops_to(climb->hops, peer);
    unsigned n_lacking = 0;

    for (unsigned i = 0; i < n_below; i++)
        if (to_peer[below[i]] != 1 && 4 * ++n_lacking >= n_below)
            return false;

    unsigned n_shared = n_below - n_lacking;

    return 2 * n_shared > gl_degree(climb->graph, sw) ||
           (n_shared > 1 && 3 * n_shared > 2 * count_uplinks(climb, peer));
}

static bool has_peer_below(const struct climb *climb, gl_switch_id sw,
                           const gl_switch_id *below, unsigned n_below)
{
    /* Two neighbours are enough to meet a peer that lacks a cable. */
    for (unsigned i = 0; i < GL_MIN(n_below, 2); i++) {
        GL_FOR_EACH_ARC (arc, climb->graph, below[i]) {
            gl_switch_id peer = climb->graph->to[arc];

            if (climb->level[peer] + 2 == climb->height[sw] &&
                is_cabled_like(climb, sw, peer, below, n_below))
                return true;
        }
    }
    return false;
}

static unsigned choose_level(const struct climb *climb, gl_switch_id sw)
{
    const struct gl_neighbours *graph = climb->graph;
    unsigned height = climb->height[sw], n_below = 0, lowered = 0;
    gl_switch_id below[GL_MAX_PORTS];

    GL_FOR_EACH_ARC (arc, graph, sw) {
        gl_switch_id next = graph->to[arc];

        if (is_at(climb, next, height - 1))
            below[n_below++] = next;
        else if (climb->height[next] == height - 1)
            lowered = GL_MAX(lowered, climb->level[next]);
    }
    if (n_below == 0 && lowered > 0)
        return lowered - 1;
    if (n_below == 0 || height == 1)
        return gl_degree(graph, sw) > 1; /* Else it only hangs off a leaf. */
    return has_peer_below(climb, sw, below, n_below) ? height - 2 : height;
}

static void measure_heights(struct climb *climb)
{
    const struct gl_neighbours *graph = climb->graph;
    uint32_t n_queued = 0;

    memcpy(climb->height, climb->level, graph->n_switches);
    for (gl_switch_id sw = 0; sw < graph->n_switches; sw++)
        if (climb->height[sw] == 0)
            climb->queue[n_queued++] = sw;
    for (uint32_t i = 0; i < n_queued; i++) {
        gl_switch_id sw = climb->queue[i];

        GL_FOR_EACH_ARC (arc, graph, sw) {
            gl_switch_id next = graph->to[arc];

            if (climb->height[next] == GL_NO_LEVEL &&
                climb->side[next] != climb->side[sw]) {
                climb->height[next] =
                    (uint8_t)GL_MIN(climb->height[sw] + 1, GL_NO_LEVEL - 1);
                climb->queue[n_queued++] = next;
            }
        }
    }
}

static bool assign_levels(struct climb *climb)
{
    measure_heights(climb);
    for (uint32_t i = 0; i < climb->graph->n_switches; i++) {
        gl_switch_id sw = climb->queue[i];

        if (climb->height[sw] > 0)
            climb->level[sw] = (uint8_t)choose_level(climb, sw);
        if (climb->level[sw] >= MAX_FAT_TREE_LEVELS)
            return false;
    }
    return true;
}

static bool links_change_level(const struct climb *climb)
{
    const struct gl_neighbours *graph = climb->graph;
    uint32_t n_flat = 0;

    for (gl_switch_id sw = 0; sw < graph->n_switches; sw++)
        GL_FOR_EACH_ARC (arc, graph, sw)
            n_flat += climb->level[sw] == climb->level[graph->to[arc]];
    return 6 * n_flat <= graph->n_arcs;
}

/* Counts the other leaves that a shortest path up and then down reaches. */
static uint32_t count_reached(struct climb *climb, gl_switch_id leaf)
{
    enum { RISING = 1, FALLING = 2 };
    const struct gl_neighbours *graph = climb->graph;
    const uint8_t *hops = gl_hops_to(climb->hops, leaf), *level = climb->level;
    uint8_t *arrives = memset(climb->count, 0, graph->n_switches);
    uint32_t n_queued = 1, n_reached = 0;

    climb->queue[0] = leaf;
    arrives[leaf] = RISING;
    for (uint32_t i = 0; i < n_queued; i++) {
        gl_switch_id sw = climb->queue[i];

        n_reached += i > 0 && level[sw] == 0;
        GL_FOR_EACH_ARC (arc, graph, sw) {
            gl_switch_id next = graph->to[arc];
            uint8_t way = level[next] < level[sw]   ? FALLING
                          : level[next] > level[sw] ? arrives[sw] & RISING
                                                    : arrives[sw];

            if (hops[next] <= hops[sw] || !way)
                continue;
            if (!arrives[next])
                climb->queue[n_queued++] = next;
            arrives[next] |= way;
        }
    }
    return n_reached;
}

static bool paths_go_up_then_down(struct climb *climb)
{
    uint32_t n_leaves = 0, seen = 0, n_pairs = 0, n_reached = 0;

    for (gl_switch_id sw = 0; sw < climb->graph->n_switches; sw++)
        n_leaves += climb->level[sw] == 0;
    for (gl_switch_id sw = 0; sw < climb->graph->n_switches; sw++) {
        if (climb->level[sw] == 0 &&
            seen++ % (1 + n_leaves / LEAVES_SAMPLED) == 0) {
            n_pairs += n_leaves - 1;
            n_reached += count_reached(climb, sw);
        }
    }
    return n_pairs > 0 && 4 * n_reached >= 3 * n_pairs;
}

uint8_t *gl_find_levels(struct gl_finder *finder)
{
    const struct gl_neighbours *graph = &finder->geometry.graph;
    struct gl_arena *scratch = &finder->scratch;
    struct climb climb = {
        .graph = graph,
        .hops = finder->geometry.hops,
        .level = GL_NEW_UNSET(scratch, graph->n_switches, uint8_t),
        .height = GL_NEW(scratch, graph->n_switches, uint8_t),
        .queue = GL_NEW(scratch, graph->n_switches, gl_switch_id),
        .count = GL_NEW(scratch, graph->n_switches, uint8_t)};

    if (scratch->failed)
        return NULL;
    if (graph->n_arcs / 2 + 1 == graph->n_switches) {
        peel(&climb);
        return climb.level;
    }
    climb.side = gl_find_sides(finder);
    if (!climb.side || !gl_find_leaves(finder, climb.side, climb.level) ||
        !assign_levels(&climb) ||
        !gl_hosts_are_on_leaves(finder->fabric, climb.level) ||
        !links_change_level(&climb) || !paths_go_up_then_down(&climb))
        return NULL;
    return climb.level;
}
