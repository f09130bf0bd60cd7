/* Dimension order for lanes that follow from the turn, on single cables.
 *
 * Going straight on has one lane, so each ring needs a gap: a link that only
 * the first or second hop along the ring may take.  A path that the gap or a
 * fault is in the way of goes the other way round or, given a lane for each
 * turn, along the neighbouring ring, whose gap lies elsewhere.  It steps aside
 * just before, by a hop of the next axis; for the last axis it steps back just
 * after, by a hop of the first.  Each turn against dimension order thus has one
 * use, and closes no cycle. */
#ifndef GL_ROUTE_DODGE_H
#define GL_ROUTE_DODGE_H

#include "route/trees/draft.h"

/* Proposes the bases and the escape tree. */
bool gl_propose_dodges(struct gl_draft *draft);

#endif
