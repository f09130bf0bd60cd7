/* SLs folded onto fewer VLs, and service classes. */
#include <string.h>

#include "base/util.h"
#include "subnet.h"
#include "support/fabrics.h"
#include "support/oracle.h"
#include "support/suite.h"

static const char *const tori[] = {"torus:8x8", "torus:6x6x6", "torus:7x5x4",
                                   "torus:5x5x5x5,hosts=1"};

START_TEST(tori_keep_shortest_paths_on_two_vls)
{
    struct gl_route_report report;
    struct gl_quality folded = route_once(
        (struct gl_route_options){
            .max_sls = GL_N_SLS, .vls = 2, .may_fold = true},
        0, tori[_i], 1, &report);

    ck_assert_uint_eq(folded.longest_detour, 0);
    ck_assert_uint_eq(folded.vls, 3);
    ck_assert_uint_eq(report.n_vls, 2);
}
END_TEST

START_TEST(without_folding_the_report_says_what_it_would_gain)
{
    struct gl_route_report report;

    route_once((struct gl_route_options){.max_sls = GL_N_SLS, .vls = 2}, 0,
               "torus:7x7", 1, &report);
    ck_assert_double_gt(report.stretch, 1);
    ck_assert_uint_eq(report.folded_vls_for_shortest, 2);
}
END_TEST

static const struct {
    const char *spec;
    double most_stretch;
} on_one_sl[] = {
    {"slimfly:5", 1},        {"hyperx:8x6,cut=10", 1},
    {"dragonfly:4x2", 1.01}, {"fattree:4x2,cut=6", 1.01},
    {"random:64x6", 1.03},   {"torus:8x8", 1.04},
};

START_TEST(one_sl_keeps_short_paths_on_two_vls)
{
    struct subnet subnet = {
        .options = {.vls = 2, .max_sls = 1, .may_fold = true}};

    subnet_sweep(&subnet,
                 test_generate(0, "%s,hosts=1,shuffle=1", on_one_sl[_i].spec));
    ck_assert_double_le(subnet.report.stretch, on_one_sl[_i].most_stretch);
    ck_assert(subnet.routing->safe_on_any_sl);
    ck_assert(test_oracle_safe_on_sl(subnet.fabric, subnet.routing, 0));
    ck_assert(test_oracle_safe_on_sl(subnet.fabric, subnet.routing, 11));
    subnet_free(&subnet);
}
END_TEST

static void assert_same_sl2vl(const struct subnet *a, const struct subnet *b)
{
    const struct gl_fabric *fabric = b->fabric;

    for (gl_channel_id in = 0; in < fabric->n_channels; in++) {
        const struct gl_channel *from = &fabric->channels[in];

        GL_FOR_EACH_OUT_CHANNEL (out, fabric, from->to) {
            unsigned port = fabric->channels[out].from_port;

            ck_assert(
                gl_sl2vl_at(a->fabric, a->routing, from->to, from->to_port,
                            port) ==
                gl_sl2vl_at(fabric, b->routing, from->to, from->to_port, port));
        }
    }
}

/* The cuts leave an arc of one ring on its own, which needs turns out of
 * dimension order. */
START_TEST(two_cuts_in_a_ring_change_no_sl_and_no_sl2vl_entry)
{
    struct subnet whole = {
        .options = {.vls = 2, .may_fold = true, .max_sls = _i ? 0 : GL_N_SLS}};
    struct subnet cut = whole;
    bool lost[6 * 6 * 4] = {0};

    subnet_sweep(&whole, test_generate(0, "torus:6x6"));
    subnet_sweep_without(&cut, whole.fabric, NULL);
    for (gl_switch_id sw = 7; sw <= 9; sw += 2) {
        lost[test_channel(whole.fabric, sw, sw + 1)] = true;
        subnet_sweep_without(&cut, whole.fabric,
                             &(struct gl_outage){.channels = lost});
        ck_assert_uint_eq(cut.n_sls_changed, 0);
        ck_assert_int_eq(cut.routing->fold,
                         _i ? GL_FOLD_BY_TURN : GL_FOLD_BY_AXIS);
        assert_same_sl2vl(&whole, &cut);
    }
    ck_assert_double_le(cut.report.stretch, 1.05);
    ck_assert_ptr_null(test_oracle_objection(cut.fabric, cut.routing));
    subnet_free(&cut);
    subnet_free(&whole);
}
END_TEST

START_TEST(pairs_keep_their_sls_when_routes_become_safe_on_any)
{
    struct subnet subnet = {.options = {.vls = 8, .max_sls = GL_N_SLS}};
    uint64_t random = 1;

    subnet_sweep(&subnet, test_generate(0, "torus:6x6"));
    ck_assert(!subnet.verdict.safe_on_sl0);
    subnet.options.max_sls = 0;
    subnet_restart(&subnet);
    subnet_sweep(&subnet, test_generate(0, "torus:6x6"));
    for (int sweep = 0; sweep < 3; sweep++) {
        ck_assert_uint_eq(subnet.n_sls_changed, 0);
        ck_assert(subnet.routing->safe_on_any_sl);
        ck_assert_ptr_null(
            test_oracle_objection(subnet.fabric, subnet.routing));
        subnet_lose_random_cable(&subnet, &random);
    }
    subnet_free(&subnet);
}
END_TEST

START_TEST(classes_share_no_vl)
{
    struct subnet subnet = {.options = {.max_sls = GL_N_SLS,
                                        .vls = _i ? 4 : 8,
                                        .classes = 2,
                                        .may_fold = _i}};
    unsigned vls[2] = {0};

    subnet_sweep(&subnet, test_generate(0, "torus:6x5,shuffle=1"));
    ck_assert_uint_eq(subnet.routing->n_classes, 2);
    ck_assert_double_eq(subnet.report.stretch, 1);
    for (gl_channel_id ch = 0; ch < subnet.fabric->n_channels; ch++) {
        const struct gl_channel *channel = &subnet.fabric->channels[ch];

        for (unsigned sl = 0; sl < GL_N_SLS; sl++)
            vls[sl % 2] |=
                1U << gl_vl_of(gl_sl2vl_at(subnet.fabric, subnet.routing,
                                           channel->from, 0,
                                           channel->from_port),
                               sl);
    }
    ck_assert_uint_eq(vls[0] & vls[1], 0);
    ck_assert_uint_eq(vls[0] | vls[1], (1U << subnet.options.vls) - 1);
    subnet_free(&subnet);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_loop_test(tests, tori_keep_shortest_paths_on_two_vls, 0,
                        GL_COUNT(tori));
    tcase_add_test(tests, without_folding_the_report_says_what_it_would_gain);
    tcase_add_loop_test(tests, one_sl_keeps_short_paths_on_two_vls, 0,
                        GL_COUNT(on_one_sl));
    tcase_add_loop_test(
        tests, two_cuts_in_a_ring_change_no_sl_and_no_sl2vl_entry, 0, 2);
    tcase_add_test(tests, pairs_keep_their_sls_when_routes_become_safe_on_any);
    tcase_add_loop_test(tests, classes_share_no_vl, 0, 2);
}
