/* The copy of a routing's tables that a patch works on.  Neighbouring rows that
 * are equal, as a switch's are on a grid, are patched once. */
#ifndef GL_ROUTE_BUNDLES_H
#define GL_ROUTE_BUNDLES_H

#include "route/tables/recall.h"

struct gl_bundles {
    struct gl_run *run;
    const struct gl_recall *recall;
    bool *follows; /* By row: it is a copy of the one before. */

    /* The rows that follow none, each with the weight of its bundle. */
    struct gl_forest leaders;
};

/* Copies the SLs and the leaders from the last routing, which has the run's
 * switches and at least its rows. Returns false if the run's memory runs out.
 */
bool gl_bundles_open(struct gl_bundles *bundles, struct gl_run *run,
                     const struct gl_recall *recall);

/* Fills the other rows from their leaders. */
void gl_bundles_close(struct gl_bundles *bundles);

#endif
