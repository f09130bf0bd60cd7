/* A verified routing, with all that the callbacks need to serve it.  It holds
 * no pointer into OpenSM, whose objects come and go. */
#ifndef GL_OPENSM_PLAN_H
#define GL_OPENSM_PLAN_H

#include "check/verify.h"
#include "route/route.h"
#include "state/status.h"

/* A switch's place in the tree of the multicast group being built. */
struct gl_branch {
    gl_switch_id child; /* Any one of them. */
    uint16_t n_children;
    bool in_tree, has_member;
};

struct gl_switch_lid {
    gl_switch_id sw;
    uint16_t lid;
};

struct gl_plan {
    struct gl_fabric *fabric;
    struct gl_hops *hops;
    struct gl_shape *shape;
    struct gl_routing *routing;
    struct gl_route_options options;
    struct gl_route_report report;
    struct gl_verdict verdict;

    bool had_past; /* It had to keep earlier SLs. */

    /* All traffic together is safe on one VL, hence under any SL2VL tables. */
    bool one_layer;

    /* A bit for each requested SL that path_sl grants as it is. */
    uint16_t granted_sls;

    /* Cables that an earlier plan had, then those that only the shape misses.
     */
    struct gl_cable *missing;
    size_t n_missing;

    /* Base LIDs in ascending order, as OpenSM keeps the rows of its matrices.
     */
    struct gl_switch_lid *switch_lids;
    uint32_t n_switch_lids;

    /* By switch, so that a join needs no memory.  Zero between groups. */
    struct gl_branch *branches;
    gl_switch_id *branch_list;

    struct gl_arena memory;
};

/* Returns a plan for gl_plan_free(), or NULL.  Takes 'fabric' either way.
 * 'old' and 'history' may be NULL. */
struct gl_plan *gl_plan_create(struct gl_fabric *fabric,
                               const struct gl_route_options *options,
                               const struct gl_plan *old,
                               const struct gl_history *history,
                               struct gl_error *err);
void gl_plan_free(struct gl_plan *plan);

/* Whether 'plan' already answers this request. */
bool gl_plan_serves(const struct gl_plan *plan, const struct gl_fabric *fabric,
                    const struct gl_route_options *options);

/* Fills plan->missing.  'old' may be NULL. */
bool gl_plan_list_missing(struct gl_plan *plan, const struct gl_plan *old,
                          struct gl_error *err);

#endif
