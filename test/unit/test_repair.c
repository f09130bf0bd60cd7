/* Routing a fabric that has a past. */
#include <string.h>

#include "base/util.h"
#include "subnet.h"
#include "support/fabrics.h"
#include "support/suite.h"

enum { MOST_PARTS = 1024, STORM_STEPS = 60 };

struct damage {
    bool switches[MOST_PARTS], channels[MOST_PARTS], ends[MOST_PARTS];
};

static void sweep(struct subnet *subnet, const struct gl_fabric *whole,
                  const struct damage *damage)
{
    ck_assert(whole->n_channels <= MOST_PARTS && whole->n_ends <= MOST_PARTS);
    subnet_sweep_without(
        subnet, whole,
        &(struct gl_outage){damage->switches, damage->channels, damage->ends});
}

/* Parts fail more often than they return, so storms end in islands. */
static void strike(struct damage *damage, const struct gl_fabric *whole,
                   uint64_t *random)
{
    uint32_t kind = gl_random_below(random, 10);

    if (kind < 6) {
        damage->channels[gl_random_below(random, whole->n_channels)] ^= true;
    } else if (kind < 7) {
        damage->switches[1 + gl_random_below(random, whole->n_switches - 1)] ^=
            true;
    } else if (kind < 8) {
        gl_end_id id = gl_random_below(random, whole->n_ends);

        damage->ends[id] ^= whole->ends[id].port > 0;
    } else {
        bool *parts = kind == 8 ? damage->channels : damage->switches;

        memset(parts + gl_random_below(random, whole->n_switches), 0,
               whole->n_switches / 2);
    }
}

static const char *const stormy[] = {
    "torus:5x5",     "torus:6x3,trunk=2", "fattree:3x3", "random:20x4",
    "dragonfly:3x2", "hyperx:4x4",        "torus:11"};

/* Every sweep is verified; some storms start from a half-built fabric. */
static void weather_storm(const char *spec, int seed, int n_steps)
{
    static const unsigned vls[] = {8, 2, 1, 4};
    uint64_t random = (uint64_t)seed;
    struct subnet subnet = {.options = {.max_sls = GL_N_SLS,
                                        .vls = vls[seed % 4],
                                        .may_fold = seed % 3 == 1,
                                        .classes = seed % 11 == 0 ? 2 : 1,
                                        .multicast_sls = seed % 5 ? 1 : 6}};
    struct gl_fabric *whole = test_generate(
        seed % 5 == 2, "%s,hosts=1,shuffle=1,seed=%d", spec, seed);
    struct damage damage = {0};

    for (gl_switch_id sw = 1; seed % 6 == 5 && sw < whole->n_switches; sw++)
        damage.switches[sw] = gl_random_below(&random, 3);
    for (int step = 0; step < n_steps; step++) {
        sweep(&subnet, whole, &damage);
        ck_assert_msg(!subnet.n_sls_changed, "step %d", step);
        ck_assert_uint_eq(subnet.report.pairs_reassigned, 0);
        if (step % 10 == 3) {
            sweep(&subnet, whole, &damage);
            ck_assert_uint_eq(subnet.n_entries_changed, 0);
        }
        if (step % 10 == 6)
            subnet_restart(&subnet);
        strike(&damage, whole, &random);
    }
    subnet_free(&subnet);
    gl_fabric_free(whole);
}

START_TEST(no_storm_changes_an_sl)
{
    weather_storm(stormy[(size_t)_i % GL_COUNT(stormy)], _i, STORM_STEPS);
}
END_TEST

/* Fabrics that are too large to untangle have repairs of their own. */
START_TEST(no_storm_changes_an_sl_of_a_large_fabric)
{
    weather_storm(_i < 4 ? "random:140x7" : "torus:6x5x5", _i, STORM_STEPS / 5);
}
END_TEST

static const char *const sturdy[] = {
    "torus:6x6x3", "hyperx:8x6", "dragonfly:4x2,hosts=3", "fattree:6x3,hosts=6",
    "random:64x6,hosts=4"};

struct trial {
    struct subnet first, subnet;
    struct damage damage;
};

static void start_trial(struct trial *trial, const char *spec, unsigned lmc)
{
    *trial = (struct trial){.first.options = {.vls = 8, .max_sls = GL_N_SLS},
                            .subnet.options = {.vls = 8, .max_sls = GL_N_SLS}};
    subnet_sweep(&trial->first, test_generate(lmc, "%s,shuffle=1", spec));
    sweep(&trial->subnet, trial->first.fabric, &trial->damage);
}

static void sweep_trial(struct trial *trial)
{
    sweep(&trial->subnet, trial->first.fabric, &trial->damage);
}

static void end_trial(struct trial *trial)
{
    subnet_free(&trial->first);
    subnet_free(&trial->subnet);
}

START_TEST(a_lost_cable_costs_little_and_so_does_its_return)
{
    struct trial trial;

    start_trial(&trial, sturdy[_i], 0);
    trial.damage.channels[17] = true;
    sweep_trial(&trial);

    struct gl_quality before = subnet_quality(&trial.first);
    struct gl_quality after = subnet_quality(&trial.subnet);

    ck_assert_uint_gt(trial.subnet.n_entries_changed, 0);
    ck_assert_uint_lt(trial.subnet.n_entries_changed,
                      trial.subnet.n_entries / 20);
    ck_assert_double_ge(after.bisection, 0.97 * before.bisection);
    ck_assert_double_le(after.peak_load, 1.5 * before.peak_load);
    trial.damage.channels[17] = false;
    sweep_trial(&trial);
    after = subnet_quality(&trial.subnet);
    ck_assert_uint_lt(trial.subnet.n_entries_changed,
                      trial.subnet.n_entries / 20);
    ck_assert_uint_eq(after.longest_detour, 0);
    ck_assert_double_ge(after.bisection, 0.98 * before.bisection);
    ck_assert_double_le(after.peak_load, 1.15 * before.peak_load);
    end_trial(&trial);
}
END_TEST

/* The spanning tree is every repair's last resort, and multicast shows where it
 * fits.  Shortest paths alone would leave it the first layer only. */
START_TEST(searched_layers_leave_room_for_repairs)
{
    struct subnet subnet = {.options = {.max_sls = GL_N_SLS, .vls = 5}};
    uint64_t random = (uint64_t)_i;

    subnet_sweep(&subnet, test_generate(
                              0, "random:256x8,hosts=1,shuffle=1,seed=%d", _i));
    ck_assert_uint_eq(subnet.routing->multicast_sls & 3, 3);
    subnet_lose_random_cable(&subnet, &random);
    ck_assert(subnet.report.patched);
    ck_assert_double_lt(subnet.report.stretch, 1.01);
    ck_assert_uint_lt(subnet.n_entries_changed, subnet.n_entries / 20);
    subnet_free(&subnet);
}
END_TEST

START_TEST(a_rebooting_host_moves_nobody_else)
{
    struct trial trial;

    start_trial(&trial, sturdy[_i], 1);

    gl_end_id host = 0;

    while (!trial.first.fabric->ends[host].port)
        host++;
    for (int step = 0; step < 2; step++) {
        trial.damage.ends[host] ^= true;
        sweep_trial(&trial);
        ck_assert_uint_eq(
            trial.subnet.n_entries_changed + trial.subnet.n_sls_changed, 0);
    }
    end_trial(&trial);
}
END_TEST

START_TEST(a_restart_on_an_unchanged_fabric_gives_the_same_tables)
{
    struct trial trial;

    start_trial(&trial, sturdy[_i], 0);
    subnet_restart(&trial.subnet);
    sweep_trial(&trial);
    ck_assert(same_routing(trial.first.fabric, trial.first.routing,
                           trial.subnet.routing));
    end_trial(&trial);
}
END_TEST

/* One leaf is the root of the multicast tree and holds the only down-up turns.
 */
START_TEST(a_tree_survives_any_cable_of_any_leaf_unharmed)
{
    struct trial trial;

    start_trial(&trial, "fattree:3x3,hosts=3", 0);
    for (gl_channel_id ch = 0; ch < trial.first.fabric->n_channels; ch++) {
        trial.damage.channels[ch] = true;
        sweep_trial(&trial);
        ck_assert_double_eq(trial.subnet.report.stretch, 1);
        ck_assert_double_le(subnet_quality(&trial.subnet).load_over_bound, 1.6);
        trial.damage.channels[ch] = false;
        sweep_trial(&trial);
    }
    end_trial(&trial);
}
END_TEST

/* Hundreds of its LIDs have a port on each link that none of their flows take.
 */
START_TEST(a_large_tree_spreads_the_load_of_a_lost_cable)
{
    struct subnet subnet = {.options = {.vls = 8}};

    subnet_sweep(&subnet, test_generate(0, "fattree:18x3,hosts=18"));

    const struct gl_fabric *fabric = subnet.fabric;
    double peak = subnet.routing->peak_load;
    gl_channel_id cable = fabric->n_channels / 8 * (gl_channel_id)_i;

    while (fabric->switches[fabric->channels[cable].from].n_hosts ||
           fabric->switches[fabric->channels[cable].to].n_hosts)
        cable++;
    subnet_lose_cable(&subnet, cable);
    ck_assert(subnet.report.patched);
    ck_assert_double_le(subnet.routing->peak_load, 1.1 * peak);
    subnet_free(&subnet);
}
END_TEST

START_TEST(fewer_vls_reassign_only_the_pairs_that_lose_theirs)
{
    struct trial trial;
    uint64_t n_homeless = 0;

    start_trial(&trial, _i ? "random:48x4" : "torus:6x6", 0);

    const struct gl_routing *first = trial.first.routing;

    trial.subnet.options.vls = 2;
    subnet_restart(&trial.subnet);
    sweep_trial(&trial);
    for (gl_switch_id a = 0; a < first->n_switches; a++) {
        for (gl_switch_id b = 0; b < a; b++) {
            if (gl_pair_sl(first, a, b) >= 2)
                n_homeless++;
            else
                ck_assert(gl_pair_sl(trial.subnet.routing, a, b) ==
                          gl_pair_sl(first, a, b));
        }
    }
    ck_assert_uint_gt(n_homeless, 0);
    ck_assert_uint_eq(trial.subnet.report.pairs_reassigned,
                      trial.subnet.routing->safe_on_any_sl ? 0 : n_homeless);
    end_trial(&trial);
}
END_TEST

START_TEST(routes_that_were_safe_on_any_sl_stay_so_and_report_the_cost)
{
    struct subnet subnet = {.options = {.max_sls = GL_N_SLS, .vls = 1}};

    subnet_sweep(&subnet, test_generate(0, "torus:8x8,hosts=4"));
    subnet.options.vls = 8;

    struct gl_fabric *fabric = test_generate(0, "torus:8x8,hosts=4");

    subnet_restart(&subnet);
    subnet_sweep(&subnet, fabric);
    ck_assert(subnet.routing->safe_on_any_sl);
    ck_assert_double_gt(subnet.report.kept_sl_cost, 0.05);
    subnet_free(&subnet);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_loop_test(tests, a_large_tree_spreads_the_load_of_a_lost_cable, 5,
                        8);
    int n = GL_COUNT(sturdy);

    tcase_add_loop_test(tests, no_storm_changes_an_sl, 0, 42);
    tcase_add_loop_test(tests, no_storm_changes_an_sl_of_a_large_fabric, 0, 8);
    tcase_add_loop_test(tests, a_lost_cable_costs_little_and_so_does_its_return,
                        0, n);
    tcase_add_loop_test(tests, searched_layers_leave_room_for_repairs, 1, 4);
    tcase_add_loop_test(tests, a_rebooting_host_moves_nobody_else, 0, n);
    tcase_add_loop_test(
        tests, a_restart_on_an_unchanged_fabric_gives_the_same_tables, 0, n);
    tcase_add_test(tests, a_tree_survives_any_cable_of_any_leaf_unharmed);
    tcase_add_loop_test(
        tests, fewer_vls_reassign_only_the_pairs_that_lose_theirs, 0, 2);
    tcase_add_test(tests,
                   routes_that_were_safe_on_any_sl_stay_so_and_report_the_cost);
}
