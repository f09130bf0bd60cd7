/* Mends from kept state, judged by the full verifier and the oracle. */
#include <malloc.h>

#include <string.h>

#include "base/util.h"
#include "measure/quality.h"
#include "mend/mend.h"
#include "mending.h"
#include "support/allocation.h"
#include "support/fabrics.h"
#include "support/oracle.h"
#include "support/suite.h"
#include "update/drained.h"
#include "verify/verify.h"

enum { MOST_PARTS = 2048, MOST_FAULTS = 4, MOST_HOSTS = 128, JOB_SIZE = 8 };

struct site {
    struct gl_site site;
    struct gl_part drained;
    struct gl_job jobs[MOST_HOSTS / JOB_SIZE];
    uint64_t ports[MOST_HOSTS];
};

/* A subnet that mends when it can, and else routes fully. */
struct run {
    struct gl_route_options options;
    struct gl_fabric *whole;
    bool switches[MOST_PARTS], channels[MOST_PARTS], ends[MOST_PARTS];
    bool *faults[MOST_FAULTS];
    unsigned n_faults;
    struct site site;
    struct gl_site last_site;
    struct gl_part last_drained;

    struct routed now;
    struct gl_mend_state *state;
    struct gl_mend mend; /* The last one's stages. */
    unsigned n_mends, n_events;
    bool is_unchecked;
    uint64_t random;
};

static void keep_state(struct run *run)
{
    struct gl_error err = {0};

    gl_mend_state_free(run->state);
    run->state = gl_mend_state_create(run->now.fabric, run->now.routing,
                                      &run->site.site, &err);
    ck_assert_msg(run->state || err.status == GL_UNROUTABLE, "%s", err.message);
}

static struct gl_fabric *fabric_now(const struct run *run)
{
    struct gl_error err;

    return gl_fabric_without(
        run->whole,
        &(struct gl_outage){run->switches, run->channels, run->ends}, &err);
}

static void start(struct run *run, struct gl_fabric *whole)
{
    ck_assert(whole->n_channels <= MOST_PARTS && whole->n_ends <= MOST_PARTS);
    run->whole = whole;
    run->site.site.drained.parts = &run->site.drained;
    run->site.site.jobs = run->site.jobs;
    run->options.site = &run->site.site;
    run->options.threads = 1;
    run->now.fabric = fabric_now(run);
    run->now.routing = route_fully(run->now.fabric, &run->options, NULL, NULL);
    keep_state(run);
}

static void finish(struct run *run)
{
    gl_arena_release(&run->mend.memory);
    gl_mend_state_free(run->state);
    gl_routing_free(run->now.routing);
    gl_fabric_free(run->now.fabric);
    gl_fabric_free(run->whole);
}

/* Only a drain may take a link that works from multicast. */
static void check_tree(const struct run *run, const struct routed *next)
{
    bool old[MOST_PARTS] = {0}, new[MOST_PARTS] = {0};
    unsigned n_dropped = 0;

    flag_tree(&run->now, next->fabric, old);
    flag_tree(next, next->fabric, new);
    for (gl_channel_id ch = 0; ch < next->fabric->n_channels; ch++)
        n_dropped += old[ch] && !new[ch];
    ck_assert(!n_dropped || run->site.site.drained.count);
}

static void check_figures(const struct run *run, const struct routed *next)
{
    struct gl_error err;
    struct gl_verdict verdict;
    struct gl_quality quality;
    struct gl_hops *hops = gl_hops_create(next->fabric, 1, &err);

    ck_assert(gl_verify(next->fabric, next->routing, 1, &verdict, &err));
    ck_assert_uint_eq(gl_mended_longest_path(run->state), verdict.longest_path);
    ck_assert(gl_measure(next->fabric, next->routing, GL_FIGURES_LOAD, 1,
                         &quality, NULL, &err));
    ck_assert_double_eq_tol(next->routing->peak_load, quality.peak_load, 1e-3);
    ck_assert_double_eq_tol(gl_mended_stretch(run->state, hops),
                            quality.stretch, 1e-6);
    gl_hops_free(hops);
}

static void check_mend(const struct run *run, const struct routed *next)
{
    const char *objection = objection_to_stages(
        &run->now, next, run->mend.stages, run->mend.n_stages);

    if (!objection && run->n_events % 8 == 0)
        objection = test_oracle_objection(next->fabric, next->routing);
    ck_assert_msg(!objection, "event %u: %s", run->n_events, objection);
    check_tree(run, next);
    check_figures(run, next);
}

/* Returns whether it was a mend. */
static bool sweep(struct run *run)
{
    const struct gl_site *site = &run->site.site;
    struct gl_error err = {.status = GL_UNROUTABLE};
    struct routed next = {fabric_now(run), NULL};

    gl_arena_release(&run->mend.memory);

    bool mends = run->state && gl_mend(run->state, next.fabric, site,
                                       site->n_jobs != run->last_site.n_jobs,
                                       &run->mend, &err);

    ck_assert_msg(mends || err.status == GL_UNROUTABLE, "event %u: %s",
                  run->n_events, err.message);
    next.routing = mends ? run->mend.routing
                         : route_fully(next.fabric, &run->options, &run->now,
                                       &run->last_site);
    if (mends && !run->is_unchecked)
        check_mend(run, &next);
    gl_routing_free(run->now.routing);
    gl_fabric_free(run->now.fabric);
    run->now = next;
    if (!mends)
        keep_state(run);
    run->last_site = *site;
    run->last_drained = run->site.drained;
    run->last_site.drained.parts = &run->last_drained;
    run->n_mends += mends;
    run->n_events++;
    return mends;
}

static void return_part(struct run *run)
{
    unsigned i = gl_random_below(&run->random, run->n_faults);

    *run->faults[i] = false;
    run->faults[i] = run->faults[--run->n_faults];
}

static void lose_or_return_part(struct run *run)
{
    const struct gl_fabric *whole = run->whole;
    uint32_t kind = gl_random_below(&run->random, 16);
    gl_end_id end = gl_random_below(&run->random, whole->n_ends);

    if (run->n_faults == MOST_FAULTS || (run->n_faults && kind < 8)) {
        return_part(run);
        return;
    }

    bool *part =
        kind == 8 ? &run->switches[whole->ends[end].sw]
        : kind == 9 && whole->ends[end].port
            ? &run->ends[end]
            : &run->channels[gl_random_below(&run->random, whole->n_channels)];

    *part = true;
    run->faults[run->n_faults++] = part;
}

static void drain_or_undrain(struct run *run, bool is_switch)
{
    const struct gl_channel *cable =
        &run->whole
             ->channels[gl_random_below(&run->random, run->whole->n_channels)];

    run->site.drained = (struct gl_part){run->whole->switches[cable->from].guid,
                                         is_switch ? 0 : cable->from_port};
    run->site.site.drained.count ^= 1;
}

/* Returns how many jobs there are room for.  None runs yet. */
static uint32_t scatter_jobs(struct run *run, enum gl_job_kind kind)
{
    uint64_t *ports = run->site.ports;
    uint32_t count = 0;

    for (gl_end_id id = 0; id < run->whole->n_ends && count < MOST_HOSTS;
         id++) {
        if (run->whole->ends[id].port) {
            uint32_t place = gl_random_below(&run->random, count + 1);

            ports[count++] = ports[place];
            ports[place] = run->whole->ends[id].guid;
        }
    }
    for (size_t i = 0; i < count / JOB_SIZE; i++)
        run->site.jobs[i] = (struct gl_job){
            .kind = kind, .ports = {ports + i * JOB_SIZE, JOB_SIZE}};
    return count / JOB_SIZE;
}

static const char *const shapes[] = {"fattree:3x3,hosts=3",
                                     "fattree:4x2,hosts=4,trunk=2,cut=2",
                                     "torus:5x5,hosts=1",
                                     "torus:7x3,trunk=2,hosts=1",
                                     "random:24x5,hosts=1,slow=3",
                                     "dragonfly:3x2",
                                     "hyperx:4x4"};

START_TEST(every_stage_of_every_mend_is_safe)
{
    static const unsigned vls[] = {8, 1, 2, 4};
    struct run run = {.options = {.vls = vls[_i % 4],
                                  .classes = _i % 8 ? 1 : 2,
                                  .may_spread = true},
                      .random = (uint64_t)_i};

    start(&run, test_generate(_i % 5 == 2, "%s,shuffle=1,seed=%d",
                              shapes[(size_t)_i % GL_COUNT(shapes)], _i));

    uint32_t n_jobs = scatter_jobs(&run, _i % 3 ? GL_JOB_RING : GL_JOB_ALL);

    for (int step = 0; step < 40; step++) {
        uint32_t kind = gl_random_below(&run.random, 10);

        /* Some sweeps find several changes at once. */
        if (kind == 0)
            drain_or_undrain(&run, step % 2);
        if (kind == 1 || kind == 2)
            run.site.site.n_jobs = gl_random_below(&run.random, n_jobs + 1);
        for (unsigned i = 0; kind >= 2 && i < (kind == 3 ? 3 : 1); i++)
            lose_or_return_part(&run);
        sweep(&run);
    }
    ck_assert_uint_ge(run.n_mends, 4);
    finish(&run);
}
END_TEST

static bool hosts_have_routes_of(const struct run *run,
                                 const struct gl_routing *routing)
{
    bool is_same = true;

    for (const struct gl_end *end = run->whole->ends;
         end < run->whole->ends + run->whole->n_ends; end++)
        is_same &=
            !end->port || memcmp(gl_ports_to(run->now.routing, end->first_row),
                                 gl_ports_to(routing, end->first_row),
                                 routing->n_switches) == 0;
    return is_same;
}

START_TEST(a_tree_mends_each_part_and_gets_its_first_tables_back)
{
    struct run run = {.options.vls = 8};

    start(&run,
          test_generate(0, "fattree:4x2,hosts=4,trunk=%d,shuffle=1", 1 + _i));

    struct gl_routing *first = gl_routing_hold(run.now.routing);

    for (uint32_t i = 0; i < run.whole->n_channels + run.whole->n_switches;
         i++) {
        bool *part = i < run.whole->n_switches
                         ? &run.switches[i]
                         : &run.channels[i - run.whole->n_switches];

        *part = true;
        ck_assert(sweep(&run));
        *part = false;
        ck_assert(sweep(&run));
        ck_assert(hosts_have_routes_of(&run, first));
    }
    gl_routing_free(first);
    finish(&run);
}
END_TEST

/* Few turns are left on a torus, so routes must make way for the new link. */
START_TEST(a_torus_mends_the_links_of_its_multicast_tree)
{
    struct run run = {.options.vls = 8};

    start(&run, test_generate(0, "torus:9x9,hosts=1"));

    struct gl_routing *first = gl_routing_hold(run.now.routing);
    unsigned n_tried = 0;

    for (gl_switch_id sw = 0; sw < run.whole->n_switches; sw += 4) {
        struct run own = run;

        if (first->multicast_parent[sw] == GL_NONE)
            continue;
        own.now = (struct routed){fabric_now(&run), gl_routing_hold(first)};
        own.whole = fabric_now(&run);
        own.state = NULL;
        keep_state(&own);
        own.channels[first->multicast_parent[sw]] = true;
        run.n_mends += sweep(&own);
        n_tried++;
        finish(&own);
    }
    ck_assert_double_ge(run.n_mends, 0.8 * n_tried);
    gl_routing_free(first);
    finish(&run);
}
END_TEST

START_TEST(a_stray_cable_stays_idle)
{
    struct run run = {.options.vls = 8};
    unsigned n_stray = 0;

    start(&run, test_generate(0, "fattree:6x3,hosts=6,stray=1"));

    struct gl_routing *first = gl_routing_hold(run.now.routing);

    ck_assert(first->is_left_out);
    for (gl_channel_id ch = 0; ch < run.whole->n_channels; ch++) {
        const struct gl_channel *stray = &run.whole->channels[ch];
        gl_channel_id lost = run.whole->first_out[stray->from];

        if (!first->is_left_out[ch])
            continue;
        run.channels[lost + (lost == ch)] = true;
        ck_assert(sweep(&run));
        for (uint32_t row = 0; row < run.whole->n_rows; row++)
            ck_assert(gl_ports_to(run.now.routing, row)[stray->from] !=
                      stray->from_port);
        n_stray++;
    }
    ck_assert_uint_eq(n_stray, 2);
    gl_routing_free(first);
    finish(&run);
}
END_TEST

START_TEST(no_change_takes_no_stage)
{
    struct run run = {.options.vls = 8};

    start(&run, test_generate(0, "%s", shapes[_i]));
    ck_assert(sweep(&run));
    ck_assert_uint_eq(run.mend.n_stages, 0);
    finish(&run);
}
END_TEST

/* Returns the entries that come after all routes work. */
static size_t check_order_of_stages(const struct gl_mend *mend)
{
    bool is_broken[MOST_PARTS] = {0}, any_is_broken = false;
    size_t n_later = 0;

    for (const struct gl_stage *stage = mend->stages + mend->n_stages;
         stage-- > mend->stages;) {
        for (size_t i = 0; i < stage->n_entries; i++) {
            is_broken[stage->entries[i].row] |= stage->entries[i].mends;
            any_is_broken |= stage->entries[i].mends;
        }
        for (size_t i = 0; i < stage->n_entries; i++)
            ck_assert(!any_is_broken || is_broken[stage->entries[i].row]);
        n_later += any_is_broken ? 0 : stage->n_entries;
    }
    return n_later;
}

START_TEST(rows_that_work_wait_for_those_that_do_not)
{
    struct run run = {.options.vls = 8};
    size_t n_later = 0;

    start(&run, test_generate(0, "dragonfly:4x2"));
    for (gl_channel_id ch = 0; ch < run.whole->n_channels; ch += 7) {
        run.channels[ch] = true;
        if (sweep(&run))
            n_later += check_order_of_stages(&run.mend);
        run.channels[ch] = false;
        sweep(&run);
    }
    ck_assert_uint_gt(n_later, 0);
    finish(&run);
}
END_TEST

START_TEST(a_drained_part_carries_nothing)
{
    struct run run = {.options.vls = 8, .random = (uint64_t)_i};
    unsigned n_checked = 0;

    start(&run, test_generate(0, "%s",
                              _i % 2 ? "fattree:4x2,hosts=4" : "hyperx:4x4"));
    for (int step = 0; step < 20; step++) {
        struct gl_arena memory = {0};

        drain_or_undrain(&run, step % 4 == 0);
        if (sweep(&run) && run.site.site.drained.count) {
            struct gl_part_use use =
                gl_use_of_part(gl_review_drains(run.now.fabric, run.now.routing,
                                                run.site.site.drained, &memory),
                               run.site.drained);

            ck_assert(!use.is_crossed || use.n_dependants);
            n_checked += !use.is_crossed;
        }
        gl_arena_release(&memory);
    }
    ck_assert_uint_ge(n_checked, 4);
    finish(&run);
}
END_TEST

START_TEST(rings_that_start_one_by_one_share_no_link)
{
    struct run run = {.options.vls = 8, .random = (uint64_t)_i};
    uint8_t flows[MOST_PARTS] = {0};
    gl_channel_id path[MOST_PARTS];

    start(&run, test_generate(0, "fattree:4x3,hosts=4,shuffle=1"));

    uint32_t n_jobs = scatter_jobs(&run, GL_JOB_RING);
    const struct gl_fabric *whole = run.whole;
    gl_end_id ends[MOST_HOSTS] = {0};

    while (run.site.site.n_jobs++ < n_jobs - 1)
        ck_assert(sweep(&run));
    ck_assert(sweep(&run));
    for (uint32_t i = 0; i < n_jobs * JOB_SIZE; i++)
        while (whole->ends[ends[i]].guid != run.site.ports[i])
            ends[i]++;
    for (uint32_t i = 0; i < n_jobs * JOB_SIZE; i++) {
        const struct gl_end *to =
            &whole->ends[ends[i / JOB_SIZE * JOB_SIZE + (i + 1) % JOB_SIZE]];

        for (uint32_t k =
                 test_oracle_route(whole, run.now.routing,
                                   whole->ends[ends[i]].sw, to->lid, path);
             k-- > 0;)
            ck_assert_uint_eq(flows[path[k]]++, 0);
    }
    finish(&run);
}
END_TEST

/* Sanitizers have a heap of their own, and their own check for leaks. */
static size_t bytes_in_use(void)
{
    struct mallinfo2 info = mallinfo2();

    return info.uordblks + info.hblkhd;
}

static const char *const lasting[] = {"fattree:4x3,hosts=4", "dragonfly:4x2",
                                      "hyperx:5x5"};

START_TEST(thousands_of_events_leave_load_and_memory_as_they_were)
{
    struct run run = {.options.vls = 8, .is_unchecked = true};
    size_t early_bytes = 0;

    start(&run, test_generate(0, "%s", lasting[_i]));

    double first_peak = run.now.routing->peak_load;

    for (int spell = 0; spell < 10; spell++) {
        for (int step = 0; step < 300; step++) {
            run.is_unchecked = step % 100;
            lose_or_return_part(&run);
            sweep(&run);
        }
        while (run.n_faults) {
            return_part(&run);
            sweep(&run);
        }
        sweep(&run);
        ck_assert_double_le(run.now.routing->peak_load, 1.1 * first_peak);
        early_bytes = spell > 1 ? early_bytes : bytes_in_use();
        ck_assert_uint_le(bytes_in_use(), early_bytes + early_bytes / 8);
    }
    ck_assert_double_ge(run.n_mends, 0.85 * run.n_events);
    finish(&run);
}
END_TEST

START_TEST(what_the_state_cannot_do_is_left_to_the_router)
{
    struct run layers = {.options = {.vls = 8, .max_sls = GL_N_SLS}};
    struct run islands = {.options.vls = 8},
               grows = {.options.vls = 8, .channels[0] = true};
    struct run splits = {.options.vls = 8};

    start(&layers, test_generate(0, "torus:8x8"));
    start(&islands, test_draw("1111", "0-1 2-3", 0));
    ck_assert(!layers.state && !islands.state);
    start(&grows, test_generate(0, "fattree:4x2"));
    grows.channels[0] = false;
    ck_assert(grows.state && !sweep(&grows));
    start(&splits, test_draw("111", "0-1 1-2", 0));
    splits.channels[0] = true;
    ck_assert(splits.state && !sweep(&splits));
    finish(&layers);
    finish(&islands);
    finish(&grows);
    finish(&splits);
}
END_TEST

struct attempt {
    const struct run *run;
    const struct gl_fabric *next;
};

static bool keep_and_mend(void *context, struct gl_error *err)
{
    const struct attempt *attempt = context;
    const struct run *run = attempt->run;
    struct gl_mend mend = {0};
    struct gl_mend_state *state = gl_mend_state_create(
        run->now.fabric, run->now.routing, &run->last_site, err);
    bool ok = state &&
              gl_mend(state, attempt->next, &run->site.site, true, &mend, err);

    gl_mend_state_free(state);
    gl_routing_free(mend.routing);
    gl_arena_release(&mend.memory);
    return ok;
}

START_TEST(a_want_of_memory_is_reported)
{
    struct run run = {.options.vls = 8};

    start(&run, test_generate(0, "hyperx:4x4"));
    run.site.site.n_jobs = scatter_jobs(&run, GL_JOB_RING);
    run.switches[5] = true;

    struct gl_fabric *next = fabric_now(&run);

    test_fail_each_allocation(keep_and_mend, &(struct attempt){&run, next});
    gl_fabric_free(next);
    finish(&run);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_loop_test(tests, every_stage_of_every_mend_is_safe, 0, 56);
    tcase_add_loop_test(
        tests, a_tree_mends_each_part_and_gets_its_first_tables_back, 0, 2);
    tcase_add_test(tests, a_torus_mends_the_links_of_its_multicast_tree);
    tcase_add_test(tests, a_stray_cable_stays_idle);
    tcase_add_loop_test(tests, no_change_takes_no_stage, 0, GL_COUNT(shapes));
    tcase_add_test(tests, rows_that_work_wait_for_those_that_do_not);
    tcase_add_loop_test(tests, a_drained_part_carries_nothing, 0, 4);
    tcase_add_loop_test(tests, rings_that_start_one_by_one_share_no_link, 0, 4);
    tcase_add_loop_test(tests,
                        thousands_of_events_leave_load_and_memory_as_they_were,
                        0, GL_COUNT(lasting));
    tcase_add_test(tests, what_the_state_cannot_do_is_left_to_the_router);
    tcase_add_test(tests, a_want_of_memory_is_reported);
}
