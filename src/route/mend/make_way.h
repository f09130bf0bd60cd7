/* Moves working routes whose turns keep the multicast tree from joining. */
#ifndef GL_ROUTE_MEND_MAKE_WAY_H
#define GL_ROUTE_MEND_MAKE_WAY_H

#include "state.h"

/* Comes first in a round, with no row open.  The tree may fit in the next.
 * Returns false if memory runs out. */
bool gl_make_way_for_multicast(struct gl_mender *mender);

#endif
