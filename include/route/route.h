/* The router: deadlock-free, balanced routes for any fabric. */
#ifndef GL_ROUTE_ROUTE_H
#define GL_ROUTE_ROUTE_H

#include "model/history.h"
#include "shape/shape.h"

enum { GL_MAX_CLASSES = 4 };

/* Zero means the default in every field but 'vls'. */
struct gl_route_options {
    unsigned vls;      /* Data VLs that every link has, 1 to GL_MAX_VLS. */
    unsigned first_vl; /* VLs below it carry no unicast; below 'vls'. */
    unsigned max_sls;  /* For each class; 1 makes routes safe on any SL. */
    unsigned classes;  /* Fewer are made if the VLs do not suffice. */
    unsigned threads;
    bool detours;           /* LMC offsets above 0 may take one hop more. */
    bool may_fold;          /* SL2VL tables may differ from port to port. */
    bool keep_any_sl;       /* Clients hold SLs of their own choice: routes that
                               were safe on any SL must stay so. */
    uint16_t multicast_sls; /* Make room for groups on these SLs if it can. */
};

/* What came before; any of it may be NULL, 'fabric' and 'routing' together.
 * Pairs keep the SLs in 'history'.  Entries in 'routing' stay where they can;
 * leave it out when the options have changed. */
struct gl_previous {
    const struct gl_history *history;
    const struct gl_fabric *fabric;
    const struct gl_routing *routing;
};

/* How a routing came about, for the operator. */
struct gl_route_report {
    const char *plan;      /* Static, such as "grid", "search" or "repair". */
    bool patched;          /* A repair that changed single branches only. */
    unsigned n_sls, n_vls; /* In use, all classes together. */
    double stretch;        /* Hops over fewest hops, between hosts. */

    /* With stretch above 1: the VLs on which paths would be shortest (0 if
     * unknown), and the same with folding (0 if it gains nothing). */
    unsigned vls_for_shortest, folded_vls_for_shortest;

    uint64_t pairs_reassigned; /* Switch pairs whose SL lost its VL. */
    double kept_sl_cost; /* Share of bandwidth that a fresh layout would gain,
                            estimated; 0 unless one was compared. */
};

/* Returns a routing for gl_routing_free(), or NULL if memory runs out.  It is
 * the same for any thread count.  'previous' may be NULL.  Callers verify the
 * result before they use it. */
struct gl_routing *
gl_route(const struct gl_fabric *fabric, const struct gl_hops *hops,
         const struct gl_shape *shape, const struct gl_route_options *options,
         const struct gl_previous *previous, struct gl_route_report *report,
         struct gl_error *err);

#endif
