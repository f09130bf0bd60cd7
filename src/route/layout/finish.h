/* Turns a strategy's bases into balanced rows for every LID. */
#ifndef GL_ROUTE_FINISH_H
#define GL_ROUTE_FINISH_H

#include "strategies.h"

/* Does so once.  With 'keeps_layers' no pair changes its layer. */
bool gl_finish(struct gl_layout *layout, bool keeps_layers);

#endif
