/* Usage: repair SPEC
 * Prints the seconds that a full routing takes, then those of the repair after
 * each of a few single cables is lost, one figure a line. */
#include <stdio.h>
#include <stdlib.h>

#include "base/parallel.h"
#include "check/verify.h"
#include "clock.h"
#include "model/generate.h"
#include "route/route.h"

enum { N_CABLES = 5, N_VLS = 8 };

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
    struct gl_routing *routing =
        shape ? gl_route(fabric, hops, shape, &options, previous, &report, err)
              : NULL;

    if (routing && gl_verify(fabric, routing, options.threads, &verdict, err)) {
        printf("%f\n", seconds_on(CLOCK_MONOTONIC) - start);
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

    struct gl_routing *routing = timed_route(fabric, NULL, err);
    struct gl_history *history =
        routing ? gl_history_record(NULL, fabric, routing, err) : NULL;
    const struct gl_previous whole = {history, fabric, routing};
    bool ok = history != NULL;

    for (uint32_t i = 0; ok && i < N_CABLES; i++)
        ok = time_repair(
            &whole, fabric->n_channels * (2 * i + 1) / (2 * N_CABLES), err);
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
