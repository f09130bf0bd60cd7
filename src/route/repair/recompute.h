/* Routes a fabric that has a history.
 *
 * Every changed entry costs a packet and may reorder traffic, and clients keep
 * their SLs.  So the old routes are carried over as candidate paths (recall.h),
 * and only what broke grows again (repair.h).  Links that have become busy are
 * relieved, and those that are new or idle draw traffic (idle.h).
 *
 * A full recomputation is made only if that repair looks poor or the fabric has
 * grown.  It wins if it is clearly better, and by a wider margin if it needs
 * other lanes.  It never takes an SL from a pair that depends on it. */
#ifndef GL_ROUTE_RECOMPUTE_H
#define GL_ROUTE_RECOMPUTE_H

#include "recall.h"

/* 'recall' is NULL after a restart.  'unbound' is the task as it would be with
 * no past.  Returns a balanced draft, or NULL if memory runs out. */
struct gl_draft *
gl_route_again(const struct gl_task *task, const struct gl_task *unbound,
               const struct gl_task *any_sl, const struct gl_past *past,
               const struct gl_recall *recall, struct gl_route_report *report);

#endif
