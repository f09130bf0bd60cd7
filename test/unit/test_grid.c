#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "shapes.h"
#include "support/allocation.h"
#include "support/fabrics.h"
#include "support/suite.h"

enum { N_SEEDS = 12 };

static const struct {
    const char *spec, *text;
} known[] = {
    {"mesh:2", "line of 2"},
    {"mesh:6", "line of 6"},
    {"torus:3", "ring of 3"},
    {"torus:4", "ring of 4"},
    {"torus:5", "ring of 5"},
    {"torus:20", "ring of 20"},
    {"torus:20,cut=1", "line of 20"},
    {"hyperx:6", "all-to-all group of 6"},
    {"mesh:3x3,cut=1", "3x3 mesh, 1 cable missing"},
    {"mesh:2x8x2", "8x2x2 mesh"},
    {"torus:3x3x3", "3x3x3 torus"},
    {"torus:4x8", "8x4 torus"},
    {"torus:3x4x5", "5x4x3 torus"},
    {"torus:4x4x4,cut=19", "4x4x4 torus, 19 cables missing"},
    {"torus:5x5,cut=5", "5x5 torus, 5 cables missing"},
    {"torus:8x8,cut=13", "8x8 torus, 13 cables missing"},
    {"torus:6x6,trunk=3,cut=8", "6x6 torus, 8 cables missing"},
    {"torus:8mx6x5,trunk=2", "8x6x5 grid (open, ring, ring)"},
    {"torus:6x6x6,cut=6,dead=1",
     "6x6x6 torus, 1 switch missing, 6 cables missing"},
    {"torus:6x6x6,cut=65", "6x6x6 torus, 65 cables missing"},
    {"torus:8x8x8,cut=10,dead=1",
     "8x8x8 torus, 1 switch missing, 10 cables missing"},
    {"torus:5x3x3x5,hosts=0", "5x5x3x3 torus"},
    {"mesh:8x8,cut=11", "8x8 mesh, 11 cables missing"},
    {"mesh:6x6x6,cut=5", "6x6x6 mesh, 5 cables missing"},
    {"mesh:6x6x6,dead=5", "6x6x6 mesh, 5 switches missing"},
    {"hypercube:3", "3-dimensional hypercube"},
    {"hypercube:7,cut=45", "7-dimensional hypercube, 45 cables missing"},
    {"hyperx:4x3", "4x3 HyperX"},
    {"hyperx:8x12,cut=15", "12x8 HyperX, 15 cables missing"},
    {"hyperx:4x4x4,cut=29", "4x4x4 HyperX, 29 cables missing"},
    {"dragonfly:8x4", "irregular"},
    {"dragonfly:4x2", "irregular"},
    {"slimfly:5", "irregular"},
    {"random:64x6", "irregular"},
    {"random:256x8", "irregular"},
};

/* The axis on which two positions are neighbours, or GL_NO_AXIS. */
static unsigned axis_between(const struct gl_shape *shape, uint32_t a,
                             uint32_t b)
{
    unsigned found = GL_NO_AXIS, n_different = 0;

    for (unsigned axis = 0; axis < shape->n_axes; axis++) {
        struct gl_axis along = shape->axes[axis];
        uint32_t low = GL_MIN(a % along.size, b % along.size);
        uint32_t high = GL_MAX(a % along.size, b % along.size);

        n_different += low != high;
        if (high == low + 1 ||
            (along.kind == GL_AXIS_COMPLETE && low != high) ||
            (along.kind == GL_AXIS_RING && high - low + 1 == along.size))
            found = axis;
        a /= along.size;
        b /= along.size;
    }
    return n_different == 1 ? found : GL_NO_AXIS;
}

static void check_axes(const struct gl_shape *shape)
{
    uint32_t n_positions = 1;

    for (unsigned axis = 0; axis < shape->n_axes; axis++) {
        struct gl_axis along = shape->axes[axis];

        ck_assert(along.kind == GL_AXIS_LINE ? along.size >= 2
                  : along.kind == GL_AXIS_RING
                      ? along.size == 3 || along.size >= 5
                      : along.size >= 4);
        ck_assert(axis == 0 || shape->axes[axis - 1].size >= along.size);
        n_positions *= along.size;
    }
    ck_assert_uint_eq(shape->n_positions, n_positions);
}

/* Everything that the header promises of a grid. */
static void check_grid(const struct test_found *found)
{
    const struct gl_shape *shape = found->shape;
    const struct gl_fabric *fabric = found->fabric;
    uint32_t n_wrong = 0, n_holes = 0, n_odd = 0, n_missing = 0;

    check_axes(shape);
    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++) {
        uint32_t position = gl_shape_position(shape, sw);

        n_wrong += shape->switch_at[position] != sw;
        GL_FOR_EACH_OUT_CHANNEL (ch, fabric, sw) {
            uint32_t far = gl_shape_position(shape, fabric->channels[ch].to);

            n_wrong += shape->axis_of_channel[ch] !=
                       axis_between(shape, position, far);
            n_odd += shape->axis_of_channel[ch] == GL_NO_AXIS;
        }
        for (gl_switch_id other = 0; other < sw && fabric->n_switches < 200;
             other++) {
            if (gl_hops_to(found->hops, sw)[other] > 1 &&
                axis_between(shape, position,
                             gl_shape_position(shape, other)) != GL_NO_AXIS) {
                n_wrong +=
                    !test_is_missing(shape, (struct test_cable){sw, other});
                n_missing++;
            }
        }
    }
    for (uint32_t position = 0; position < shape->n_positions; position++)
        n_holes += shape->switch_at[position] == GL_NONE;
    ck_assert_uint_eq(n_wrong, 0);
    ck_assert_uint_eq(shape->n_missing_switches, n_holes);
    ck_assert_uint_eq(shape->n_positions, fabric->n_switches + n_holes);
    ck_assert_uint_eq(2 * (size_t)shape->n_odd_cables, n_odd);
    ck_assert(fabric->n_switches >= 200 || shape->n_missing_links == n_missing);
}

START_TEST(shapes_are_found_in_any_order_and_with_faults)
{
    for (int seed = 1; seed <= N_SEEDS; seed++) {
        struct test_found found = test_find(
            test_generate(0, "%s,shuffle=1,seed=%d", known[_i].spec, seed));

        ck_assert_msg(strcmp(found.text, known[_i].text) == 0,
                      "%s, seed %d: %s", known[_i].spec, seed, found.text);
        if (found.shape->kind == GL_SHAPE_GRID)
            check_grid(&found);
        test_release(&found);
    }
}
END_TEST

START_TEST(whatever_is_called_a_grid_is_one)
{
    static const char *const damaged[] = {"torus:6x6,cut=18",
                                          "mesh:5x6,cut=8,dead=3",
                                          "torus:4x4x3,cut=35",
                                          "torus:12x2,cut=4",
                                          "hyperx:5x4,cut=18,dead=2",
                                          "hypercube:4,cut=7",
                                          "random:8x4",
                                          "random:12x3"};
    unsigned n_grids = 0;

    for (int seed = 1; seed <= 40; seed++) {
        struct test_found found = test_find(test_generate(
            0, "%s,shuffle=1,seed=%d", damaged[seed % 8], seed + 40 * _i));

        if (found.shape->kind == GL_SHAPE_GRID) {
            check_grid(&found);
            n_grids++;
        }
        test_release(&found);
    }
    ck_assert_uint_gt(n_grids, 10);
}
END_TEST

static const char *const whole[] = {"torus:8x7", "torus:6x5mx7", "mesh:5x6x4",
                                    "hyperx:7x6"};

static struct test_found start_whole(struct test_plan *plan, int seed)
{
    test_plan_from(
        plan, test_generate(0, "%s,shuffle=1,seed=%d", whole[seed % 4], seed));
    return test_find_planned(plan);
}

static void assert_same_coordinates(const struct test_found *a,
                                    const struct test_found *b)
{
    ck_assert_int_eq(b->shape->kind, GL_SHAPE_GRID);
    ck_assert_uint_eq(a->shape->n_axes, b->shape->n_axes);
    ck_assert_mem_eq(a->shape->coordinates, b->shape->coordinates,
                     sizeof(uint16_t) * a->fabric->n_switches *
                         a->shape->n_axes);
}

START_TEST(lost_cables_and_hosts_change_no_coordinate)
{
    struct test_plan plan;
    uint64_t seed = (uint64_t)_i;
    struct test_found before = start_whole(&plan, _i);

    for (int i = 0; i < 4; i++)
        test_cut_cable(&plan, gl_random_below(&seed, plan.n_cables));
    memset(&plan.hosts[1 + _i % 3], 0, plan.n_switches);

    struct test_found after = test_find_planned(&plan);

    assert_same_coordinates(&before, &after);
    ck_assert_uint_eq(after.shape->n_missing_links, 4);
    test_release(&before);
    test_release(&after);
}
END_TEST

START_TEST(odd_cables_stay_outside_the_grid)
{
    struct test_plan plan;
    uint64_t seed = (uint64_t)_i;
    struct test_found before = start_whole(&plan, _i);

    for (int n_added = 0; n_added < 3;) {
        gl_switch_id a = gl_random_below(&seed, plan.n_switches);
        gl_switch_id b = gl_random_below(&seed, plan.n_switches);

        if (gl_hops_to(before.hops, a)[b] > 1) {
            test_add_cable(&plan, a, b);
            n_added++;
        }
    }

    struct test_found after = test_find_planned(&plan);

    assert_same_coordinates(&before, &after);
    check_grid(&after);
    ck_assert_ptr_nonnull(strstr(after.text, ", 3 odd cables"));
    test_release(&before);
    test_release(&after);
}
END_TEST

START_TEST(a_twisted_torus_is_irregular)
{
    static const uint32_t sizes[][3] = {{6, 4, 3}, {16, 16, 1}, {5, 30, 2}};
    uint32_t width = sizes[_i][0], height = sizes[_i][1], twist = sizes[_i][2];
    struct test_plan plan;

    test_plan_from(&plan, test_generate(0, "torus:%umx%u", height, width));
    for (uint32_t x = 0; x < width; x++)
        test_add_cable(&plan, (height - 1) * width + x, (x + twist) % width);

    struct test_found found = test_find_planned(&plan);

    ck_assert_str_eq(found.text, "irregular");
    test_release(&found);
}
END_TEST

static const char *const look_alikes[] = {
    /* The Petersen graph, two rings with a bridge, and two rings apart. */
    "0-1 1-2 2-3 3-4 4-0 0-5 1-6 2-7 3-8 4-9 5-7 7-9 9-6 6-8 8-5",
    "0-1 1-2 2-3 3-4 4-0 5-6 6-7 7-8 8-9 9-5 0-5",
    "0-1 1-2 2-3 3-4 4-0 5-6 6-7 7-8 8-9 9-5",
};

START_TEST(rings_that_form_no_grid_are_irregular)
{
    struct test_found found =
        test_find(test_draw("1111111111", look_alikes[_i], 0));

    ck_assert_str_eq(found.text, "irregular");
    test_release(&found);
}
END_TEST

START_TEST(dimensions_count_in_the_order_of_guids)
{
    struct test_found found = test_find(test_generate(0, "torus:3x4x8"));
    struct gl_dimension dimensions[GL_MAX_AXES];

    ck_assert_uint_eq(found.shape->n_axes, 4);
    ck_assert_uint_eq(gl_shape_dimensions(found.shape, dimensions), 3);
    for (gl_switch_id sw = 0; sw < found.fabric->n_switches; sw++) {
        uint32_t position = gl_shape_position(found.shape, sw), rest = sw;

        for (unsigned i = 0; i < 3; rest /= dimensions[i++].size)
            ck_assert_uint_eq(
                gl_dimension_coordinate(found.shape, &dimensions[i], position),
                rest % dimensions[i].size);
    }
    test_release(&found);
}
END_TEST

START_TEST(a_short_buffer_gets_the_start_of_the_description)
{
    struct test_found found = test_find(test_generate(0, "torus:6x6,cut=2"));
    char text[8];

    gl_shape_describe(found.shape, text, sizeof(text));
    ck_assert_str_eq(text, "6x6 tor");
    test_release(&found);
}
END_TEST

static bool find_again(void *context, struct gl_error *err)
{
    const struct test_found *found = context;
    struct gl_shape *shape = gl_shape_find(found->fabric, found->hops, err);
    bool created = shape != NULL;

    gl_shape_free(shape);
    return created;
}

START_TEST(any_allocation_may_fail)
{
    struct test_found found = test_find(
        test_generate(0, "%s,trunk=2,cut=9", _i ? "fattree:3x3" : "torus:5x5"));

    ck_assert_uint_eq(test_fail_each_allocation(find_again, &found), 0);
    test_release(&found);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_loop_test(tests, shapes_are_found_in_any_order_and_with_faults, 0,
                        GL_COUNT(known));
    tcase_add_loop_test(tests, whatever_is_called_a_grid_is_one, 0, 3);
    tcase_add_loop_test(tests, lost_cables_and_hosts_change_no_coordinate, 0,
                        24);
    tcase_add_loop_test(tests, odd_cables_stay_outside_the_grid, 0, 24);
    tcase_add_loop_test(tests, a_twisted_torus_is_irregular, 0, 3);
    tcase_add_loop_test(tests, rings_that_form_no_grid_are_irregular, 0,
                        GL_COUNT(look_alikes));
    tcase_add_test(tests, dimensions_count_in_the_order_of_guids);
    tcase_add_test(tests, a_short_buffer_gets_the_start_of_the_description);
    tcase_add_loop_test(tests, any_allocation_may_fail, 0, 2);
}
