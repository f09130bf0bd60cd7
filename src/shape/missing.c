/* The cables that a shape's pattern calls for and the fabric lacks. */
#include <stdlib.h>

#include "base/util.h"
#include "find.h"

/* The list is made twice: once to count, and once to fill. */
struct census {
    const struct gl_neighbours *graph;
    const struct gl_hops *hops;
    struct gl_shape *shape;
    unsigned trunked; /* If 1, half the uplinks may be twice as wide. */
    gl_switch_id *pod;
    bool *in_pod;
    uint8_t *n_uplinks;
    uint32_t *tally; /* By switch; all zero between uses. */
};

static void expect_link(const struct census *census, gl_switch_id a,
                        gl_switch_id b)
{
    struct gl_shape *shape = census->shape;

    if (b == GL_NONE || gl_hops_to(census->hops, a)[b] == 1)
        return;
    if (shape->missing_links)
        shape->missing_links[shape->n_missing_links] =
            (struct gl_missing_link){{GL_MIN(a, b), GL_MAX(a, b)}, 1};
    shape->n_missing_links++;
}

static void expect_grid_links(const struct census *census, gl_switch_id sw)
{
    const struct gl_shape *shape = census->shape;
    uint32_t position = gl_shape_position(shape, sw), stride = 1;

    for (unsigned axis = 0; axis < shape->n_axes; axis++) {
        const struct gl_axis *along = &shape->axes[axis];
        unsigned at = gl_coordinates(shape, sw)[axis];
        uint32_t line = position - at * stride;
        unsigned end = along->kind == GL_AXIS_COMPLETE
                           ? along->size
                           : GL_MIN(at + 2, along->size);

        for (unsigned other = at + 1; other < end; other++)
            expect_link(census, sw, shape->switch_at[line + other * stride]);
        if (along->kind == GL_AXIS_RING && at + 1 == along->size)
            expect_link(census, sw, shape->switch_at[line]);
        stride *= along->size;
    }
}

static bool is_above(const struct census *census, gl_switch_id upper,
                     gl_switch_id lower)
{
    return census->shape->level[upper] == census->shape->level[lower] + 1;
}

/* Gathers the switches that share most of their uplinks with 'model'. */
static uint32_t gather_pod(const struct census *census, gl_switch_id model)
{
    const struct gl_neighbours *graph = census->graph;
    uint32_t n_met = 0, n_members = 0;

    GL_FOR_EACH_ARC (up, graph, model) {
        if (!is_above(census, graph->to[up], model))
            continue;
        GL_FOR_EACH_ARC (down, graph, graph->to[up]) {
            gl_switch_id sw = graph->to[down];

            if (!census->in_pod[sw] && is_above(census, graph->to[up], sw) &&
                census->tally[sw]++ == 0)
                census->pod[n_met++] = sw;
        }
    }
    for (uint32_t i = 0; i < n_met; i++) {
        gl_switch_id sw = census->pod[i];
        uint32_t n_shared = census->tally[sw];

        census->tally[sw] = 0;
        if (2 * n_shared > census->n_uplinks[sw] &&
            2 * n_shared >= census->n_uplinks[model] + census->trunked) {
            census->in_pod[sw] = true;
            census->pod[n_members++] = sw;
        }
    }
    return n_members;
}

/* A switch above most of a pod should be above all of it. */
static void expect_pod_links(const struct census *census, uint32_t n_members)
{
    const struct gl_neighbours *graph = census->graph;

    for (uint32_t i = 0; i < n_members; i++)
        GL_FOR_EACH_ARC (arc, graph, census->pod[i])
            census->tally[graph->to[arc]]++;
    for (uint32_t i = 0; i < n_members; i++) {
        GL_FOR_EACH_ARC (arc, graph, census->pod[i]) {
            gl_switch_id upper = graph->to[arc];

            if (2 * census->tally[upper] > n_members &&
                is_above(census, upper, census->pod[i]))
                for (uint32_t j = 0; j < n_members; j++)
                    expect_link(census, upper, census->pod[j]);
            census->tally[upper] = 0;
        }
    }
}

static void expect_tree_links(const struct census *census)
{
    const struct gl_neighbours *graph = census->graph;
    unsigned most = 0;

    for (gl_switch_id sw = 0; sw < graph->n_switches; sw++) {
        census->in_pod[sw] = false;
        census->n_uplinks[sw] = 0;
        GL_FOR_EACH_ARC (arc, graph, sw)
            census->n_uplinks[sw] += is_above(census, graph->to[arc], sw);
        most = GL_MAX(most, census->n_uplinks[sw]);
    }

    /* The best cabled switch of a pod is its model. */
    for (unsigned n_uplinks = most; n_uplinks > 1; n_uplinks--)
        for (gl_switch_id sw = 0; sw < graph->n_switches; sw++)
            if (census->n_uplinks[sw] == n_uplinks && !census->in_pod[sw])
                expect_pod_links(census, gather_pod(census, sw));
}

static void list_missing_links(const struct census *census)
{
    census->shape->n_missing_links = 0;
    if (census->shape->kind == GL_SHAPE_TREE)
        expect_tree_links(census);
    else
        for (gl_switch_id sw = 0; sw < census->graph->n_switches; sw++)
            expect_grid_links(census, sw);
}

static int by_switches(const void *left, const void *right)
{
    const struct gl_missing_link *a = left, *b = right;
    unsigned side = a->between[0] == b->between[0];

    return GL_COMPARE(a->between[side], b->between[side]);
}

void gl_find_missing_links(struct gl_finder *finder, struct gl_shape *shape)
{
    struct gl_arena *scratch = &finder->scratch;
    uint32_t n_switches = finder->fabric->n_switches;
    struct census census = {.graph = &finder->geometry.graph,
                            .hops = finder->geometry.hops,
                            .shape = shape,
                            .trunked = finder->fabric->n_channels >
                                       finder->geometry.graph.n_arcs,
                            .pod = GL_NEW(scratch, n_switches, gl_switch_id),
                            .in_pod = GL_NEW(scratch, n_switches, bool),
                            .n_uplinks = GL_NEW(scratch, n_switches, uint8_t),
                            .tally = GL_NEW(scratch, n_switches, uint32_t)};

    if (scratch->failed)
        return;
    list_missing_links(&census);
    shape->missing_links =
        GL_NEW(&shape->memory, shape->n_missing_links, struct gl_missing_link);
    if (!shape->missing_links || shape->n_missing_links == 0)
        return;
    list_missing_links(&census);
    qsort(shape->missing_links, shape->n_missing_links,
          sizeof(*shape->missing_links), by_switches);
}
