/* The steps of gl_shape_find().  Each takes its working space from 'scratch'
 * and its results from the shape's arena; either one's 'failed' flag tells a
 * lack of memory from a fabric of another shape. */
#ifndef GL_SHAPE_FIND_H
#define GL_SHAPE_FIND_H

#include "shape/geometry.h"
#include "shape/shape.h"

struct gl_finder {
    const struct gl_fabric *fabric;
    struct gl_geometry geometry;
    struct gl_arena scratch;
};

/* Switches with coordinates, not yet in canonical order. */
struct gl_embedding {
    unsigned n_axes;
    struct gl_axis axes[GL_MAX_AXES];
    uint16_t *coordinates; /* [switch * n_axes + axis] */
};

/* False if no grid explains the fabric. */
bool gl_find_grid(struct gl_finder *finder, struct gl_embedding *embedding);

/* The axis on which two switches are neighbours, or GL_NO_AXIS. */
unsigned gl_embedding_axis(const struct gl_embedding *embedding, gl_switch_id a,
                           gl_switch_id b);

/* Makes 'shape' this grid, unless two switches share a position. */
void gl_export_grid(struct gl_finder *finder,
                    const struct gl_embedding *embedding,
                    struct gl_shape *shape);

/* Returns 0 or 1 for each switch.  In a tree only stray cables join two
 * switches of one side, and the others still hold the fabric together. */
uint8_t *gl_find_sides(struct gl_finder *finder);

/* Sets level 0 for the switches that their hosts show to be leaves, in an
 * array that is GL_NO_LEVEL throughout.  False if there are none. */
enum { GL_NO_LEVEL = 0xff };
bool gl_find_leaves(struct gl_finder *finder, const uint8_t *side,
                    uint8_t *level);

/* Whether level 0 holds most of the hosts that compute. */
bool gl_hosts_are_on_leaves(const struct gl_fabric *fabric,
                            const uint8_t *level);

/* Returns each switch's level, or NULL if the fabric is no tree. */
uint8_t *gl_find_levels(struct gl_finder *finder);

/* These complete a grid or a tree. */
void gl_find_missing_links(struct gl_finder *finder, struct gl_shape *shape);
void gl_find_thin_trunks(struct gl_finder *finder, struct gl_shape *shape);

#endif
