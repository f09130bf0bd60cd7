/* Routing round parts that are still there. */
#include "base/util.h"
#include "subnet.h"
#include "support/fabrics.h"
#include "support/suite.h"

static const char *const specs[] = {"torus:6x6", "dragonfly:4x2",
                                    "fattree:4x3,hosts=4", "random:40x5",
                                    "torus:7x4,trunk=2"};

static unsigned count_entries_on(const struct subnet *subnet, gl_channel_id ch)
{
    const struct gl_channel *channel = &subnet->fabric->channels[ch];
    unsigned count = 0;

    for (uint32_t row = 0; row < subnet->fabric->n_rows; row++)
        count += gl_ports_to(subnet->routing, row)[channel->from] ==
                 channel->from_port;
    return count;
}

/* Entries that lead to 'sw' for a LID that is not its own or its hosts'. */
static unsigned count_transit(const struct subnet *subnet, gl_switch_id sw)
{
    const struct gl_fabric *fabric = subnet->fabric;
    unsigned count = 0;

    GL_FOR_EACH_OUT_CHANNEL (ch, fabric, sw) {
        const struct gl_channel *out = &fabric->channels[ch];

        for (gl_end_id id = 0; id < fabric->n_ends; id++)
            count += fabric->ends[id].sw != sw &&
                     gl_ports_to(subnet->routing,
                                 fabric->ends[id].first_row)[out->to] ==
                         out->to_port;
    }
    return count;
}

static void start(struct subnet *subnet, int number)
{
    *subnet = (struct subnet){
        .options = {.vls = 8, .max_sls = number % 2 ? GL_N_SLS : 0}};
    subnet_sweep(subnet, test_generate(0, "%s,shuffle=1,seed=%d",
                                       specs[number % 5], number));
}

static void sweep_for(struct subnet *subnet, const struct gl_site *site)
{
    subnet->options.site = site;
    subnet_sweep_without(subnet, subnet->fabric, NULL);
    ck_assert_uint_eq(subnet->n_sls_changed, 0);
}

START_TEST(a_drained_cable_carries_nothing_until_it_is_released)
{
    struct subnet subnet;

    start(&subnet, _i);

    gl_channel_id ch = (gl_channel_id)_i * 7;
    const struct gl_channel cable = subnet.fabric->channels[ch];
    const struct gl_part part = {subnet.fabric->switches[cable.from].guid,
                                 cable.from_port};
    const struct gl_site site = {.drained = {&part, 1}};

    sweep_for(&subnet, &site);
    ck_assert_uint_eq(count_entries_on(&subnet, ch), 0);
    ck_assert_uint_eq(count_entries_on(&subnet, cable.reverse), 0);
    sweep_for(&subnet, &site);
    ck_assert_uint_eq(subnet.n_entries_changed, 0);
    sweep_for(&subnet, NULL);
    ck_assert_uint_gt(count_entries_on(&subnet, ch), 0);
    sweep_for(&subnet, &site);
    subnet_lose_cable(&subnet, ch);
    ck_assert_uint_eq(subnet.n_entries_changed, 0);
    subnet_free(&subnet);
}
END_TEST

START_TEST(a_drained_switch_carries_only_its_own_traffic)
{
    struct subnet subnet;

    start(&subnet, _i);

    gl_switch_id sw = (gl_switch_id)_i + 3;
    const struct gl_part part = {subnet.fabric->switches[sw].guid, 0};
    const struct gl_site site = {.drained = {&part, 1}};

    sweep_for(&subnet, &site);
    ck_assert_uint_eq(count_transit(&subnet, sw), 0);
    subnet_restart_on_same_fabric(&subnet);
    ck_assert_uint_eq(count_transit(&subnet, sw), 0);
    sweep_for(&subnet, NULL);
    ck_assert_double_le(subnet.report.stretch, 1.02);
    subnet_free(&subnet);
}
END_TEST

static const struct {
    const char *spec;
    gl_switch_id sw;
    uint8_t port;
} forgotten[] = {
    {"fattree:12x2,hosts=6", 15, 0},        {"fattree:12x2,hosts=6", 3, 9},
    {"fattree:4x3,hosts=4", 20, 0},         {"fattree:4x3,hosts=4", 40, 0},
    {"clos:12x6,hosts=6,servers=6", 13, 0}, {"clos:12x6,hosts=6,cut=3", 14, 0},
    {"clos:8x4,hosts=8,trunk=2", 2, 10},    {"torus:6x6", 14, 0},
};

/* As when a manager starts, and finds tables whose drain has since ended. */
START_TEST(a_part_is_used_again_though_nothing_tells_of_its_drain)
{
    struct gl_fabric *fabric = test_generate(0, "%s", forgotten[_i].spec);
    gl_switch_id sw = forgotten[_i].sw;
    const struct gl_part part = {fabric->switches[sw].guid, forgotten[_i].port};
    const struct gl_site site = {.drained = {&part, 1}};
    struct subnet subnet = {.options = {.vls = 8}};

    subnet_sweep(&subnet, fabric);

    struct gl_quality first = subnet_quality(&subnet);

    sweep_for(&subnet, &site);
    subnet.site = NULL;
    sweep_for(&subnet, NULL);
    ck_assert_uint_gt(
        part.port ? count_entries_on(
                        &subnet, gl_channel_at(subnet.fabric, sw, part.port))
                  : count_transit(&subnet, sw),
        0);
    ck_assert_double_le(subnet_quality(&subnet).peak_load,
                        1.15 * first.peak_load);
    ck_assert_double_ge(subnet_quality(&subnet).bisection,
                        0.95 * first.bisection);
    sweep_for(&subnet, NULL);
    ck_assert_uint_eq(subnet.n_entries_changed, 0);
    subnet_free(&subnet);
}
END_TEST

/* The verifier rejects a sweep that leaves a LID unreached. */
START_TEST(a_part_that_is_the_only_way_stays_in_use)
{
    struct subnet subnet = {.options = {.vls = 8}};
    struct gl_fabric *fabric = test_draw("1111", "0-1 1-2 2-3", 0);
    gl_channel_id ch = test_channel(fabric, 1, 2);
    const struct gl_part part = {fabric->switches[1].guid,
                                 _i ? fabric->channels[ch].from_port : 0};
    const struct gl_site site = {.drained = {&part, 1}};

    subnet.options.site = &site;
    subnet_sweep(&subnet, fabric);
    ck_assert_uint_eq(count_entries_on(&subnet, ch), 4);
    subnet_free(&subnet);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_loop_test(
        tests, a_drained_cable_carries_nothing_until_it_is_released, 0, 10);
    tcase_add_loop_test(tests, a_drained_switch_carries_only_its_own_traffic, 0,
                        20);
    tcase_add_loop_test(tests,
                        a_part_is_used_again_though_nothing_tells_of_its_drain,
                        0, GL_COUNT(forgotten));
    tcase_add_loop_test(tests, a_part_that_is_the_only_way_stays_in_use, 0, 2);
}
