/* Decides which of the jobs' flows look for another path, and at what prices.
 * Finding the path is left to a router: a draft's, or the mender's. */
#ifndef GL_ROUTE_NEGOTIATION_H
#define GL_ROUTE_NEGOTIATION_H

#include "route/trees/rescue.h"

struct gl_job_router {
    const struct gl_graph *graph;
    const struct gl_flow *flows; /* As in gl_demand. */
    uint32_t n_flows;

    /* The router counts it down, from 'most_effort' in each phase. */
    int64_t *effort, most_effort;

    void *context;
    const struct gl_tree *(*tree_to)(void *context, gl_end_id end);

    /* Such a flow moves only to make room for others. */
    bool (*is_settled)(void *context, const struct gl_flow *flow);

    /* The flows to one port are routed together, and each should leave the
     * paths of those before it alone.  Only 'route' is needed. */
    void (*open)(void *context, const struct gl_tree *tree);
    void (*route)(void *context, const struct gl_flow *flow,
                  const struct gl_tolls *tolls);
    void (*close)(void *context);
};

/* Returns false if memory runs out. */
bool gl_negotiate(const struct gl_job_router *router);

#endif
