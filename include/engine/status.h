/* The engine's share of the status file. */
#ifndef GL_ENGINE_STATUS_H
#define GL_ENGINE_STATUS_H

#include "engine/engine.h"
#include "state/files.h"

/* Returns an object for json_decref(), or NULL if memory runs out.  It has the
 * routing, if there is one and 'verdict' is about it.  Brings the roster in
 * 'files' up to date. */
json_t *gl_engine_status(struct gl_engine *engine, const char *verdict,
                         struct gl_files *files);

#endif
