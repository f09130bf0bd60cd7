#include "grow.h"

#include <string.h>

#include "locate.h"

bool gl_lattice_growth_init(struct gl_lattice_growth *growth,
                            struct gl_geometry *geometry,
                            struct gl_arena *memory)
{
    uint32_t n_switches = geometry->graph.n_switches;

    growth->frontier = GL_NEW(memory, n_switches, gl_switch_id);
    growth->marked = GL_NEW(memory, n_switches, bool);
    return gl_lattice_init(&growth->lattice, geometry, memory);
}

static void extend_frontier(struct gl_lattice_growth *growth, gl_switch_id sw)
{
    const struct gl_neighbours *graph = &growth->lattice.geometry->graph;

    GL_FOR_EACH_ARC (arc, graph, sw) {
        gl_switch_id next = graph->to[arc];

        if (!growth->marked[next]) {
            growth->marked[next] = true;
            growth->frontier[growth->n_frontier++] = next;
        }
    }
}

static void find_frontier(struct gl_lattice_growth *growth)
{
    const struct gl_lattice *lattice = &growth->lattice;
    uint32_t n_switches = lattice->geometry->graph.n_switches;

    memcpy(growth->marked, lattice->placed, n_switches * sizeof(bool));
    growth->n_frontier = 0;
    for (gl_switch_id sw = 0; sw < n_switches; sw++)
        if (lattice->placed[sw])
            extend_frontier(growth, sw);
}

static void place(struct gl_lattice_growth *growth, gl_switch_id sw,
                  const struct gl_location *at)
{
    gl_lattice_place(&growth->lattice, sw, at->anchor, at->axis,
                     at->coordinate);
    extend_frontier(growth, sw);
}

static bool is_safer(const struct gl_location *a, const struct gl_location *b)
{
    if (!a->certainty || !b->certainty)
        return a->certainty > b->certainty;
    if (a->support != b->support)
        return a->support > b->support;
    if ((a->n_inside == 1) != (b->n_inside == 1))
        return a->n_inside == 1;
    return a->n_equal != b->n_equal ? a->n_equal < b->n_equal
                                    : a->rank < b->rank;
}

/* Places every switch whose point is certain.  If that is none, returns the
 * one that is safest to place all the same, or else GL_NONE. */
static gl_switch_id sweep(struct gl_lattice_growth *growth,
                          struct gl_location *safest)
{
    struct gl_lattice *lattice = &growth->lattice;
    gl_switch_id chosen = GL_NONE;
    uint32_t n_left = 0;

    *safest = (struct gl_location){0};
    for (uint32_t i = 0; i < growth->n_frontier; i++) {
        gl_switch_id sw = growth->frontier[i];

        if (lattice->placed[sw])
            continue;

        struct gl_location at = gl_locate(lattice, sw);

        if (at.certainty == GL_CERTAIN) {
            place(growth, sw, &at);
            continue;
        }
        growth->frontier[n_left++] = sw;
        if (is_safer(&at, safest)) {
            *safest = at;
            chosen = sw;
        }
    }
    growth->n_frontier = n_left;
    return chosen;
}

bool gl_grow(struct gl_lattice_growth *growth, uint64_t work_limit)
{
    struct gl_lattice *lattice = &growth->lattice;
    uint32_t n_switches = lattice->geometry->graph.n_switches;
    uint32_t placed_at_check = 0, n_guesses = 0;

    find_frontier(growth);
    while (lattice->work < work_limit) {
        uint32_t n_placed = lattice->n_placed;
        struct gl_location safest;
        gl_switch_id sw = sweep(growth, &safest);

        if (lattice->n_placed > n_placed)
            continue;

        /* Looking for rings takes a pass over the fabric, so not too often. */
        if (sw == GL_NONE || n_placed > placed_at_check + n_switches / 16) {
            placed_at_check = n_placed;
            if (gl_lattice_close_rings(lattice)) {
                find_frontier(growth);
                continue;
            }
        }

        /* Faults call for a guess now and then; other fabrics all the time. */
        n_guesses += safest.certainty == GL_GUESSED;
        if (sw == GL_NONE || n_guesses > 4 + n_placed / 8)
            break;
        if (safest.certainty == GL_GUESSED)
            gl_guess(lattice, sw, &safest);
        place(growth, sw, &safest);
    }
    return lattice->n_placed == n_switches;
}

static bool has_odd_cable(const struct gl_lattice *lattice, gl_switch_id sw)
{
    const struct gl_neighbours *graph = &lattice->geometry->graph;

    GL_FOR_EACH_ARC (arc, graph, sw) {
        if (!lattice->placed[graph->to[arc]])
            return true;

        struct gl_offset offset =
            gl_lattice_offset(lattice, sw, graph->to[arc]);

        if (!gl_lattice_is_step(lattice, &offset))
            return true;
    }
    return false;
}

/* Marks the switches with this coordinate if they are too few for a slice. */
static void mark_if_sparse(struct gl_lattice_growth *growth, unsigned axis,
                           int32_t coordinate)
{
    const struct gl_lattice *lattice = &growth->lattice;
    const struct gl_lattice_axis *range = &lattice->axes[axis];
    uint32_t n_switches = lattice->geometry->graph.n_switches, count = 0;

    for (gl_switch_id sw = 0; sw < n_switches; sw++)
        count += lattice->placed[sw] &&
                 gl_lattice_point(lattice, sw)[axis] == coordinate;
    if (2 * count * (uint32_t)(range->high - range->low + 1) > n_switches)
        return;
    for (gl_switch_id sw = 0; sw < n_switches; sw++)
        growth->marked[sw] |= gl_lattice_point(lattice, sw)[axis] == coordinate;
}

void gl_prune(struct gl_lattice_growth *growth, bool widely)
{
    struct gl_lattice *lattice = &growth->lattice;
    const struct gl_neighbours *graph = &lattice->geometry->graph;

    for (gl_switch_id sw = 0; sw < graph->n_switches; sw++)
        growth->marked[sw] = !lattice->placed[sw] || has_odd_cable(lattice, sw);
    for (unsigned axis = 0; axis < lattice->n_axes; axis++) {
        mark_if_sparse(growth, axis, lattice->axes[axis].low);
        mark_if_sparse(growth, axis, lattice->axes[axis].high);
    }
    for (gl_switch_id sw = 0; sw < graph->n_switches; sw++) {
        if (!growth->marked[sw])
            continue;
        lattice->placed[sw] = false;
        if (widely)
            GL_FOR_EACH_ARC (arc, graph, sw)
                lattice->placed[graph->to[arc]] = false;
    }
    gl_lattice_refresh(lattice);
    lattice->work += graph->n_arcs;
}
