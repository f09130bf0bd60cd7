#include <math.h>

#include "base/util.h"
#include "learn/health.h"
#include "support/fabrics.h"
#include "support/suite.h"

enum { LIMIT = 60, INTERVAL = 10, RATE = 8000 };

struct played_port {
    struct gl_port_health health;
    uint64_t counts[GL_N_COUNTERS];
    double time;
};

static void play(struct played_port *port, unsigned n_rounds, unsigned errors)
{
    gl_note_link(&port->health, RATE, 0);
    while (n_rounds-- > 0) {
        port->time += INTERVAL;
        port->counts[GL_SYMBOL_ERRORS] += errors;
        for (unsigned i = 0; i < GL_N_COUNTERS; i++) {
            uint64_t largest = i < GL_WAITED ? UINT64_MAX : UINT16_MAX;

            gl_read_meter(&port->health.meters[i],
                          GL_MIN(port->counts[i], largest), largest,
                          port->time);
        }
        gl_end_round(&port->health, LIMIT);
    }
}

START_TEST(a_rate_is_known_only_between_two_good_readings)
{
    struct played_port port = {.counts[GL_SENT] = UINT64_C(1) << 60};

    play(&port, 1, 0);
    ck_assert(isnan(port.health.sent));
    port.counts[GL_SENT] += 1250000000;
    play(&port, 1, 0);
    ck_assert_double_eq_tol(port.health.sent, RATE / 2.0, 1e-6);
    port.counts[GL_SENT] = 7;
    port.counts[GL_WAITED] = UINT16_MAX;
    play(&port, 1, 0);
    ck_assert(isnan(port.health.sent) && isnan(port.health.waited));

    /* The reading after a silence covers all of it. */
    port.time += 3 * INTERVAL;
    for (unsigned i = 0; i < 3; i++)
        gl_end_round(&port.health, LIMIT);
    ck_assert_uint_eq(port.health.ailments, 1U << GL_IS_SILENT);
    port.counts[GL_SENT] += 1250000000;
    play(&port, 1, 0);
    ck_assert_double_eq_tol(port.health.sent, RATE / 8.0, 1e-6);
    ck_assert_uint_eq(port.health.ailments, 0);
}
END_TEST

START_TEST(old_errors_and_bursts_drain_nothing)
{
    struct played_port port = {.counts[GL_SYMBOL_ERRORS] = 30000};

    play(&port, 5, 0);
    port.counts[GL_DOWNS]++;
    play(&port, 1, 5000);
    ck_assert_uint_eq(port.health.ailments, 0);
    play(&port, GL_BAD_ROUNDS - 1, 5000);
    ck_assert(!gl_should_drain(&port.health, &port.health));
    play(&port, 20, LIMIT * INTERVAL / 60);
    ck_assert(!gl_should_drain(&port.health, &port.health));
    ck_assert_uint_eq(port.health.ailments, 1U << GL_HAS_ERRORS);
    play(&port, 2 * GL_ROUNDS_A_PERIOD, 0);
    ck_assert_uint_eq(port.health.ailments, 0);
}
END_TEST

START_TEST(a_counter_that_fills_drains_and_is_never_quiet)
{
    struct played_port port = {0};

    play(&port, 2, 40000);
    ck_assert(gl_should_drain(&port.health, &port.health));
    gl_note_drain(&port.health, &port.health);
    play(&port, 3 * GL_QUIET_ROUNDS, 0);
    ck_assert_uint_eq(port.health.ailments, 1U << GL_IS_SATURATED);
    ck_assert(!gl_deserves_a_chance(&port.health, &port.health));
}
END_TEST

START_TEST(each_relapse_doubles_the_wait)
{
    struct played_port port = {0};
    unsigned wait = _i ? GL_QUIET_ROUNDS_IF_REPLACED : GL_QUIET_ROUNDS;

    for (unsigned n_drains = 0; n_drains < 3; n_drains++) {
        play(&port, GL_BAD_ROUNDS + 1, 100);
        ck_assert(gl_should_drain(&port.health, &port.health));
        gl_note_drain(&port.health, &port.health);
        if (_i)
            gl_note_link(&port.health, 0, 0);
        play(&port, (wait << n_drains) - 1, 0);
        ck_assert(!gl_deserves_a_chance(&port.health, &port.health));
        play(&port, 1, 0);
        ck_assert(gl_deserves_a_chance(&port.health, &port.health));
    }
}
END_TEST

START_TEST(a_link_is_slow_beside_its_own_past)
{
    struct played_port port = {0};

    gl_note_link(&port.health, 4 * RATE, 0);
    play(&port, 1, 0);
    ck_assert_uint_eq(port.health.ailments, 1U << GL_IS_SLOW);
}
END_TEST

static enum gl_drain_verdict try_drain(const struct gl_fabric *fabric,
                                       bool *is_drained, gl_channel_id ch)
{
    struct gl_arena scratch = {0};
    enum gl_drain_verdict verdict =
        gl_judge_drain(fabric, is_drained, ch, &scratch);

    if (verdict == GL_MAY_DRAIN)
        is_drained[ch] = is_drained[fabric->channels[ch].reverse] = true;
    gl_arena_release(&scratch);
    return verdict;
}

START_TEST(a_leaf_loses_a_quarter_of_its_uplinks_at_most)
{
    struct gl_fabric *fabric = test_generate(0, "clos:8x8,hosts=2");
    bool is_drained[128] = {0};

    for (gl_channel_id ch = 0; ch < 8; ch++)
        ck_assert_int_eq(try_drain(fabric, is_drained, ch),
                         ch < 2 ? GL_MAY_DRAIN : GL_OVER_THE_SHARE);
    gl_fabric_free(fabric);
}
END_TEST

START_TEST(no_series_of_drains_cuts_a_switch_off)
{
    static const char *const specs[] = {
        "torus:9", "random:24x3", "clos:6x2,chained=2", "fattree:3x3,cut=8"};
    struct gl_fabric *fabric =
        test_generate(0, "%s,seed=%d", specs[_i % 4], _i + 1);
    bool is_drained[256] = {0};
    uint64_t random = (uint64_t)_i;
    uint32_t hops[64], n_drained = 0;
    struct gl_error err;

    for (unsigned i = 0; i < 200; i++) {
        gl_channel_id ch = gl_random_below(&random, fabric->n_channels);

        n_drained += !is_drained[ch] &&
                     try_drain(fabric, is_drained, ch) == GL_MAY_DRAIN;
    }

    struct gl_fabric *rest = gl_fabric_without(
        fabric, &(struct gl_outage){.channels = is_drained}, &err);

    ck_assert_uint_gt(n_drained, 0);
    test_distances(rest, 0, hops);
    for (gl_switch_id sw = 0; sw < rest->n_switches; sw++)
        ck_assert_uint_ne(hops[sw], GL_NONE);
    gl_fabric_free(rest);
    gl_fabric_free(fabric);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_test(tests, a_rate_is_known_only_between_two_good_readings);
    tcase_add_test(tests, old_errors_and_bursts_drain_nothing);
    tcase_add_test(tests, a_counter_that_fills_drains_and_is_never_quiet);
    tcase_add_loop_test(tests, each_relapse_doubles_the_wait, 0, 2);
    tcase_add_test(tests, a_link_is_slow_beside_its_own_past);
    tcase_add_test(tests, a_leaf_loses_a_quarter_of_its_uplinks_at_most);
    tcase_add_loop_test(tests, no_series_of_drains_cuts_a_switch_off, 0, 24);
}
