/* Finds whether a fabric is a grid, a tree or irregular, from its cables, GUIDs
 * and host counts alone.  The shape picks the router's strategy and names
 * missing cables.  Safety never depends on it, so every step may be a
 * heuristic.
 *
 * The hop matrix (hops.c) gives each switch's local geometry: the distances
 * between its neighbours on paths that avoid it (geometry.c).  OpenSM's mesh
 * analysis starts from the same matrix.
 *
 * For a grid, well-cabled switches read the axes off their geometry and vote on
 * their number (frame.c).  Coordinates spread from one of them: a switch is
 * placed when its neighbours and their squares leave it one point, and an axis
 * is a ring if its two fronts meet (grow.c).  An imperfect fit is tried again
 * from other switches, and the best is numbered by GUID (grid.c,
 * canonical.c).  For a tree, the hosts show the leaves
 * (leaves.c), and levels count up from those (tree.c).  Either shape is then
 * compared with its own pattern, for missing cables (missing.c, trunks.c).
 * doc/shapes.md has the limits. */
#include "shape/shape.h"

#include <string.h>

#include "base/util.h"
#include "find.h"

/* Two spines and two leaves are also a ring of 4, and there are a few more such
 * coincidences.  A larger grid stays one wherever its hosts are. */
enum { LARGEST_TREE_THAT_IS_A_GRID = 12 };

/* Whether the hosts say tree, and not just the cables. */
static bool hosts_show_tree(const struct gl_fabric *fabric,
                            const uint8_t *level)
{
    unsigned n_busy = 0, most_above = 0;

    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++)
        if (level[sw] > 0)
            most_above = GL_MAX(most_above, fabric->switches[sw].n_hosts);
    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++)
        n_busy += fabric->switches[sw].n_hosts > most_above;
    return n_busy > 1 && fabric->n_switches > 2;
}

static void export_tree(const uint8_t *level, uint32_t n_switches,
                        struct gl_shape *shape)
{
    shape->level = GL_NEW(&shape->memory, n_switches, uint8_t);
    if (!shape->level)
        return;
    shape->kind = GL_SHAPE_TREE;
    memcpy(shape->level, level, n_switches);
    for (gl_switch_id sw = 0; sw < n_switches; sw++)
        shape->n_levels = GL_MAX(shape->n_levels, level[sw] + 1U);
}

static void recognise(struct gl_finder *finder, struct gl_shape *shape)
{
    const struct gl_fabric *fabric = finder->fabric;
    const uint8_t *level = gl_find_levels(finder);
    bool small_tree = level &&
                      fabric->n_switches <= LARGEST_TREE_THAT_IS_A_GRID &&
                      hosts_show_tree(fabric, level);
    struct gl_embedding embedding;

    if (!small_tree && gl_find_grid(finder, &embedding))
        gl_export_grid(finder, &embedding, shape);
    else if (level)
        export_tree(level, fabric->n_switches, shape);
    if (shape->kind != GL_SHAPE_IRREGULAR) {
        gl_find_missing_links(finder, shape);
        gl_find_thin_trunks(finder, shape);
    }
}

struct gl_shape *gl_shape_find(const struct gl_fabric *fabric,
                               const struct gl_hops *hops, struct gl_error *err)
{
    struct gl_arena memory = {0};
    struct gl_shape *shape = GL_NEW(&memory, 1, struct gl_shape);
    struct gl_finder finder = {.fabric = fabric};

    if (shape) {
        shape->memory = memory;
        if (hops->n_islands == 1 &&
            gl_geometry_init(&finder.geometry, fabric, hops, &finder.scratch))
            recognise(&finder, shape);
    }
    if (!shape || shape->memory.failed || finder.scratch.failed) {
        gl_fail_memory(err, "the fabric's shape");
        gl_shape_free(shape);
        shape = NULL;
    }
    gl_arena_release(&finder.scratch);
    return shape;
}

void gl_shape_free(struct gl_shape *shape)
{
    if (shape)
        gl_arena_release(&shape->memory);
}
