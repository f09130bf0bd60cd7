/* Gives new routes to the switches whose route to one LID is broken or crosses
 * a drain. */
#ifndef GL_ROUTE_MEND_REGROW_H
#define GL_ROUTE_MEND_REGROW_H

#include "state.h"

/* Works on the open rows.  Returns whether it has closed them all. */
bool gl_regrow_rows(struct gl_mender *mender);

#endif
