/* Switches placed on a lattice whose extent is not yet known.  Every axis
 * starts endless.  A ring shows itself where its two fronts meet, as cables
 * that span the same distance, and is then closed. */
#ifndef GL_SHAPE_LATTICE_H
#define GL_SHAPE_LATTICE_H

#include "frame.h"

struct gl_lattice_axis {
    int32_t low, high; /* The coordinates in use. */
    int32_t period;    /* 0 while the axis is open. */
};

struct gl_lattice {
    struct gl_geometry *geometry;
    unsigned n_axes, n_complete; /* As in the frame. */
    struct gl_lattice_axis axes[GL_MAX_AXES];
    uint32_t n_placed;
    bool *placed;
    int32_t *points; /* [switch * n_axes + axis] */
    uint64_t *taken; /* A hash set of the points' keys. */
    size_t n_slots;
    uint64_t work; /* Arcs examined, over all uses. */
    uint64_t lots; /* A seeded random stream, for ties. */
    unsigned n_starts;
};

/* The axes on which two points differ, and by how much. */
struct gl_offset {
    unsigned n_axes; /* 3 for three or more; the rest is then unset. */
    unsigned axis[2];
    int32_t by[2];
};

/* Fills 'lattice' from 'memory'.  False if that runs out. */
bool gl_lattice_init(struct gl_lattice *lattice, struct gl_geometry *geometry,
                     struct gl_arena *memory);

/* Empties the lattice, then places the frame's origin and its neighbours. */
void gl_lattice_start(struct gl_lattice *lattice, const struct gl_frame *frame);

/* Both mean the point of 'anchor' with its coordinate on 'axis' changed. */
bool gl_lattice_is_free(const struct gl_lattice *lattice, gl_switch_id anchor,
                        unsigned axis, int32_t coordinate);
void gl_lattice_place(struct gl_lattice *lattice, gl_switch_id sw,
                      gl_switch_id anchor, unsigned axis, int32_t coordinate);

struct gl_offset gl_lattice_offset(const struct gl_lattice *lattice,
                                   gl_switch_id from, gl_switch_id to);

/* Hops between two switches' points in a grid without faults. */
uint32_t gl_lattice_distance(const struct gl_lattice *lattice,
                             gl_switch_id from, gl_switch_id to);

/* Whether a cable with this offset belongs to the grid. */
bool gl_lattice_is_step(const struct gl_lattice *lattice,
                        const struct gl_offset *offset);

/* Closes the rings that have shown themselves, and takes off any switch that
 * then shares a point.  True if it closed one. */
bool gl_lattice_close_rings(struct gl_lattice *lattice);

/* Brings the lattice up to date after flags in 'placed' were cleared. */
void gl_lattice_refresh(struct gl_lattice *lattice);

static inline int32_t *gl_lattice_point(const struct gl_lattice *lattice,
                                        gl_switch_id sw)
{
    return &lattice->points[(size_t)sw * lattice->n_axes];
}

/* 'coordinate' as it is stored: from 0 to the period on a closed axis. */
static inline int32_t gl_lattice_wrap(const struct gl_lattice *lattice,
                                      unsigned axis, int32_t coordinate)
{
    int32_t period = lattice->axes[axis].period;

    if (!period || (coordinate >= 0 && coordinate < period))
        return coordinate;
    return (coordinate % period + period) % period;
}

#endif
