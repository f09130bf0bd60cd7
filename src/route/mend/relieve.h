/* Moves branches off the links that an event has made busy. */
#ifndef GL_ROUTE_MEND_RELIEVE_H
#define GL_ROUTE_MEND_RELIEVE_H

#include "state.h"

/* Stops at the mender's goal, at a standstill, or when its effort is spent.
 * Returns the peak load. */
double gl_relieve_busy_links(struct gl_mender *mender);

#endif
