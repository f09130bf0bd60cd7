/* Gives the engine's audit its pace, on the watch thread. */
#ifndef GL_OPENSM_AUDIT_H
#define GL_OPENSM_AUDIT_H

#include "plugin.h"

/* Call once a second while OpenSM is idle, with no mutex held.  Returns whether
 * a routing is called for. */
bool gl_audit_for_a_second(struct gl_plugin *plugin);

#endif
