/* Turns a finished draft into a routing. */
#ifndef GL_ROUTE_EXPORT_H
#define GL_ROUTE_EXPORT_H

#include "past.h"

/* Frees the draft, which may be NULL, and returns its routing or NULL.  'past'
 * may be NULL. */
struct gl_routing *gl_export(struct gl_draft *draft, const struct gl_past *past,
                             struct gl_route_report *report);

/* Makes room for the groups that were asked for, in layers that are not sealed
 * yet. */
void gl_make_room_for_groups(struct gl_draft *draft);

#endif
