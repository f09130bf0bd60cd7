/* A frame: the axes of a grid as one switch's local geometry shows them. */
#ifndef GL_SHAPE_FRAME_H
#define GL_SHAPE_FRAME_H

#include "shape/geometry.h"
#include "shape/shape.h"

enum { GL_MAX_FRAMES = 48 };

struct gl_frame {
    gl_switch_id origin;
    unsigned n_axes, n_complete; /* The all-to-all axes come first. */
    unsigned n_squares;          /* The more, the fewer faults nearby. */
    unsigned votes;              /* Frames with as many axes of each kind. */

    /* Where each neighbour lies from the origin; GL_NO_AXIS if unknown. */
    uint8_t axis[GL_MAX_PORTS];
    int16_t offset[GL_MAX_PORTS];
};

/* Fills up to GL_MAX_FRAMES frames from a sample of switches, the most
 * trustworthy first, and returns how many.  None means that it is no grid. */
unsigned gl_find_frames(struct gl_geometry *geometry, struct gl_frame *frames);

#endif
