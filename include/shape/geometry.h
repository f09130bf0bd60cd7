/* Local geometry: the fewest hops between two neighbours of a switch on paths
 * that avoid the switch. */
#ifndef GL_SHAPE_GEOMETRY_H
#define GL_SHAPE_GEOMETRY_H

#include "shape/hops.h"
#include "shape/neighbours.h"

/* One switch's matrix, over its distinct neighbours in GUID order. */
struct gl_local_geometry {
    uint32_t n_neighbours;
    gl_switch_id *neighbours;
    uint32_t *matrix; /* [i * n_neighbours + j]; GL_NONE for no path. */
    struct gl_arena memory;
};

/* Returns the exact matrix for gl_local_geometry_free(), or NULL if memory
 * runs out.  Costs at most a few passes over the links for each neighbour. */
struct gl_local_geometry *
gl_local_geometry_create(const struct gl_fabric *fabric,
                         const struct gl_hops *hops, gl_switch_id sw,
                         struct gl_error *err);
void gl_local_geometry_free(struct gl_local_geometry *local);

/* Answers for single entries of any switch's matrix.  One thread at a time. */
struct gl_geometry {
    struct gl_neighbours graph;
    const struct gl_hops *hops;

    /* The search's own. */
    uint32_t *travelled;
    gl_switch_id *touched, *open[3];
    uint64_t arcs_searched;
};

/* Fills 'geometry' from 'memory'.  False if that runs out. */
bool gl_geometry_init(struct gl_geometry *geometry,
                      const struct gl_fabric *fabric,
                      const struct gl_hops *hops, struct gl_arena *memory);

/* The entry for the neighbours 'a' and 'b' of 'sw', or GL_NONE if it is above
 * 'limit' or there is no path.  A limit of 2 never needs a search. */
uint32_t gl_geometry_entry(struct gl_geometry *geometry, gl_switch_id sw,
                           gl_switch_id a, gl_switch_id b, uint32_t limit);

/* If that entry is 2, a switch that completes the square; else GL_NONE. */
gl_switch_id gl_geometry_corner(const struct gl_geometry *geometry,
                                gl_switch_id sw, gl_switch_id a,
                                gl_switch_id b);

#endif
