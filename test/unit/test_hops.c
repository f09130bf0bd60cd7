#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "shape/hops.h"
#include "support/allocation.h"
#include "support/fabrics.h"
#include "support/suite.h"

/* Sizes on both sides of a batch and of a word. */
static const char *const specs[] = {
    "mesh:2",
    "torus:63",
    "random:64x3",
    "random:65x6",
    "mesh:16x16",
    "random:257x4",
    "torus:300",
    "torus:6x6,trunk=3,cut=30",
    "fattree:6x3",
    "random:700x14",
    "torus:9x8x8,cut=90,dead=5",
};

static struct gl_hops *
check_against_plain_search(const struct gl_fabric *fabric, unsigned threads)
{
    struct gl_error err = {0};
    struct gl_hops *hops = gl_hops_create(fabric, threads, &err);
    uint32_t *expected = calloc(fabric->n_switches, sizeof(*expected));
    uint32_t n_wrong = 0, n_islands = 0, diameter = 0;

    ck_assert_msg(hops && expected, "%s", err.message);
    for (gl_switch_id to = 0; to < fabric->n_switches; to++) {
        bool first_of_island = true;

        test_distances(fabric, to, expected);
        for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++) {
            n_wrong +=
                gl_hops_to(hops, to)[sw] != GL_MIN(expected[sw], GL_NO_HOPS);
            if (expected[sw] != GL_NONE) {
                diameter = GL_MAX(diameter, expected[sw]);
                first_of_island &= sw >= to;
            }
        }
        n_islands += first_of_island;
    }
    free(expected);
    ck_assert_uint_eq(n_wrong, 0);
    ck_assert_uint_eq(hops->diameter, diameter);
    ck_assert_uint_eq(hops->n_islands, n_islands);
    return hops;
}

START_TEST(hops_equal_a_plain_search)
{
    struct gl_fabric *fabric =
        test_generate(0, "%s,shuffle=1,seed=%d", specs[_i], _i + 1);

    gl_hops_free(check_against_plain_search(fabric, 1));
    gl_hops_free(check_against_plain_search(fabric, 3));
    gl_fabric_free(fabric);
}
END_TEST

START_TEST(islands_have_no_hops_between_them)
{
    struct gl_error err = {0};
    struct gl_fabric *whole = test_generate(0, "torus:18x18,shuffle=1");
    bool *cut = calloc(whole->n_channels, sizeof(*cut));
    uint64_t seed = (uint64_t)_i;

    ck_assert_ptr_nonnull(cut);
    for (gl_channel_id ch = 0; ch < whole->n_channels; ch++)
        cut[ch] = gl_random_below(&seed, 3) == 0;

    struct gl_fabric *fabric =
        gl_fabric_without(whole, &(struct gl_outage){.channels = cut}, &err);
    struct gl_hops *hops = check_against_plain_search(fabric, 2);

    ck_assert_uint_gt(hops->n_islands, 1);
    free(cut);
    gl_hops_free(hops);
    gl_fabric_free(fabric);
    gl_fabric_free(whole);
}
END_TEST

START_TEST(paths_may_have_253_hops_and_no_more)
{
    struct gl_error err = {0};
    struct gl_fabric *longest = test_generate(0, "mesh:254");
    struct gl_fabric *too_long = test_generate(0, "mesh:%d", _i ? 900 : 255);

    gl_hops_free(check_against_plain_search(longest, 1));
    ck_assert_ptr_null(gl_hops_create(too_long, 1, &err));
    ck_assert_int_eq(err.status, GL_UNROUTABLE);
    ck_assert_ptr_nonnull(strstr(err.message, "253 hops"));
    gl_fabric_free(longest);
    gl_fabric_free(too_long);
}
END_TEST

static bool measure(void *fabric, struct gl_error *err)
{
    struct gl_hops *hops = gl_hops_create(fabric, 1, err);
    bool created = hops != NULL;

    gl_hops_free(hops);
    return created;
}

START_TEST(any_allocation_may_fail)
{
    struct gl_fabric *fabric = test_generate(0, "torus:5x5");

    ck_assert_uint_eq(test_fail_each_allocation(measure, fabric), 0);
    gl_fabric_free(fabric);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_loop_test(tests, hops_equal_a_plain_search, 0, GL_COUNT(specs));
    tcase_add_loop_test(tests, islands_have_no_hops_between_them, 0, 3);
    tcase_add_loop_test(tests, paths_may_have_253_hops_and_no_more, 0, 2);
    tcase_add_test(tests, any_allocation_may_fail);
}
