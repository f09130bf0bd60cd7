/* Tori with faults and no VL to spare: the other way round broken rings. */
#include "base/util.h"
#include "subnet.h"
#include "support/fabrics.h"
#include "support/suite.h"

/* One unfolded layer has peaks of 3.6 and 2.1.  The plane's layers are short of
 * room, so it takes lanes by turn. */
static const struct {
    const char *spec;
    unsigned vls;
    double stretch, load;
} layouts[] = {
    {"torus:10x10x10,cut=10", 8, 1.001, 1.2},
    {"torus:16x16,cut=10", 4, 1.06, 1.5},
};

START_TEST(a_torus_with_faults_is_laid_out_evenly)
{
    struct subnet subnet = {
        .options = {.max_sls = GL_N_SLS, .vls = layouts[_i].vls}};

    subnet_sweep(&subnet, test_generate(0, "%s", layouts[_i].spec));
    ck_assert_double_lt(subnet.report.stretch, layouts[_i].stretch);
    ck_assert_double_lt(subnet_quality(&subnet).load_over_bound,
                        layouts[_i].load);
    subnet_free(&subnet);
}
END_TEST

/* The third cut jams a plain repair.  One layer's routes would peak at 6.5. */
START_TEST(a_jammed_torus_keeps_its_layers_and_most_entries)
{
    struct subnet subnet = {.options = {.max_sls = GL_N_SLS, .vls = 8}};
    uint64_t random = 1;

    subnet_sweep(&subnet, test_generate(0, "torus:8x8x8,cut=10,dead=1"));
    for (unsigned cut = 0; cut < 3; cut++) {
        subnet_lose_random_cable(&subnet, &random);
        ck_assert_uint_eq(subnet.n_sls_changed, 0);
        ck_assert_uint_lt(subnet.n_entries_changed, subnet.n_entries / 10);
    }
    ck_assert_double_lt(subnet.report.stretch, 1.01);
    ck_assert_double_lt(subnet_quality(&subnet).load_over_bound, 2.1);
    subnet_free(&subnet);
}
END_TEST

START_TEST(no_cable_of_a_torus_doubles_the_peak)
{
    struct gl_fabric *whole = test_generate(0, "torus:8x8,hosts=1,shuffle=1");

    for (gl_channel_id cable = 0; cable < whole->n_channels; cable++) {
        struct subnet subnet = {.options = {.max_sls = GL_N_SLS, .vls = 8}};

        if (cable > whole->channels[cable].reverse)
            continue;
        subnet_sweep_without(&subnet, whole, NULL);

        double peak = subnet.routing->peak_load;

        subnet_lose_cable(&subnet, cable);
        ck_assert_double_le(subnet.routing->peak_load, 1.7 * peak);
        subnet_free(&subnet);
    }
    gl_fabric_free(whole);
}
END_TEST

/* Several faults at a time, so that rings split and patches do not do. */
START_TEST(storms_on_broken_rings_keep_every_sl)
{
    static const char *const specs[] = {"torus:12x12", "torus:14x5x2",
                                        "torus:7mx7x3", "torus:6x5x5"};
    uint64_t random = (uint64_t)_i;
    struct subnet subnet = {
        .options = {.max_sls = GL_N_SLS,
                    .vls = 2 + gl_random_below(&random, 3),
                    .may_fold = gl_random_below(&random, 2)}};

    subnet_sweep(&subnet, test_generate(
                              gl_random_below(&random, 2),
                              "%s,hosts=1,cut=3,dead=%d,shuffle=1,seed=%d",
                              specs[(size_t)_i % GL_COUNT(specs)], _i % 2, _i));
    for (unsigned storm = 0; storm < 3; storm++) {
        bool lost[1000] = {0};

        ck_assert_uint_le(subnet.fabric->n_channels, GL_COUNT(lost));
        for (unsigned cut = 0; cut < 4; cut++)
            lost[gl_random_below(&random, subnet.fabric->n_channels)] = true;
        subnet_sweep_without(&subnet, subnet.fabric,
                             &(struct gl_outage){.channels = lost});
        ck_assert_uint_eq(subnet.n_sls_changed, 0);
    }
    subnet_free(&subnet);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_loop_test(tests, a_torus_with_faults_is_laid_out_evenly, 0,
                        GL_COUNT(layouts));
    tcase_add_test(tests, no_cable_of_a_torus_doubles_the_peak);
    tcase_add_test(tests, a_jammed_torus_keeps_its_layers_and_most_entries);
    tcase_add_loop_test(tests, storms_on_broken_rings_keep_every_sl, 0, 8);
}
