#include "descents.h"

#include <float.h>

#include "base/util.h"

static bool leads_up(const struct gl_graph *graph, gl_arc_id arc)
{
    const uint8_t *level = graph->shape->level;

    return level[graph->arcs[arc].to] > level[graph->arcs[arc].from];
}

static void find_planes(struct gl_rotation *rotation)
{
    const struct gl_graph *graph = rotation->graph;

    for (unsigned level = graph->shape->n_levels; level-- > 0;) {
        for (gl_switch_id sw = 0; sw < graph->n_switches; sw++) {
            gl_switch_id plane = GL_NONE;

            if (graph->shape->level[sw] != level)
                continue;
            GL_FOR_EACH_ARC (arc, graph, sw)
                if (leads_up(graph, arc))
                    plane = GL_MIN(plane, rotation->plane[graph->arcs[arc].to]);
            rotation->plane[sw] = plane == GL_NONE ? sw : plane;
        }
    }
}

void gl_rotation_init(struct gl_rotation *rotation,
                      const struct gl_graph *graph, struct gl_arena *memory)
{
    *rotation = (struct gl_rotation){
        .graph = graph,
        .descents = GL_NEW(memory, graph->n_arcs, uint32_t),
        .last_used = GL_NEW(memory, graph->n_switches, uint32_t),
        .plane_last_used = GL_NEW(memory, graph->n_switches, uint32_t),
        .plane = GL_NEW(memory, graph->n_switches, gl_switch_id),
    };
    if (!memory->failed)
        find_planes(rotation);
}

/* How many of the port's earlier LIDs are reached through 'arc' from a switch
 * that stands for all senders. */
static unsigned count_last_hops(const struct gl_rotation *rotation,
                                const struct gl_tree *tree, gl_arc_id arc)
{
    const struct gl_graph *graph = rotation->graph;
    const uint8_t *hops = gl_hops_to(graph->hops, tree->root);
    gl_switch_id sender = tree->root;
    unsigned count = 0;

    for (gl_switch_id sw = 0; tree->offset && sw < graph->n_switches; sw++)
        if (gl_carries_jobs(graph, sw) && hops[sw] != GL_NO_HOPS &&
            hops[sw] > hops[sender])
            sender = sw;
    for (unsigned offset = 0; offset < tree->offset; offset++) {
        struct gl_tree earlier = gl_sibling(graph, tree, offset);

        GL_FOR_EACH_HOP (step, graph, &earlier, sender)
            count += step == arc;
    }
    return count;
}

struct claim {
    float use;
    uint32_t plane_last_used, last_used;
};

static bool is_stronger(struct claim a, struct claim b)
{
    if (a.use != b.use)
        return a.use < b.use;
    if (a.plane_last_used != b.plane_last_used)
        return a.plane_last_used < b.plane_last_used;
    return a.last_used < b.last_used;
}

/* Returns the arc down to 'sw' whose turn it is, or GL_NONE at the top. */
static gl_arc_id next_descent(const struct gl_rotation *rotation,
                              const struct gl_tree *tree, gl_switch_id sw)
{
    const struct gl_graph *graph = rotation->graph;
    const uint8_t *hops = gl_hops_to(graph->hops, tree->root);
    struct claim strongest = {FLT_MAX, 0, 0};
    gl_arc_id best = GL_NONE;

    GL_FOR_EACH_ARC (up, graph, sw) {
        gl_switch_id above = graph->arcs[up].to;
        gl_arc_id down = graph->arcs[up].reverse;
        struct claim claim = {(float)(rotation->descents[down] + 1) *
                                  graph->slowness[down],
                              rotation->plane_last_used[rotation->plane[above]],
                              rotation->last_used[above]};

        if (!leads_up(graph, up) || hops[above] <= hops[sw])
            continue;
        if (sw == tree->root)
            claim.use +=
                (float)(GL_MAX_LID * count_last_hops(rotation, tree, down));
        if (is_stronger(claim, strongest)) {
            strongest = claim;
            best = down;
        }
    }
    return best;
}

unsigned gl_next_main_path(struct gl_rotation *rotation,
                           const struct gl_tree *tree, gl_arc_id *path)
{
    const struct gl_graph *graph = rotation->graph;
    gl_switch_id sw = tree->root;
    unsigned length = 0;

    for (gl_arc_id arc; (arc = next_descent(rotation, tree, sw)) != GL_NONE;) {
        sw = graph->arcs[arc].from;
        path[length++] = arc;
        rotation->descents[arc]++;
        rotation->last_used[sw] = ++rotation->clock;
        if (rotation->plane[sw] != sw || graph->shape->level[sw] == 1)
            rotation->plane_last_used[rotation->plane[sw]] = rotation->clock;
    }
    return length;
}
