/* The default: routes that are safe whichever SL a packet carries. */
#include "base/util.h"
#include "subnet.h"
#include "support/fabrics.h"
#include "support/oracle.h"
#include "support/suite.h"

static void assert_safe_on_every_sl(const struct subnet *subnet)
{
    ck_assert(subnet->routing->safe_on_any_sl);
    for (unsigned sl = 0; sl < GL_N_SLS; sl += 5)
        ck_assert(test_oracle_safe_on_sl(subnet->fabric, subnet->routing, sl));
}

static const struct {
    const char *spec;
    unsigned vls;
    double stretch, load;
} layouts[] = {
    {"torus:12x12,hosts=2,trunk=2", 2, 1, 1.06},
    {"torus:7x7,hosts=6,trunk=3", 2, 1, 1.06},
    {"torus:7x7x7,hosts=2,trunk=2", 2, 1, 1.06},
    {"torus:6x6x6", 2, 1, 1.001},
    {"torus:8x8", 8, 1.01, 1.07},
    {"torus:12x12", 8, 1.03, 1.2},
    {"hyperx:8x6,cut=5", 2, 1, 1.6},
    {"slimfly:5", 2, 1, 1.001},
    {"dragonfly:6x3", 8, 1.002, 1.15},
    {"dragonfly:10x6,hosts=1", 8, 1.002, 1.25},
    {"random:100x6", 8, 1.03, 1.15},
};

START_TEST(lanes_keep_paths_short_and_even)
{
    struct subnet subnet = {.options = {.vls = layouts[_i].vls}};

    subnet_sweep(&subnet, test_generate(0, "%s,shuffle=1", layouts[_i].spec));
    assert_safe_on_every_sl(&subnet);
    ck_assert_double_le(subnet.report.stretch, layouts[_i].stretch);
    ck_assert_double_le(subnet_quality(&subnet).load_over_bound,
                        layouts[_i].load);
    subnet_free(&subnet);
}
END_TEST

START_TEST(base_lids_share_out_the_cables_of_a_trunked_torus)
{
    struct gl_quality quality =
        route_once((struct gl_route_options){.vls = 8}, (unsigned)_i,
                   "torus:12x12,trunk=2,hosts=4", 1, NULL);

    ck_assert_double_le(quality.base_load_over_bound, 1.1);
    ck_assert_double_le(quality.load_over_bound, 1.1);
    ck_assert_double_eq(quality.disjoint_of_possible, 1);
}
END_TEST

START_TEST(a_trunked_torus_has_disjoint_paths_and_survives_cuts)
{
    struct subnet subnet = {.options = {.vls = 2}};
    uint64_t random = (uint64_t)_i;

    subnet_sweep(&subnet,
                 test_generate(1, "torus:8x7,trunk=2,shuffle=1,seed=%d", _i));
    ck_assert_double_ge(subnet_quality(&subnet).disjoint_of_possible, 0.9);
    for (int cut = 0; cut < 4; cut++) {
        subnet_lose_random_cable(&subnet, &random);
        assert_safe_on_every_sl(&subnet);
        ck_assert_double_le(subnet.report.stretch, 1.1);
    }
    subnet_free(&subnet);
}
END_TEST

/* Two leaves share no spine, so their hosts need a down-up turn. */
START_TEST(a_tree_with_a_down_up_turn_keeps_shortest_paths)
{
    struct subnet subnet = {.options = {.vls = 8}};

    subnet_sweep(&subnet, test_draw("222222000",
                                    "0-6 1-7 2-6 2-7 3-7 3-8 4-6 4-8 5-8", 0));
    assert_safe_on_every_sl(&subnet);
    ck_assert_double_eq(subnet.report.stretch, 1);
    subnet_free(&subnet);
}
END_TEST

START_TEST(pairs_spread_over_spare_vls_and_keep_their_sls)
{
    struct subnet subnet = {.options = {.vls = 8, .may_spread = true}};
    uint64_t random = 1;

    subnet_sweep(&subnet, test_generate(0, "torus:8x8,trunk=2,shuffle=1"));
    ck_assert_int_gt(__builtin_popcount(subnet_quality(&subnet).sls), 1);
    for (int step = 0; step < 4; step++) {
        if (step % 2)
            subnet_restart_on_same_fabric(&subnet);
        else
            subnet_lose_random_cable(&subnet, &random);
        ck_assert_uint_eq(subnet.n_sls_changed, 0);
        ck_assert_ptr_null(
            test_oracle_objection(subnet.fabric, subnet.routing));
        assert_safe_on_every_sl(&subnet);
    }
    subnet_free(&subnet);
}
END_TEST

static void assert_same_lanes(const struct subnet *whole,
                              const struct subnet *now)
{
    const struct gl_fabric *fabric = now->fabric;

    for (gl_channel_id in = 0; in < fabric->n_channels; in++) {
        const struct gl_channel *from = &fabric->channels[in];

        GL_FOR_EACH_OUT_CHANNEL (out, fabric, from->to) {
            unsigned port = fabric->channels[out].from_port;

            ck_assert(gl_sl2vl_at(whole->fabric, whole->routing, from->to,
                                  from->to_port, port) ==
                      gl_sl2vl_at(fabric, now->routing, from->to, from->to_port,
                                  port));
        }
    }
}

/* A table that changes under traffic cannot be staged like forwarding. */
START_TEST(cuts_restarts_and_returns_change_no_lane)
{
    static const char *const specs[] = {"torus:8x8", "torus:4x4x4",
                                        "torus:7x7,trunk=2", "dragonfly:4x2",
                                        "random:48x5"};
    struct subnet whole = {.options = {.vls = 8, .may_spread = true}};
    struct subnet now = whole;
    uint64_t random = (uint64_t)_i;

    subnet_sweep(&whole, test_generate(0, "%s,shuffle=1", specs[_i]));
    subnet_sweep_without(&now, whole.fabric, NULL);
    for (int cut = 0; cut < 2; cut++) {
        subnet_lose_random_cable(&now, &random);
        assert_same_lanes(&whole, &now);
    }
    subnet_restart_on_same_fabric(&now);
    assert_same_lanes(&whole, &now);
    subnet_sweep_without(&now, whole.fabric, NULL);
    assert_same_lanes(&whole, &now);
    subnet_free(&now);
    subnet_free(&whole);
}
END_TEST

START_TEST(the_sites_classes_of_sls_share_no_vl)
{
    /* SLs 0 to 3 are in class 0, SL 4 is discarded, the rest are in class 1. */
    struct subnet subnet = {
        .options = {.vls = 8, .classes = 2, .class_of_sl = 0x11111111111f0000}};
    unsigned vls[3] = {0};

    subnet_sweep(&subnet, test_generate(0, "torus:7x7,shuffle=1"));
    for (gl_channel_id in = 0; in < subnet.fabric->n_channels; in++) {
        const struct gl_channel *from = &subnet.fabric->channels[in];

        GL_FOR_EACH_OUT_CHANNEL (out, subnet.fabric, from->to) {
            gl_sl2vl table = gl_sl2vl_at(
                subnet.fabric, subnet.routing, from->to, from->to_port,
                subnet.fabric->channels[out].from_port);

            for (unsigned sl = 0; sl < GL_N_SLS; sl++)
                vls[sl == 4 ? 2 : sl > 4] |= 1U << gl_vl_of(table, sl);
        }
    }
    ck_assert_uint_eq(vls[0] & vls[1], 0);
    ck_assert_uint_eq(vls[2], 1U << GL_DROP_VL);
    ck_assert_int_gt(__builtin_popcount(vls[0]), 1);
    subnet_free(&subnet);
}
END_TEST

/* Every sweep is verified. */
START_TEST(no_storm_makes_an_sl_unsafe_or_changes_one)
{
    static const char *const specs[] = {
        "torus:7x7",     "torus:7x4,trunk=2", "mesh:4x4x3", "fattree:3x3",
        "dragonfly:3x2", "random:30x4",       "hyperx:5x4"};
    static const unsigned vls[] = {8, 2, 4, 1, 15};
    struct subnet subnet = {
        .options = {.vls = vls[_i % 5], .may_spread = _i % 2}};
    struct gl_fabric *whole = test_generate(
        _i % 3 == 2, "%s,hosts=1,shuffle=1,seed=%d", specs[_i % 7], _i);
    bool dead[64] = {0}, cut[512] = {0};
    uint64_t random = (uint64_t)_i;

    for (int step = 0; step < 30; step++) {
        subnet_sweep_without(&subnet, whole,
                             &(struct gl_outage){dead, cut, NULL});
        ck_assert(subnet.routing->safe_on_any_sl);
        ck_assert_uint_eq(subnet.n_sls_changed, 0);
        if (step % 9 == 4)
            subnet_restart(&subnet);
        if (step % 5 == 3)
            dead[1 + gl_random_below(&random, 5)] ^= true;
        else
            cut[(size_t)gl_random_below(&random, 12) *
                (whole->n_channels / 12)] ^= true;
    }
    assert_safe_on_every_sl(&subnet);
    subnet_free(&subnet);
    gl_fabric_free(whole);
}
END_TEST

START_TEST(a_torus_has_second_paths_and_even_base_lids)
{
    struct gl_quality quality = route_once((struct gl_route_options){.vls = 8},
                                           2, "torus:8x8", _i, NULL);

    ck_assert_double_ge(quality.disjoint_of_possible, 0.9);
    ck_assert_double_le(quality.base_load_over_bound, 1.1);
    ck_assert_double_le(quality.stretch, 1.08);
}
END_TEST

/* Left to themselves, some detours here take 64 to 66 hops. */
START_TEST(detours_stay_within_the_sas_reach)
{
    static const char *const specs[] = {"torus:64x5,cut=8", "mesh:52x8,cut=20"};
    struct subnet subnet = {.options = {.vls = 1}};
    uint64_t random = 1;

    subnet_sweep(&subnet, test_generate(0, "%s,shuffle=1", specs[_i]));
    for (int cut = 0; cut < 2; cut++) {
        ck_assert_uint_le(subnet.verdict.longest_path, GL_MAX_PATH_HOPS);
        subnet_lose_random_cable(&subnet, &random);
    }
    ck_assert_uint_le(subnet.verdict.longest_path, GL_MAX_PATH_HOPS);
    subnet_free(&subnet);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_loop_test(
        tests, base_lids_share_out_the_cables_of_a_trunked_torus, 1, 3);
    tcase_add_loop_test(tests, lanes_keep_paths_short_and_even, 0,
                        GL_COUNT(layouts));
    tcase_add_loop_test(
        tests, a_trunked_torus_has_disjoint_paths_and_survives_cuts, 1, 4);
    tcase_add_test(tests, a_tree_with_a_down_up_turn_keeps_shortest_paths);
    tcase_add_test(tests, pairs_spread_over_spare_vls_and_keep_their_sls);
    tcase_add_loop_test(tests, cuts_restarts_and_returns_change_no_lane, 0, 5);
    tcase_add_loop_test(tests, a_torus_has_second_paths_and_even_base_lids, 1,
                        4);
    tcase_add_loop_test(tests, detours_stay_within_the_sas_reach, 0, 2);
    tcase_add_test(tests, the_sites_classes_of_sls_share_no_vl);
    tcase_add_loop_test(tests, no_storm_makes_an_sl_unsafe_or_changes_one, 0,
                        35);
}
