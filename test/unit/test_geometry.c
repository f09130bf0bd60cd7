#include "base/util.h"
#include "shape/geometry.h"
#include "support/allocation.h"
#include "support/fabrics.h"
#include "support/suite.h"

enum { MAX_SWITCHES = 512, N_SEEDS = 4 };

static const char *const specs[] = {
    "torus:8x8,cut=12",  "torus:6x6,trunk=2,cut=60",
    "mesh:7x5,cut=20",   "torus:4x3x5,dead=4",
    "random:40x3",       "random:50x6,cut=70",
    "hyperx:5x4,cut=20", "fattree:3x3,cut=12",
    "dragonfly:4x2",
};

struct subject {
    struct gl_fabric *fabric;
    struct gl_hops *hops;
};

static struct subject measure(struct gl_fabric *fabric)
{
    struct gl_error err = {0};
    struct subject subject = {fabric, gl_hops_create(fabric, 1, &err)};

    ck_assert_msg(subject.hops, "%s", err.message);
    return subject;
}

static void release(struct subject *subject)
{
    gl_hops_free(subject->hops);
    gl_fabric_free(subject->fabric);
}

static struct gl_local_geometry *geometry_at(const struct subject *subject,
                                             gl_switch_id sw)
{
    struct gl_error err = {0};
    struct gl_local_geometry *local =
        gl_local_geometry_create(subject->fabric, subject->hops, sw, &err);

    ck_assert_msg(local, "%s", err.message);
    return local;
}

/* Relaxes every channel until nothing changes. */
static void search_naively(const struct gl_fabric *fabric, gl_switch_id avoided,
                           gl_switch_id from, uint32_t hops[MAX_SWITCHES])
{
    for (gl_switch_id sw = 0; sw < MAX_SWITCHES; sw++)
        hops[sw] = sw == from ? 0 : GL_NONE;
    for (bool changed = true; changed;) {
        changed = false;
        for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++) {
            const struct gl_channel *channel = &fabric->channels[ch];

            if (channel->to != avoided && hops[channel->from] != GL_NONE &&
                hops[channel->from] + 1 < hops[channel->to]) {
                hops[channel->to] = hops[channel->from] + 1;
                changed = true;
            }
        }
    }
}

static void check_switch(const struct subject *subject, gl_switch_id sw)
{
    struct gl_local_geometry *local = geometry_at(subject, sw);
    uint32_t size = local->n_neighbours, n_listed = 0, n_wrong = 0;
    uint32_t expected[MAX_SWITCHES];

    for (gl_switch_id other = 0; other < subject->fabric->n_switches; other++)
        if (gl_hops_to(subject->hops, sw)[other] == 1)
            n_wrong +=
                n_listed >= size || local->neighbours[n_listed++] != other;
    for (uint32_t i = 0; i < size; i++) {
        search_naively(subject->fabric, sw, local->neighbours[i], expected);
        for (uint32_t j = 0; j < size; j++)
            n_wrong +=
                local->matrix[i * size + j] != expected[local->neighbours[j]];
    }
    ck_assert_msg(n_listed == size && n_wrong == 0, "switch %u", sw);
    gl_local_geometry_free(local);
}

START_TEST(matrices_equal_a_naive_search)
{
    struct subject subject = measure(test_generate(
        0, "%s,shuffle=1,seed=%d", specs[_i / N_SEEDS], _i % N_SEEDS + 1));

    for (gl_switch_id sw = 0; sw < subject.fabric->n_switches; sw++)
        check_switch(&subject, sw);
    release(&subject);
}
END_TEST

/* The hop matrix alone gives 4 for all from the ring of 8 on. */
static const struct {
    const char *spec;
    uint32_t entry;
} around_switch_1[] = {
    {"torus:3", 1},      {"torus:4", 2},        {"torus:5", 3},
    {"torus:6", 4},      {"torus:8", 6},        {"torus:500", 498},
    {"mesh:6", GL_NONE}, {"mesh:254", GL_NONE},
};

START_TEST(paths_do_not_bounce_back_through_the_switch)
{
    struct subject subject =
        measure(test_generate(0, "%s", around_switch_1[_i].spec));
    struct gl_local_geometry *local = geometry_at(&subject, 1);

    ck_assert_uint_eq(local->n_neighbours, 2);
    ck_assert_uint_eq(local->matrix[1], around_switch_1[_i].entry);
    ck_assert_uint_eq(local->matrix[2], around_switch_1[_i].entry);
    gl_local_geometry_free(local);
    release(&subject);
}
END_TEST

START_TEST(a_switch_that_holds_the_fabric_together_has_an_exact_matrix)
{
    /* Each search from the all-to-all group 1 to 5 covers all of it in vain. */
    struct subject subject = measure(test_draw(
        "000000000000",
        "0-1 0-2 1-2 1-3 1-4 1-5 2-3 2-4 2-5 3-4 3-5 4-5 0-6 0-7 0-8 0-9 0-10 "
        "5-10",
        0));

    for (gl_switch_id sw = 0; sw < subject.fabric->n_switches; sw++)
        check_switch(&subject, sw);
    release(&subject);
}
END_TEST

START_TEST(an_entry_above_the_limit_is_none)
{
    struct subject subject = measure(test_generate(0, "torus:%d", _i));
    struct gl_arena memory = {0};
    struct gl_geometry geometry;
    uint32_t entry = (uint32_t)_i - 2;

    ck_assert(
        gl_geometry_init(&geometry, subject.fabric, subject.hops, &memory));
    ck_assert_uint_eq(gl_geometry_entry(&geometry, 1, 0, 2, entry - 1),
                      GL_NONE);
    ck_assert_uint_eq(gl_geometry_entry(&geometry, 1, 0, 2, entry), entry);
    ck_assert_uint_eq(gl_geometry_corner(&geometry, 1, 0, 2),
                      entry == 2 ? 3 : GL_NONE);
    gl_arena_release(&memory);
    release(&subject);
}
END_TEST

static bool create_matrix(void *context, struct gl_error *err)
{
    const struct subject *subject = context;
    struct gl_local_geometry *local =
        gl_local_geometry_create(subject->fabric, subject->hops, 0, err);
    bool created = local != NULL;

    gl_local_geometry_free(local);
    return created;
}

START_TEST(any_allocation_may_fail)
{
    struct subject subject = measure(test_generate(0, "torus:5x5"));

    ck_assert_uint_eq(test_fail_each_allocation(create_matrix, &subject), 0);
    release(&subject);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_loop_test(tests, matrices_equal_a_naive_search, 0,
                        GL_COUNT(specs) * N_SEEDS);
    tcase_add_loop_test(tests, paths_do_not_bounce_back_through_the_switch, 0,
                        GL_COUNT(around_switch_1));
    tcase_add_test(tests,
                   a_switch_that_holds_the_fabric_together_has_an_exact_matrix);
    tcase_add_loop_test(tests, an_entry_above_the_limit_is_none, 3, 10);
    tcase_add_test(tests, any_allocation_may_fail);
}
