/* A picture of the switches, the cables between them and their load. */
#ifndef CLI_PICTURE_H
#define CLI_PICTURE_H

#include "cli/subject.h"

/* Writes an SVG file of a subject that has its shape and its tables. */
bool draw_picture(const struct subject *subject, const char *title,
                  const char *path, struct gl_error *err);

#endif
