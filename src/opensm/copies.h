/* OpenSM's copies of the tables, which its SA and its dumps read.  They follow
 * the installed state.  Both are locked, and need the engine. */
#ifndef GL_OPENSM_COPIES_H
#define GL_OPENSM_COPIES_H

#include "plugin.h"

void gl_copy_forwarding_tables(struct gl_plugin *plugin);

/* Those, and the SL2VL and multicast tables. */
void gl_copy_all_tables(struct gl_plugin *plugin);

#endif
