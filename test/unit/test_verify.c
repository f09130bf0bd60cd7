#include <string.h>

#include "base/util.h"
#include "support/allocation.h"
#include "support/fabrics.h"
#include "support/oracle.h"
#include "support/scramble.h"
#include "support/suite.h"
#include "verify/verify.h"

#define ALL_ON_VL(VL) (UINT64_C(0x1111111111111111) * (VL))

static struct gl_fabric *fabric;
static struct gl_routing *routing;

static void tear_down(void)
{
    gl_routing_free(routing);
    gl_fabric_free(fabric);
    routing = NULL;
    fabric = NULL;
}

static struct gl_verdict expect_safe(void)
{
    struct gl_error err = {0};
    struct gl_verdict verdict;

    ck_assert_msg(gl_verify(fabric, routing, 1, &verdict, &err), "%s",
                  err.message);
    ck_assert_pstr_eq(test_oracle_objection(fabric, routing), NULL);
    return verdict;
}

static void expect_message(const char *cause)
{
    struct gl_error err = {0};
    struct gl_verdict verdict;

    ck_assert_msg(!gl_verify(fabric, routing, 1, &verdict, &err),
                  "passed in spite of \"%s\"", cause);
    ck_assert_int_eq(err.status, GL_UNSAFE);
    ck_assert_msg(strstr(err.message, cause), "%s", err.message);
}

static void expect_unsafe(const char *cause)
{
    expect_message(cause);
    ck_assert_ptr_nonnull(test_oracle_objection(fabric, routing));
}

static void set_sl(gl_switch_id a, gl_switch_id b, uint8_t sl)
{
    routing->sls[a * routing->n_switches + b] = sl;
    routing->sls[b * routing->n_switches + a] = sl;
}

/* Shortest routes round five switches.  The multicast tree lacks link 2-3. */
static void make_ring(const char *hosts, unsigned lmc)
{
    fabric = test_draw(hosts, "0-1 1-2 2-3 3-4 4-0", lmc);
    routing = test_shortest_routing(fabric, 0);
}

/* Safe, since only the pair on SL 1 goes through switch 2. */
static void make_layered_ring(void)
{
    make_ring("22222", 1);
    set_sl(1, 3, 1);
    expect_safe();
}

static uint8_t *entry(gl_switch_id sw, gl_end_id to, unsigned offset)
{
    return &gl_ports_to(routing, fabric->ends[to].first_row + offset)[sw];
}

static uint8_t port(gl_switch_id from, gl_switch_id to)
{
    return fabric->channels[test_channel(fabric, from, to)].from_port;
}

static gl_sl2vl *table(gl_switch_id sw, unsigned in, unsigned out)
{
    return &routing->folded_sl2vl[gl_port_pair(fabric, sw, in, out)];
}

START_TEST(a_ring_on_one_vl_is_a_credit_loop)
{
    make_ring("11111", 0);
    expect_unsafe(
        "a credit loop of 5 hops runs through 0x0000000000200000 port");
}
END_TEST

START_TEST(a_second_layer_breaks_the_loop_for_those_who_use_it)
{
    make_layered_ring();
    ck_assert(!expect_safe().safe_on_sl0);
    ck_assert_uint_eq(expect_safe().longest_path, 2);
}
END_TEST

START_TEST(switches_own_traffic_counts_except_towards_sl0_safety)
{
    make_ring("11101", 0);
    expect_unsafe("credit loop");
    set_sl(1, 3, 1);
    ck_assert(expect_safe().safe_on_sl0);
}
END_TEST

/* Every LID must be walked, even among others whose rows are all alike. */
START_TEST(one_lid_of_many_can_close_a_loop)
{
    make_layered_ring();

    gl_end_id to =
        _i == 4 ? fabric->first_end[3] : test_host(fabric, 3, (unsigned)_i / 2);

    *entry(0, to, (unsigned)_i % 2) = port(0, 1);
    expect_unsafe("credit loop");
}
END_TEST

START_TEST(each_way_to_miss_a_lid_is_named)
{
    make_layered_ring();

    gl_end_id host = test_host(fabric, 2, 0);
    const struct {
        gl_switch_id sw;
        uint8_t port;
        const char *cause;
    } faults[] = {
        {1, GL_NO_PORT,
         "from switch 0x0000000000200000 to LID 17 meets no entry at switch "
         "0x0000000000200001"},
        {2, GL_NO_PORT, "no entry at switch 0x0000000000200002"},
        {1, port(1, 0), "circle at switch 0x0000000000200000"},
        {2, port(2, 3), "circle at switch 0x0000000000200002"},
        {1, 0, "wrong port"},
        {1, 1, "wrong port"},
        {1, 99, "wrong port"},
        {2, 0, "wrong port"},
        {2, 2, "wrong port"},
    };

    *entry(faults[_i].sw, host, 1) = faults[_i].port;
    expect_unsafe(faults[_i].cause);
}
END_TEST

START_TEST(islands_are_routed_apart)
{
    fabric = test_draw("11211", "0-2 1-3 1-3", 0);
    routing = test_shortest_routing(fabric, 0);
    ck_assert_uint_eq(expect_safe().longest_path, 1);
    *entry(1, test_host(fabric, 0, 0), 0) = port(1, 3);
    expect_unsafe("on another island");
}
END_TEST

START_TEST(sls_must_be_valid_and_symmetric)
{
    make_layered_ring();
    routing->sls[1] = 1;
    expect_unsafe("different SL each way");
    set_sl(0, 1, GL_NO_SL);
    expect_unsafe("no valid SL");
    set_sl(0, 1, 0);
    set_sl(4, 4, GL_N_SLS);
    expect_unsafe("no valid SL");
}
END_TEST

START_TEST(an_uneven_sl_is_found_anywhere_in_a_large_table)
{
    fabric = test_generate(0, "mesh:150,hosts=0");
    routing = test_forest_routing(fabric);
    for (size_t at = 1; at < 150UL * 150; at += 211) {
        if (at / 150 == at % 150)
            continue;
        routing->sls[at] = 1;
        expect_message("different SL each way");
        routing->sls[at] = 0;
    }
}
END_TEST

START_TEST(end_ports_must_keep_unfolded_sls_on_their_own_vls)
{
    make_layered_ring();
    routing->n_vls = 1;
    expect_unsafe("SL 1 to VL 1, which the links lack");
    routing->n_vls = 4;
    routing->sl2vl = 0x20;
    expect_unsafe("not folded, yet map SL 1 to VL 2");
    routing->sl2vl = GL_SL2VL_IDENTITY;
    routing->multicast_sls = 1 << 4;
    expect_unsafe("SL 4 to VL 4");
}
END_TEST

START_TEST(classes_need_sls_of_their_own)
{
    make_layered_ring();
    routing->n_classes = 2;
    expect_unsafe("VL 1");
    set_sl(1, 3, 2);
    expect_safe();
    set_sl(1, 3, 15);
    expect_unsafe("past SL 15");
}
END_TEST

START_TEST(nonsense_in_the_sizes_is_refused)
{
    make_layered_ring();
    routing->fold = GL_FOLD_BY_AXIS;
    expect_message("no axes");
    routing->n_classes = 0;
    expect_message("0 classes");
    routing->n_vls = 16;
    expect_message("16 data VLs");
    routing->n_switches = 4;
    expect_message("for 4 switches");
}
END_TEST

START_TEST(safety_on_any_sl_is_put_to_the_test)
{
    make_layered_ring();
    routing->safe_on_any_sl = true;
    routing->n_vls = 14;
    expect_unsafe("SL 14 to VL 14");
    routing->sl2vl = 0x1010101010101010;
    expect_unsafe("credit loop");
    gl_routing_free(routing);
    routing = test_forest_routing(fabric);
    routing->safe_on_any_sl = true;
    routing->sl2vl = 0x1010101010101010;
    ck_assert(expect_safe().safe_on_sl0);
    routing->multicast_sls = 1 << 7;
    routing->multicast_parent[3] = test_channel(fabric, 3, 2);
    routing->multicast_parent[4] = test_channel(fabric, 4, 3);
    expect_unsafe("credit loop");
}
END_TEST

START_TEST(a_site_may_close_the_sls_that_no_pair_holds)
{
    make_ring("11111", 0);
    gl_routing_free(routing);
    routing = test_forest_routing(fabric);
    routing->safe_on_any_sl = true;
    routing->multicast_sls = 0xffff;
    routing->sl2vl = 0xffffffffffff10f0;
    if (_i)
        test_fold(fabric, routing, routing->sl2vl);
    routing->sl2vl = 0xffffffffffff10f0;
    set_sl(0, 2, 3);
    ck_assert(expect_safe().safe_on_sl0);
    set_sl(0, 2, 1);
    expect_unsafe("SL 1 to VL 15");
}
END_TEST

/* The first hop is on VL 0 and the second on VL 1. */
static void make_ring_folded_by_turn(void)
{
    make_ring("22222", 0);
    test_fold(fabric, routing, ALL_ON_VL(0));
    routing->n_vls = 2;
    routing->multicast_sls = 0;
    for (gl_switch_id sw = 0; sw < 5; sw++)
        *table(sw, 3, 4) = *table(sw, 4, 3) = ALL_ON_VL(1);
    expect_safe();
}

START_TEST(a_vl_chosen_by_turn_is_followed_from_each_in_port)
{
    make_ring_folded_by_turn();
    routing->safe_on_any_sl = true;
    ck_assert(expect_safe().safe_on_sl0);

    /* Each switch starts another SL on VL 1, from port 0 or from one host. */
    for (gl_switch_id sw = 0; sw < 5; sw++) {
        expect_safe();
        *table(sw, (unsigned)_i, port(sw, (sw + 1) % 5)) = UINT64_C(1)
                                                           << 4 * (11 + sw);
    }
    expect_unsafe("credit loop");
}
END_TEST

START_TEST(layers_that_are_each_safe_can_loop_once_folded)
{
    make_layered_ring();
    test_fold(fabric, routing, GL_SL2VL_IDENTITY);
    expect_safe();
    *table(1, 2, port(1, 2)) = 0;
    expect_safe();
    *table(2, port(2, 1), port(2, 3)) = 0;
    expect_unsafe("credit loop");
}
END_TEST

START_TEST(a_drop_is_found_at_any_hop_that_traffic_takes)
{
    /* First hops, a turn, last hops, and within the switch. */
    static const uint8_t ports[][2] = {{0, 3}, {2, 4}, {3, 4}, {3, 1},
                                       {4, 2}, {1, 2}, {0, 1}};

    make_ring_folded_by_turn();
    *table(2, 3, 3) = *table(2, 1, 1) = *table(2, 3, 0) = ALL_ON_VL(15);
    *table(2, ports[_i][0], ports[_i][1]) |= 0xf0;
    expect_safe();
    *table(2, ports[_i][0], ports[_i][1]) = _i % 2 ? 2 : GL_DROP_VL;
    expect_unsafe("switch 0x0000000000200002 maps SL 0 from port");
}
END_TEST

START_TEST(the_multicast_forest_must_span_each_island)
{
    make_layered_ring();
    routing->multicast_parent[2] = GL_NONE;
    expect_unsafe("in 2 pieces, not 1");
    routing->multicast_parent[2] = test_channel(fabric, 1, 0);
    expect_unsafe("none of its links");
    routing->multicast_parent[2] = fabric->n_channels;
    expect_unsafe("none of its links");
    routing->multicast_parent[2] = test_channel(fabric, 2, 3);
    routing->multicast_parent[3] = test_channel(fabric, 3, 2);
    expect_unsafe("circle through switch");
}
END_TEST

START_TEST(multicast_can_close_a_loop_with_unicast)
{
    make_layered_ring();
    routing->multicast_parent[3] = test_channel(fabric, 3, 2);
    expect_unsafe("credit loop");
    routing->multicast_sls = 0x6;
    expect_safe();
}
END_TEST

START_TEST(multicast_is_followed_on_each_of_its_sls)
{
    make_ring("11111", 0);
    gl_routing_free(routing);
    routing = test_forest_routing(fabric);
    test_fold(fabric, routing, GL_SL2VL_IDENTITY);
    routing->multicast_sls = 0x30;
    expect_safe();
    *table(0, port(0, 1), port(0, 4)) |= (gl_sl2vl)GL_DROP_VL << 4 * 5;
    expect_unsafe("maps SL 5");
}
END_TEST

START_TEST(a_fabric_without_links_or_switches_is_safe)
{
    fabric = test_draw(_i ? "3" : "", "", 1);
    routing = test_shortest_routing(fabric, 0);
    ck_assert(expect_safe().safe_on_sl0);
    ck_assert_uint_eq(expect_safe().longest_path, 0);
}
END_TEST

static uint32_t longest_route(const struct test_scramble *tables)
{
    uint32_t longest = 0;

    for (unsigned lid = 1; lid <= tables->fabric->max_lid; lid++)
        for (gl_switch_id sw = 0; sw < tables->fabric->n_switches; sw++) {
            if (tables->fabric->end_of_lid[lid] == GL_NONE)
                continue;

            uint32_t length = test_oracle_route(tables->fabric, tables->routing,
                                                sw, lid, NULL);

            longest = length == GL_NONE ? longest : GL_MAX(longest, length);
        }
    return longest;
}

static bool agrees_with_oracle(unsigned seed)
{
    struct test_scramble tables = test_scramble(seed);
    struct gl_error err = {0};
    struct gl_verdict verdict;

    test_damage_ports(&tables, seed % 4 == 0);

    const char *objection =
        test_oracle_objection(tables.fabric, tables.routing);
    bool safe = gl_verify(tables.fabric, tables.routing, 1, &verdict, &err);

    ck_assert_msg(safe == !objection, "seed %u: the oracle says %s; %s", seed,
                  objection ? objection : "safe", err.message);
    if (safe) {
        ck_assert_msg(
            verdict.safe_on_sl0 ==
                test_oracle_safe_on_sl(tables.fabric, tables.routing, 0),
            "seed %u", seed);
        ck_assert_uint_eq(verdict.longest_path, longest_route(&tables));
    }
    test_scramble_free(&tables);
    return safe;
}

START_TEST(random_tables_get_the_oracles_verdict)
{
    unsigned n_safe = 0;

    for (unsigned seed = 0; seed < 2000; seed++)
        n_safe += agrees_with_oracle(seed);
    ck_assert_uint_gt(n_safe, 400);
    ck_assert_uint_lt(n_safe, 1600);
}
END_TEST

START_TEST(the_result_is_the_same_for_any_thread_count)
{
    struct gl_error alone = {0}, shared = {0};
    struct gl_verdict verdicts[2] = {{0}};

    fabric = test_generate(1, "torus:6x6x5,shuffle=1,cut=9");
    routing =
        _i ? test_shortest_routing(fabric, 1) : test_forest_routing(fabric);
    if (_i == 2)
        *entry(5, 40, 0) = *entry(7, 400, 0) = GL_NO_PORT;
    ck_assert(gl_verify(fabric, routing, 1, &verdicts[0], &alone) == !_i);
    for (unsigned threads = 2; threads < 100; threads *= 3) {
        ck_assert(gl_verify(fabric, routing, threads, &verdicts[1], &shared) ==
                  !_i);
        ck_assert_str_eq(alone.message, shared.message);
        ck_assert_uint_eq(verdicts[0].longest_path, verdicts[1].longest_path);
    }
}
END_TEST

static bool reach_a_verdict(void *wanted, struct gl_error *err)
{
    struct gl_verdict verdict;

    gl_verify(fabric, routing, 2, &verdict, err);
    return err->status == *(enum gl_status *)wanted;
}

START_TEST(any_allocation_may_fail)
{
    enum gl_status wanted = _i ? GL_UNSAFE : GL_OK;

    make_layered_ring();
    test_fold(fabric, routing, GL_SL2VL_IDENTITY);
    *table(0, 3, 1) = 0xf0;
    if (_i == 1)
        set_sl(1, 3, 0);
    if (_i == 2)
        *entry(0, 4, 0) = GL_NO_PORT;
    ck_assert_uint_eq(test_fail_each_allocation(reach_a_verdict, &wanted), 0);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, tear_down);
    tcase_add_test(tests, a_ring_on_one_vl_is_a_credit_loop);
    tcase_add_test(tests, a_second_layer_breaks_the_loop_for_those_who_use_it);
    tcase_add_test(tests,
                   switches_own_traffic_counts_except_towards_sl0_safety);
    tcase_add_loop_test(tests, one_lid_of_many_can_close_a_loop, 0, 5);
    tcase_add_loop_test(tests, each_way_to_miss_a_lid_is_named, 0, 9);
    tcase_add_test(tests, islands_are_routed_apart);
    tcase_add_test(tests, sls_must_be_valid_and_symmetric);
    tcase_add_test(tests, an_uneven_sl_is_found_anywhere_in_a_large_table);
    tcase_add_test(tests, end_ports_must_keep_unfolded_sls_on_their_own_vls);
    tcase_add_test(tests, classes_need_sls_of_their_own);
    tcase_add_test(tests, nonsense_in_the_sizes_is_refused);
    tcase_add_loop_test(tests, a_site_may_close_the_sls_that_no_pair_holds, 0,
                        2);
    tcase_add_test(tests, safety_on_any_sl_is_put_to_the_test);
    tcase_add_loop_test(
        tests, a_vl_chosen_by_turn_is_followed_from_each_in_port, 0, 3);
    tcase_add_test(tests, layers_that_are_each_safe_can_loop_once_folded);
    tcase_add_loop_test(tests, a_drop_is_found_at_any_hop_that_traffic_takes, 0,
                        7);
    tcase_add_test(tests, the_multicast_forest_must_span_each_island);
    tcase_add_test(tests, multicast_can_close_a_loop_with_unicast);
    tcase_add_test(tests, multicast_is_followed_on_each_of_its_sls);
    tcase_add_loop_test(tests, a_fabric_without_links_or_switches_is_safe, 0,
                        2);
    tcase_add_test(tests, random_tables_get_the_oracles_verdict);
    tcase_add_loop_test(tests, the_result_is_the_same_for_any_thread_count, 0,
                        3);
    tcase_add_loop_test(tests, any_allocation_may_fail, 0, 3);
}
