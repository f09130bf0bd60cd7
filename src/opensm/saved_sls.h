/* When the engine's history is read, brought up to date and written. */
#ifndef GL_OPENSM_SAVED_SLS_H
#define GL_OPENSM_SAVED_SLS_H

#include "engine.h"

/* Locked.  Loads the SL file if it may know more than memory does, and then
 * drops the plan.  Like the next, fails only if memory runs out. */
bool gl_recall_sls(struct gl_engine *engine, const struct gl_fabric *fabric,
                   struct gl_error *err);

/* Adds the plan, if there is one, to the history. */
bool gl_record_sls(struct gl_engine *engine, struct gl_error *err);

/* Starts the save.  The second warns if it has failed. */
void gl_save_sls(struct gl_engine *engine);
void gl_await_saved_sls(struct gl_engine *engine);

#endif
