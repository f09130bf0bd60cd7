#include <math.h>

#include "../../bench/loop.h"
#include "base/util.h"
#include "support/allocation.h"
#include "support/fabrics.h"
#include "support/suite.h"

static struct gl_fabric *fabric;
static struct loop loop;
static struct gl_error err;

static void start(const char *pattern, int seed)
{
    fabric = test_generate(0, "fattree:4x3,hosts=4,shuffle=1,seed=%d", seed);
    ck_assert_msg(loop_init(&loop, fabric, pattern, (uint64_t)seed, &err), "%s",
                  err.message);
}

/* Returns the speed. */
static double run(unsigned n_samples)
{
    ck_assert_msg(loop_run(&loop, n_samples, &err), "%s", err.message);
    return played_speed(&loop.played, loop.routing);
}

static void release(void)
{
    loop_release(&loop);
    gl_fabric_free(fabric);
}

START_TEST(rings_are_learned_and_then_left_alone)
{
    start("rings", _i);
    loop.lists_jobs = _i % 2;
    for (unsigned churn = 0; churn < 2; churn++) {
        ck_assert(loop_tell(&loop, loop.site.jobs, 0, &err));
        ck_assert_double_le(run(0), 0.75);
        ck_assert_double_eq(run(60), 1);

        unsigned n_changes = loop.n_changes;

        ck_assert_double_eq(run(100), 1);
        ck_assert_uint_eq(loop.n_changes, n_changes);
        played_churn(&loop.played, 1);
    }
}
END_TEST

START_TEST(new_jobs_are_learned_over_old_flows)
{
    start("rings", _i);
    run(30);
    played_churn(&loop.played, 2);
    ck_assert_double_eq(run(60), 1);
}
END_TEST

START_TEST(uniform_light_and_restless_traffic_is_left_alone)
{
    start(_i % 3 ? "rings" : "uniform", _i);
    loop.played.background = _i % 3 ? 0.02F : 0.5F;
    loop.played.pace = _i % 3 == 1 ? 0.15F : 1;
    for (unsigned i = 0; i < 50; i++) {
        if (_i % 3 == 2)
            played_churn(&loop.played, 1);
        run(3);
    }
    ck_assert_uint_eq(loop.n_changes, 0);
}
END_TEST

START_TEST(a_change_that_gains_nothing_is_undone_and_tried_ever_less)
{
    start("rings", _i);
    loop.played.is_self_paced = true;
    while (!loop.n_lessons[GL_GO_BACK] && loop.n_samples < 100)
        run(1);
    ck_assert_uint_eq(loop.n_lessons[GL_GO_BACK], 1);
    ck_assert_uint_eq(loop.site.n_jobs, 0);
    run(1000);
    ck_assert_uint_le(loop.n_lessons[GL_GO_BACK], 6);
}
END_TEST

START_TEST(a_manager_that_does_not_follow_is_noticed)
{
    start("rings", 1);
    loop.is_unrouted = true;
    run(20);
    ck_assert_uint_eq(loop.n_lessons[GL_TRY], 1);
    ck_assert_uint_eq(loop.n_lessons[GL_NOT_ROUTED], 1);
    ck_assert_uint_eq(loop.site.n_jobs, 0);
}
END_TEST

START_TEST(flows_outlast_a_pause_but_not_their_jobs)
{
    start("rings", 2);
    run(60);
    loop.played.pace = loop.played.background = 0;
    run(20);
    ck_assert_uint_gt(loop.site.n_jobs, 0);
    run(30);
    ck_assert_uint_eq(loop.site.n_jobs, 0);
}
END_TEST

START_TEST(flows_go_at_once_when_their_job_is_listed_no_more)
{
    start("rings", 3);
    loop.lists_jobs = true;
    ck_assert(loop_tell(&loop, NULL, 0, &err));
    run(60);
    ck_assert_pstr_eq(loop.site.jobs->id, "100");
    loop.lists_jobs = false;
    ck_assert(loop_tell(&loop, loop.site.jobs, loop.played.n_jobs, &err));
    run(2 * GL_SAMPLES_A_WINDOW);
    ck_assert_uint_eq(loop.n_lessons[GL_FORGET], 1);
    ck_assert_uint_eq(loop.site.n_jobs, 0);
}
END_TEST

/* With unread ports, and tables that loop and lead nowhere. */
static bool attempt_learning(void *context, struct gl_error *failure)
{
    struct gl_learner *learner = gl_learner_create();
    struct gl_lesson lesson = {0};
    bool ok = learner ? gl_learner_start(learner, fabric,
                                         loop.played.line_rates, failure)
                      : gl_fail_memory(failure, "the learner");

    loop.played.random = 1;
    for (unsigned i = 0; ok && i < 9; i++) {
        struct gl_sample sample = played_sample(&loop.played, loop.routing);

        loop.played.channels[5] = loop.played.channels[i] = NAN;
        loop.played.received[2] = loop.played.sent[i] = NAN;
        ok = !gl_learner_add(learner, &sample) ||
             gl_learner_decide(learner, context, &loop.site, &lesson, failure);
    }
    gl_learner_free(learner);
    return ok && (lesson.kind == GL_TRY ||
                  gl_fail(failure, GL_BAD_INPUT, "nothing was learned"));
}

START_TEST(gaps_are_borne_and_failed_allocations_reported)
{
    start("rings", 1);

    struct gl_routing *broken = gl_routing_create(fabric, &err);
    uint64_t random = 1;

    for (size_t i = 0; i < (size_t)fabric->n_rows * fabric->n_switches; i++)
        broken->ports[i] = i % 97 ? loop.routing->ports[i]
                                  : (uint8_t)gl_random_below(&random, 12);
    ck_assert_uint_eq(test_fail_each_allocation(attempt_learning, broken), 0);
    gl_routing_free(broken);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, release);
    tcase_add_loop_test(tests, rings_are_learned_and_then_left_alone, 1, 9);

    /* Here a single window shows a collision where there is none. */
    tcase_add_loop_test(tests, rings_are_learned_and_then_left_alone, 39, 40);
    tcase_add_loop_test(tests, new_jobs_are_learned_over_old_flows, 1, 7);
    tcase_add_loop_test(tests, uniform_light_and_restless_traffic_is_left_alone,
                        1, 10);
    tcase_add_loop_test(
        tests, a_change_that_gains_nothing_is_undone_and_tried_ever_less, 1, 4);
    tcase_add_test(tests, a_manager_that_does_not_follow_is_noticed);
    tcase_add_test(tests, flows_outlast_a_pause_but_not_their_jobs);
    tcase_add_test(tests, flows_go_at_once_when_their_job_is_listed_no_more);
    tcase_add_test(tests, gaps_are_borne_and_failed_allocations_reported);
}
