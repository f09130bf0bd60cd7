/* What the operator learns of a routing: the log and the status file. */
#ifndef GL_OPENSM_REPORT_H
#define GL_OPENSM_REPORT_H

#include "engine.h"

/* These count something as unconfirmed, and warn of the first few: a table of
 * the port, or of the switch for port 0; a link that is held back. */
void gl_doubt(struct gl_engine *engine, const osm_physp_t *port,
              const char *table);
void gl_doubt_link(struct gl_engine *engine, const osm_physp_t *port,
                   const char *failed_to);

void gl_log_failure(struct gl_engine *engine);
void gl_log_plan(struct gl_engine *engine);

/* One of the GL_VERDICT_ strings, for an engine that has a plan. */
const char *gl_verdict_of(const struct gl_engine *engine);

/* With the plan, if there is one and 'verdict' is about it.  Needs the lock
 * free then. */
void gl_write_status(struct gl_engine *engine, const char *verdict);

#endif
