/* A picture of the switches, the cables between them and their load. */
#ifndef CLI_PICTURE_H
#define CLI_PICTURE_H

#include "cli/plan.h"

/* Writes an SVG file of a plan that has its shape and its tables. */
bool draw_picture(const struct plan *plan, const char *title, const char *path,
                  struct gl_error *err);

#endif
