/* From layers and lanes to SLs, SL2VL tables and the multicast tree. */
#ifndef GL_ROUTE_EXPORT_H
#define GL_ROUTE_EXPORT_H

#include "route/trees/run.h"

/* Turns exits into ports and layers into SLs, frees the run and
 * returns its routing.  Cables stay as in 'recall' (may be NULL) if they can.
 */
struct gl_recall;
struct gl_routing *gl_export(struct gl_run *run, const struct gl_recall *recall,
                             struct gl_route_report *report);

/* The part of that which a patch needs: SL2VL tables, the multicast tree, the
 * figures and the ledger. */
bool gl_export_layers(struct gl_run *run, struct gl_route_report *report);

#endif
