/* A leaf is not just a switch with a host: spines carry aggregation nodes and
 * sometimes a few servers.  This finds the switches that surely are leaves;
 * the others follow from having the same neighbours. */
#include "base/util.h"
#include "find.h"

enum { MAX_TWINS_TRIED = 12 };

/* 1 if nearly all switches have a host and some have more, since the lone ones
 * are then aggregation nodes; else 0. */
static unsigned count_built_in_hosts(const struct gl_fabric *fabric)
{
    uint32_t n_with_hosts = 0;

    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++)
        n_with_hosts += fabric->switches[sw].n_hosts > 0;
    return fabric->n_hosts > n_with_hosts &&
           10 * n_with_hosts >= 9 * fabric->n_switches;
}

static unsigned real_hosts(const struct gl_fabric *fabric, gl_switch_id sw,
                           unsigned built_in)
{
    return GL_MAX(fabric->switches[sw].n_hosts, built_in) - built_in;
}

bool gl_hosts_are_on_leaves(const struct gl_fabric *fabric,
                            const uint8_t *level)
{
    unsigned built_in = count_built_in_hosts(fabric);
    uint32_t on_leaves = 0, above = 0;

    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++)
        *(level[sw] ? &above : &on_leaves) += real_hosts(fabric, sw, built_in);
    return on_leaves >= 2 * above;
}

/* Marks the switches with over half the hosts that the median host's has. */
static uint32_t mark_busy(const struct gl_fabric *fabric, uint8_t *level)
{
    unsigned built_in = count_built_in_hosts(fabric), median = GL_MAX_PORTS;
    uint32_t hosts_on[GL_MAX_PORTS + 1] = {0}, total = 0, n_busy = 0;

    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++) {
        unsigned count = real_hosts(fabric, sw, built_in);

        hosts_on[count] += count;
        total += count;
    }
    for (uint32_t seen = hosts_on[median]; 2 * seen < total;)
        seen += hosts_on[--median];
    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++) {
        if (2 * real_hosts(fabric, sw, built_in) > median) {
            level[sw] = 0;
            n_busy++;
        }
    }
    return n_busy;
}

/* Keeps the side whose busy switches have more hosts. */
static void keep_one_side(const struct gl_fabric *fabric, const uint8_t *side,
                          uint8_t *level)
{
    uint32_t hosts_on[2] = {0};

    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++)
        if (level[sw] == 0)
            hosts_on[side[sw]] += fabric->switches[sw].n_hosts;
    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++)
        if (side[sw] != (hosts_on[1] > hosts_on[0]))
            level[sw] = GL_NO_LEVEL;
}

/* Whether a switch on level 'wanted' has over half the neighbours of 'sw'. */
static bool has_twin(const struct gl_geometry *geometry, const uint8_t *level,
                     gl_switch_id sw, unsigned wanted)
{
    const struct gl_neighbours *graph = &geometry->graph;
    uint32_t degree = gl_degree(graph, sw);

    /* Two neighbours are enough to meet a twin that lacks a cable. */
    for (uint32_t i = 0; i < GL_MIN(degree, 2); i++) {
        unsigned n_tried = 0;

        GL_FOR_EACH_ARC (back, graph, graph->to[graph->first[sw] + i]) {
            gl_switch_id twin = graph->to[back];
            const uint8_t *to_twin = gl_hops_to(geometry->hops, twin);
            uint32_t n_shared = 0;

            if (twin == sw || level[twin] != wanted)
                continue;
            if (n_tried++ == MAX_TWINS_TRIED)
                break;
            GL_FOR_EACH_ARC (arc, graph, sw)
                n_shared += to_twin[graph->to[arc]] == 1;
            if (2 * n_shared > degree)
                return true;
        }
    }
    return false;
}

static bool serves_other_leaf(const struct gl_neighbours *graph,
                              const uint8_t *level, gl_switch_id spine,
                              gl_switch_id leaf)
{
    GL_FOR_EACH_ARC (arc, graph, spine)
        if (graph->to[arc] != leaf && level[graph->to[arc]] == 0)
            return true;
    return false;
}

/* A core with hosts joins spines of different pods, as its idle twins do. */
static bool is_core(const struct gl_geometry *geometry, const uint8_t *level,
                    gl_switch_id sw)
{
    const struct gl_neighbours *graph = &geometry->graph;

    GL_FOR_EACH_ARC (arc, graph, sw)
        if (!serves_other_leaf(graph, level, graph->to[arc], sw))
            return false;
    return !has_twin(geometry, level, sw, 0) &&
           has_twin(geometry, level, sw, GL_NO_LEVEL);
}

bool gl_find_leaves(struct gl_finder *finder, const uint8_t *side,
                    uint8_t *level)
{
    uint32_t n_busy = mark_busy(finder->fabric, level);

    if (n_busy == 0)
        return false;
    keep_one_side(finder->fabric, side, level);
    if (n_busy == finder->fabric->n_switches) /* So no core is idle. */
        return gl_hosts_are_on_leaves(finder->fabric, level);
    for (gl_switch_id sw = 0; sw < finder->fabric->n_switches; sw++)
        if (level[sw] == 0 && is_core(&finder->geometry, level, sw))
            level[sw] = GL_NO_LEVEL;
    return true;
}
