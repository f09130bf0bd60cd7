/* The one repair engine.  It keeps every SL and lane, and every entry that it
 * can.  After one pass over the tables, its work follows single branches. */
#ifndef GL_ROUTE_REPAIR_H
#define GL_ROUTE_REPAIR_H

#include "recall.h"

/* Starts from the last routing or, if 'recall' is NULL, from the hints in the
 * history.  Returns NULL if memory runs out, and a draft whose rows have gaps
 * if the layers have no room. */
struct gl_draft *gl_repair(const struct gl_task *task,
                           const struct gl_past *past,
                           const struct gl_recall *recall);

/* The peak load over the least that shortest paths could have. */
double gl_unevenness(const struct gl_draft *draft);

#endif
