/* Routes for the roles, the order and the jobs that a site has listed. */
#include "base/util.h"
#include "subnet.h"
#include "support/allocation.h"
#include "support/fabrics.h"
#include "support/suite.h"

enum { MOST_HOSTS = 256, MOST_CHANNELS = 2048, JOB_SIZE = 8 };

struct hosts {
    uint64_t guids[MOST_HOSTS];
    gl_end_id ends[MOST_HOSTS];
    uint32_t count;
};

/* In random order. */
static void list_hosts(struct hosts *hosts, const struct gl_fabric *fabric,
                       uint64_t random)
{
    *hosts = (struct hosts){0};
    for (gl_end_id id = 0; id < fabric->n_ends; id++) {
        if (fabric->ends[id].port) {
            uint32_t place = gl_random_below(&random, hosts->count + 1);

            hosts->ends[hosts->count++] = hosts->ends[place];
            hosts->ends[place] = id;
        }
    }
    for (uint32_t i = 0; i < hosts->count; i++)
        hosts->guids[i] = fabric->ends[hosts->ends[i]].guid;
}

/* Returns the most flows on a channel of its path. */
static unsigned add_flow(const struct subnet *subnet, unsigned *flows,
                         gl_end_id from, gl_end_id to)
{
    const struct gl_fabric *fabric = subnet->fabric;
    const uint8_t *ports =
        gl_ports_to(subnet->routing, fabric->ends[to].first_row);
    unsigned most = 1;

    for (gl_switch_id sw = fabric->ends[from].sw; sw != fabric->ends[to].sw;) {
        gl_channel_id ch = gl_channel_at(fabric, sw, ports[sw]);

        flows[ch]++;
        most = GL_MAX(most, flows[ch]);
        sw = fabric->channels[ch].to;
    }
    return most;
}

/* Sums how many earlier flows each flow of the rings meets at worst. */
static unsigned count_collisions(const struct subnet *subnet,
                                 const struct hosts *hosts)
{
    unsigned flows[MOST_CHANNELS] = {0}, count = 0;

    for (uint32_t i = 0; i < hosts->count; i++)
        count +=
            add_flow(
                subnet, flows, hosts->ends[i],
                hosts->ends[i / JOB_SIZE * JOB_SIZE + (i + 1) % JOB_SIZE]) -
            1;
    return count;
}

/* Each host sends to the one 'shift' places on, in rings of 'size'. */
static unsigned most_flows_of_rings(const struct subnet *subnet,
                                    const struct hosts *hosts, uint32_t size,
                                    uint32_t shift)
{
    unsigned flows[MOST_CHANNELS] = {0}, most = 0;

    for (uint32_t i = 0; i < hosts->count; i++) {
        unsigned found =
            add_flow(subnet, flows, hosts->ends[i],
                     hosts->ends[i / size * size + (i + shift) % size]);

        most = GL_MAX(most, found);
    }
    return most;
}

static struct gl_site list_rings(const struct hosts *hosts, struct gl_job *jobs)
{
    for (size_t i = 0; i < hosts->count / JOB_SIZE; i++)
        jobs[i] =
            (struct gl_job){.kind = GL_JOB_RING,
                            .ports = {hosts->guids + i * JOB_SIZE, JOB_SIZE}};
    return (struct gl_site){.jobs = jobs, .n_jobs = hosts->count / JOB_SIZE};
}

static void sweep_for(struct subnet *subnet, const struct gl_site *site)
{
    subnet->options.site = site;
    subnet_sweep_without(subnet, subnet->fabric, NULL);
    ck_assert_uint_eq(subnet->n_sls_changed, 0);
}

START_TEST(scattered_rings_get_full_rate_on_a_fat_tree)
{
    struct subnet subnet = {.options = {.vls = 8}};
    struct gl_job jobs[MOST_HOSTS / JOB_SIZE];
    struct hosts hosts;

    subnet_sweep(&subnet, test_generate(0, "fattree:4x3,hosts=4,shuffle=1"));
    list_hosts(&hosts, subnet.fabric, (uint64_t)_i);
    ck_assert_uint_gt(count_collisions(&subnet, &hosts), 10);

    double bisection = subnet_quality(&subnet).bisection;
    const struct gl_site site = list_rings(&hosts, jobs);
    struct gl_site fewer = site;

    sweep_for(&subnet, &site);
    ck_assert(subnet.report.patched);
    ck_assert_uint_eq(count_collisions(&subnet, &hosts), 0);
    ck_assert_double_ge(subnet_quality(&subnet).bisection, 0.95 * bisection);
    sweep_for(&subnet, &site);
    ck_assert_uint_eq(subnet.n_entries_changed, 0);
    fewer.n_jobs--;
    sweep_for(&subnet, &fewer);
    hosts.count -= JOB_SIZE;
    ck_assert_uint_eq(count_collisions(&subnet, &hosts), 0);
    ck_assert_uint_le(subnet.n_entries_changed,
                      (uint64_t)JOB_SIZE * subnet.fabric->n_switches);
    subnet_free(&subnet);
}
END_TEST

START_TEST(listed_flows_get_full_rate_on_a_fat_tree)
{
    struct subnet subnet = {.options = {.vls = 8}};
    uint64_t pairs[MOST_HOSTS + 1][2] = {{0xdead, 0xbeef}};
    float rates[MOST_HOSTS + 1] = {1};
    struct hosts hosts;

    subnet_sweep(&subnet, test_generate(0, "fattree:4x3,hosts=4,shuffle=1"));
    list_hosts(&hosts, subnet.fabric, (uint64_t)_i);
    for (uint32_t i = 0; i < hosts.count; i++) {
        pairs[i + 1][0] = hosts.guids[i];
        pairs[i + 1][1] =
            hosts.guids[i / JOB_SIZE * JOB_SIZE + (i + 1) % JOB_SIZE];
    }

    const struct gl_job job = {.kind = GL_JOB_FLOWS,
                               .ports = {*pairs, 2 * hosts.count + 2},
                               .rates = rates};
    const struct gl_site site = {.jobs = &job, .n_jobs = 1};

    /* All of these fit on one link. */
    for (uint32_t i = 0; i <= hosts.count; i++)
        rates[i] = 0.01F;
    sweep_for(&subnet, &site);
    ck_assert_uint_eq(subnet.n_entries_changed, 0);
    sweep_for(&subnet, NULL);
    for (uint32_t i = 0; i <= hosts.count; i++)
        rates[i] = 1;
    sweep_for(&subnet, &site);
    ck_assert_uint_eq(count_collisions(&subnet, &hosts), 0);
    subnet_free(&subnet);
}
END_TEST

START_TEST(all_to_all_jobs_cost_other_traffic_little)
{
    struct subnet subnet = {.options = {.vls = 8}};
    struct gl_job jobs[MOST_HOSTS / JOB_SIZE];
    struct hosts hosts;

    subnet_sweep(&subnet, test_generate(0, "fattree:6x3,hosts=6,shuffle=1"));
    list_hosts(&hosts, subnet.fabric, 1);

    double bisection = subnet_quality(&subnet).bisection;
    const struct gl_site site = list_rings(&hosts, jobs);

    for (uint32_t i = 0; i < site.n_jobs; i++)
        jobs[i].kind = GL_JOB_ALL;
    sweep_for(&subnet, &site);
    ck_assert_uint_gt(subnet.n_entries_changed, 0);
    ck_assert_double_ge(subnet_quality(&subnet).bisection, 0.94 * bisection);
    subnet_free(&subnet);
}
END_TEST

START_TEST(rings_collide_less_on_other_shapes)
{
    static const char *const specs[] = {
        "torus:6x6,hosts=2", "dragonfly:4x2,hosts=2", "random:40x5,hosts=2"};
    struct subnet subnet = {
        .options = {.vls = 8, .max_sls = _i % 2 ? GL_N_SLS : 0}};
    struct gl_job jobs[MOST_HOSTS / JOB_SIZE];
    struct hosts hosts;

    subnet_sweep(&subnet, test_generate(0, "%s,shuffle=1", specs[_i % 3]));
    list_hosts(&hosts, subnet.fabric, (uint64_t)_i);

    unsigned before = count_collisions(&subnet, &hosts);
    const struct gl_site site = list_rings(&hosts, jobs);

    sweep_for(&subnet, &site);
    ck_assert_uint_lt(count_collisions(&subnet, &hosts), before);
    subnet_free(&subnet);
}
END_TEST

/* The leaves come in reverse, and each starts at another host. */
START_TEST(shifts_in_the_sites_order_never_collide)
{
    struct subnet subnet = {.options = {.vls = 8}};
    struct hosts hosts = {0};

    subnet_sweep(&subnet, test_generate(0, "fattree:4x2,hosts=4"));
    for (gl_switch_id sw = subnet.fabric->n_switches; sw-- > 0;) {
        uint32_t n_hosts =
            subnet.fabric->first_end[sw + 1] - subnet.fabric->first_end[sw] - 1;

        for (uint32_t i = 0; i < n_hosts; i++) {
            hosts.ends[hosts.count] =
                test_host(subnet.fabric, sw, (i + sw) % n_hosts);
            hosts.guids[hosts.count] =
                subnet.fabric->ends[hosts.ends[hosts.count]].guid;
            hosts.count++;
        }
    }
    ck_assert_uint_gt(most_flows_of_rings(&subnet, &hosts, hosts.count, 6), 1);

    const struct gl_site site = {.host_order = {hosts.guids, hosts.count}};

    sweep_for(&subnet, &site);
    for (uint32_t shift = 1; shift < hosts.count; shift++)
        ck_assert_uint_eq(
            most_flows_of_rings(&subnet, &hosts, hosts.count, shift), 1);
    subnet_free(&subnet);
}
END_TEST

/* The first host of each leaf would be reached through one spine. */
START_TEST(traffic_to_storage_is_balanced_on_its_own)
{
    struct gl_fabric *fabric =
        test_draw("444400", "0-4 0-5 1-4 1-5 2-4 2-5 3-4 3-5", 0);
    struct subnet subnet = {.options = {.vls = 8}};
    const gl_end_id storage[] = {test_host(fabric, 0, 0),
                                 test_host(fabric, 0, 2)};
    const uint64_t guids[] = {fabric->ends[storage[0]].guid,
                              fabric->ends[storage[1]].guid};
    const struct gl_site site = {.storage = {guids, 2}};

    subnet_sweep(&subnet, fabric);
    for (unsigned has_roles = 0; has_roles < 2; has_roles++) {
        unsigned flows[MOST_CHANNELS] = {0};
        gl_end_id client = test_host(subnet.fabric, 1, 0);

        add_flow(&subnet, flows, client, storage[0]);
        ck_assert_uint_eq(add_flow(&subnet, flows, client, storage[1]),
                          2 - has_roles);
        sweep_for(&subnet, &site);
    }
    subnet_free(&subnet);
}
END_TEST

/* On one VL no path may come down to a switch and go up again. */
START_TEST(the_sites_roots_are_the_top_of_the_tree)
{
    struct subnet subnet = {.options = {.vls = 1}};
    struct gl_fabric *fabric = test_generate(0, "fattree:3x3,hosts=3");
    uint64_t root = fabric->switches[fabric->n_switches - 1].guid, away = 77;
    struct gl_site site = {.roots = {&away, 1}};
    struct subnet plain = subnet;

    subnet_sweep(&plain, fabric);
    subnet.options.site = &site;
    subnet_sweep_without(&subnet, fabric, NULL);
    ck_assert(same_routing(fabric, plain.routing, subnet.routing));
    subnet_free(&subnet);
    site.roots.guids = &root;
    subnet_sweep_without(&subnet, fabric, NULL);
    ck_assert(!same_routing(fabric, plain.routing, subnet.routing));
    subnet_free(&subnet);
    subnet_free(&plain);
}
END_TEST

static bool attempt_routing(void *context, struct gl_error *err)
{
    const struct subnet *subnet = context;
    const struct gl_previous previous = {subnet->history, subnet->fabric,
                                         subnet->routing, NULL};
    struct gl_route_report report;
    struct gl_hops *hops = gl_hops_create(subnet->fabric, 1, err);
    struct gl_shape *shape =
        hops ? gl_shape_find(subnet->fabric, hops, err) : NULL;
    struct gl_routing *routing =
        shape ? gl_route(subnet->fabric, hops, shape, &subnet->options,
                         &previous, &report, err)
              : NULL;
    bool ok = routing != NULL;

    gl_routing_free(routing);
    gl_shape_free(shape);
    gl_hops_free(hops);
    return ok;
}

START_TEST(every_failed_allocation_for_a_site_is_reported)
{
    static const char *const specs[] = {
        "fattree:2x3,hosts=2", "torus:7x3,trunk=2", "torus:7x4", "random:16x4"};
    struct subnet subnet = {.options = {.vls = 8, .may_spread = true}};
    struct gl_job jobs[MOST_HOSTS / JOB_SIZE];
    struct hosts hosts;

    subnet_sweep(&subnet, test_generate(0, "%s", specs[_i % 4]));
    list_hosts(&hosts, subnet.fabric, 1);

    const struct gl_channel *cable = &subnet.fabric->channels[0];
    const struct gl_part parts[] = {
        {subnet.fabric->switches[cable->from].guid, cable->from_port},
        {subnet.fabric->switches[9].guid, 0}};
    struct gl_site site = list_rings(&hosts, jobs);

    site.drained = (struct gl_parts){parts, 2};
    site.roots = (struct gl_guids){&parts[1].guid, 1};
    site.storage = (struct gl_guids){hosts.guids, _i < 4 ? 0 : 2};
    subnet.options.site = &site;
    ck_assert_uint_eq(test_fail_each_allocation(attempt_routing, &subnet), 0);
    subnet_free(&subnet);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_loop_test(tests, scattered_rings_get_full_rate_on_a_fat_tree, 1,
                        5);
    tcase_add_loop_test(tests, listed_flows_get_full_rate_on_a_fat_tree, 1, 3);
    tcase_add_test(tests, all_to_all_jobs_cost_other_traffic_little);
    tcase_add_loop_test(tests, rings_collide_less_on_other_shapes, 0, 6);
    tcase_add_test(tests, shifts_in_the_sites_order_never_collide);
    tcase_add_test(tests, traffic_to_storage_is_balanced_on_its_own);
    tcase_add_test(tests, the_sites_roots_are_the_top_of_the_tree);
    tcase_add_loop_test(tests, every_failed_allocation_for_a_site_is_reported,
                        0, 8);
}
