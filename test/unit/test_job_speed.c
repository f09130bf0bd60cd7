#include "base/util.h"
#include "measure/job_speed.h"
#include "support/allocation.h"
#include "support/fabrics.h"
#include "support/oracle.h"
#include "support/scramble.h"
#include "support/suite.h"

enum { MOST_SWITCHES = 128, MOST_CHANNELS = 256, N_JOBS = 3, MOST_PORTS = 6 };

static struct gl_error err;

START_TEST(flows_share_a_link_by_its_rate)
{
    struct gl_fabric *fabric = test_draw("220", "0-1@4000 1-2", 0);
    struct gl_routing *routing = test_shortest_routing(fabric, 0);
    gl_end_id ends[4];
    double speeds[2];

    for (unsigned i = 0; i < 4; i++)
        ends[i] = test_host(fabric, i % 2, i / 2);

    const struct gl_placed_job rings[] = {
        {{ends, 2}, {ends, 2}, true, NULL},
        {{ends + 2, 2}, {ends + 2, 2}, true, NULL}};
    const struct gl_placed_job to_one = {{ends, 3}, {ends + 3, 1}, false, NULL};

    ck_assert(gl_rate_jobs(fabric, routing, rings, 1, speeds, &err));
    ck_assert_double_eq(speeds[0], 0.5);
    ck_assert(gl_rate_jobs(fabric, routing, rings, 2, speeds, &err));
    ck_assert_double_eq(speeds[1], 0.25);
    ck_assert(gl_rate_jobs(fabric, routing, &to_one, 1, speeds, &err));
    ck_assert_double_eq_tol(speeds[0], 0.75, 1e-9);
    gl_routing_free(routing);
    gl_fabric_free(fabric);
}
END_TEST

/* Flow by flow: adds to 'load' if 'adding', and returns the speed under it. */
static double follow(const struct test_scramble *tables,
                     const struct gl_placed_job *job, double *load, bool adding)
{
    const struct gl_fabric *fabric = tables->fabric;
    uint32_t n = job->senders.count, fastest = 0;
    gl_channel_id path[MOST_SWITCHES];
    double speed = 1;

    for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++)
        fastest = GL_MAX(fastest, fabric->channels[ch].rate);
    for (uint32_t i = 0; i < n; i++)
        for (uint32_t step = 1; step < (job->is_ring ? 2 : n); step++) {
            uint32_t length = test_oracle_route(
                fabric, tables->routing, fabric->ends[job->senders.ids[i]].sw,
                fabric->ends[job->senders.ids[(i + step) % n]].lid, path);

            speed = length == GL_NONE ? 0 : speed;
            for (uint32_t hop = 0; length != GL_NONE && hop < length; hop++) {
                double rate = fabric->channels[path[hop]].rate;

                load[path[hop]] += adding / (job->is_ring ? 1.0 : n - 1.0);
                speed = GL_MIN(speed, rate / fastest / load[path[hop]]);
            }
        }
    return speed;
}

START_TEST(random_jobs_on_broken_tables_match_a_count_flow_by_flow)
{
    unsigned n_slowed = 0;

    for (unsigned seed = 0; seed < 300; seed++) {
        struct test_scramble tables = test_scramble(seed);
        gl_end_id ends[N_JOBS][MOST_PORTS];
        struct gl_placed_job jobs[N_JOBS];
        double load[MOST_CHANNELS] = {0}, speeds[N_JOBS];

        test_damage_ports(&tables, seed % 3);
        for (unsigned i = 0; i < N_JOBS; i++) {
            struct gl_ends list = {ends[i],
                                   2 + test_below(&tables, MOST_PORTS - 1)};

            for (unsigned place = 0; place < MOST_PORTS; place++)
                ends[i][place] = test_below(&tables, tables.fabric->n_ends);
            jobs[i] = (struct gl_placed_job){list, list, test_below(&tables, 2),
                                             NULL};
            follow(&tables, &jobs[i], load, true);
        }
        ck_assert(gl_rate_jobs(tables.fabric, tables.routing, jobs, N_JOBS,
                               speeds, &err));
        for (unsigned i = 0; i < N_JOBS; i++) {
            ck_assert_double_eq_tol(
                speeds[i], follow(&tables, &jobs[i], load, false), 1e-9);
            n_slowed += speeds[i] > 0 && speeds[i] < 1;
        }
        test_scramble_free(&tables);
    }
    ck_assert_uint_gt(n_slowed, 100);
}
END_TEST

static bool attempt(void *context, struct gl_error *failure)
{
    const struct test_scramble *tables = context;

    return gl_rate_jobs(tables->fabric, tables->routing,
                        &(struct gl_placed_job){0}, 1, &(double){0}, failure);
}

START_TEST(any_allocation_may_fail)
{
    struct test_scramble tables = test_scramble(1);

    ck_assert_uint_eq(test_fail_each_allocation(attempt, &tables), 0);
    test_scramble_free(&tables);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_test(tests, flows_share_a_link_by_its_rate);
    tcase_add_test(tests,
                   random_jobs_on_broken_tables_match_a_count_flow_by_flow);
    tcase_add_test(tests, any_allocation_may_fail);
}
