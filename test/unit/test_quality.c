#include <string.h>

#include "base/util.h"
#include "measure/quality.h"
#include "support/allocation.h"
#include "support/fabrics.h"
#include "support/oracle.h"
#include "support/scramble.h"
#include "support/suite.h"

#define assert_close(A, B) ck_assert_double_eq_tol(A, B, 1e-9)

enum { MOST_SWITCHES = 128, MOST_CHANNELS = 256, MOST_LIDS = 4 };

static struct gl_quality measure(const struct test_scramble *tables,
                                 unsigned figures, unsigned threads,
                                 double *load)
{
    struct gl_error err = {0};
    struct gl_quality quality;

    ck_assert_msg(gl_measure(tables->fabric, tables->routing, figures, threads,
                             &quality, load, &err),
                  "%s", err.message);
    return quality;
}

static struct test_scramble route(struct gl_fabric *fabric, uint64_t seed)
{
    return (struct test_scramble){fabric, test_shortest_routing(fabric, seed),
                                  0};
}

START_TEST(a_ring_meets_the_bound_until_a_link_is_avoided)
{
    struct test_scramble tables = route(test_generate(0, "torus:5"), 0);
    struct gl_quality quality = measure(&tables, GL_FIGURES_LOAD, 1, NULL);

    assert_close(quality.stretch, 1);
    assert_close(quality.peak_load, 12);
    assert_close(quality.load_over_bound, 1);
    assert_close(quality.bisection, 0);
    gl_routing_free(tables.routing);
    tables.routing = test_forest_routing(tables.fabric);
    quality = measure(&tables, GL_FIGURES_LOAD, 1, NULL);
    assert_close(quality.stretch, 20.0 / 15);
    assert_close(quality.peak_load, 24);
    assert_close(quality.load_over_bound, 2);
    assert_close(quality.base_load_over_bound, 2);
    ck_assert_uint_eq(quality.longest_detour, 3);
    ck_assert_uint_eq(quality.longest_path, 4);
    test_scramble_free(&tables);
}
END_TEST

START_TEST(aggregation_nodes_and_switches_are_no_hosts)
{
    struct test_scramble tables = route(test_draw("1210", "0-1 1-2 2-3", 0), 0);

    tables.fabric->ends[test_host(tables.fabric, 1, 1)].is_aggregator = true;
    tables.fabric->ends[test_host(tables.fabric, 2, 0)].is_aggregator = true;

    struct gl_quality quality = measure(&tables, GL_FIGURES_ALL, 1, NULL);

    assert_close(quality.peak_load, 1);
    assert_close(quality.bisection, 1);
    ck_assert_uint_eq(quality.longest_path, 1);
    ck_assert_uint_eq(quality.longest_route, 3);
    test_scramble_free(&tables);
}
END_TEST

START_TEST(load_is_weighed_by_rate_and_split_over_lids)
{
    struct test_scramble tables = route(test_draw("11", "0-1@2000 0-1", 1), 0);
    double load[4];

    for (gl_switch_id sw = 0; sw < 2; sw++)
        gl_ports_to(
            tables.routing,
            tables.fabric->ends[test_host(tables.fabric, sw, 0)].first_row +
                1)[!sw] = 3;

    struct gl_quality quality = measure(&tables, GL_FIGURES_ALL, 1, load);

    assert_close(load[0], 0.5);
    assert_close(load[1], 0.5);
    assert_close(quality.peak_load, 2);
    assert_close(quality.load_over_bound, 2.5);
    assert_close(quality.base_load_over_bound, 5);
    assert_close(quality.shift, 0.25);
    ck_assert_double_eq_tol(quality.bisection, 0.625, 0.08);
    assert_close(quality.paths, 2);
    assert_close(quality.disjoint, 1);
    test_scramble_free(&tables);
}
END_TEST

START_TEST(a_switchs_exits_can_set_the_bound)
{
    struct test_scramble tables =
        route(test_draw("311", "0-1 1-2 1-2 1-2", 0), 0);

    assert_close(measure(&tables, GL_FIGURES_LOAD, 1, NULL).load_over_bound, 1);
    test_scramble_free(&tables);
}
END_TEST

/* One pairing in three stays on its switches; the others halve the link. */
START_TEST(two_switches_have_the_bisection_that_counting_gives)
{
    struct test_scramble tables = route(test_draw("22", "0-1", 0), 0);

    ck_assert_double_eq_tol(
        measure(&tables, GL_FIGURES_BANDWIDTH, 1, NULL).bisection, 2.0 / 3,
        0.06);
    test_scramble_free(&tables);
}
END_TEST

START_TEST(a_fabric_with_nothing_to_share_is_perfect)
{
    static const char *const hosts[] = {"", "0", "1", "5"};
    struct test_scramble tables = route(test_draw(hosts[_i], "", 2), 0);
    struct gl_quality quality = measure(&tables, GL_FIGURES_ALL, 1, NULL);

    assert_close(quality.stretch, 1);
    assert_close(quality.load_over_bound, 1);
    assert_close(quality.bisection, 1);
    assert_close(quality.shift, 1);
    assert_close(quality.paths, 0);
    ck_assert_uint_eq(quality.vls, 0);
    test_scramble_free(&tables);
}
END_TEST

START_TEST(only_hosts_traffic_counts_towards_vls)
{
    struct test_scramble tables = route(test_draw("101", "0-1 1-2", 0), 0);
    const uint8_t sls[] = {0, 4, 2, 4, 0, 4, 2, 4, 0};

    memcpy(tables.routing->sls, sls, sizeof(sls));
    tables.routing->n_classes = 2;
    ck_assert_uint_eq(measure(&tables, GL_FIGURES_LANES, 1, NULL).sls, 0x3f);
    ck_assert_uint_eq(measure(&tables, GL_FIGURES_LANES, 1, NULL).vls, 0x0c);
    test_fold(tables.fabric, tables.routing, 0x1100);
    ck_assert_uint_eq(measure(&tables, GL_FIGURES_LANES, 1, NULL).vls, 0x02);
    test_scramble_free(&tables);
}
END_TEST

struct path {
    uint32_t length; /* GL_NONE if it does not arrive. */
    gl_channel_id channels[MOST_SWITCHES];
};

static void follow(const struct test_scramble *tables, gl_switch_id from,
                   unsigned dlid, struct path *path)
{
    path->length = test_oracle_route(tables->fabric, tables->routing, from,
                                     dlid, path->channels);
}

struct naive_load {
    double load[MOST_CHANNELS], hops, fewest;
    unsigned detour;
    uint64_t unreachable;
};

static void add_naive_load(const struct test_scramble *tables,
                           const struct gl_end *to, struct naive_load *sum)
{
    uint32_t fewest[MOST_SWITCHES];
    struct path path;

    test_distances(tables->fabric, to->sw, fewest);
    for (gl_switch_id sw = 0; sw < tables->fabric->n_switches; sw++)
        for (unsigned i = 0; i < to->n_lids && fewest[sw] != GL_NONE; i++) {
            double flows =
                tables->fabric->switches[sw].n_hosts / (double)to->n_lids;

            follow(tables, sw, to->lid + i, &path);
            sum->unreachable += path.length == GL_NONE;
            if (path.length == GL_NONE || !to->port || flows == 0)
                continue;
            for (uint32_t hop = 0; hop < path.length; hop++)
                sum->load[path.channels[hop]] += flows;
            sum->hops += flows * path.length;
            sum->fewest += flows * fewest[sw];
            sum->detour = GL_MAX(sum->detour, path.length - fewest[sw]);
        }
}

START_TEST(load_agrees_with_following_every_path)
{
    struct test_scramble tables = test_scramble((unsigned)_i);
    struct naive_load naive = {.hops = 0};
    double load[MOST_CHANNELS];

    test_damage_ports(&tables, (unsigned)_i % 30);

    struct gl_quality quality = measure(&tables, GL_FIGURES_LOAD, 1, load);

    for (gl_end_id to = 0; to < tables.fabric->n_ends; to++)
        add_naive_load(&tables, &tables.fabric->ends[to], &naive);
    for (gl_channel_id ch = 0; ch < tables.fabric->n_channels; ch++)
        assert_close(load[ch], naive.load[ch]);
    assert_close(quality.stretch,
                 naive.fewest > 0 ? naive.hops / naive.fewest : 1);
    ck_assert_uint_eq(quality.longest_detour, naive.detour);
    ck_assert_uint_eq(quality.unreachable, naive.unreachable);
    test_scramble_free(&tables);
}
END_TEST

static double naive_shift(const struct test_scramble *tables, uint32_t shift,
                          double *worst)
{
    const struct gl_fabric *fabric = tables->fabric;
    static struct path paths[MOST_SWITCHES];
    struct gl_end hosts[MOST_SWITCHES];
    unsigned flows[MOST_CHANNELS] = {0}, n = 0;
    double total = 0, busiest = 1;

    for (gl_end_id id = 0; id < fabric->n_ends; id++)
        if (fabric->ends[id].port)
            hosts[n++] = fabric->ends[id];
    for (uint32_t i = 0; i < n; i++) {
        follow(tables, hosts[i].sw, hosts[(i + shift) % n].lid, &paths[i]);
        for (uint32_t hop = 0;
             paths[i].length != GL_NONE && hop < paths[i].length; hop++)
            flows[paths[i].channels[hop]]++;
    }
    for (uint32_t i = 0; i < n; i++) {
        double share = paths[i].length != GL_NONE;

        for (uint32_t hop = 0; share > 0 && hop < paths[i].length; hop++) {
            gl_channel_id ch = paths[i].channels[hop];

            share =
                GL_MIN(share, fabric->channels[ch].rate / 8000.0 / flows[ch]);
        }
        total += share;
    }
    for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++)
        busiest =
            GL_MAX(busiest, flows[ch] * 8000.0 / fabric->channels[ch].rate);
    *worst += busiest;
    return total / n;
}

/* The first fabric's paths are too long to be kept between the two passes. */
START_TEST(shift_agrees_with_following_every_path)
{
    struct test_scramble tables =
        _i ? test_scramble((unsigned)_i)
           : route(test_generate(0, "mesh:128,hosts=1,slow=9"), 0);
    double sum = 0, worst = 0;

    test_damage_ports(&tables, (unsigned)_i % 30);
    for (uint32_t round = 0; round < 100; round++)
        sum += naive_shift(
            &tables, 1 + round * (tables.fabric->n_hosts - 1) / 100, &worst);

    struct gl_quality quality = measure(&tables, GL_FIGURES_SHIFT, 1, NULL);

    assert_close(quality.shift, sum / 100);
    assert_close(quality.shift_worst, worst / 100);
    test_scramble_free(&tables);
}
END_TEST

static uint32_t channels_shared(const struct path *a, const struct path *b)
{
    uint32_t count = 0;

    for (uint32_t i = 0; i < a->length; i++)
        for (uint32_t k = 0; k < b->length; k++)
            count += a->channels[i] == b->channels[k];
    return count;
}

/* A channel is on every shortest path if no other takes its place in one. */
static bool has_two_shortest_paths(const struct gl_fabric *fabric,
                                   gl_switch_id from, gl_switch_id to)
{
    uint32_t before[MOST_SWITCHES], near[MOST_SWITCHES];
    unsigned ways[MOST_SWITCHES] = {0}; /* By distance from 'to'. */

    test_distances(fabric, to, before);
    test_distances(fabric, from, near);
    for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++) {
        const struct gl_channel *link = &fabric->channels[ch];

        if (near[link->from] != GL_NONE &&
            near[link->from] + 1 + before[link->to] == before[from])
            ways[before[link->to]]++;
    }
    for (uint32_t hops = 0; hops < before[from]; hops++)
        if (ways[hops] < 2)
            return false;
    return true;
}

struct naive_paths {
    double pairs, paths, disjoint, possible, achieved;
};

static void add_naive_pair(const struct test_scramble *tables,
                           gl_switch_id from, const struct gl_end *to,
                           struct naive_paths *sum)
{
    struct path paths[MOST_LIDS];
    unsigned count = 0;
    bool disjoint = false;

    for (unsigned lid = 0; lid < to->n_lids; lid++) {
        bool fresh = true;

        follow(tables, from, to->lid + lid, &paths[count]);
        if (paths[count].length == GL_NONE)
            continue;
        for (unsigned i = 0; i < count; i++) {
            uint32_t shared = channels_shared(&paths[i], &paths[count]);

            fresh &= shared < paths[count].length;
            disjoint |= !shared;
        }
        sum->paths += fresh;
        count++;
    }

    bool possible =
        count && has_two_shortest_paths(tables->fabric, from, to->sw);

    sum->pairs += count > 0;
    sum->disjoint += disjoint;
    sum->possible += possible;
    sum->achieved += possible && disjoint;
}

static double ratio(double part, double whole, double if_none)
{
    return whole > 0 ? part / whole : if_none;
}

START_TEST(diversity_agrees_with_comparing_every_two_paths)
{
    struct test_scramble tables = test_scramble((unsigned)_i);
    const struct gl_fabric *fabric = tables.fabric;
    struct naive_paths naive = {0};

    test_damage_ports(&tables, (unsigned)_i % 30);
    for (gl_end_id id = 0; id < fabric->n_ends; id++)
        for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++)
            if (fabric->ends[id].n_lids > 1 && sw != fabric->ends[id].sw &&
                fabric->switches[sw].n_hosts)
                add_naive_pair(&tables, sw, &fabric->ends[id], &naive);

    struct gl_quality quality = measure(&tables, GL_FIGURES_MULTIPATH, 1, NULL);

    assert_close(quality.paths, ratio(naive.paths, naive.pairs, 0));
    assert_close(quality.disjoint, ratio(naive.disjoint, naive.pairs, 0));
    assert_close(quality.disjoint_of_possible,
                 ratio(naive.achieved, naive.possible, naive.pairs > 0));
    test_scramble_free(&tables);
}
END_TEST

/* A line so long that only a sample of its hosts is looked at. */
START_TEST(a_sample_of_hosts_is_drawn_from_the_whole_fabric)
{
    struct test_scramble tables =
        route(test_generate(4, "mesh:200,trunk=2,hosts=6"), 0);
    const struct gl_fabric *fabric = tables.fabric;

    /* In the first half, one LID of each host takes the second cables. */
    for (gl_end_id id = 0; id < fabric->first_end[100]; id++) {
        const struct gl_end *to = &fabric->ends[id];

        for (gl_switch_id sw = 0; to->port && sw < fabric->n_switches; sw++)
            if (sw != to->sw)
                gl_ports_to(tables.routing, to->first_row)[sw]++;
    }

    struct gl_quality quality = measure(&tables, GL_FIGURES_MULTIPATH, 2, NULL);

    ck_assert_double_eq_tol(quality.disjoint, 0.5, 0.06);
    assert_close(quality.paths, 1 + quality.disjoint);
    assert_close(quality.disjoint_of_possible, quality.disjoint);
    test_scramble_free(&tables);
}
END_TEST

START_TEST(the_figures_are_the_same_for_any_thread_count)
{
    struct test_scramble tables =
        route(test_generate(2, "torus:5x5x4,shuffle=1,slow=7"), 1);

    test_damage_ports(&tables, 100);

    struct gl_quality a = measure(&tables, GL_FIGURES_ALL, 1, NULL);
    struct gl_quality b = measure(&tables, GL_FIGURES_ALL, 5, NULL);

    ck_assert(a.unreachable && a.unreachable == b.unreachable);
    ck_assert(a.stretch == b.stretch && a.longest_detour == b.longest_detour);
    ck_assert(a.load_over_bound == b.load_over_bound &&
              a.base_load_over_bound == b.base_load_over_bound);
    ck_assert(a.bisection == b.bisection && a.shift == b.shift);
    ck_assert(a.paths == b.paths && a.disjoint == b.disjoint &&
              a.disjoint_of_possible == b.disjoint_of_possible);
    test_scramble_free(&tables);
}
END_TEST

static bool measure_once(void *context, struct gl_error *err)
{
    const struct test_scramble *tables = context;
    struct gl_quality quality;

    return gl_measure(tables->fabric, tables->routing, GL_FIGURES_ALL, 2,
                      &quality, NULL, err);
}

START_TEST(any_allocation_may_fail)
{
    struct test_scramble tables = route(test_generate(1, "torus:3x3"), 1);

    ck_assert_uint_eq(test_fail_each_allocation(measure_once, &tables), 0);
    test_scramble_free(&tables);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_test(tests, a_ring_meets_the_bound_until_a_link_is_avoided);
    tcase_add_test(tests, aggregation_nodes_and_switches_are_no_hosts);
    tcase_add_test(tests, load_is_weighed_by_rate_and_split_over_lids);
    tcase_add_test(tests, a_switchs_exits_can_set_the_bound);
    tcase_add_test(tests, two_switches_have_the_bisection_that_counting_gives);
    tcase_add_loop_test(tests, a_fabric_with_nothing_to_share_is_perfect, 0, 4);
    tcase_add_test(tests, only_hosts_traffic_counts_towards_vls);
    tcase_add_loop_test(tests, load_agrees_with_following_every_path, 0, 60);
    tcase_add_loop_test(tests, shift_agrees_with_following_every_path, 0, 60);
    tcase_add_loop_test(tests, diversity_agrees_with_comparing_every_two_paths,
                        0, 90);
    tcase_add_test(tests, a_sample_of_hosts_is_drawn_from_the_whole_fabric);
    tcase_add_test(tests, the_figures_are_the_same_for_any_thread_count);
    tcase_add_test(tests, any_allocation_may_fail);
}
