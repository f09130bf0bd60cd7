/* Cables and switches that pass no traffic on, though they could.  Tables that
 * were made for another site, such as one with a drain that has since ended,
 * leave them so, and no change of the fabric tells of it. */
#ifndef GL_ROUTE_IDLE_H
#define GL_ROUTE_IDLE_H

#include "route/trees/draft.h"

/* The links from a switch with traffic whose cable is idle both ways, or that
 * lead to a switch without transit. */
uint32_t gl_count_idle_links(const struct gl_draft *draft);

/* Moves traffic onto them, where that is a great gain. */
bool gl_use_idle_links(struct gl_draft *draft);

#endif
