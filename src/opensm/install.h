/* Takes the switches from whatever they hold to the engine's plan, without a
 * credit loop or a broken route on the way.  doc/faults.md has the order. */
#ifndef GL_OPENSM_INSTALL_H
#define GL_OPENSM_INSTALL_H

#include "engine.h"

/* Runs when OpenSM reports unicast done, with the lock free, and may replace
 * the plan.  What ports do not confirm is counted in the attempt.  After a
 * failure the fabric is in a safe state, from which the next call goes on. */
bool gl_install(struct gl_engine *engine, struct gl_error *err);

/* Instead, after routing has failed: changes no route. */
void gl_keep_installed(struct gl_engine *engine);

#endif
