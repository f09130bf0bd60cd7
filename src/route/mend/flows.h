/* The jobs' flows in the mender.  balance/negotiation.h decides which move. */
#ifndef GL_ROUTE_MEND_FLOWS_H
#define GL_ROUTE_MEND_FLOWS_H

#include "state.h"

/* Takes the flows of 'demand', which is of the fabric as it now is.  Like the
 * next, returns false if memory runs out. */
bool gl_take_flows(struct gl_mender *mender, const struct gl_subset *now,
                   const struct gl_demand *demand);

/* Finds room for the flows that are new or have moved.  No row may be open. */
bool gl_place_flows(struct gl_mender *mender);

/* Flags the spots on the paths of the row's first 'count' flows. */
enum { GL_PINNED = 0x80 };
void gl_pin_flows(const struct gl_mender *mender,
                  const struct gl_row_state *row, uint32_t count);

/* Counts every flow as placed. */
void gl_note_flow_paths(const struct gl_mender *mender);

#endif
