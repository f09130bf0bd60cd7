/* What a routing keeps, besides its tables, so that a patch need not read them
 * all: the turns that they take and the load on each cable. */
#ifndef GL_ROUTE_LEDGER_H
#define GL_ROUTE_LEDGER_H

#include "route/trees/run.h"

struct gl_ledger {
    struct gl_arc *arcs;
    gl_arc_id *arc_of_channel;
    uint32_t n_arcs;
    gl_states *allowed; /* By turn: at least those that the routes take. */
    uint64_t *rank;     /* By node, for the first 'n_lanes'. */
    unsigned n_lanes;
    gl_states span_layers;
    double *load; /* By channel. */
    unsigned n_sls, n_vls;
};

/* Gives the run's routing a ledger, with no loads yet.  'report' has its SLs
 * and VLs.  Returns false if memory runs out. */
bool gl_ledger_write(struct gl_run *run, const struct gl_route_report *report);

/* Fills the layers of a new run from the ledger of an earlier routing, whose
 * fabric had the same switches and at least today's cables.  Returns false if
 * memory runs out. */
bool gl_ledger_restore(struct gl_run *run, const struct gl_fabric *before,
                       const struct gl_ledger *ledger);

/* The busiest cable's load over its rate, in flows per Mb/s. */
double gl_peak_of_cables(const struct gl_fabric *fabric,
                         const struct gl_routing *routing);

#endif
