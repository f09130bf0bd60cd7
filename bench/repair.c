/* Usage: repair SPEC
 * Prints a line for each of two full routings, then one for the repair after
 * each of some single cables is lost: all its seconds, and the router's. */
#include <stdio.h>
#include <stdlib.h>

#include "base/parallel.h"
#include "base/util.h"
#include "check/verify.h"
#include "clock.h"
#include "model/generate.h"
#include "route/route.h"

enum { MOST_CABLES = 21, FEWEST_CABLES = 5, ENOUGH_SECONDS = 20, N_VLS = 8 };

/* Times all that a sweep needs: hops, shape, routes and the verifier. */
static struct gl_routing *timed_route(const struct gl_fabric *fabric,
                                      const struct gl_previous *previous,
                                      struct gl_error *err)
{
    const struct gl_route_options options = {.vls = N_VLS,
                                             .threads = gl_available_cores()};
    struct gl_route_report report;
    struct gl_verdict verdict;
    double start = seconds_on(CLOCK_MONOTONIC);
    struct gl_hops *hops = gl_hops_create(fabric, options.threads, err);
    struct gl_shape *shape = hops ? gl_shape_find(fabric, hops, err) : NULL;
    double router_start = seconds_on(CLOCK_MONOTONIC);
    struct gl_routing *routing =
        shape ? gl_route(fabric, hops, shape, &options, previous, &report, err)
              : NULL;
    double router = seconds_on(CLOCK_MONOTONIC) - router_start;

    if (routing && gl_verify(fabric, routing, options.threads, &verdict, err)) {
        printf("%f %f\n", seconds_on(CLOCK_MONOTONIC) - start, router);
    } else {
        gl_routing_free(routing);
        routing = NULL;
    }
    gl_shape_free(shape);
    gl_hops_free(hops);
    return routing;
}

static bool time_repair(const struct gl_previous *whole, gl_channel_id cable,
                        struct gl_error *err)
{
    bool *lost = calloc(whole->fabric->n_channels, sizeof(bool));

    if (!lost)
        return gl_fail_memory(err, "the fault");
    lost[cable] = true;

    const struct gl_outage outage = {.channels = lost};
    struct gl_fabric *fabric = gl_fabric_without(whole->fabric, &outage, err);
    struct gl_routing *routing =
        fabric ? timed_route(fabric, whole, err) : NULL;
    bool ok = routing != NULL;

    gl_routing_free(routing);
    gl_fabric_free(fabric);
    free(lost);
    return ok;
}

static bool time_repairs(const struct gl_fabric *fabric, struct gl_error *err)
{
    if (!fabric->n_channels)
        return gl_fail(err, GL_BAD_INPUT, "no cable joins two switches");

    /* The first pays for new memory, which a repair does not. */
    struct gl_routing *routing = timed_route(fabric, NULL, err);

    if (!routing)
        return false;
    gl_routing_free(routing);
    routing = timed_route(fabric, NULL, err);
    struct gl_history *history =
        routing ? gl_history_record(NULL, fabric, routing, err) : NULL;
    const struct gl_previous whole = {history, fabric, routing, NULL};
    bool ok = history != NULL;
    double end = seconds_on(CLOCK_MONOTONIC) + ENOUGH_SECONDS;
    uint64_t random = 1;

    for (unsigned i = 0;
         ok && i < MOST_CABLES &&
         (i < FEWEST_CABLES || seconds_on(CLOCK_MONOTONIC) < end);
         i++)
        ok = time_repair(&whole, gl_random_below(&random, fabric->n_channels),
                         err);
    gl_history_free(history);
    gl_routing_free(routing);
    return ok;
}

int main(int argc, char **argv)
{
    struct gl_error err = {.message = "usage: repair SPEC"};
    struct gl_fabric *fabric = argc == 2 ? gl_generate(argv[1], 0, &err) : NULL;
    bool ok = fabric && time_repairs(fabric, &err);

    if (!ok)
        (void)fprintf(stderr, "%s\n", err.message);
    gl_fabric_free(fabric);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
