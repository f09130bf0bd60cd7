/* From OpenSM's view of the subnet to the engine's plan.  All three are locked,
 * and either replace the plan or leave it and fail. */
#ifndef GL_OPENSM_REROUTE_H
#define GL_OPENSM_REROUTE_H

#include "engine.h"

/* Once a sweep.  Reads the site's settings and files first. */
bool gl_reroute(struct gl_engine *engine, struct gl_error *err);

/* Again within the sweep, for what its ports have turned out to do. */
bool gl_reconsider(struct gl_engine *engine, struct gl_error *err);

/* The same, changing only what gains over 'held', a verified routing of the
 * plan's fabric whose SLs are the plan's. */
bool gl_reroute_from(struct gl_engine *engine, const struct gl_routing *held,
                     struct gl_error *err);

#endif
