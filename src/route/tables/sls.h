/* From layers and lanes to SLs and SL2VL tables: the one place that knows
 * their numbers. */
#ifndef GL_ROUTE_SLS_H
#define GL_ROUTE_SLS_H

#include "past.h"

/* Fills the routing's SL2VL tables, its pairs' SLs, and what the report says of
 * both.  'past' may be NULL. */
bool gl_write_sls(struct gl_draft *draft, const struct gl_past *past,
                  struct gl_route_report *report);

/* The layers that must hold the spanning forest for groups on 'sls'. */
gl_states gl_layers_of_groups(const struct gl_draft *draft, unsigned n_used,
                              uint16_t sls);

#endif
