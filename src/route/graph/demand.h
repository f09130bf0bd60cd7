/* Who sends how much to whom.  Nothing else in the router looks at hosts.
 *
 * The background is dense: switch s sends senders[s] times weight to a port.
 * Jobs are single flows on top of it.  Immutable, and owned by its arena. */
#ifndef GL_ROUTE_DEMAND_H
#define GL_ROUTE_DEMAND_H

#include "model/fabric.h"
#include "model/site.h"

/* Each role's traffic is balanced on its own, in this order. */
enum gl_role { GL_ROLE_STORAGE, GL_ROLE_COMPUTE, GL_ROLE_IDLE };

struct gl_receiver {
    enum gl_role role;
    const float *senders; /* By switch. */
};

struct gl_flow {
    gl_end_id to;
    gl_switch_id from;
    uint32_t job;
    float rate; /* As a share of the fastest link's. */
};

struct gl_demand {
    float *senders; /* By switch: ports that send, which receive as much. */
    struct gl_receiver *receivers; /* By end. */
    gl_end_id *in_order;           /* All ends, as shift traffic counts them. */
    unsigned most_lids;            /* Of any port that receives. */

    /* Between different switches, sorted by receiver and then by sender. */
    struct gl_flow *flows;
    uint32_t n_flows, n_jobs;
};

/* Returns false if 'memory' runs out. */
bool gl_demand_init(struct gl_demand *demand, const struct gl_fabric *fabric,
                    const struct gl_site *site, struct gl_arena *memory);

static inline bool gl_has_traffic(const struct gl_demand *demand,
                                  gl_switch_id sw)
{
    return demand->senders[sw] > 0;
}

#endif
