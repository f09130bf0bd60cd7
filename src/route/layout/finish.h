/* Turns a plan's bases into balanced rows for every LID. */
#ifndef GL_ROUTE_FINISH_H
#define GL_ROUTE_FINISH_H

#include "plans.h"

/* Does so once.  With 'keeps_layers' no pair changes its layer. */
bool gl_finish(struct gl_candidate *candidate, bool keeps_layers);

#endif
