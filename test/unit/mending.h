/* What the tests of mends share: routings by the router, and the full
 * verifier as the judge of stages. */
#ifndef TEST_UNIT_MENDING_H
#define TEST_UNIT_MENDING_H

#include "model/transit.h"
#include "route/route.h"

/* A fabric with a routing.  Frees neither. */
struct routed {
    struct gl_fabric *fabric;
    struct gl_routing *routing;
};

/* By gl_route(), verified.  'before' may be NULL. */
struct gl_routing *route_fully(const struct gl_fabric *fabric,
                               const struct gl_route_options *options,
                               const struct routed *before,
                               const struct gl_site *last_site);

/* NULL if the full verifier passes each stage from 'before' on, beside its
 * multicast tree, and then 'after', and the stages lead there.  Otherwise what
 * is wrong, valid until the next call. */
const char *objection_to_stages(const struct routed *before,
                                const struct routed *after,
                                const struct gl_stage *stages,
                                uint32_t n_stages);

/* Flags the channels of 'fabric' that are in the multicast tree of 'routed'. */
void flag_tree(const struct routed *routed, const struct gl_fabric *fabric,
               bool *tree);

#endif
