/* A verified routing, with all that the callbacks need to serve it.  It holds
 * no pointer into OpenSM, whose objects come and go. */
#ifndef GL_OPENSM_PLAN_H
#define GL_OPENSM_PLAN_H

#include "route/route.h"
#include "verify/verify.h"

/* A switch's place in the tree of the multicast group being built. */
struct gl_branch {
    gl_switch_id child; /* Any one of them. */
    uint16_t n_children;
    bool in_tree, has_member;
};

/* What is to be routed.  It owns the fabric and the memory of the site. */
struct gl_request {
    struct gl_fabric *fabric;
    struct gl_route_options options;
    struct gl_arena site_memory;
};

struct gl_plan {
    struct gl_fabric *fabric;
    struct gl_hops *hops;
    struct gl_shape *shape;
    struct gl_routing *routing;
    struct gl_route_options options;
    struct gl_route_report report;
    struct gl_verdict verdict;

    bool had_past;    /* It had to keep earlier SLs. */
    bool is_recorded; /* In the engine's history. */
    bool is_mixed;    /* Its tables stopped short of those that were routed. */

    /* A repair that the verifier rejected first; GL_OK if there was none. */
    struct gl_error rejection;

    bool one_layer;    /* See gl_is_one_layer(). */
    bool is_plain;     /* And all pairs are on SL 0, in one class. */
    bool site_decides; /* And the site's SL2VL and arbitration tables stand. */

    /* A bit for each requested SL that path_sl grants as it is. */
    uint16_t granted_sls;

    /* By channel: a link of the tree that multicast may not use yet. */
    bool *multicast_barred;

    /* By switch, so that a join needs no memory.  Zero between groups. */
    struct gl_branch *branches;
    gl_switch_id *branch_list;

    struct gl_arena memory, site_memory;
};

void gl_request_release(struct gl_request *request);

/* Returns a plan for gl_plan_free(), or NULL.  Takes 'request' either way. */
struct gl_plan *gl_plan_create(struct gl_request *request,
                               const struct gl_previous *previous,
                               struct gl_error *err);
void gl_plan_free(struct gl_plan *plan);

/* Whether the plan's routing is a start for one with these options. */
bool gl_plan_suits(const struct gl_plan *plan,
                   const struct gl_route_options *options);

/* Whether 'plan' already answers the request. */
bool gl_plan_serves(const struct gl_plan *plan,
                    const struct gl_request *request);

/* Whether 'old' had every turn of 'plan', with the same VLs. */
bool gl_plan_keeps_turns(const struct gl_plan *plan, const struct gl_plan *old);

/* Gives the plan these tables and this multicast tree, if the verifier passes
 * them, with room for groups on no more SLs than it needs to. */
bool gl_plan_settle_for(struct gl_plan *plan, uint8_t *ports,
                        gl_channel_id *tree, struct gl_error *err);

/* Repairs these tables and this multicast tree on the SLs and VLs in 'history',
 * and evens them out.  Sets 'mended', for gl_routing_free(), to NULL if that
 * is rejected or not on the plan's SLs.  Fails only if memory runs out. */
bool gl_plan_mend(const struct gl_plan *plan, const struct gl_history *history,
                  uint8_t *ports, gl_channel_id *tree,
                  struct gl_routing **mended, struct gl_error *err);

/* Verified routes on one VL for the plan's fabric, for gl_routing_free(). */
struct gl_routing *gl_plan_one_layer(const struct gl_plan *plan,
                                     struct gl_error *err);

/* All traffic together is safe on one VL, hence under any SL2VL tables. */
static inline bool gl_is_one_layer(const struct gl_routing *routing)
{
    return routing->safe_on_any_sl && routing->fold == GL_FOLD_NONE &&
           !routing->folded_sl2vl && routing->multicast_sls;
}

/* Whether the channel is a link of the routing's multicast tree. */
static inline bool gl_is_in_tree(const struct gl_fabric *fabric,
                                 const struct gl_routing *routing,
                                 gl_channel_id ch)
{
    const struct gl_channel *link = &fabric->channels[ch];

    return routing->multicast_parent[link->from] == ch ||
           routing->multicast_parent[link->to] == link->reverse;
}

#endif
