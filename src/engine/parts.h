/* The parts that are lost or drained, by name, for the log and the status. */
#ifndef GL_ENGINE_PARTS_H
#define GL_ENGINE_PARTS_H

#include "engine/status.h"

/* Brings the roster up to date with the desired fabric, logs what has changed
 * and the drained parts that are still needed, and returns the status file's
 * keys about parts, or NULL without memory. */
json_t *gl_review_parts(struct gl_engine *engine, struct gl_files *files);

/* Of the link in a switch's port, in Mb/s; 0 if it is not known. */
uint32_t gl_rate_at(const struct gl_engine *engine, uint64_t guid,
                    unsigned port);

#endif
