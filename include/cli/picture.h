/* A picture of the switches and the cables between them. */
#ifndef CLI_PICTURE_H
#define CLI_PICTURE_H

#include "cli/plan.h"

struct point {
    double x, y;
};

/* In pixels, with nothing left of or above 0. */
struct layout {
    struct point *of_switch;
    struct point *of_position; /* Of a grid, gaps included; otherwise NULL. */
    struct point size;
    bool slanted_labels; /* The switches stand too close for level ones. */
};

enum { LAYOUT_SPACING = 72 };

/* Fills 'layout' from 'memory'. */
bool lay_out(const struct plan *plan, struct gl_arena *memory,
             struct layout *layout, struct gl_error *err);

/* Writes an SVG file of a plan that has been routed. */
bool draw_picture(const struct plan *plan, const char *title, const char *path,
                  struct gl_error *err);

#endif
