/* A packet enters on lane 0.  While nothing else leads there, its first turn is
 * always free, and with a lane for each neighbour only chains of three links
 * can close a cycle.  Fewer lanes go to the turns that differ most. */
#include "lanes.h"

#include "base/util.h"
#include "grid.h"

/* Whether nearly all links of the rings that need a dateline are trunks. */
static bool rings_have_trunks(const struct gl_graph *graph)
{
    const struct gl_axis *axes = graph->shape->axes;
    uint32_t n_single = 0, n_arcs = 0;

    GL_FOR_ALL_LINKS (link, graph) {
        if (link == link->arc && link->axis != GL_NO_AXIS &&
            axes[link->axis].kind == GL_AXIS_RING &&
            axes[link->axis].size > 6) {
            n_single += link->n_cables == 1;
            n_arcs++;
        }
    }
    return 2 * n_single < n_arcs;
}

struct gl_scheme gl_scheme_by_turn(const struct gl_task *task)
{
    enum { KNOWN_ORDER_LANES = 4 };
    const struct gl_graph *graph = task->graph;
    bool by_cable = gl_is_grid(graph) && rings_have_trunks(graph);
    unsigned wanted = 2;

    for (gl_switch_id sw = 0; sw < graph->n_switches; sw++)
        wanted = GL_MAX(wanted, graph->adjacency[sw].n_arcs);

    /* Two lanes make these shortest, and two more are room for repairs. */
    if (by_cable || graph->hops->diameter <= 2)
        wanted = KNOWN_ORDER_LANES;
    return (struct gl_scheme){GL_FOLD_BY_TURN, 1,
                              GL_MIN(wanted, task->pool.n_lanes), by_cable};
}

static bool goes_straight(const struct gl_graph *graph,
                          const struct gl_link *in, const struct gl_link *out)
{
    return in->axis == out->axis && in->axis != GL_NO_AXIS &&
           graph->shape->axes[in->axis].kind != GL_AXIS_COMPLETE;
}

/* Only going straight on, by the same cable, leads round a ring. */
static unsigned lane_on_grid(const struct gl_graph *graph, unsigned n_lanes,
                             const struct gl_link *in,
                             const struct gl_link *out)
{
    bool is_straight = goes_straight(graph, in, out);

    if (n_lanes == 2 && !gl_is_torus(graph->shape))
        return graph->hops->diameter <= 2 ||
               (!is_straight && in->axis >= out->axis);
    if (is_straight && in->arc->cable == out->arc->cable)
        return 1;
    if (n_lanes == 2)
        return 0;
    if (n_lanes == 3 || is_straight || in->axis < out->axis)
        return 2;
    return 3 + in->entry % (n_lanes - 3);
}

static uint64_t height_of(const struct gl_graph *graph,
                          const struct gl_link *arc)
{
    const struct gl_switch *switches = graph->fabric->switches;
    const uint8_t *hops = gl_hops_to(graph->hops, arc->to);
    uint64_t seed = switches[arc->from].guid * 3 + switches[arc->to].guid;
    uint64_t n_beyond = 0;

    GL_FOR_EACH_ARC (other, graph, arc->from)
        n_beyond += hops[other->to] == 2;
    return n_beyond << 48 | gl_random(&seed) >> 16;
}

/* Links have heights, and paths may rise and then fall: that is two in three of
 * the paths of three links.  A link is higher if more paths can have it in the
 * middle, as a dragonfly's global ones. */
static unsigned lane_by_height(const uint64_t *height, unsigned n_lanes,
                               const struct gl_link *in,
                               const struct gl_link *out)
{
    bool falls = height[in->id] > height[out->id];
    unsigned n_rising = (n_lanes - 1) / 2, n_falling = n_lanes - 1 - n_rising;

    if (falls)
        return 1 + n_rising + in->entry % n_falling;
    return n_rising ? 1 + in->entry % n_rising : 0;
}

void gl_choose_lanes(struct gl_draft *draft, bool by_axes)
{
    const struct gl_graph *graph = draft->graph;
    unsigned n_lanes = draft->scheme.n_lanes;
    uint64_t *height = GL_NEW(&draft->memory, graph->n_links, uint64_t);

    if (!height)
        return;
    GL_FOR_ALL_LINKS (link, graph)
        height[link->id] = height_of(graph, link);
    GL_FOR_EACH_TURN (in, out, graph) {
        unsigned lane;

        if (n_lanes == 1 || in->from == out->to)
            lane = 0;
        else if (graph->adjacency[out->from].n_arcs <= n_lanes &&
                 !draft->scheme.by_cable)
            lane = 1 + (unsigned)(in->entry - (in->entry > out->exit)) %
                           (n_lanes - 1);
        else if (by_axes)
            lane = lane_on_grid(graph, n_lanes, in, out);
        else if (graph->hops->diameter <= 2 && n_lanes == 2)
            lane = 1;
        else
            lane = lane_by_height(height, n_lanes, in, out);
        gl_turn(draft->cdg, in, out)->lane = (uint8_t)lane;
    }
}
