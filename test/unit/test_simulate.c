/* The simulator against what can be worked out, and against the verifier. */
#include "base/util.h"
#include "measure/simulate.h"
#include "support/allocation.h"
#include "support/fabrics.h"
#include "support/oracle.h"
#include "support/scramble.h"
#include "support/suite.h"
#include "verify/verify.h"

enum { MOST_ENDS = 256, RATE = 8000 };

static struct test_scramble tables;
static struct gl_arena memory;
static gl_end_id ends[MOST_ENDS];
static uint32_t end_rates[MOST_ENDS];
static struct gl_placed_job jobs[2];

static void release(void)
{
    test_scramble_free(&tables);
    gl_arena_release(&memory);
    tables = (struct test_scramble){0};
}

static void draw(const char *hosts, const char *cables)
{
    tables.fabric = test_draw(hosts, cables, 0);
    tables.routing = test_shortest_routing(tables.fabric, 0);
}

/* Every host sends to every other, as fast as it can. */
static struct gl_experiment saturate(void)
{
    uint32_t count = 0;

    ck_assert_uint_le(tables.fabric->n_ends, MOST_ENDS);
    for (gl_end_id id = 0; id < tables.fabric->n_ends; id++) {
        end_rates[id] = RATE;
        if (tables.fabric->ends[id].port)
            ends[count++] = id;
    }
    jobs[0] = (struct gl_placed_job){{ends, count}, {ends, count}, false, NULL};
    return (struct gl_experiment){.fabric = tables.fabric,
                                  .routing = tables.routing,
                                  .end_rates = end_rates,
                                  .jobs = jobs,
                                  .n_jobs = 1,
                                  .fixed_sl = GL_NO_SL,
                                  .load = 1,
                                  .n_slots = 2000};
}

static struct gl_outcome run(struct gl_experiment experiment)
{
    struct gl_error err;
    struct gl_outcome outcome;

    ck_assert(gl_simulate(&experiment, &outcome, &memory, &err));
    ck_assert((outcome.n_sent > outcome.n_delivered + outcome.n_dropped) ==
              (outcome.ring_length > 0));
    return outcome;
}

START_TEST(an_idle_path_takes_a_slot_a_link)
{
    draw("101", "0-1 1-2");

    struct gl_experiment experiment = saturate();

    ck_assert_double_eq(run(experiment).throughput, 1);
    ck_assert_double_eq(run(experiment).latency, 4);
    experiment.load = 0.3;
    ck_assert_double_eq_tol(run(experiment).throughput, 0.3, 0.03);
}
END_TEST

START_TEST(a_slow_link_fills_the_buffers_before_it)
{
    draw("101", "0-1 1-2@3000");

    struct gl_experiment experiment = saturate();
    struct gl_outcome outcome = run(experiment);

    ck_assert_double_eq_tol(outcome.throughput, 3.0 / 8, 0.002);
    ck_assert_double_gt(outcome.latency, GL_PACKETS_PER_BUFFER / (3.0 / 8));
    end_rates[ends[0]] = end_rates[ends[1]] = 4000;
    ck_assert_double_eq_tol(run(experiment).throughput, 3.0 / 4, 0.004);
}
END_TEST

/* One flow is held to 1/8 by its receiver.  On the same VL it fills the buffer
 * of the shared link, and takes the other down with it. */
START_TEST(a_vl_of_its_own_frees_a_flow_from_a_slow_one)
{
    draw("2011", "0-1 1-2@1000 1-3");

    struct gl_experiment experiment = saturate();

    jobs[0] = (struct gl_placed_job){{&ends[0], 1}, {&ends[2], 1}, true, NULL};
    jobs[1] = (struct gl_placed_job){{&ends[1], 1}, {&ends[3], 1}, true, NULL};
    experiment.n_jobs = 2;
    ck_assert_double_eq_tol(run(experiment).throughput, 1.0 / 8, 0.01);
    tables.routing->sls[0 * 4 + 3] = 1;
    ck_assert_double_eq_tol(run(experiment).throughput, 1.0 / 2, 0.01);
    experiment.fixed_sl = 1;
    ck_assert_double_eq_tol(run(experiment).throughput, 1.0 / 8, 0.01);
}
END_TEST

START_TEST(lost_circling_and_dropped_packets_are_counted)
{
    draw("101", "0-1 1-2");

    struct gl_experiment experiment = saturate();
    uint8_t *ports =
        gl_ports_to(tables.routing, tables.fabric->ends[ends[1]].first_row);

    experiment.load = 0.1;
    if (_i < 2)
        ports[1] = _i ? 1 : GL_NO_PORT;
    else
        experiment.fixed_sl = GL_DROP_VL;

    struct gl_outcome outcome = run(experiment);

    ck_assert_double_eq_tol((double)outcome.n_dropped / (double)outcome.n_sent,
                            _i < 2 ? 0.5 : 1, 0.1);
}
END_TEST

static void assert_is_credit_loop(const struct gl_outcome *outcome)
{
    const struct gl_fabric *fabric = tables.fabric;
    struct test_oracle oracle;

    test_oracle_start(&oracle, fabric, tables.routing);
    for (uint32_t a = 0; a < jobs->senders.count; a++)
        for (uint32_t b = 0; b < jobs->senders.count; b++)
            test_oracle_send(
                &oracle, &fabric->ends[ends[a]], fabric->ends[ends[b]].lid,
                gl_pair_sl(tables.routing, fabric->ends[ends[a]].sw,
                           fabric->ends[ends[b]].sw));
    for (uint32_t i = 0; i < outcome->ring_length; i++) {
        struct gl_hop hop = outcome->ring[i];
        struct gl_hop next = outcome->ring[(i + 1) % outcome->ring_length];

        ck_assert(test_oracle_depends(&oracle, hop.channel, hop.vl,
                                      next.channel, next.vl));
    }
    test_oracle_finish(&oracle);
}

static bool is_verified(void)
{
    struct gl_error err;
    struct gl_verdict verdict;

    return gl_verify(tables.fabric, tables.routing, 1, &verdict, &err);
}

START_TEST(what_the_verifier_passes_delivers_every_packet)
{
    unsigned n_verified = 0;

    for (unsigned seed = 0; seed < 300; seed++, release()) {
        tables = test_scramble(seed);

        struct gl_experiment experiment = saturate();
        bool is_split = false;
        uint32_t hops[MOST_ENDS];

        test_distances(tables.fabric, 0, hops);
        for (gl_switch_id sw = 0; sw < tables.fabric->n_switches; sw++)
            is_split |= hops[sw] == GL_NONE;
        if (is_split || !is_verified())
            continue;
        experiment.n_slots = 400;
        if (tables.routing->safe_on_any_sl)
            experiment.fixed_sl = seed % GL_MAX_VLS;

        struct gl_outcome outcome = run(experiment);

        ck_assert_msg(outcome.n_delivered == outcome.n_sent, "seed %u", seed);
        n_verified++;
    }
    ck_assert_uint_gt(n_verified, 50);
}
END_TEST

START_TEST(shortest_routes_that_the_verifier_rejects_stop_on_a_credit_loop)
{
    static const char *const fabrics[] = {"torus:6", "torus:9", "torus:5x5",
                                          "random:20x3", "dragonfly:3x1"};

    tables.fabric = test_generate(0, "%s,hosts=4", fabrics[_i]);
    tables.routing = test_shortest_routing(tables.fabric, 1);

    struct gl_outcome outcome = run(saturate());

    ck_assert(!is_verified());
    ck_assert_uint_gt(outcome.ring_length, 2);
    assert_is_credit_loop(&outcome);
}
END_TEST

static bool attempt(void *experiment, struct gl_error *err)
{
    struct gl_outcome outcome;

    return gl_simulate(experiment, &outcome, &memory, err) &&
           outcome.ring_length;
}

START_TEST(any_allocation_may_fail)
{
    draw("444444", "0-1 1-2 2-3 3-4 4-5 5-0");

    struct gl_experiment experiment = saturate();

    ck_assert_uint_eq(test_fail_each_allocation(attempt, &experiment), 0);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, release);
    tcase_add_test(tests, an_idle_path_takes_a_slot_a_link);
    tcase_add_test(tests, a_slow_link_fills_the_buffers_before_it);
    tcase_add_test(tests, a_vl_of_its_own_frees_a_flow_from_a_slow_one);
    tcase_add_loop_test(tests, lost_circling_and_dropped_packets_are_counted, 0,
                        3);
    tcase_add_test(tests, what_the_verifier_passes_delivers_every_packet);
    tcase_add_loop_test(
        tests, shortest_routes_that_the_verifier_rejects_stop_on_a_credit_loop,
        0, 5);
    tcase_add_test(tests, any_allocation_may_fail);
}
