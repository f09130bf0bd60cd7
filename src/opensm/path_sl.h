/* The SLs that the SA hands out. */
#ifndef GL_OPENSM_PATH_SL_H
#define GL_OPENSM_PATH_SL_H

#include "plugin.h"

/* OpenSM's callback; locked. */
uint8_t gl_path_sl(void *context, uint8_t hint, ib_net16_t slid,
                   ib_net16_t dlid);

/* Writes GL_PATH_SL_DUMP if OpenSM dumps its tables.  Needs the lock free. */
void gl_dump_path_sls(struct gl_plugin *plugin);

/* Dates that dump after OpenSM's own, as it would otherwise pass for a
 * leftover. */
void gl_date_path_sls(struct gl_plugin *plugin);

#endif
