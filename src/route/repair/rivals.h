/* Routes a fabric that has a past.  A repair stands unless a new layout is
 * clearly better, and such a rival is made only if the repair looks poor. */
#ifndef GL_ROUTE_RIVALS_H
#define GL_ROUTE_RIVALS_H

#include "recall.h"

/* 'recall' is NULL after a restart.  'unbound' is the task as it would be with
 * no past.  Returns a balanced draft, or NULL if memory runs out. */
struct gl_draft *
gl_route_again(const struct gl_task *task, const struct gl_task *unbound,
               const struct gl_task *any_sl, const struct gl_past *past,
               const struct gl_recall *recall, struct gl_route_report *report);

#endif
