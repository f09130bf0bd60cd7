/* gl_verify() hides a quick proof that gives up, so it is asked directly. */
#include "base/util.h"
#include "route/route.h"
#include "support/allocation.h"
#include "support/fabrics.h"
#include "support/oracle.h"
#include "support/scramble.h"
#include "support/suite.h"
#include "verify/any_sl.h"

enum { ALL_SLS = 0xffff };

static enum gl_proof prove(const struct test_scramble *tables, unsigned threads,
                           unsigned *longest)
{
    struct gl_arena memory = {0};
    struct gl_atlas atlas;

    gl_atlas_init(&atlas, tables->fabric, tables->routing, &memory);

    enum gl_proof proof =
        memory.failed ? GL_PROOF_LACKS_MEMORY
                      : gl_prove_any_sl(&atlas, ALL_SLS, threads, longest);

    gl_arena_release(&memory);
    return proof;
}

/* SL s is in copy s % n_copies, and each copy has VLs of its own. */
static gl_sl2vl table_of(unsigned colour, unsigned n_copies)
{
    gl_sl2vl table = 0;

    for (unsigned sl = 0; sl < GL_N_SLS; sl++)
        table |= (gl_sl2vl)(colour * n_copies + sl % n_copies) << 4 * sl;
    return table;
}

static void fold_at_random(struct test_scramble *tables, unsigned n_colours,
                           unsigned n_copies)
{
    struct gl_routing *routing = tables->routing;

    test_fold(tables->fabric, routing, table_of(0, n_copies));
    routing->sl2vl = table_of(0, n_copies);
    routing->n_vls = (uint8_t)(n_colours * n_copies);
    routing->n_classes = 1;
    routing->safe_on_any_sl = true;
    routing->multicast_sls = test_below(tables, 2) ? ALL_SLS : 0;
    for (size_t pair = 0; pair < tables->fabric->n_port_pairs; pair++)
        routing->folded_sl2vl[pair] =
            table_of(test_below(tables, n_colours), n_copies);
}

START_TEST(copies_of_one_fold_get_the_oracles_verdict)
{
    unsigned n_safe = 0, longest;

    for (unsigned seed = 0; seed < 1000; seed++) {
        struct test_scramble tables = test_scramble(seed);

        fold_at_random(&tables, 1 + seed % 5, 1 + seed % 3);

        bool safe = !test_oracle_objection(tables.fabric, tables.routing);

        ck_assert_msg((prove(&tables, 1, &longest) == GL_PROVED) == safe,
                      "seed %u", seed);
        n_safe += safe;
        test_scramble_free(&tables);
    }
    ck_assert_uint_gt(n_safe, 200);
    ck_assert_uint_lt(n_safe, 900);
}
END_TEST

/* One odd entry joins two colours, and may be all that closes a loop. */
START_TEST(tables_that_fold_one_sl_differently_are_never_proved_wrongly)
{
    unsigned n_proved = 0, n_unsafe = 0, longest;

    for (unsigned seed = 0; seed < 600; seed++) {
        struct test_scramble tables = test_scramble(seed);
        gl_sl2vl odd = (gl_sl2vl)0xf << 4 * (seed % GL_N_SLS);

        fold_at_random(&tables, 8, 1);
        for (size_t pair = 0; pair < tables.fabric->n_port_pairs; pair++)
            if (test_below(&tables, 8))
                tables.routing->folded_sl2vl[pair] &= ~odd;

        bool proved = prove(&tables, 1, &longest) == GL_PROVED;
        bool unsafe = test_oracle_objection(tables.fabric, tables.routing);

        ck_assert_msg(!(proved && unsafe), "seed %u", seed);
        n_proved += proved;
        n_unsafe += unsafe;
        test_scramble_free(&tables);
    }
    ck_assert_uint_gt(n_proved, 50);
    ck_assert_uint_gt(n_unsafe, 50);
}
END_TEST

/* Parallel cables make the rows differ, so they fill several batches. */
static struct test_scramble route_a_long_line(void)
{
    struct gl_fabric *fabric = test_generate(2, "mesh:43,hosts=4,trunk=2");
    struct test_scramble tables = {fabric, test_shortest_routing(fabric, 1), 0};

    fold_at_random(&tables, 3, 2);
    return tables;
}

START_TEST(each_row_of_each_batch_counts_on_any_thread)
{
    struct test_scramble tables = route_a_long_line();
    const struct gl_fabric *fabric = tables.fabric;
    unsigned threads = 1 + (unsigned)_i, longest = 0;

    ck_assert_int_eq(prove(&tables, threads, &longest), GL_PROVED);
    ck_assert_uint_eq(longest, 42);
    for (uint32_t row = (uint32_t)_i; row < fabric->n_rows; row += 2) {
        gl_switch_id sw = test_below(&tables, fabric->n_switches);
        uint8_t *entry = &gl_ports_to(tables.routing, row)[sw], was = *entry;

        *entry = GL_NO_PORT;
        ck_assert_int_eq(prove(&tables, threads, &longest), GL_NOT_PROVED);
        *entry = was;
    }
    test_scramble_free(&tables);
}
END_TEST

/* Moves each entry to one of a few cables of its trunk. */
static void narrow_trunks(struct test_scramble *tables, unsigned n_cables)
{
    const struct gl_fabric *fabric = tables->fabric;
    uint32_t n = fabric->n_switches, first = test_below(tables, 100);

    for (size_t at = 0; at < (size_t)n * fabric->n_rows; at++) {
        uint8_t *entry = &tables->routing->ports[at];
        gl_channel_id was =
            gl_channel_at(fabric, (gl_switch_id)(at % n), *entry);
        uint32_t left = first + test_below(tables, n_cables);

        GL_FOR_EACH_OUT_CHANNEL (ch, fabric, at % n)
            if (was != GL_NONE &&
                fabric->channels[ch].to == fabric->channels[was].to && !left--)
                *entry = fabric->channels[ch].from_port;
    }
}

START_TEST(switches_with_hundreds_of_cables_get_the_oracles_verdict)
{
    unsigned n_safe = 0, longest;

    for (unsigned seed = 0; seed < 40; seed++) {
        struct gl_fabric *fabric = test_generate(1, "torus:5,trunk=110");
        struct test_scramble tables = {
            fabric, test_shortest_routing(fabric, seed), seed};

        narrow_trunks(&tables, 1 + seed % 10);
        fold_at_random(&tables, 1 + seed / 20, 1);

        bool safe = !test_oracle_objection(fabric, tables.routing);

        ck_assert_msg((prove(&tables, 1, &longest) == GL_PROVED) == safe,
                      "seed %u", seed);
        n_safe += safe;
        test_scramble_free(&tables);
    }
    ck_assert(n_safe >= 5 && n_safe <= 35);
}
END_TEST

static const struct {
    const char *fabric;
    struct gl_route_options options;
} defaults[] = {
    {"torus:6x6,cut=2", {.vls = 8, .may_spread = true}},
    {"torus:8x8,trunk=2,hosts=4", {.vls = 2}},
    {"dragonfly:4x2", {.vls = 8, .may_spread = true}},
    {"dragonfly:4x2", {.vls = 8, .classes = 3}},
    {"slimfly:5", {.vls = 15, .first_vl = 1}},
    {"random:40x4", {.vls = 8, .classes = 2}},
    {"fattree:4x3,cut=9", {.vls = 8, .may_spread = true}},
};

/* Or every sweep takes ten times as long to verify, and nothing says so. */
START_TEST(the_routers_default_needs_no_slower_proof)
{
    struct gl_error err;
    struct gl_route_report report;
    struct gl_fabric *fabric = test_generate(1, "%s", defaults[_i].fabric);
    struct gl_hops *hops = gl_hops_create(fabric, 1, &err);
    struct gl_shape *shape = gl_shape_find(fabric, hops, &err);
    struct test_scramble tables = {fabric,
                                   gl_route(fabric, hops, shape,
                                            &defaults[_i].options, NULL,
                                            &report, &err),
                                   0};
    unsigned longest;

    ck_assert_int_eq(prove(&tables, 1, &longest), GL_PROVED);
    gl_shape_free(shape);
    gl_hops_free(hops);
    test_scramble_free(&tables);
}
END_TEST

static bool attempt(void *tables, struct gl_error *err)
{
    unsigned longest;
    enum gl_proof proof = prove(tables, 2, &longest);

    return proof == GL_PROOF_LACKS_MEMORY ? gl_fail_memory(err, "the proof")
                                          : proof == GL_PROVED;
}

START_TEST(any_allocation_may_fail)
{
    struct test_scramble tables = route_a_long_line();

    ck_assert_uint_eq(test_fail_each_allocation(attempt, &tables), 0);
    test_scramble_free(&tables);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_test(tests, copies_of_one_fold_get_the_oracles_verdict);
    tcase_add_test(
        tests, tables_that_fold_one_sl_differently_are_never_proved_wrongly);
    tcase_add_test(tests,
                   switches_with_hundreds_of_cables_get_the_oracles_verdict);
    tcase_add_loop_test(tests, each_row_of_each_batch_counts_on_any_thread, 0,
                        2);
    tcase_add_loop_test(tests, the_routers_default_needs_no_slower_proof, 0,
                        GL_COUNT(defaults));
    tcase_add_test(tests, any_allocation_may_fail);
}
