/* Takes an event's parts, drains and senders into the mender's state. */
#ifndef GL_ROUTE_MEND_PARTS_H
#define GL_ROUTE_MEND_PARTS_H

#include "state.h"

/* Writes each link's gl_link_use.  Returns false if 'scratch' runs out. */
bool gl_find_link_uses(const struct gl_mender *mender,
                       const struct gl_subset *now, const struct gl_site *site,
                       uint8_t *use, struct gl_arena *scratch);

/* Opens the rows that need new routes. */
void gl_take_parts(struct gl_mender *mender, const struct gl_subset *now,
                   const uint8_t *use);

/* Brings the rows and loads in line with 'demand', which is of the fabric as it
 * now is.  It comes before the parts. */
void gl_take_demand(struct gl_mender *mender, const struct gl_subset *now,
                    const struct gl_demand *demand);

#endif
