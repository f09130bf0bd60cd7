/* Chooses the lane of each turn, for routes that are safe on any SL. */
#ifndef GL_ROUTE_LANES_H
#define GL_ROUTE_LANES_H

#include "route/trees/draft.h"

/* The scheme that suits the shape, on at most the task's lanes. */
struct gl_scheme gl_scheme_by_turn(const struct gl_task *task);

/* For a draft that folds by turn and has no turn allowed yet.  'by_axes' is
 * for paths that keep near a grid's dimension order. */
void gl_choose_lanes(struct gl_draft *draft, bool by_axes);

#endif
