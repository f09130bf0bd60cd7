/* Routings that start from the tables which the switches hold. */
#ifndef GL_ENGINE_HELD_H
#define GL_ENGINE_HELD_H

#include "present.h"

/* These take a present that is like the desired fabric.  They set 'result',
 * for gl_desired_free(), to NULL if there is none, and fail only if memory runs
 * out. */

/* The tables mended and evened out, on the VLs that the turns have now.  If
 * those are not the desired ones, they must be known. */
bool gl_mend_held(struct gl_present *present, bool has_desired_lanes,
                  struct gl_desired **result, struct gl_error *err);

/* Routes that are safe on one VL: as near to the tables as may be, or else a
 * layout of their own. */
bool gl_flatten_held(struct gl_present *present, bool stays_near,
                     struct gl_desired **result, struct gl_error *err);

/* The desired state with these tables and this tree, NULL for the open one. */
bool gl_settle_for(struct gl_present *present, const uint8_t *ports,
                   const gl_channel_id *tree, struct gl_desired **result,
                   struct gl_error *err);

/* The tables as they are, with routes to new hosts, if that makes them whole.
 */
bool gl_complete_held(struct gl_present *present, struct gl_desired **result,
                      struct gl_error *err);

#endif
