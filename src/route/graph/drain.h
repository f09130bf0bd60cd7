/* The cables that the router does without, because the site has drained them.
 * Drained switches stay in the graph, and only refuse transit. */
#ifndef GL_ROUTE_DRAIN_H
#define GL_ROUTE_DRAIN_H

#include "model/fabric.h"
#include "model/site.h"

/* Returns a flag for each channel, or NULL if 'memory' runs out.  A cable that
 * is the only way between two parts is not flagged.  Sets 'count'. */
bool *gl_find_drained_cables(const struct gl_fabric *fabric,
                             const struct gl_site *site, uint32_t *count,
                             struct gl_arena *memory);

#endif
