/* Fresh layouts: safety, shortest paths and the VLs that they take. */
#include "base/util.h"
#include "subnet.h"
#include "support/allocation.h"
#include "support/fabrics.h"
#include "support/oracle.h"
#include "support/suite.h"

static const struct {
    const char *spec, *plan;
    unsigned most_vls;
} shortest[] = {
    {"torus:20", "grid", 2},
    {"torus:3x3", "grid", 1},
    {"torus:8x8", "grid", 4},
    {"torus:4x4x4", "grid", 1},
    {"torus:7mx6x5,trunk=2", "grid", 4},
    {"mesh:5x4x3", "grid", 1},
    {"hypercube:5", "grid", 1},
    {"hyperx:6x5", "grid", 1},
    {"torus:6x5x5,cut=4,dead=1", "grid", 8},
    {"mesh:5x5x4,cut=4", "grid", 4},
    {"hyperx:8x6,cut=8", "grid", 3},
    {"fattree:4x3,cut=4", "tree", 1},
    {"dragonfly:4x2", "search", 3},
    {"slimfly:5", "search", 2},
    {"random:64x8", "search", 4},
};

START_TEST(paths_are_shortest_on_few_vls)
{
    struct gl_route_report report;
    struct gl_quality quality =
        route_once((struct gl_route_options){.max_sls = GL_N_SLS, .vls = 8}, 0,
                   shortest[_i].spec, 1 + _i, &report);

    ck_assert_uint_eq(quality.longest_detour, 0);
    ck_assert_str_eq(report.plan, shortest[_i].plan);
    ck_assert_uint_le(report.n_vls, shortest[_i].most_vls);
    ck_assert_uint_eq(report.n_sls, (unsigned)__builtin_popcount(quality.sls));
    ck_assert_double_eq(report.stretch, 1);
}
END_TEST

static const char *const small[] = {
    "torus:9",           "torus:6x5,cut=3",  "torus:5x3,trunk=2,slow=4",
    "mesh:4x4,dead=2",   "hypercube:4",      "hyperx:4x4,cut=6",
    "fattree:3x3,cut=9", "dragonfly:3x1",    "random:24x3",
    "random:20x5",       "torus:6x6,dead=3",
};

static struct gl_route_options draw_options(uint64_t *random)
{
    static const unsigned vls[] = {1, 2, 4, 8, 15};
    struct gl_route_options options = {0};

    options.vls = vls[gl_random_below(random, GL_COUNT(vls))];
    options.first_vl =
        gl_random_below(random, 4) ? 0 : gl_random_below(random, options.vls);
    options.max_sls =
        gl_random_below(random, 2) ? GL_N_SLS : gl_random_below(random, 4);
    options.classes =
        gl_random_below(random, 2) ? 0 : gl_random_below(random, 5);
    options.detours = gl_random_below(random, 2);
    options.may_fold = gl_random_below(random, 2);
    options.multicast_sls = (uint16_t)gl_random(random);
    return options;
}

/* The oracle shares nothing with the router or the verifier. */
START_TEST(any_fabric_is_routed_safely_with_any_options)
{
    uint64_t random = (uint64_t)_i;
    struct subnet subnet = {.options = draw_options(&random)};
    const struct gl_route_options *options = &subnet.options;

    subnet_sweep(&subnet,
                 test_generate(gl_random_below(&random, 3),
                               "%s,hosts=1,shuffle=1,seed=%d",
                               small[(size_t)_i % GL_COUNT(small)], _i));

    const char *objection =
        test_oracle_objection(subnet.fabric, subnet.routing);
    struct gl_quality quality = subnet_quality(&subnet);

    ck_assert_msg(!objection, "%s", objection);
    ck_assert_uint_eq(quality.vls & ((1U << options->first_vl) - 1), 0);
    ck_assert_uint_eq(quality.vls >> options->vls, 0);
    ck_assert(subnet.routing->multicast_sls & 1);
    ck_assert_double_eq_tol(subnet.report.stretch, quality.stretch, 1e-9);
    if (options->max_sls)
        ck_assert_uint_le(subnet.report.n_sls, (uintmax_t)options->max_sls *
                                                   subnet.routing->n_classes);
    if (options->max_sls <= 1)
        ck_assert(subnet.routing->safe_on_any_sl);
    subnet_free(&subnet);
}
END_TEST

static const struct {
    const char *hosts, *cables;
} odd[] = {
    {"3", ""},
    {"00", "0-1"},
    {"1111", ""},
    {"00000", "0-1 1-2 2-3 3-4 4-0"},
    {"300000", "0-1 1-2 2-3 3-4 4-5 5-0"},
    {"1111111", "0-1 1-2 2-3 3-4 4-0 5-6"},
    {"11111", "0-1 0-1@2000 1-2 2-3 2-3 2-3@100000 3-4 4-0"},
};

START_TEST(degenerate_fabrics_and_islands_are_routed)
{
    for (unsigned vls = 1; vls <= 2; vls++) {
        struct subnet subnet = {.options = {.max_sls = GL_N_SLS, .vls = vls}};

        subnet_sweep(&subnet, test_draw(odd[_i].hosts, odd[_i].cables, 1));
        ck_assert_ptr_null(
            test_oracle_objection(subnet.fabric, subnet.routing));
        subnet_free(&subnet);
    }
}
END_TEST

static const char *const needy[] = {"torus:8x8", "torus:6x5x5,cut=3",
                                    "random:96x5", "dragonfly:6x3"};

START_TEST(each_added_vl_shortens_paths_until_the_advised_number)
{
    struct gl_route_report report;
    double before = 2;
    unsigned advised = 0, vls = 1;

    for (; before > 1; vls *= 2) {
        struct gl_route_options options = {.max_sls = GL_N_SLS, .vls = vls};
        double stretch = route_once(options, 0, needy[_i], 1, &report).stretch;

        ck_assert_double_lt(stretch, before);
        ck_assert_double_lt(stretch, 1.2);
        ck_assert((report.vls_for_shortest > vls) == (stretch > 1));
        advised = GL_MAX(advised, report.vls_for_shortest);
        before = stretch;
    }
    ck_assert_uint_gt(advised, 1);
    ck_assert_double_eq(
        route_once(
            (struct gl_route_options){.max_sls = GL_N_SLS, .vls = advised}, 0,
            needy[_i], 1, NULL)
            .stretch,
        1);
}
END_TEST

START_TEST(the_advice_holds_where_faults_leave_few_ways_round)
{
    struct gl_route_options options = {.max_sls = GL_N_SLS, .vls = 1};
    struct gl_route_report report;
    const char *thin[] = {"random:16x3", "random:20x3", "random:30x3"};

    route_once(options, 0, thin[_i], 1, &report);
    ck_assert_uint_gt(report.vls_for_shortest, 0);
    options.vls = report.vls_for_shortest;
    ck_assert_double_eq(route_once(options, 0, thin[_i], 1, NULL).stretch, 1);
}
END_TEST

START_TEST(the_advice_counts_every_class_that_was_asked_for)
{
    struct gl_route_report report;

    route_once(
        (struct gl_route_options){.max_sls = GL_N_SLS, .vls = 1, .classes = 3},
        0, "torus:7", 1, &report);
    ck_assert_uint_eq(report.vls_for_shortest, 6);
}
END_TEST

START_TEST(one_sl_is_preferred_where_it_costs_nothing)
{
    static const char *const specs[] = {"fattree:4x3,cut=3", "mesh:5x5",
                                        "hyperx:5x4", "fattree:6x2"};
    struct subnet subnet = {.options = {.max_sls = GL_N_SLS, .vls = 8}};

    subnet_sweep(&subnet, test_generate(0, "%s,shuffle=1", specs[_i]));
    ck_assert(subnet.routing->safe_on_any_sl);
    ck_assert(subnet.verdict.safe_on_sl0);
    subnet_free(&subnet);
}
END_TEST

struct attempt {
    struct gl_fabric *fabric;
    struct gl_hops *hops;
    struct gl_shape *shape;
    struct gl_route_options options;
    struct gl_previous previous;
};

static bool attempt_routing(void *context, struct gl_error *err)
{
    const struct attempt *attempt = context;
    struct gl_route_report report;
    struct gl_routing *routing =
        gl_route(attempt->fabric, attempt->hops, attempt->shape,
                 &attempt->options, &attempt->previous, &report, err);
    struct gl_history *history =
        routing ? gl_history_record(attempt->previous.history, attempt->fabric,
                                    routing, err)
                : NULL;

    gl_routing_free(routing);
    gl_history_free(history);
    return history;
}

static void fail_each_allocation(struct attempt *attempt)
{
    struct gl_error err = {0};

    attempt->hops = gl_hops_create(attempt->fabric, 1, &err);
    attempt->shape = gl_shape_find(attempt->fabric, attempt->hops, &err);
    ck_assert_uint_eq(test_fail_each_allocation(attempt_routing, attempt), 0);
    gl_shape_free(attempt->shape);
    gl_hops_free(attempt->hops);
}

/* Routes without stray cables; then finds a spine idle that nothing drains. */
START_TEST(failed_allocations_are_reported_for_idle_parts_too)
{
    struct gl_fabric *fabric =
        test_generate(0, "clos:3x3x2x2,hosts=2,servers=2,stray=1,seed=4");
    const struct gl_part spine = {fabric->switches[9].guid, 0};
    const struct gl_site site = {.drained = {&spine, 1}};
    struct subnet subnet = {.options = {.vls = 8}};
    struct attempt attempt = {.fabric = fabric, .options = subnet.options};

    subnet.options.site = _i ? &site : NULL;
    subnet_sweep(&subnet, fabric);
    if (_i)
        attempt.previous =
            (struct gl_previous){subnet.history, fabric, subnet.routing, NULL};
    else
        ck_assert_uint_gt(subnet.report.n_shortcuts, 0);
    fail_each_allocation(&attempt);
    subnet_free(&subnet);
}
END_TEST

/* Fresh, after a fault, after a restart and after a repair of the fabric. */
START_TEST(every_failed_allocation_is_reported)
{
    static const char *const specs[] = {"torus:5x3,trunk=2,cut=3",
                                        "fattree:3x2,cut=2", "random:12x3"};
    struct gl_error err = {0};
    struct gl_fabric *whole = test_generate(1, "%s,hosts=1", specs[_i % 3]);
    bool gone[16] = {[2] = true};
    struct gl_fabric *less =
        gl_fabric_without(whole, &(struct gl_outage){.switches = gone}, &err);
    struct subnet subnet = {.options = {.max_sls = GL_N_SLS,
                                        .vls = 2,
                                        .detours = true,
                                        .may_fold = _i % 2}};
    int stage = _i / 3;
    struct attempt attempt = {.fabric = stage == 3 ? whole : less,
                              .options = subnet.options};

    subnet_sweep_without(&subnet, stage == 3 ? less : whole, NULL);
    if (stage == 2)
        subnet_restart(&subnet);
    if (stage > 0)
        attempt.previous = (struct gl_previous){subnet.history, subnet.fabric,
                                                subnet.routing, NULL};
    fail_each_allocation(&attempt);
    subnet_free(&subnet);
    gl_fabric_free(less);
    gl_fabric_free(whole);
}
END_TEST

START_TEST(every_failed_allocation_after_a_lost_cable_is_reported)
{
    struct gl_error err = {0};
    struct subnet subnet = {.options = {.max_sls = GL_N_SLS, .vls = 3}};
    bool lost[1024] = {0};

    subnet_sweep(&subnet, test_generate(0, _i % 2 ? "mesh:12x12,hosts=1"
                                                  : "random:140x5,hosts=1"));
    lost[(size_t)_i * 97] = true;

    struct attempt attempt = {
        .fabric = gl_fabric_without(
            subnet.fabric, &(struct gl_outage){.channels = lost}, &err),
        .options = subnet.options,
        .previous = {subnet.history, subnet.fabric, subnet.routing, NULL}};

    fail_each_allocation(&attempt);
    gl_fabric_free(attempt.fabric);
    subnet_free(&subnet);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_loop_test(tests, paths_are_shortest_on_few_vls, 0,
                        GL_COUNT(shortest));
    tcase_add_loop_test(tests, any_fabric_is_routed_safely_with_any_options, 0,
                        110);
    tcase_add_loop_test(tests, degenerate_fabrics_and_islands_are_routed, 0,
                        GL_COUNT(odd));
    tcase_add_loop_test(tests,
                        each_added_vl_shortens_paths_until_the_advised_number,
                        0, GL_COUNT(needy));
    tcase_add_loop_test(
        tests, the_advice_holds_where_faults_leave_few_ways_round, 0, 3);
    tcase_add_test(tests, the_advice_counts_every_class_that_was_asked_for);
    tcase_add_loop_test(tests, one_sl_is_preferred_where_it_costs_nothing, 0,
                        4);

    tcase_add_loop_test(tests, every_failed_allocation_is_reported, 0, 12);
    tcase_add_loop_test(
        tests, every_failed_allocation_after_a_lost_cable_is_reported, 0, 2);
    tcase_add_loop_test(
        tests, failed_allocations_are_reported_for_idle_parts_too, 0, 2);
}
