/* The router: deadlock-free, balanced routes for any fabric. */
#ifndef GL_ROUTE_ROUTE_H
#define GL_ROUTE_ROUTE_H

#include "model/history.h"
#include "model/site.h"
#include "shape/shape.h"

enum { GL_MAX_CLASSES = 4 };

/* Zero means the default in every field but 'vls'. */
struct gl_route_options {
    unsigned vls;      /* Data VLs that every link has, 1 to GL_MAX_VLS. */
    unsigned first_vl; /* VLs below it carry no unicast; below 'vls'. */

    /* Up to 1: the routes are safe whichever SL a packet carries, since its VL
     * follows from the turn that it takes.  With 0 pairs keep the SLs that they
     * have; with 1 all get the first.  Above 1: per-pair layers, on so many SLs
     * for each class, which protect only clients that ask the SA. */
    unsigned max_sls;

    /* Classes share no VL; fewer are made if the VLs do not suffice.  SL s is
     * in class s % classes, or, for routes that are safe on any SL, in the one
     * that 'class_of_sl' has for it unless that is 0 for all.  GL_DROP_VL there
     * discards the SL. */
    unsigned classes;
    gl_sl2vl class_of_sl;

    unsigned threads;
    bool detours;     /* LMC offsets above 0 may take one hop more. */
    bool may_fold;    /* Per-pair layers may have an SL2VL table a turn. */
    bool may_spread;  /* New pairs may get other SLs, for VLs left over. */
    bool only_mends;  /* A whole repair is evened out, never recomputed. */
    bool keep_any_sl; /* Clients hold SLs of their own choice: routes that were
                         safe on any SL must stay so. */
    uint16_t multicast_sls; /* Make room for groups on these SLs if it can. */
    const struct gl_site *site; /* May be NULL. */
};

/* What came before; any of it may be NULL, 'fabric' and 'routing' together.
 * Pairs keep the SLs in 'history'.  Entries in 'routing' stay where they can;
 * leave it out when the options have changed. */
struct gl_previous {
    const struct gl_history *history;
    const struct gl_fabric *fabric;
    const struct gl_routing *routing;
    const struct gl_site *site; /* That 'routing' was made for. */
};

/* How a routing came about, for the operator. */
struct gl_route_report {
    const char *plan;      /* The strategy, such as "grid".  Static. */
    bool patched;          /* The last tables were repaired, not replaced. */
    bool exceeds_mending;  /* Routes broke, and it moves more than they need. */
    unsigned n_sls, n_vls; /* In use, all classes together. */
    double stretch;        /* Hops over fewest hops, between hosts. */
    unsigned n_shortcuts;  /* Stray cables left idle, as they would overload. */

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
