/* Turns each exit into a port, spreading a trunk's traffic over its cables by
 * their rates. */
#ifndef GL_ROUTE_CABLES_H
#define GL_ROUTE_CABLES_H

#include "route/trees/run.h"

struct gl_recall;
/* The part that chooses ports.  It fills the ledger's loads. */
bool gl_choose_cables(struct gl_run *run, const struct gl_recall *recall);

#endif
