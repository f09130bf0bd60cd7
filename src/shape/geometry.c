/* The hop matrix gives a lower bound for each entry: the least count to 'b'
 * from the neighbours of 'a' other than 'sw'.  It is too low when those paths
 * bounce back through 'sw'.  A* goes on from there, with the hop matrix as its
 * estimate, until it reaches a switch whose shortest paths cannot bounce. */
#include "shape/geometry.h"

#include <string.h>

#include "base/util.h"

struct search {
    struct gl_geometry *geometry;
    const uint8_t *to_goal;
    uint32_t n_touched;
    uint32_t n_open[3]; /* By estimate modulo 3: a hop adds 0, 1 or 2 to it. */
};

bool gl_geometry_init(struct gl_geometry *geometry,
                      const struct gl_fabric *fabric,
                      const struct gl_hops *hops, struct gl_arena *memory)
{
    *geometry = (struct gl_geometry){
        .hops = hops,
        .travelled = GL_NEW_UNSET(memory, fabric->n_switches, uint32_t),
        .touched = GL_NEW(memory, fabric->n_switches, gl_switch_id)};
    for (size_t i = 0; i < GL_COUNT(geometry->open); i++)
        geometry->open[i] = GL_NEW(memory, fabric->n_switches, gl_switch_id);
    return !memory->failed &&
           gl_neighbours_init(&geometry->graph, fabric, memory);
}

gl_switch_id gl_geometry_corner(const struct gl_geometry *geometry,
                                gl_switch_id sw, gl_switch_id a, gl_switch_id b)
{
    const uint8_t *to_b = gl_hops_to(geometry->hops, b);

    if (to_b[a] != 2)
        return GL_NONE;
    GL_FOR_EACH_ARC (arc, &geometry->graph, a) {
        gl_switch_id next = geometry->graph.to[arc];

        if (to_b[next] == 1 && next != sw)
            return next;
    }
    return GL_NONE;
}

static void reach(struct search *search, gl_switch_id sw, uint32_t travelled)
{
    struct gl_geometry *geometry = search->geometry;
    unsigned bucket = (travelled + search->to_goal[sw]) % 3;

    if (travelled >= geometry->travelled[sw])
        return;
    if (geometry->travelled[sw] == GL_NONE)
        geometry->touched[search->n_touched++] = sw;
    geometry->travelled[sw] = travelled;
    geometry->open[bucket][search->n_open[bucket]++] = sw;
}

static uint32_t search_around(struct search *search, gl_switch_id avoided,
                              uint32_t limit)
{
    struct gl_geometry *geometry = search->geometry;
    const struct gl_neighbours *graph = &geometry->graph;
    const uint8_t *to_avoided = gl_hops_to(geometry->hops, avoided);
    uint32_t *n_open = search->n_open;

    for (uint32_t estimate = 2;
         estimate <= limit && (n_open[0] || n_open[1] || n_open[2]);
         estimate++) {
        while (n_open[estimate % 3]) {
            gl_switch_id sw =
                geometry->open[estimate % 3][--n_open[estimate % 3]];
            uint32_t travelled = geometry->travelled[sw];

            if (travelled + search->to_goal[sw] != estimate)
                continue; /* Reached sooner since. */
            if (search->to_goal[sw] <= to_avoided[sw])
                return estimate;
            geometry->arcs_searched += gl_degree(graph, sw);
            GL_FOR_EACH_ARC (arc, graph, sw)
                if (graph->to[arc] != avoided)
                    reach(search, graph->to[arc], travelled + 1);
        }
    }
    return GL_NONE;
}

static void forget(struct gl_geometry *geometry, uint32_t n_touched)
{
    for (uint32_t i = 0; i < n_touched; i++)
        geometry->travelled[geometry->touched[i]] = GL_NONE;
}

uint32_t gl_geometry_entry(struct gl_geometry *geometry, gl_switch_id sw,
                           gl_switch_id a, gl_switch_id b, uint32_t limit)
{
    struct search search = {.geometry = geometry,
                            .to_goal = gl_hops_to(geometry->hops, b)};
    uint32_t entry = search.to_goal[a];

    if (entry < 2 || gl_geometry_corner(geometry, sw, a, b) != GL_NONE)
        return entry <= limit ? entry : GL_NONE;
    if (limit <= 2)
        return GL_NONE;
    reach(&search, a, 0);
    entry = search_around(&search, sw, limit);
    forget(geometry, search.n_touched);
    return entry;
}

/* A whole row by one breadth-first search. */
static void flood_row(struct gl_geometry *geometry, gl_switch_id avoided,
                      struct gl_local_geometry *local, size_t row)
{
    const struct gl_neighbours *graph = &geometry->graph;
    uint32_t *travelled = geometry->travelled, n_touched = 1;

    geometry->touched[0] = local->neighbours[row];
    travelled[local->neighbours[row]] = 0;
    for (uint32_t i = 0; i < n_touched; i++) {
        gl_switch_id sw = geometry->touched[i];

        GL_FOR_EACH_ARC (arc, graph, sw) {
            gl_switch_id next = graph->to[arc];

            if (next != avoided && travelled[next] == GL_NONE) {
                travelled[next] = travelled[sw] + 1;
                geometry->touched[n_touched++] = next;
            }
        }
    }
    for (size_t i = 0; i < local->n_neighbours; i++)
        local->matrix[row * local->n_neighbours + i] =
            travelled[local->neighbours[i]];
    forget(geometry, n_touched);
}

static void fill_row(struct gl_geometry *geometry, gl_switch_id sw,
                     struct gl_local_geometry *local, size_t row)
{
    size_t size = local->n_neighbours;

    geometry->arcs_searched = 0;
    for (size_t i = 0; i < size; i++) {
        /* Where the estimate is of no help, as at a switch that alone holds
         * the fabric together, each entry would search it all again. */
        if (geometry->arcs_searched > geometry->graph.n_arcs) {
            flood_row(geometry, sw, local, row);
            return;
        }
        local->matrix[row * size + i] =
            i < row ? local->matrix[i * size + row]
                    : gl_geometry_entry(geometry, sw, local->neighbours[row],
                                        local->neighbours[i], GL_NONE);
    }
}

static bool fill(struct gl_local_geometry *local, struct gl_geometry *geometry,
                 gl_switch_id sw)
{
    const struct gl_neighbours *graph = &geometry->graph;
    size_t size = local->n_neighbours = gl_degree(graph, sw);

    local->neighbours = GL_NEW(&local->memory, size, gl_switch_id);
    local->matrix = GL_NEW(&local->memory, size * size, uint32_t);
    if (!local->neighbours || !local->matrix)
        return false;
    memcpy(local->neighbours, &graph->to[graph->first[sw]],
           size * sizeof(gl_switch_id));
    for (size_t row = 0; row < size; row++)
        fill_row(geometry, sw, local, row);
    return true;
}

struct gl_local_geometry *
gl_local_geometry_create(const struct gl_fabric *fabric,
                         const struct gl_hops *hops, gl_switch_id sw,
                         struct gl_error *err)
{
    struct gl_arena memory = {0}, scratch = {0};
    struct gl_local_geometry *local =
        GL_NEW(&memory, 1, struct gl_local_geometry);
    struct gl_geometry geometry;

    if (local)
        local->memory = memory;
    if (!local || !gl_geometry_init(&geometry, fabric, hops, &scratch) ||
        !fill(local, &geometry, sw)) {
        gl_fail_memory(err, "local geometry");
        gl_local_geometry_free(local);
        local = NULL;
    }
    gl_arena_release(&scratch);
    return local;
}

void gl_local_geometry_free(struct gl_local_geometry *local)
{
    if (local)
        gl_arena_release(&local->memory);
}
