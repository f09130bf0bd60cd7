/* OpenSM's per-switch hop matrices.  With our own multicast trees, nothing but
 * its dumps reads them, so they are filled only when it writes those. */
#ifndef GL_OPENSM_HOP_MATRICES_H
#define GL_OPENSM_HOP_MATRICES_H

#include "plugin.h"

/* Needs the lock free.  Serves an old plan on a changed fabric too. */
void gl_write_hop_matrices(struct gl_plugin *plugin);

#endif
