/* A subnet manager in miniature, for the router's suites: it routes a fabric
 * again and again, remembers as the plugin does, and verifies every result. */
#ifndef TEST_UNIT_SUBNET_H
#define TEST_UNIT_SUBNET_H

#include "measure/quality.h"
#include "route/route.h"
#include "verify/verify.h"

/* Set 'options' and zero the rest. */
struct subnet {
    struct gl_route_options options;
    struct gl_fabric *fabric;
    struct gl_routing *routing;
    struct gl_history *history;
    const struct gl_site *site; /* That of the last sweep. */
    struct gl_route_report report;
    struct gl_verdict verdict;

    /* Against the sweep before: table entries, and SLs of switch pairs that
     * were ever connected. */
    uint64_t n_entries, n_entries_changed, n_sls_changed;
};

/* Takes ownership of 'fabric'. */
void subnet_sweep(struct subnet *subnet, struct gl_fabric *fabric);

/* The same with a copy of 'whole' that lacks 'outage' (may be NULL). */
void subnet_sweep_without(struct subnet *subnet, const struct gl_fabric *whole,
                          const struct gl_outage *outage);

/* Sweeps the present fabric without one cable. */
void subnet_lose_cable(struct subnet *subnet, gl_channel_id cable);
void subnet_lose_random_cable(struct subnet *subnet, uint64_t *random);

/* Forgets all but the history. */
void subnet_restart(struct subnet *subnet);
void subnet_restart_on_same_fabric(struct subnet *subnet);

struct gl_quality subnet_quality(const struct subnet *subnet);
void subnet_free(struct subnet *subnet);

/* Routes a generated fabric once; 'report' may be NULL. */
struct gl_quality route_once(struct gl_route_options options, unsigned lmc,
                             const char *spec, int seed,
                             struct gl_route_report *report);

bool same_routing(const struct gl_fabric *fabric, const struct gl_routing *a,
                  const struct gl_routing *b);

#endif
