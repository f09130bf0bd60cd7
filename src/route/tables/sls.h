/* The rest of the router thinks in layers and lanes; switches and clients know
 * SLs and VLs.  This folder translates both ways.
 *
 * This module alone writes those numbers.  Service classes get interleaved SLs
 * and VLs, and a scheme that folds gets an SL2VL table for each pair of ports.
 * export.h completes the routing with the multicast tree and the last hops.
 * past.h reads layers and lanes back from a history, since clients cache SLs
 * and switches hold tables, so both must outlast a repair. */
#ifndef GL_ROUTE_SLS_H
#define GL_ROUTE_SLS_H

#include "past.h"

/* Fills the routing's SL2VL tables, its pairs' SLs, and what the report says of
 * both.  'past' may be NULL. */
bool gl_write_sls(struct gl_draft *draft, const struct gl_past *past,
                  struct gl_route_report *report);

/* The layers that must hold the escape tree for groups on 'sls'. */
gl_states gl_layers_of_groups(const struct gl_draft *draft, unsigned n_used,
                              uint16_t sls);

#endif
