/* The steps from a FABRIC argument to verified routes, as the plugin takes
 * them. */
#ifndef CLI_PLAN_H
#define CLI_PLAN_H

#include "check/verify.h"
#include "cli/arguments.h"
#include "io/topology.h"
#include "route/route.h"

/* Zero-initialise; plan_release() frees whatever the steps have made. */
struct plan {
    struct gl_topology *topology;
    struct gl_fabric *fabric;
    struct gl_route_options options;
    struct gl_hops *hops;
    struct gl_shape *shape;
    struct gl_routing *routing;
    struct gl_route_report report;
    struct gl_verdict verdict;
};

/* Sets the topology, the fabric and the options. */
bool plan_load(struct plan *plan, const struct arguments *arguments,
               struct gl_error *err);

/* Sets the hop matrix and the shape. */
bool plan_survey(struct plan *plan, struct gl_error *err);

/* Sets the routing, and fails with GL_UNSAFE if the verifier rejects it.
 * 'previous' may be NULL. */
bool plan_route(struct plan *plan, const struct gl_previous *previous,
                struct gl_error *err);

void plan_release(struct plan *plan);

/* The islands of switches, and each pair of hosts cabled back to back. */
uint32_t count_islands(const struct gl_topology *topology,
                       const struct gl_fabric *fabric, uint32_t switch_islands);

#endif
