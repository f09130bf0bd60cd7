/* Spends spare layers on shortening a layout that is already safe.  Every step
 * keeps it safe, so more VLs can only help. */
#ifndef GL_ROUTE_SHORTEN_H
#define GL_ROUTE_SHORTEN_H

#include "route/trees/run.h"

/* Moves pairs to shorter paths in other layers. */
bool gl_shorten(struct gl_run *run);

#endif
