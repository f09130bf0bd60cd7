/* Spends spare layers on shortening bases that are already safe.  Every step
 * keeps them safe, so more VLs can only help. */
#ifndef GL_ROUTE_SHORTEN_H
#define GL_ROUTE_SHORTEN_H

#include "route/trees/draft.h"

bool gl_shorten(struct gl_draft *draft, unsigned search_budget);

#endif
