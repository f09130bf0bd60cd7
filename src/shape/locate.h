/* Where a switch belongs, judging by its neighbours on the lattice. */
#ifndef GL_SHAPE_LOCATE_H
#define GL_SHAPE_LOCATE_H

#include "lattice.h"

enum gl_certainty {
    GL_NOWHERE,
    GL_GUESSED, /* Other points suit it as well. */
    GL_FORCED,  /* The only free point, but perhaps along an odd cable. */
    GL_CERTAIN, /* The only free point, and a square confirms the cable. */
};

/* A free point next to 'anchor', in the terms of gl_lattice_place(). */
struct gl_location {
    enum gl_certainty certainty;
    gl_switch_id anchor;
    unsigned axis;
    int32_t coordinate;
    unsigned support;  /* Cables of the switch that the point explains. */
    unsigned n_equal;  /* Points with as much support, itself included. */
    unsigned n_inside; /* Those of them that would not enlarge the grid. */
    uint64_t rank;     /* Breaks ties: lowest first. */
};

struct gl_location gl_locate(struct gl_lattice *lattice, gl_switch_id sw);

/* Moves 'location' to the best of its equal points, at the cost of a pass over
 * the switches for each. */
void gl_guess(struct gl_lattice *lattice, gl_switch_id sw,
              struct gl_location *location);

#endif
