/* Link widths and speeds, as files spell them. */
#ifndef GL_IO_SPEED_H
#define GL_IO_SPEED_H

#include "model/rates.h"

/* Read "4x" and either name of a speed at '*text', and move past them.
 * Question marks, which tools print for what they do not know, give 0. */
bool gl_scan_lanes(const char **text, struct gl_link_mode *mode);
bool gl_scan_speed(const char **text, struct gl_link_mode *mode);

#endif
