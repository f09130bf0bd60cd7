/* More never gives less: another VL, another cable or two more hosts do not
 * make the routes of a site's tree clearly worse, fresh or as a repair. */
#include <stdio.h>

#include "base/util.h"
#include "subnet.h"
#include "support/fabrics.h"
#include "support/suite.h"

enum { N_SITES = 24, SPEC_SIZE = 200 };

struct tolerance {
    double peak, bisection;
};

/* Hosts bring traffic of their own, and shift the others' rotation. */
static const struct tolerance for_capacity = {1.1, 0.97},
                              for_hosts = {1.25, 0.95};

static unsigned between(uint64_t *random, unsigned least, unsigned most)
{
    return least + gl_random_below(random, most - least + 1);
}

/* Mostly none. */
static unsigned a_few(uint64_t *random, unsigned most)
{
    return gl_random_below(random, 3) ? 0 : between(random, 1, most);
}

/* Two or three levels, full or tapered, with faults and quirks. */
static void draw_site(int seed, char spec[SPEC_SIZE])
{
    uint64_t random = (uint64_t)seed;
    unsigned pods = between(&random, 3, 7), leaves = between(&random, 4, 9);
    unsigned spines = between(&random, 4, 9), cores = between(&random, 2, 6);
    unsigned trunk = between(&random, 1, 2);
    unsigned hosts = spines * between(&random, 1, 2);
    unsigned cut = a_few(&random, 12), uneven = a_few(&random, 8);
    unsigned storage = a_few(&random, 3), chained = a_few(&random, 1);
    int length = seed % 4 ? snprintf(spec, SPEC_SIZE, "clos:%ux%ux%ux%u", pods,
                                     leaves, spines, cores)
                          : snprintf(spec, SPEC_SIZE, "clos:%ux%u",
                                     pods * leaves, spines);

    (void)snprintf(
        spec + length, (size_t)(SPEC_SIZE - length),
        ",hosts=%u,trunk=%u,cut=%u,uneven=%u,storage=%u,chained=%u,seed=%d",
        hosts, trunk, cut, uneven, storage, chained, seed);
}

static void assert_no_worse(const struct subnet *more, struct gl_quality less,
                            struct tolerance tolerance, const char *spec,
                            const char *what)
{
    struct gl_quality quality = subnet_quality(more);

    ck_assert_msg(quality.peak_load <= tolerance.peak * less.peak_load &&
                      quality.bisection >= tolerance.bisection * less.bisection,
                  "%s, %s: peak %.0f and bisection %.3f, from %.0f and %.3f",
                  spec, what, quality.peak_load, quality.bisection,
                  less.peak_load, less.bisection);
}

/* Takes both fabrics. */
static void assert_growth_does_no_harm(struct gl_fabric *less,
                                       struct gl_fabric *more,
                                       struct tolerance tolerance,
                                       const char *spec)
{
    struct subnet running = {.options = {.vls = 8}}, fresh = running;

    subnet_sweep(&running, less);
    subnet_sweep_without(&fresh, more, NULL);

    struct gl_quality before = subnet_quality(&running);

    assert_no_worse(&fresh, before, tolerance, spec, "fresh");
    subnet_sweep(&running, more);
    assert_no_worse(&running, before, tolerance, spec, "repaired");
    subnet_free(&running);
    subnet_free(&fresh);
}

START_TEST(more_vls_do_no_harm)
{
    char spec[SPEC_SIZE];
    struct subnet fresh = {.options = {.vls = 8}};

    draw_site(_i, spec);
    subnet_sweep(&fresh, test_generate(0, "%s,servers=%d", spec, _i % 7));
    for (unsigned vls = 1; vls <= 2; vls++) {
        struct subnet few = {.options = {.vls = vls}};

        subnet_sweep_without(&few, fresh.fabric, NULL);

        struct gl_quality before = subnet_quality(&few);

        assert_no_worse(&fresh, before, for_capacity, spec, "fresh");
        few.options.vls = 8;
        subnet_restart_on_same_fabric(&few);
        assert_no_worse(&few, before, for_capacity, spec, "restarted");
        subnet_free(&few);
    }
    subnet_free(&fresh);
}
END_TEST

START_TEST(two_hosts_on_spines_do_no_harm)
{
    enum { MOST_ENDS = 2048 };
    char spec[SPEC_SIZE];
    bool is_server[MOST_ENDS] = {0};
    struct gl_error err;

    draw_site(_i, spec);

    struct gl_fabric *plain = test_generate(0, "%s", spec);
    struct gl_fabric *more = test_generate(0, "%s,servers=2", spec);

    /* The servers' ports stay, so that no cable moves. */
    ck_assert_uint_le(more->n_ends, MOST_ENDS);
    for (gl_end_id id = 0; id < more->n_ends; id++)
        is_server[id] =
            more->ends[id].port && !plain->switches[more->ends[id].sw].n_hosts;
    assert_growth_does_no_harm(
        gl_fabric_without(more, &(struct gl_outage){.ends = is_server}, &err),
        more, for_hosts, spec);
    gl_fabric_free(plain);
}
END_TEST

/* As when a cluster is powered on, with the subnet manager first. */
START_TEST(hosts_that_boot_bit_by_bit_do_no_harm)
{
    enum { MOST_ENDS = 2048, BATCHES = 12 };
    char spec[SPEC_SIZE];
    struct subnet running = {.options = {.vls = 8}}, fresh = running;
    unsigned batch_of[MOST_ENDS];
    uint64_t random = (uint64_t)_i;

    draw_site(_i, spec);
    subnet_sweep(&fresh, test_generate(0, "%s", spec));

    const struct gl_fabric *whole = fresh.fabric;

    ck_assert_uint_le(whole->n_ends, MOST_ENDS);
    for (gl_end_id id = 0; id < whole->n_ends; id++)
        batch_of[id] = whole->ends[id].port ? between(&random, 1, BATCHES) : 0;
    for (unsigned batch = 0; batch <= BATCHES; batch++) {
        bool is_off[MOST_ENDS];

        for (gl_end_id id = 0; id < whole->n_ends; id++)
            is_off[id] = batch_of[id] > batch;
        subnet_sweep_without(&running, whole,
                             &(struct gl_outage){.ends = is_off});
    }

    struct gl_quality at_once = subnet_quality(&fresh);

    assert_no_worse(&running, at_once, for_capacity, spec, "booted");
    ck_assert_double_ge(subnet_quality(&running).shift, 0.93 * at_once.shift);
    subnet_free(&running);
    subnet_free(&fresh);
}
END_TEST

START_TEST(a_cable_between_leaves_does_no_harm)
{
    char spec[SPEC_SIZE];

    draw_site(_i, spec);
    assert_growth_does_no_harm(
        test_generate(0, "%s,servers=%d", spec, _i % 3),
        test_generate(0, "%s,servers=%d,stray=%d", spec, _i % 3, 1 + _i % 2),
        for_capacity, spec);
}
END_TEST

START_TEST(a_cable_to_the_wrong_spine_does_no_harm)
{
    char spec[SPEC_SIZE];

    draw_site(_i, spec);
    assert_growth_does_no_harm(test_generate(0, "%s", spec),
                               test_generate(0, "%s,crossed=1", spec),
                               for_capacity, spec);
}
END_TEST

/* The servers' paths to each other go down and up again. */
START_TEST(a_large_tree_with_two_servers_is_even_on_one_vl)
{
    struct gl_route_report report;
    struct gl_quality quality =
        route_once((struct gl_route_options){.vls = 8}, 0,
                   "clos:6x10x10x10,hosts=20,servers=2", _i, &report);

    ck_assert_double_le(quality.load_over_bound, 1.1);
    ck_assert_uint_eq(report.n_vls, 1);
}
END_TEST

START_TEST(plugging_in_a_shortcut_moves_no_entry)
{
    const char *spec = "clos:5x8x8x8,hosts=8,cut=4";
    struct subnet subnet = {.options = {.vls = 8}};

    subnet_sweep(&subnet, test_generate(0, "%s", spec));
    for (int sweep = 0; sweep < 2; sweep++) {
        subnet_sweep(&subnet, test_generate(0, "%s,stray=1", spec));
        ck_assert_uint_eq(subnet.report.n_shortcuts, 1);
        ck_assert_uint_eq(subnet.n_entries_changed, 0);
    }
    subnet_free(&subnet);
}
END_TEST

/* Leaf 0 has lost all uplinks but one, and has a cable to leaf 1. */
START_TEST(a_shortcut_that_helps_is_used)
{
    struct subnet subnet = {.options = {.vls = 8}};

    subnet_sweep(&subnet,
                 test_draw("44444440000",
                           "0-7 0-1 1-7 1-8 1-9 1-10 2-8 2-9 2-10 3-8 3-9 3-10 "
                           "4-8 4-9 4-10 5-7 5-8 5-9 5-10 6-7 6-8 6-9 6-10",
                           0));
    ck_assert_str_eq(subnet.report.plan, "tree");
    ck_assert_uint_eq(subnet.report.n_shortcuts, 0);
    ck_assert_double_lt(subnet_quality(&subnet).peak_load, 4 * 24);
    subnet_free(&subnet);
}
END_TEST

/* The cable between leaves 1 and 6 draws little until an overloaded uplink is
 * left out.  Keeping it gives a load of 1.43. */
START_TEST(one_shortcut_does_not_hide_another)
{
    struct subnet subnet = {.options = {.vls = 8}};

    subnet_sweep(&subnet,
                 test_draw("44444444000000",
                           "0-10 0-8 1-10 1-8 2-11 2-10 2-9 3-11 3-9 3-10 4-10 "
                           "4-8 5-8 5-10 6-9 6-8 6-11 7-8 7-10 8-12 8-13 9-12 "
                           "9-13 10-12 10-13 11-12 11-13 6-1",
                           0));
    ck_assert_uint_gt(subnet.report.n_shortcuts, 1);
    ck_assert_double_le(subnet_quality(&subnet).load_over_bound, 1.1);
    subnet_free(&subnet);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_test(tests, one_shortcut_does_not_hide_another);
    tcase_add_loop_test(tests, a_large_tree_with_two_servers_is_even_on_one_vl,
                        1, 5);
    tcase_add_test(tests, plugging_in_a_shortcut_moves_no_entry);
    tcase_add_test(tests, a_shortcut_that_helps_is_used);
    tcase_add_loop_test(tests, more_vls_do_no_harm, 0, N_SITES);
    tcase_add_loop_test(tests, two_hosts_on_spines_do_no_harm, 0, N_SITES);
    tcase_add_loop_test(tests, hosts_that_boot_bit_by_bit_do_no_harm, 0,
                        N_SITES);
    tcase_add_loop_test(tests, a_cable_between_leaves_does_no_harm, 0, N_SITES);
    tcase_add_loop_test(tests, a_cable_to_the_wrong_spine_does_no_harm, 0,
                        N_SITES);
}
