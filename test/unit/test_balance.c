/* Load, shift traffic and LMC diversity of fresh layouts. */
#include "base/util.h"
#include "subnet.h"
#include "support/fabrics.h"
#include "support/oracle.h"
#include "support/suite.h"

static const struct gl_route_options eight_vls = {.max_sls = GL_N_SLS,
                                                  .vls = 8};

static const struct {
    const char *spec;
    double most_load;
} loads[] = {
    {"torus:8x8", 1.001},
    {"torus:6x6x6", 1.001},
    {"torus:10x10", 1.05},
    {"torus:12x12", 1.06},
    {"torus:4x4x4", 1.001},
    {"torus:6x6,trunk=3,hosts=12", 1.06},
    {"fattree:4x3,hosts=4", 1.001},
    {"fattree:8x3,hosts=4", 1.1},
    {"fattree:8x2,hosts=8,slow=6", 1.15},
    {"fattree:6x3,hosts=6,cut=5", 1.25},
    {"slimfly:5", 1.001},
    {"random:128x8,hosts=4", 1.4},
};

START_TEST(peak_load_is_near_the_bound)
{
    ck_assert_double_le(
        route_once(eight_vls, 0, loads[_i].spec, 1, NULL).load_over_bound,
        loads[_i].most_load);
}
END_TEST

START_TEST(shift_traffic_never_collides_on_a_whole_fat_tree)
{
    static const char *const specs[] = {
        "fattree:3x3,hosts=3", "fattree:6x3,hosts=6", "fattree:8x2,hosts=8",
        "fattree:2x4,hosts=2", "fattree:4x2,hosts=8,trunk=2"};

    ck_assert_double_eq(route_once(eight_vls, 0, specs[_i], 0, NULL).shift, 1);
}
END_TEST

START_TEST(parallel_cables_carry_traffic_by_their_rates)
{
    struct subnet subnet = {.options = eight_vls};
    struct gl_error err = {0};
    struct gl_quality quality;
    double load[4];

    subnet_sweep(&subnet, test_draw("88", "0-1@8000 0-1@24000", 0));
    ck_assert(gl_measure(subnet.fabric, subnet.routing, GL_FIGURES_LOAD, 1,
                         &quality, load, &err));
    ck_assert_double_eq(load[0], 16);
    ck_assert_double_eq(load[1], 48);
    subnet_free(&subnet);
}
END_TEST

START_TEST(aggregation_nodes_leave_a_tree_balanced_on_one_sl)
{
    struct subnet subnet = {.options = eight_vls};

    subnet_sweep(&subnet, test_draw("4444111",
                                    "0-4 0-5 0-6 1-4 1-5 1-6 "
                                    "2-4 2-5 2-6 3-4 3-5 3-6",
                                    0));
    ck_assert_str_eq(subnet.report.plan, "tree");
    ck_assert(subnet.routing->safe_on_any_sl);
    ck_assert_uint_eq(subnet_quality(&subnet).longest_detour, 0);
    subnet_free(&subnet);
}
END_TEST

static const struct {
    const char *spec;
    unsigned lmc;
    double least_share;
} diverse[] = {
    {"mesh:6x6", 1, 1},
    {"mesh:4x4x3", 2, 1},
    {"torus:8x8", 2, 0.95},
    {"hyperx:6x5", 1, 1},
    {"fattree:4x3,hosts=4", 2, 1},
    {"fattree:4x3,cut=5", 2, 0.95},
    {"dragonfly:4x2", 2, 0.95},
    {"random:48x5", 2, 0.95},
    {"hypercube:5", 2, 0.85},
    {"torus:5x3,hosts=1", 7, 0.95},
};

START_TEST(lmc_lids_take_disjoint_shortest_paths)
{
    struct gl_quality quality =
        route_once(eight_vls, diverse[_i].lmc, diverse[_i].spec, 1, NULL);

    ck_assert_uint_eq(quality.longest_detour, 0);
    ck_assert_double_ge(quality.disjoint_of_possible, diverse[_i].least_share);
}
END_TEST

START_TEST(base_lids_are_balanced_on_their_own)
{
    static const char *const specs[] = {"torus:8x8,hosts=4",
                                        "fattree:8x2,hosts=8"};

    ck_assert_double_le(
        route_once(eight_vls, 2, specs[_i], 1, NULL).base_load_over_bound,
        1.15);
}
END_TEST

START_TEST(lids_spread_over_neighbours_before_cables)
{
    struct subnet subnet = {.options = eight_vls};

    subnet_sweep(&subnet, test_generate(2, "fattree:4x2,trunk=2,shuffle=1"));

    const struct gl_fabric *fabric = subnet.fabric;

    for (const struct gl_end *to = fabric->ends;
         to < fabric->ends + fabric->n_ends; to++) {
        for (gl_switch_id sw = 0; to->port && sw < fabric->n_switches; sw++) {
            unsigned spines = 0;

            if (sw == to->sw || !fabric->switches[sw].n_hosts)
                continue;
            for (unsigned offset = 0; offset < to->n_lids; offset++) {
                uint8_t port =
                    gl_ports_to(subnet.routing, to->first_row + offset)[sw];

                spines |=
                    1U << fabric->channels[gl_channel_at(fabric, sw, port)].to;
            }
            ck_assert_int_eq(__builtin_popcount(spines), 4);
        }
    }
    subnet_free(&subnet);
}
END_TEST

START_TEST(lids_take_both_ways_round_a_ring_of_trunks)
{
    struct subnet subnet = {
        .options = {.max_sls = _i % 2 ? GL_N_SLS : 0, .vls = 8}};

    subnet_sweep(&subnet,
                 test_generate(1, "torus:4,trunk=%d,hosts=1", 2 + _i / 2));

    const struct gl_fabric *fabric = subnet.fabric;

    for (const struct gl_end *to = fabric->ends;
         to < fabric->ends + fabric->n_ends; to++) {
        gl_switch_id opposite = (to->sw + 2) % 4, next[2] = {0, 1};

        for (unsigned offset = 0; to->port && offset < 2; offset++)
            next[offset] =
                fabric
                    ->channels[gl_channel_at(
                        fabric, opposite,
                        gl_ports_to(subnet.routing,
                                    to->first_row + offset)[opposite])]
                    .to;
        ck_assert_uint_ne(next[0], next[1]);
    }
    ck_assert_double_eq(subnet_quality(&subnet).disjoint, 1);
    subnet_free(&subnet);
}
END_TEST

START_TEST(lids_share_no_cable_of_a_trunk_that_has_enough)
{
    struct gl_quality quality =
        route_once(eight_vls, 2, "torus:4,trunk=4", 0, NULL);

    ck_assert_double_eq(quality.paths, 4);
}
END_TEST

START_TEST(detours_give_a_second_path_but_never_to_base_lids)
{
    struct subnet subnet = {
        .options = {.max_sls = GL_N_SLS, .vls = 8, .detours = true}};
    uint32_t hops[50];

    ck_assert_double_eq(route_once(eight_vls, 1, "slimfly:5", 1, NULL).disjoint,
                        0);
    subnet_sweep(&subnet, test_generate(1, "slimfly:5,shuffle=1"));

    struct gl_quality quality = subnet_quality(&subnet);
    const struct gl_fabric *fabric = subnet.fabric;

    ck_assert_double_ge(quality.disjoint, 0.7);
    ck_assert_uint_eq(quality.longest_detour, 1);
    for (gl_end_id id = 0; id < fabric->n_ends; id++) {
        test_distances(fabric, fabric->ends[id].sw, hops);
        for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++)
            ck_assert(test_oracle_route(fabric, subnet.routing, sw,
                                        fabric->ends[id].lid,
                                        NULL) == hops[sw]);
    }
    subnet_free(&subnet);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_loop_test(tests, peak_load_is_near_the_bound, 0, GL_COUNT(loads));
    tcase_add_loop_test(tests, shift_traffic_never_collides_on_a_whole_fat_tree,
                        0, 5);
    tcase_add_test(tests, parallel_cables_carry_traffic_by_their_rates);
    tcase_add_test(tests, aggregation_nodes_leave_a_tree_balanced_on_one_sl);
    tcase_add_loop_test(tests, lmc_lids_take_disjoint_shortest_paths, 0,
                        GL_COUNT(diverse));
    tcase_add_loop_test(tests, base_lids_are_balanced_on_their_own, 0, 2);
    tcase_add_test(tests, lids_spread_over_neighbours_before_cables);
    tcase_add_loop_test(tests, lids_take_both_ways_round_a_ring_of_trunks, 0,
                        4);
    tcase_add_test(tests, lids_share_no_cable_of_a_trunk_that_has_enough);
    tcase_add_test(tests, detours_give_a_second_path_but_never_to_base_lids);
}
