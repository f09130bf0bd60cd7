/* Quick repairs. */
#include "base/util.h"
#include "subnet.h"
#include "support/fabrics.h"
#include "support/suite.h"

enum { MOST_PARTS = 8192 };

static void lose_random_host(struct subnet *subnet, uint64_t *random)
{
    bool lost[MOST_PARTS] = {0};
    gl_end_id id;

    ck_assert_uint_le(subnet->fabric->n_ends, MOST_PARTS);
    do
        id = gl_random_below(random, subnet->fabric->n_ends);
    while (!subnet->fabric->ends[id].port);
    lost[id] = true;
    subnet_sweep_without(subnet, subnet->fabric,
                         &(struct gl_outage){.ends = lost});
}

/* A patch works out its figures from changes alone, so any slip adds up. */
static void check_figures(const struct subnet *subnet, bool has_trunks)
{
    struct gl_error err = {0};
    struct gl_quality quality;

    ck_assert(gl_measure(subnet->fabric, subnet->routing, GL_FIGURES_LOAD, 1,
                         &quality, NULL, &err));
    ck_assert_double_eq_tol(subnet->routing->stretch, quality.stretch, 1e-9);
    if (!has_trunks)
        ck_assert_double_eq_tol(subnet->routing->peak_load, quality.peak_load,
                                1e-3);
}

static const struct {
    const char *spec;
    struct gl_route_options options;
    unsigned lmc;
    bool has_trunks;
} cases[] = {
    {"torus:6x5x5", {.max_sls = GL_N_SLS, .vls = 8}, 0, false},
    {"torus:6x5x5",
     {.max_sls = GL_N_SLS, .vls = 2, .may_fold = true},
     0,
     false},
    {"torus:13x11",
     {.max_sls = GL_N_SLS, .vls = 15, .first_vl = 3, .classes = 2},
     0,
     false},
    {"mesh:6x5x5",
     {.max_sls = GL_N_SLS, .vls = 4, .multicast_sls = 3},
     1,
     false},
    {"torus:7x5,trunk=3", {.max_sls = GL_N_SLS, .vls = 8}, 1, true},
    {"hyperx:9x8", {.max_sls = GL_N_SLS, .vls = 8}, 2, false},
    {"dragonfly:6x4", {.max_sls = GL_N_SLS, .vls = 8}, 0, false},
    {"dragonfly:6x4", {.vls = 2, .max_sls = 1, .may_fold = true}, 0, false},
    {"fattree:6x3,hosts=6", {.max_sls = GL_N_SLS, .vls = 8}, 0, false},
    {"fattree:4x3,hosts=4,trunk=2", {.max_sls = GL_N_SLS, .vls = 1}, 1, true},
    {"random:140x6", {.max_sls = GL_N_SLS, .vls = 8}, 0, false},
    {"random:140x6", {.max_sls = GL_N_SLS, .vls = 1}, 0, false},
};

/* Every sweep is verified. */
START_TEST(patches_keep_the_sls_and_true_figures)
{
    enum { FAULTS = 8 };
    size_t number = (size_t)_i % GL_COUNT(cases);
    struct subnet subnet = {.options = cases[number].options};
    uint64_t random = (uint64_t)_i, n_changed = 0;
    int n_patched = 0;

    subnet_sweep(&subnet,
                 test_generate(cases[number].lmc, "%s,shuffle=1,seed=%d",
                               cases[number].spec, _i + 1));
    for (int fault = 0; fault < FAULTS; fault++) {
        if (fault % 4 == 2)
            lose_random_host(&subnet, &random);
        else
            subnet_lose_random_cable(&subnet, &random);
        ck_assert_uint_eq(subnet.n_sls_changed, 0);
        check_figures(&subnet, cases[number].has_trunks);
        n_patched += subnet.report.patched;
        n_changed += subnet.n_entries_changed;
    }
    ck_assert_uint_lt(n_changed / FAULTS, subnet.n_entries / 25);
    ck_assert_int_ge(n_patched, FAULTS / 2);
    subnet_free(&subnet);
}
END_TEST

START_TEST(a_lost_host_is_patched_with_no_change)
{
    struct subnet subnet = {.options = {.max_sls = GL_N_SLS, .vls = 8}};
    uint64_t random = (uint64_t)_i;

    subnet_sweep(&subnet, test_generate((unsigned)_i, "fattree:4x3,hosts=4"));
    lose_random_host(&subnet, &random);
    ck_assert(subnet.report.patched);
    ck_assert_uint_eq(subnet.n_entries_changed, 0);
    subnet_free(&subnet);
}
END_TEST

/* The traffic of the lost cable alone would add a quarter or more. */
START_TEST(a_patch_relieves_the_cables_beside_the_lost_one)
{
    struct subnet subnet = {.options = {.max_sls = GL_N_SLS, .vls = 8}};

    subnet_sweep(&subnet, test_generate(0, "torus:7x7x7,hosts=2"));

    double peak = subnet.routing->peak_load;

    subnet_lose_cable(&subnet, subnet.fabric->first_out[171] + (unsigned)_i);
    ck_assert(subnet.report.patched);
    ck_assert_double_lt(subnet_quality(&subnet).peak_load, 1.15 * peak);
    subnet_free(&subnet);
}
END_TEST

/* A patch alone doubles the peak after about one cut in thirty. */
START_TEST(no_cable_of_a_hyperx_leaves_a_hot_spot)
{
    struct gl_fabric *whole =
        test_generate(0, "hyperx:12x8,hosts=4,shuffle=1,seed=10");
    uint64_t random = 10;

    for (int trial = 0; trial < 24; trial++) {
        struct subnet subnet = {.options = {.max_sls = GL_N_SLS, .vls = 8}};

        subnet_sweep_without(&subnet, whole, NULL);

        double peak = subnet.routing->peak_load;

        subnet_lose_random_cable(&subnet, &random);
        ck_assert_double_lt(subnet.routing->peak_load, 1.6 * peak);
        subnet_free(&subnet);
    }
    gl_fabric_free(whole);
}
END_TEST

START_TEST(a_slowed_cable_is_relieved)
{
    struct subnet subnet = {.options = {.max_sls = GL_N_SLS, .vls = 8}};
    struct gl_error err = {0};

    subnet_sweep(&subnet, test_generate(0, "fattree:6x2,hosts=6"));

    double peak = subnet.routing->peak_load;
    struct gl_fabric *fabric =
        gl_fabric_without(subnet.fabric, &(struct gl_outage){0}, &err);
    struct gl_channel *slow = &fabric->channels[0];

    slow->rate = fabric->channels[slow->reverse].rate /= 4;
    subnet_sweep(&subnet, fabric);
    ck_assert(subnet.report.patched);
    ck_assert_double_lt(subnet_quality(&subnet).peak_load, 1.3 * peak);
    subnet_free(&subnet);
}
END_TEST

/* Of two parallel cables one is left, with one end in the other's port. */
START_TEST(a_replugged_cable_is_not_taken_for_the_old_one)
{
    struct gl_switch_spec switches[] = {{1, 4}, {2, 4}, {3, 4}};
    struct gl_link_spec links[] = {
        {{2, 3}, {3, 1}, 8000}, {{1, 2}, {1, 1}, 8000}, {{1, 2}, {2, 2}, 8000}};
    struct gl_end_spec ends[] = {
        {1, 1, 1, 1, 0, false}, {2, 2, 2, 1, 0, false}, {3, 3, 3, 1, 0, false},
        {4, 1, 4, 1, 4, false}, {5, 2, 5, 1, 4, false}, {6, 3, 6, 1, 4, false}};
    struct gl_fabric_spec spec = {switches, links, ends, 3, 3, 6};
    struct subnet subnet = {.options = {.max_sls = GL_N_SLS, .vls = 8}};
    struct gl_error err = {0};

    subnet_sweep(&subnet, gl_fabric_create(&spec, &err));
    links[1].port[1] = 2;
    spec.n_links--;
    subnet_sweep(&subnet, gl_fabric_create(&spec, &err));
    check_figures(&subnet, false);
    subnet_free(&subnet);
}
END_TEST

/* As when a master has shared its SLs with this one. */
START_TEST(the_history_outranks_the_last_routing)
{
    struct subnet subnet = {.options = {.max_sls = GL_N_SLS, .vls = 8}};

    subnet_sweep(&subnet, test_generate(0, "torus:6x5x5"));

    uint8_t *sls = subnet.history->sls;

    sls[1] = sls[subnet.history->n_switches] = sls[1] ^ 1;
    subnet_lose_cable(&subnet, 400);
    ck_assert_uint_eq(subnet.n_sls_changed, 0);
    subnet_free(&subnet);
}
END_TEST

/* Moving the leaf that holds the down-up turns would change a sixth of the
 * entries.
 */
START_TEST(no_cable_of_a_tree_moves_many_entries)
{
    struct subnet subnet = {.options = {.max_sls = GL_N_SLS, .vls = 8}};
    uint64_t random = (uint64_t)_i;

    subnet_sweep(&subnet,
                 test_generate(0, "fattree:8x3,hosts=4,shuffle=1,seed=%d", _i));
    for (int cut = 0; cut < 4; cut++) {
        subnet_lose_random_cable(&subnet, &random);
        ck_assert_uint_lt(subnet.n_entries_changed, subnet.n_entries / 25);
    }
    subnet_free(&subnet);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_loop_test(tests, patches_keep_the_sls_and_true_figures, 0,
                        2 * GL_COUNT(cases));
    tcase_add_loop_test(tests, a_lost_host_is_patched_with_no_change, 0, 3);
    tcase_add_loop_test(tests, a_patch_relieves_the_cables_beside_the_lost_one,
                        0, 6);
    tcase_add_test(tests, no_cable_of_a_hyperx_leaves_a_hot_spot);
    tcase_add_test(tests, a_slowed_cable_is_relieved);
    tcase_add_test(tests, a_replugged_cable_is_not_taken_for_the_old_one);
    tcase_add_test(tests, the_history_outranks_the_last_routing);
    tcase_add_loop_test(tests, no_cable_of_a_tree_moves_many_entries, 1, 7);
}
