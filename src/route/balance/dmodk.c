#include "dmodk.h"

#include <float.h>
#include <string.h>

#include "base/util.h"

struct rotation {
    const struct gl_graph *graph;
    const struct gl_link **paths;
    struct gl_tree *rows;
    uint32_t clock;
    uint32_t *n_uses; /* By link: the LIDs whose path it is on. */
    uint32_t *last_used, *plane_last_used; /* By switch. */

    /* By switch: the first top switch above it.  Spines of different pods that
     * agree in this meet at the top, and rotate as one. */
    gl_switch_id *plane;
};

struct claim {
    float use;
    uint32_t plane_last_used, last_used;
};

static bool leads_up(const struct gl_graph *graph, const struct gl_link *link)
{
    return graph->shape->level[link->to] > graph->shape->level[link->from];
}

static void find_planes(struct rotation *rotation)
{
    const struct gl_graph *graph = rotation->graph;

    for (unsigned level = graph->shape->n_levels; level-- > 0;) {
        for (gl_switch_id sw = 0; sw < graph->n_switches; sw++) {
            gl_switch_id plane = GL_NONE;

            if (graph->shape->level[sw] != level)
                continue;
            GL_FOR_EACH_ARC (arc, graph, sw)
                if (leads_up(graph, arc))
                    plane = GL_MIN(plane, rotation->plane[arc->to]);
            rotation->plane[sw] = plane == GL_NONE ? sw : plane;
        }
    }
}

static bool is_stronger(struct claim a, struct claim b)
{
    if (a.use != b.use)
        return a.use < b.use;
    if (a.plane_last_used != b.plane_last_used)
        return a.plane_last_used < b.plane_last_used;
    return a.last_used < b.last_used;
}

/* How many of the port's earlier LIDs come down from the same neighbour. */
static unsigned count_siblings(const struct rotation *rotation, uint32_t row,
                               unsigned offset, gl_switch_id above)
{
    size_t n_levels = rotation->graph->shape->n_levels;
    unsigned count = 0;

    for (uint32_t earlier = row - offset; earlier < row; earlier++)
        count += rotation->paths[earlier * n_levels] &&
                 rotation->paths[earlier * n_levels]->from == above;
    return count;
}

/* Returns the link down to 'sw' whose turn it is, or NULL at the top. */
static const struct gl_link *next_link_down(const struct rotation *rotation,
                                            const struct gl_tree *tree,
                                            uint32_t row, gl_switch_id sw)
{
    const struct gl_graph *graph = rotation->graph;
    const uint8_t *hops = gl_hops_to(graph->hops, tree->root);
    struct claim strongest = {FLT_MAX, 0, 0};
    const struct gl_link *best = NULL;

    GL_FOR_EACH_LINK (up, graph, sw) {
        const struct gl_link *down = up->reverse;
        struct claim claim = {
            (float)(rotation->n_uses[down->id] + 1) * down->slowness,
            rotation->plane_last_used[rotation->plane[up->to]],
            rotation->last_used[up->to]};

        if (!leads_up(graph, up) || hops[up->to] <= hops[sw] ||
            graph->adjacency[up->to].is_drained)
            continue;
        if (sw == tree->root)
            claim.use +=
                (float)(GL_MAX_LID *
                        count_siblings(rotation, row, tree->offset, up->to));
        if (is_stronger(claim, strongest)) {
            strongest = claim;
            best = down;
        }
    }
    return best;
}

static void choose_path(struct rotation *rotation, const struct gl_tree *tree,
                        uint32_t row)
{
    const struct gl_shape *shape = rotation->graph->shape;
    const struct gl_link **path =
        rotation->paths + (size_t)row * shape->n_levels;

    for (gl_switch_id sw = tree->root;
         (*path = next_link_down(rotation, tree, row, sw)); path++) {
        sw = (*path)->from;
        rotation->n_uses[(*path)->id]++;
        rotation->last_used[sw] = ++rotation->clock;
        if (rotation->plane[sw] != sw || shape->level[sw] == 1)
            rotation->plane_last_used[rotation->plane[sw]] = rotation->clock;
    }
}

/* Base LIDs come first, so that they rotate on their own. */
static void choose_paths_of_role(struct rotation *rotation,
                                 const struct gl_draft *draft,
                                 enum gl_role role)
{
    memset(rotation->n_uses, 0, draft->graph->n_links * sizeof(uint32_t));
    for (int is_base = 1; is_base >= 0; is_base--) {
        const struct gl_forest rows =
            gl_list_rows(draft, role, is_base, rotation->rows);

        GL_FOR_EACH_TREE (tree, &rows)
            choose_path(rotation, tree, gl_row_of(draft, tree));
    }
}

const struct gl_link **gl_dmodk_paths(const struct gl_draft *draft,
                                      struct gl_arena *memory)
{
    const struct gl_graph *graph = draft->graph;
    struct rotation rotation = {
        .graph = graph,
        .paths = GL_NEW(memory,
                        (size_t)graph->fabric->n_rows * graph->shape->n_levels,
                        const struct gl_link *),
        .rows = GL_NEW(memory, graph->fabric->n_rows, struct gl_tree),
        .n_uses = GL_NEW(memory, graph->n_links, uint32_t),
        .last_used = GL_NEW(memory, graph->n_switches, uint32_t),
        .plane_last_used = GL_NEW(memory, graph->n_switches, uint32_t),
        .plane = GL_NEW(memory, graph->n_switches, gl_switch_id),
    };

    if (memory->failed)
        return NULL;
    find_planes(&rotation);
    choose_paths_of_role(&rotation, draft, GL_ROLE_STORAGE);
    choose_paths_of_role(&rotation, draft, GL_ROLE_COMPUTE);
    return rotation.paths;
}
