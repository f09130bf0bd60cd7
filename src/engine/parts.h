/* The parts that are lost or drained, by name, for the log and the status. */
#ifndef GL_ENGINE_PARTS_H
#define GL_ENGINE_PARTS_H

#include "engine/status.h"

/* Brings the roster up to date with the desired fabric, warns of lost switches
 * and of drained parts that are still needed, and returns the status file's
 * keys "missing_links", "lost_switches" and "drained", or NULL without memory.
 */
json_t *gl_review_parts(struct gl_engine *engine, struct gl_files *files);

#endif
