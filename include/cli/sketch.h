/* What a picture shows: boxes, which are switches or, in a large tree, groups
 * of like ones, and lines, which are all the cables between two boxes. */
#ifndef CLI_SKETCH_H
#define CLI_SKETCH_H

#include "cli/subject.h"

struct point {
    double x, y;
};

struct box {
    gl_switch_id first; /* By name. */
    uint32_t n_switches, n_hosts;
    const char *label; /* Short, and no other box's. */
    struct point centre;
};

/* In the order in which they are drawn. */
enum line_kind { PLAIN, SLOW, ODD, THIN, MISSING, HOTTEST, N_LINE_KINDS };

struct line {
    enum line_kind kind;
    uint32_t boxes[2];
    uint32_t n_cables;
    gl_channel_id busiest; /* GL_NONE for cables that are not there. */
    double load;           /* Of that one, as peak_load counts it. */
};

struct sketch {
    const struct subject *subject;
    struct box *boxes;
    uint32_t n_boxes;
    uint32_t *box_of_switch;
    struct line *lines; /* By kind, and then by load. */
    uint32_t n_lines;
    double least_load, peak_load; /* Of any cable. */

    /* Set by lay_out(), in pixels, with nothing left of or above 0. */
    struct point box_size, size;
    struct point *of_position; /* Of a grid, gaps included; otherwise NULL. */
    bool is_upright;           /* Labels read upwards, in levels of a tree. */
};

/* All of these fill 'sketch' from 'memory', and are called in this order.  The
 * first two show a failure there. */
void group_switches(struct sketch *sketch, struct gl_arena *memory);
void label_boxes(struct sketch *sketch, struct gl_arena *memory);
bool join_boxes(struct sketch *sketch, struct gl_arena *memory,
                struct gl_error *err);
bool lay_out(struct sketch *sketch, struct gl_arena *memory,
             struct gl_error *err);

#endif
