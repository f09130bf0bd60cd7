/* Making room in layers that are packed tight. */
#include "base/util.h"
#include "subnet.h"
#include "support/fabrics.h"
#include "support/suite.h"

/* Shortest paths would need a fifth VL here. */
START_TEST(tight_layers_survive_a_cut)
{
    struct subnet subnet = {.options = {.max_sls = GL_N_SLS, .vls = 4}};
    uint64_t random = (uint64_t)_i;

    subnet_sweep(&subnet, test_generate(
                              0, "random:256x8,hosts=1,shuffle=1,seed=%d", _i));

    double peak = subnet.routing->peak_load;

    subnet_lose_random_cable(&subnet, &random);
    ck_assert_double_lt(subnet.report.stretch, 1.01);
    ck_assert_double_lt(subnet.routing->peak_load, 1.25 * peak);
    subnet_free(&subnet);
}
END_TEST

static const struct {
    const char *spec;
    unsigned vls;
    double stretch;
} spanned[] = {
    {"random:512x8,shuffle=1,seed=1", 8, 1},
    {"random:400x8,shuffle=1,seed=2", 5, 1.001},
};

START_TEST(spanned_layers_are_patched)
{
    struct subnet subnet = {
        .options = {.max_sls = GL_N_SLS, .vls = spanned[_i].vls}};
    uint64_t random = 1;

    subnet_sweep(&subnet, test_generate(0, "%s", spanned[_i].spec));
    ck_assert_double_le(subnet.report.stretch, spanned[_i].stretch);

    double peak = subnet.routing->peak_load;

    subnet_lose_random_cable(&subnet, &random);
    ck_assert(subnet.report.patched);
    ck_assert_uint_eq(subnet.n_sls_changed, 0);
    ck_assert_uint_lt(subnet.n_entries_changed, subnet.n_entries / 50);
    ck_assert_double_lt(subnet.routing->peak_load, 1.1 * peak);
    subnet_free(&subnet);
}
END_TEST

/* With the escape tree in one layer only, these lose their layers with a
 * switch. */
static const struct {
    const char *spec;
    unsigned vls;
} crowded[] = {
    {"random:128x5", 8},  {"random:260x6", 8}, {"random:420x8", 6},
    {"random:220x6", 15}, {"random:100x4", 8},
};

static void lose_switch(struct subnet *subnet, gl_switch_id sw)
{
    bool lost[512] = {0};

    lost[sw] = true;
    subnet_sweep_without(subnet, subnet->fabric,
                         &(struct gl_outage){.switches = lost});
}

START_TEST(a_crowded_layout_outlasts_a_lost_switch)
{
    struct subnet subnet = {
        .options = {.max_sls = GL_N_SLS, .vls = crowded[_i].vls}};

    subnet_sweep(&subnet, test_generate(0, "%s,shuffle=1", crowded[_i].spec));
    ck_assert_double_eq(subnet.report.stretch, 1);
    ck_assert_double_lt(subnet_quality(&subnet).load_over_bound, 1.35);
    lose_switch(&subnet, 9);
    ck_assert(subnet.report.patched);
    ck_assert_int_eq(subnet.routing->fold, GL_FOLD_NONE);
    ck_assert_uint_eq(subnet.n_sls_changed, 0);
    ck_assert_uint_lt(subnet.n_entries_changed, subnet.n_entries / 16);
    subnet_free(&subnet);
}
END_TEST

START_TEST(paths_are_shortest_wherever_they_fit_the_layers)
{
    static const char *const specs[] = {"random:32x3", "random:100x4",
                                        "torus:12x12,cut=6"};

    for (size_t i = 0; i < GL_COUNT(specs); i++)
        ck_assert_uint_eq(
            route_once((struct gl_route_options){.max_sls = GL_N_SLS, .vls = 8},
                       0, specs[i], _i, NULL)
                .longest_detour,
            0);
}
END_TEST

/* In one of these in 30, no neighbour's path can be forced for some switch. */
START_TEST(a_forced_path_may_move_other_switches)
{
    for (int seed = 1; seed <= 100; seed++) {
        struct subnet subnet = {.options = {.max_sls = GL_N_SLS, .vls = 8}};

        subnet_sweep(&subnet, test_generate(0, "random:40x4,seed=%d", seed));

        double peak = subnet.routing->peak_load;

        lose_switch(&subnet, 9);
        ck_assert_double_lt(subnet.routing->peak_load, 1.75 * peak);
        ck_assert_double_lt(subnet.report.stretch, 1.07);
        subnet_free(&subnet);
    }
}
END_TEST

/* In layers packed tight, one of these cuts in 15 moves a fifth of it all. */
START_TEST(spare_vls_leave_a_sparse_fabric_room_for_repairs)
{
    int n_upheavals = 0;

    for (int seed = 1; seed <= 40; seed++) {
        struct subnet subnet = {.options = {.max_sls = GL_N_SLS, .vls = 8}};
        uint64_t random = (uint64_t)seed;

        subnet_sweep(&subnet, test_generate(0, "random:40x4,seed=%d", seed));
        for (int cut = 0; cut < 2; cut++) {
            subnet_lose_random_cable(&subnet, &random);
            n_upheavals += subnet.n_entries_changed > subnet.n_entries / 8;
        }
        ck_assert_int_eq(subnet.routing->fold, GL_FOLD_NONE);
        subnet_free(&subnet);
    }
    ck_assert_int_le(n_upheavals, 1);
}
END_TEST

/* Eight VLs would do.  Evictions alone fight over a few turns here, and end
 * in escapes that double the peak. */
START_TEST(a_torus_on_four_vls_survives_a_cut)
{
    struct subnet subnet = {.options = {.max_sls = GL_N_SLS, .vls = 4}};
    uint64_t random = 1;

    subnet_sweep(&subnet, test_generate(0, "torus:6x6x6"));

    double peak = subnet.routing->peak_load;

    gl_random(&random);
    subnet_lose_random_cable(&subnet, &random);
    ck_assert_double_lt(subnet.report.stretch, 1.01);
    ck_assert_double_lt(subnet.routing->peak_load, 1.15 * peak);
    subnet_free(&subnet);
}
END_TEST

static const struct {
    const char *spec;
    int seed;
    unsigned vls;
    double stretch, load;
} tori[] = {
    {"torus:8x8x8,cut=10,dead=1", 9, 8, 1.002, 1.2},
    {"torus:8x8x8", 0, 4, 1.03, 1.3},
    /* Evicting before a deep search about doubles the detours here. */
    {"torus:20x20", 0, 2, 1.045, 2.1},
};

START_TEST(a_torus_short_of_vls_detours_little)
{
    struct gl_quality quality = route_once(
        (struct gl_route_options){.max_sls = GL_N_SLS, .vls = tori[_i].vls}, 0,
        tori[_i].spec, tori[_i].seed, NULL);

    ck_assert_double_lt(quality.stretch, tori[_i].stretch);
    ck_assert_double_lt(quality.load_over_bound, tori[_i].load);
}
END_TEST

START_TEST(further_layers_shorten_the_paths_of_the_first)
{
    struct gl_route_options options = {.max_sls = GL_N_SLS, .vls = 1};
    double on_one = route_once(options, 0, "random:100x6", 1, NULL).stretch;

    options.vls = 2;
    ck_assert_double_lt(
        route_once(options, 0, "random:100x6", 1, NULL).stretch - 1,
        (on_one - 1) / 2);
}
END_TEST

START_TEST(a_large_fabric_that_overflows_its_layers_folds_by_turn)
{
    struct subnet subnet = {.options = {.max_sls = GL_N_SLS, .vls = 8}};
    uint64_t random = 1;

    subnet_sweep(&subnet, test_generate(0, "random:1000x5,hosts=1"));
    ck_assert(subnet.routing->safe_on_any_sl);
    ck_assert_double_lt(subnet_quality(&subnet).load_over_bound, 2.5);
    subnet_lose_random_cable(&subnet, &random);
    ck_assert(subnet.report.patched);
    ck_assert_int_eq(subnet.routing->fold, GL_FOLD_BY_TURN);
    subnet_free(&subnet);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_loop_test(tests, tight_layers_survive_a_cut, 1, 3);
    tcase_add_loop_test(tests, spanned_layers_are_patched, 0,
                        GL_COUNT(spanned));
    tcase_add_loop_test(tests, a_crowded_layout_outlasts_a_lost_switch, 0,
                        GL_COUNT(crowded));
    tcase_add_loop_test(tests, paths_are_shortest_wherever_they_fit_the_layers,
                        1, 6);
    tcase_add_test(tests, a_forced_path_may_move_other_switches);
    tcase_add_test(tests, spare_vls_leave_a_sparse_fabric_room_for_repairs);
    tcase_add_test(tests,
                   a_large_fabric_that_overflows_its_layers_folds_by_turn);
    tcase_add_test(tests, further_layers_shorten_the_paths_of_the_first);
    tcase_add_test(tests, a_torus_on_four_vls_survives_a_cut);
    tcase_add_loop_test(tests, a_torus_short_of_vls_detours_little, 0,
                        GL_COUNT(tori));
}
