/* The router's result does not depend on the thread count. */
#include "base/util.h"
#include "subnet.h"
#include "support/fabrics.h"
#include "support/suite.h"

/* Each is large enough to be balanced in shards. */
static const struct {
    const char *spec;
    unsigned lmc;
} fabrics[] = {
    {"random:100x5,hosts=16", 0},
    {"torus:8x7x3,hosts=6,cut=2", 0},
    {"fattree:8x3,hosts=7,cut=6", 2},
};

START_TEST(layouts_and_repairs_are_the_same_for_any_thread_count)
{
    struct subnet one = {
        .options = {.max_sls = GL_N_SLS, .vls = 8, .threads = 1}};
    struct subnet many = {
        .options = {.max_sls = GL_N_SLS, .vls = 8, .threads = 3}};
    struct gl_fabric *whole =
        test_generate(fabrics[_i].lmc, "%s,shuffle=1", fabrics[_i].spec);
    bool lost[2048] = {0};

    ck_assert_uint_le(whole->n_channels, GL_COUNT(lost));
    for (int sweep = 0; sweep < 2; sweep++) {
        lost[33] = sweep;
        subnet_sweep_without(&one, whole,
                             &(struct gl_outage){.channels = lost});
        subnet_sweep_without(&many, whole,
                             &(struct gl_outage){.channels = lost});
        ck_assert(same_routing(one.fabric, one.routing, many.routing));
    }
    subnet_free(&one);
    subnet_free(&many);
    gl_fabric_free(whole);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_loop_test(tests,
                        layouts_and_repairs_are_the_same_for_any_thread_count,
                        0, GL_COUNT(fabrics));
}
