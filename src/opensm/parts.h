/* The parts that are lost or drained, by name, for the log and the status. */
#ifndef GL_OPENSM_PARTS_H
#define GL_OPENSM_PARTS_H

#include "engine.h"

/* Brings the roster up to date with the plan, warns of lost switches and of
 * drained parts that are still needed, and returns the status file's keys
 * "missing_links", "lost_switches" and "drained", or NULL without memory.
 * Nothing is safe to unplug unless 'is_installed'.  Needs the lock free. */
json_t *gl_review_parts(struct gl_engine *engine, bool is_installed);

#endif
