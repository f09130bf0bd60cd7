#include <string.h>

#include "base/util.h"
#include "shapes.h"
#include "support/fabrics.h"
#include "support/suite.h"

/* In an unshuffled fattree:4x3, leaves 0 to 3 and spines 16 to 19 are a pod. */
enum { WIDTH = 16, SPINE = WIDTH, CORE = 2 * WIDTH, N_SWITCHES = 3 * WIDTH };

static void plan_fat_tree(struct test_plan *plan)
{
    test_plan_from(plan, test_generate(0, "fattree:4x3,hosts=4"));
}

static struct test_found find_three_levels(const struct test_plan *plan)
{
    struct test_found found = test_find_planned(plan);

    ck_assert_msg(found.shape->n_levels == 3, "%s", found.text);
    for (gl_switch_id sw = 0; sw < N_SWITCHES; sw++)
        ck_assert_msg(found.shape->level[sw] == sw / WIDTH,
                      "switch %u is on level %u", sw, found.shape->level[sw]);
    return found;
}

static void check_three_levels(const struct test_plan *plan)
{
    struct test_found found = find_three_levels(plan);

    test_release(&found);
}

static const struct {
    const char *spec, *text;
} known[] = {
    {"fattree:2x2", "2-level tree"},
    {"fattree:2x3,hosts=1", "3-level tree"},
    {"fattree:3x4", "4-level tree"},
    {"fattree:40x2", "2-level tree"},
    {"fattree:8x2,trunk=2,cut=7", "2-level tree, 7 cables missing"},
    {"fattree:8x3,hosts=8,cut=10", "3-level tree, 10 cables missing"},
};

START_TEST(levels_are_heights_above_the_hosts)
{
    for (int seed = 1; seed <= 8; seed++) {
        struct test_found found = test_find(
            test_generate(0, "%s,shuffle=1,seed=%d", known[_i].spec, seed));
        unsigned n_wrong = 0;

        ck_assert_str_eq(found.text, known[_i].text);
        for (gl_switch_id sw = 0; sw < found.fabric->n_switches; sw++) {
            unsigned height = GL_NO_HOPS;

            for (gl_switch_id to = 0; to < found.fabric->n_switches; to++)
                if (found.fabric->switches[to].n_hosts)
                    height = GL_MIN(height, gl_hops_to(found.hops, sw)[to]);
            n_wrong += found.shape->level[sw] != height;
        }
        ck_assert_uint_eq(n_wrong, 0);
        test_release(&found);
    }
}
END_TEST

static const struct {
    const char *hosts, *cables, *levels;
} drawn[] = {
    {"4", "", "0"},
    {"202", "0-1 1-2", "010"},
    {"02222", "0-1 0-2 0-3 0-4", "10000"},
    {"92220", "0-1 0-2 0-3 0-4", "10000"},
    {"22222222", "0-1 0-2 1-3 1-4 2-5 2-6 0-7", "21100000"},

    /* Hosts on a spine: a few, and as many as on a leaf. */
    {"99903", "0-3 0-4 1-3 1-4 2-3 2-4", "00011"},
    {"999909", "0-4 0-5 1-4 1-5 2-4 2-5 3-4 3-5", "000011"},
    {"3311", "0-2 0-3 1-2 1-3", "0011"},

    /* A cable between the spines. */
    {"444400", "0-4 0-5 1-4 1-5 2-4 2-5 3-4 3-5 4-5", "000011"},
};

START_TEST(small_trees_have_their_levels)
{
    struct test_found found =
        test_find(test_draw(drawn[_i].hosts, drawn[_i].cables, 0));
    char levels[16] = {0};

    ck_assert_msg(found.shape->kind == GL_SHAPE_TREE, "%s", found.text);
    for (gl_switch_id sw = 0; sw < found.fabric->n_switches; sw++)
        levels[sw] = (char)('0' + found.shape->level[sw]);
    ck_assert_str_eq(levels, drawn[_i].levels);
    test_release(&found);
}
END_TEST

START_TEST(aggregation_nodes_make_no_leaves)
{
    struct test_plan plan;

    plan_fat_tree(&plan);
    memset(plan.hosts, _i + 2, WIDTH);
    memset(&plan.hosts[SPINE], 1, N_SWITCHES - SPINE);
    check_three_levels(&plan);
}
END_TEST

START_TEST(hosts_on_one_spine_and_one_core_make_no_leaves)
{
    struct test_plan plan;

    plan_fat_tree(&plan);
    plan.hosts[SPINE + 5] = plan.hosts[CORE + 3] = (uint8_t)_i;
    check_three_levels(&plan);
}
END_TEST

START_TEST(leaves_stay_leaves_while_their_hosts_are_off)
{
    struct test_plan plan;
    uint64_t seed = (uint64_t)_i;

    /* One leaf after another goes dark, until only one has hosts.  With
     * odd seeds every switch keeps an aggregation node. */
    plan_fat_tree(&plan);
    memset(&plan.hosts[SPINE], _i % 2, N_SWITCHES - SPINE);
    for (unsigned n_lit = WIDTH; n_lit > 1;) {
        gl_switch_id leaf = gl_random_below(&seed, WIDTH);

        if (plan.hosts[leaf] > 1) {
            plan.hosts[leaf] = (uint8_t)(_i % 2);
            check_three_levels(&plan);
            n_lit--;
        }
    }
}
END_TEST

START_TEST(extra_switches_fit_in_without_moving_others)
{
    struct test_plan plan;

    plan_fat_tree(&plan);

    gl_switch_id idle = test_add_switch(&plan, 0);
    gl_switch_id management_spine = test_add_switch(&plan, 0);
    gl_switch_id management_leaf = test_add_switch(&plan, (uint8_t)_i);
    gl_switch_id under_leaf = test_add_switch(&plan, (uint8_t)_i);

    test_add_cable(&plan, idle, SPINE);
    test_add_cable(&plan, idle, SPINE + 1);
    test_add_cable(&plan, management_spine, CORE);
    test_add_cable(&plan, management_spine, CORE + 4);
    test_add_cable(&plan, management_leaf, management_spine);
    test_add_cable(&plan, under_leaf, 7);

    struct test_found found = find_three_levels(&plan);

    ck_assert_uint_eq(found.shape->level[idle], 0);
    ck_assert_uint_eq(found.shape->level[management_spine], 1);
    ck_assert_uint_eq(found.shape->level[management_leaf], 0);
    ck_assert_uint_eq(found.shape->level[under_leaf], 0);
    test_release(&found);
}
END_TEST

START_TEST(a_stray_cable_moves_no_switch)
{
    /* From a leaf to a leaf, a core or another pod's spine; between spines of
     * two pods; between cores. */
    static const struct test_cable strays[] = {{0, 1},
                                               {0, 15},
                                               {0, CORE},
                                               {9, CORE + 6},
                                               {0, SPINE + 9},
                                               {SPINE, SPINE + 5},
                                               {SPINE, SPINE + 4},
                                               {CORE, CORE + 1}};
    struct test_plan plan;

    plan_fat_tree(&plan);
    test_add_cable(&plan, strays[_i].a, strays[_i].b);
    check_three_levels(&plan);
}
END_TEST

START_TEST(a_link_that_its_peers_have_is_missing)
{
    struct test_plan plan;

    plan_fat_tree(&plan);

    struct test_cable cut = test_cut_cable(&plan, (uint32_t)_i * 9);
    struct test_found found = find_three_levels(&plan);

    ck_assert_uint_eq(found.shape->n_missing_links, 1);
    ck_assert(test_is_missing(found.shape, cut));
    test_release(&found);
}
END_TEST

START_TEST(trunks_are_compared_with_the_usual_width)
{
    /* Leaf 0 lacks a cable to spine 5, and leaf 1 both cables to spine 6. */
    struct test_found found = test_find(
        test_draw("4444000",
                  "0-4 0-4 0-5 0-6 0-6 1-4 1-4 1-5 1-5 2-4 2-4 2-5 2-5 2-6 2-6 "
                  "3-4 3-4 3-5 3-5 3-6 3-6",
                  0));
    const struct gl_thin_trunk *thin = found.shape->thin_trunks;

    ck_assert_str_eq(found.text, "2-level tree, 3 cables missing");
    ck_assert(test_is_missing(found.shape, (struct test_cable){1, 6}));
    ck_assert_uint_eq(found.shape->n_thin_trunks, 1);
    ck_assert(thin->between[0] == 0 && thin->between[1] == 5);
    ck_assert(thin->n_cables == 1 && thin->n_usual == 2);
    test_release(&found);
}
END_TEST

START_TEST(a_fat_tree_with_hosts_everywhere_is_irregular)
{
    struct test_plan plan;

    plan_fat_tree(&plan);
    memset(plan.hosts, _i, N_SWITCHES);

    struct test_found found = test_find_planned(&plan);

    ck_assert_str_eq(found.text, "irregular");
    test_release(&found);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_loop_test(tests, levels_are_heights_above_the_hosts, 0,
                        GL_COUNT(known));
    tcase_add_loop_test(tests, small_trees_have_their_levels, 0,
                        GL_COUNT(drawn));
    tcase_add_loop_test(tests, aggregation_nodes_make_no_leaves, 0, 4);
    tcase_add_loop_test(tests, hosts_on_one_spine_and_one_core_make_no_leaves,
                        1, 7);
    tcase_add_loop_test(tests, leaves_stay_leaves_while_their_hosts_are_off, 0,
                        8);
    tcase_add_loop_test(tests, extra_switches_fit_in_without_moving_others, 0,
                        5);
    tcase_add_loop_test(tests, a_stray_cable_moves_no_switch, 0, 8);
    tcase_add_loop_test(tests, a_link_that_its_peers_have_is_missing, 0, 14);
    tcase_add_test(tests, trunks_are_compared_with_the_usual_width);
    tcase_add_loop_test(tests, a_fat_tree_with_hosts_everywhere_is_irregular, 0,
                        5);
}
