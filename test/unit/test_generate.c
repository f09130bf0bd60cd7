#include <string.h>

#include "base/util.h"
#include "model/generate.h"
#include "support/allocation.h"
#include "support/fabrics.h"
#include "support/suite.h"

enum { MOST_SWITCHES = 512 };

/* GL_NONE if the fabric is split. */
static uint32_t diameter(const struct gl_fabric *fabric)
{
    uint32_t hops[MOST_SWITCHES], most = 0;

    ck_assert_uint_le(fabric->n_switches, MOST_SWITCHES);
    for (gl_switch_id root = 0; root < fabric->n_switches; root++) {
        test_distances(fabric, root, hops);
        for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++)
            most = GL_MAX(most, hops[sw]);
    }
    return most;
}

static uint32_t count_slow(const struct gl_fabric *fabric)
{
    uint32_t count = 0;

    for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++) {
        uint32_t rate = fabric->channels[ch].rate;

        ck_assert(rate == 8000 || rate == 2000);
        count += rate == 2000;
    }
    return count / 2;
}

static bool same_links(const struct gl_fabric *a, const struct gl_fabric *b)
{
    for (gl_channel_id ch = 0; ch < a->n_channels; ch++)
        if (a->channels[ch].reverse != b->channels[ch].reverse ||
            a->channels[ch].from_port != b->channels[ch].from_port)
            return false;
    return true;
}

static const struct {
    const char *spec;
    uint32_t switches, links, hosts, diameter;
} known[] = {
    {"torus:4x5x3", 60, 180, 120, 5},
    {"torus:6mx6,hosts=1", 36, 66, 36, 8},
    {"torus:2x2x1", 4, 4, 8, 2},
    {"torus:5,trunk=3,hosts=0", 5, 15, 0, 2},
    {"mesh:4x4", 16, 24, 32, 6},
    {"mesh:1", 1, 0, 2, 0},
    {"hypercube:5", 32, 80, 64, 5},
    {"hyperx:5x4,hosts=3", 20, 70, 60, 2},
    {"dragonfly:4x2", 36, 90, 72, 3},
    {"slimfly:5", 50, 175, 100, 2},
    {"slimfly:13,hosts=0", 338, 3211, 0, 2},
    {"clos:12x4", 16, 48, 24, 2},
    {"clos:5x6x6", 60, 240, 60, 3},
    {"clos:4x8x6x3", 74, 264, 64, 4},
    {"fattree:4x3,hosts=4", 48, 128, 64, 4},
    {"fattree:7x1", 1, 0, 2, 0},
    {"random:9x2", 9, 9, 18, 4},
    {"random:2x2", 2, 1, 4, 1},
};

START_TEST(each_kind_has_its_textbook_size_and_diameter)
{
    for (unsigned shuffle = 0; shuffle < 2; shuffle++) {
        struct gl_fabric *fabric =
            test_generate(0, "%s,shuffle=%u", known[_i].spec, shuffle);

        ck_assert_uint_eq(fabric->n_switches, known[_i].switches);
        ck_assert_uint_eq(fabric->n_channels / 2, known[_i].links);
        ck_assert_uint_eq(fabric->n_hosts, known[_i].hosts);
        ck_assert_uint_eq(diameter(fabric), known[_i].diameter);
        ck_assert_uint_eq(count_slow(fabric), 0);
        gl_fabric_free(fabric);
    }
}
END_TEST

START_TEST(a_random_fabric_nears_its_degree_without_parallel_links)
{
    struct gl_fabric *fabric = test_generate(0, "random:200x7,seed=%d", _i);

    ck_assert_uint_gt(fabric->n_channels, 200 * 7 * 95 / 100);
    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++) {
        ck_assert_uint_le(fabric->first_out[sw + 1] - fabric->first_out[sw], 7);
        GL_FOR_EACH_OUT_CHANNEL (ch, fabric, sw)
            ck_assert(test_channel(fabric, sw, fabric->channels[ch].to) == ch);
    }
    gl_fabric_free(fabric);
}
END_TEST

START_TEST(faults_come_in_the_number_asked_and_split_nothing)
{
    struct gl_fabric *dead =
        test_generate(0, "torus:5x5,dead=%d,seed=%d", _i, _i);
    uint32_t left = dead->n_channels / 2, spare = left - (dead->n_switches - 1);
    struct gl_fabric *tree =
        test_generate(0, "torus:5x5,dead=%d,seed=%d,cut=%u,slow=%u", _i, _i,
                      spare, (left - spare) / 2);

    ck_assert_int_eq(dead->n_switches, 25 - _i);
    ck_assert_uint_eq(dead->n_hosts, dead->n_switches * 2UL);
    ck_assert_uint_ne(diameter(dead), GL_NONE);
    ck_assert_uint_eq(tree->n_channels / 2, tree->n_switches - 1);
    ck_assert_uint_ne(diameter(tree), GL_NONE);
    ck_assert_uint_eq(count_slow(tree), (left - spare) / 2);
    gl_fabric_free(dead);
    gl_fabric_free(tree);
}
END_TEST

START_TEST(the_seed_alone_decides_the_random_choices)
{
    static const char *const specs[] = {"torus:4x4,shuffle=1",
                                        "torus:4x4,cut=4", "random:30x4"};
    struct gl_fabric *first = test_generate(0, "%s", specs[_i]);
    struct gl_fabric *again = test_generate(0, "%s,seed=1", specs[_i]);
    struct gl_fabric *other = test_generate(0, "%s,seed=2", specs[_i]);

    ck_assert(first->n_channels == again->n_channels &&
              same_links(first, again));
    ck_assert(first->n_channels != other->n_channels ||
              !same_links(first, other));
    gl_fabric_free(first);
    gl_fabric_free(again);
    gl_fabric_free(other);
}
END_TEST

START_TEST(lids_are_aligned_and_guids_leave_room_for_nodes)
{
    unsigned lmc = (unsigned)_i;
    struct gl_fabric *fabric =
        test_generate(lmc, "fattree:3x2,hosts=3,shuffle=1,dead=1");

    ck_assert_uint_eq(fabric->n_ends, fabric->n_switches + fabric->n_hosts);
    for (gl_end_id id = 0; id < fabric->n_ends; id++) {
        const struct gl_end *end = &fabric->ends[id];

        ck_assert_uint_eq(end->n_lids, end->port ? 1U << lmc : 1);
        ck_assert_uint_eq(end->lid % end->n_lids, 0);
        for (gl_end_id other = 0; other < fabric->n_ends; other++) {
            uint64_t guid = fabric->ends[other].guid;

            ck_assert(other == id || guid != end->guid);
            ck_assert(!end->port || guid != end->guid - 1);
        }
    }
    gl_fabric_free(fabric);
}
END_TEST

/* What each adds to 66 switches, 360 hosts and 197 cables. */
static const struct {
    const char *quirk;
    unsigned switches, hosts, cables;
} quirks[] = {
    {"hosts=12", 0, 0, 0},   {"servers=5", 0, 5, 0}, {"storage=2", 2, 12, 8},
    {"chained=3", 3, 18, 6}, {"crossed=2", 0, 0, 2}, {"stray=4", 0, 0, 4},
};

START_TEST(a_quirk_adds_its_parts_and_moves_no_cable)
{
    const char *site = "clos:5x6x4x4,hosts=12,cut=3";
    struct gl_fabric *plain = test_generate(0, "%s", site);
    struct gl_fabric *odd = test_generate(0, "%s,%s", site, quirks[_i].quirk);

    ck_assert_uint_eq(odd->n_switches, 66 + quirks[_i].switches);
    ck_assert_uint_eq(odd->n_hosts, 360 + quirks[_i].hosts);
    ck_assert_uint_eq(odd->n_channels / 2, 197 + quirks[_i].cables);
    for (gl_channel_id ch = 0; ch < plain->n_channels; ch++)
        test_channel(odd, plain->channels[ch].from, plain->channels[ch].to);
    gl_fabric_free(plain);
    gl_fabric_free(odd);
}
END_TEST

START_TEST(uneven_leaves_keep_a_third_of_their_hosts)
{
    struct gl_fabric *fabric = test_generate(0, "clos:12x4,hosts=9,uneven=5");
    unsigned n_uneven = 0;

    for (gl_switch_id sw = 0; sw < 12; sw++) {
        ck_assert_uint_ge(fabric->switches[sw].n_hosts, 3);
        n_uneven += fabric->switches[sw].n_hosts < 9;
    }
    ck_assert_uint_eq(n_uneven, 5);
    gl_fabric_free(fabric);
}
END_TEST

START_TEST(a_fabric_may_reach_the_limits)
{
    struct gl_fabric *lids = test_generate(0, "torus:2137,hosts=22");
    struct gl_fabric *ports = test_generate(0, "mesh:2,hosts=54,trunk=200");

    ck_assert_uint_eq(lids->max_lid, GL_MAX_LID);
    ck_assert_uint_eq(ports->switches[0].n_ports, GL_MAX_PORTS);
    gl_fabric_free(lids);
    gl_fabric_free(ports);
}
END_TEST

static const struct {
    const char *spec, *cause;
    unsigned lmc;
} bad[] = {
    {"", "unknown kind of fabric \"\"", 0},
    {"donut:4x4", "unknown kind of fabric \"donut\"", 0},
    {"torus", "like torus:8x8x8", 0},
    {"torus:", "malformed", 0},
    {"torus:4x", "malformed", 0},
    {"torus:4y4", "malformed", 0},
    {"torus:-4", "malformed", 0},
    {"torus:99999999999999999999999", "malformed", 0},
    {"hyperx:4mx4", "malformed", 0},
    {"dragonfly:8", "like dragonfly:8x4", 0},
    {"torus:4x0", "out of range", 0},
    {"mesh:1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1",
     "at most 32 numbers", 0},
    {"slimfly:7", "prime", 0},
    {"slimfly:9", "prime", 0},
    {"slimfly:1", "prime", 0},
    {"random:8x1", "degree of 2", 0},
    {"clos:8", "2 to 4 sizes", 0},
    {"clos:2x2x2x2x2", "2 to 4 sizes", 0},
    {"clos:40000x40000x40000x40000", "49151 LIDs", 0},
    {"clos:300x4", "254 ports", 0},
    {"clos:4x2,servers=600", "needs 304 ports", 0},
    {"torus:4,servers=1", "no switches for servers", 0},
    {"clos:1x2,stray=1", "no switches for stray", 0},
    {"torus:4,", "unknown fabric option \"\"", 0},
    {"torus:4,cuts=1", "unknown fabric option \"cuts\"", 0},
    {"torus:4,hosts", "hosts takes a whole number", 0},
    {"torus:4,hosts=two", "hosts takes a whole number", 0},
    {"torus:4,hosts=1.5", "hosts takes a whole number", 0},
    {"torus:4,trunk=0", "from 1 to 254", 0},
    {"torus:4,shuffle=2", "from 0 to 1,", 0},
    {"torus:4x4,cut=18", "at most 17", 0},
    {"mesh:9,cut=1", "at most 0", 0},
    {"torus:4,dead=4", "at most 3", 0},
    {"torus:4,cut=1,slow=4", "at most 3", 0},
    {"torus:40000x40000x40000x40000x40000", "49151 LIDs", 0},
    {"hypercube:64", "49151 LIDs", 0},
    {"fattree:40000x40000", "49151 LIDs", 0},
    {"dragonfly:49151x49151", "49151 LIDs", 0},
    {"slimfly:49121", "49151 LIDs", 0},
    {"torus:16384", "need 49152 LIDs", 0},
    {"torus:20x20", "need 102911 LIDs", 7},
    {"hyperx:256", "254 ports", 0},
    {"mesh:2,hosts=55,trunk=200", "needs 255 ports", 0},
    {"torus:4", "LMC 8", 8},
};

START_TEST(a_bad_description_gets_its_cause)
{
    struct gl_error err = {0};

    ck_assert_ptr_null(gl_generate(bad[_i].spec, bad[_i].lmc, &err));
    ck_assert_int_eq(err.status, GL_BAD_INPUT);
    ck_assert_msg(strstr(err.message, bad[_i].cause), "%s: %s", bad[_i].spec,
                  err.message);
}
END_TEST

static bool generate(void *spec, struct gl_error *err)
{
    struct gl_fabric *fabric = gl_generate(spec, 1, err);

    gl_fabric_free(fabric);
    return fabric != NULL;
}

START_TEST(any_allocation_may_fail)
{
    char spec[] = "random:8x4,dead=1,cut=1,slow=1,trunk=2,shuffle=1,stray=1";

    ck_assert_uint_eq(test_fail_each_allocation(generate, spec), 0);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_loop_test(tests, each_kind_has_its_textbook_size_and_diameter, 0,
                        GL_COUNT(known));
    tcase_add_loop_test(
        tests, a_random_fabric_nears_its_degree_without_parallel_links, 0, 3);
    tcase_add_loop_test(
        tests, faults_come_in_the_number_asked_and_split_nothing, 0, 25);
    tcase_add_loop_test(tests, the_seed_alone_decides_the_random_choices, 0, 3);
    tcase_add_loop_test(tests, lids_are_aligned_and_guids_leave_room_for_nodes,
                        0, 8);
    tcase_add_loop_test(tests, a_quirk_adds_its_parts_and_moves_no_cable, 0,
                        GL_COUNT(quirks));
    tcase_add_test(tests, uneven_leaves_keep_a_third_of_their_hosts);
    tcase_add_test(tests, a_fabric_may_reach_the_limits);
    tcase_add_loop_test(tests, a_bad_description_gets_its_cause, 0,
                        GL_COUNT(bad));
    tcase_add_test(tests, any_allocation_may_fail);
}
