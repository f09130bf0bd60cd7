#include <string.h>

#include "base/util.h"
#include "support/allocation.h"
#include "support/fabrics.h"
#include "support/oracle.h"
#include "support/scramble.h"
#include "support/suite.h"
#include "verify/audit.h"
#include "verify/cdg.h"

enum { MOST_GROUPS = 3 };

/* Tables that keep none of a router's promises. */
struct dump {
    struct test_scramble tables;
    struct gl_audit_input input;
    struct gl_group groups[MOST_GROUPS];
    bool *in_group[MOST_GROUPS];
};

static void *allocate(struct dump *dump, size_t count, size_t size)
{
    void *memory = gl_arena_alloc(&dump->tables.routing->memory, count, size);

    ck_assert(memory);
    return memory;
}

static void draw_path_sls(struct dump *dump)
{
    const struct gl_fabric *fabric = dump->tables.fabric;
    size_t count = (size_t)fabric->n_rows * fabric->n_ends;
    uint8_t *sls = allocate(dump, count, 1);
    uint32_t silence = 1U << test_below(&dump->tables, 5);

    for (size_t i = 0; i < count; i++)
        sls[i] = test_below(&dump->tables, silence)
                     ? GL_NO_SL
                     : (uint8_t)test_below(&dump->tables, 4);
    dump->input.path_sls = sls;
}

static void draw_group(struct dump *dump, uint32_t number)
{
    const struct gl_fabric *fabric = dump->tables.fabric;
    struct gl_group *group = &dump->groups[number];
    uint32_t n_ports = test_count_ports(fabric);
    struct gl_group_port *ports = allocate(dump, n_ports, sizeof(*ports));

    dump->in_group[number] = allocate(dump, n_ports, sizeof(bool));
    *group = (struct gl_group){.sls = (uint16_t)test_below(&dump->tables, 16),
                               .ports = ports};
    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++)
        for (unsigned port = 0; port <= fabric->switches[sw].n_ports; port++)
            if (test_below(&dump->tables, 3)) {
                dump->in_group[number][fabric->switches[sw].first_port + port] =
                    true;
                ports[group->n_ports++] =
                    (struct gl_group_port){sw, (uint8_t)port};
            }
}

static void draw_dump(struct dump *dump, unsigned seed)
{
    struct test_scramble *tables = &dump->tables;

    *tables = test_scramble(seed);
    dump->input = (struct gl_audit_input){.fabric = tables->fabric,
                                          .routing = tables->routing,
                                          .groups = dump->groups,
                                          .n_groups = seed % (MOST_GROUPS + 1)};
    test_damage_ports(tables,
                      test_below(tables, 2) ? test_below(tables, 20) : 0);
    if (seed % 3 == 0)
        draw_path_sls(dump);
    if (seed % 3 == 1)
        for (uint32_t i = 0; i < tables->fabric->n_switches; i++)
            tables->routing->sls[(size_t)i * i] =
                (uint8_t)test_below(tables, 3);
    for (uint32_t i = 0; i < dump->input.n_groups; i++)
        draw_group(dump, i);
}

static void converse(struct test_oracle *oracle,
                     const struct gl_audit_input *input, gl_end_id client,
                     const struct gl_end *server, bool replies)
{
    const struct gl_end *from = &input->fabric->ends[client];

    for (unsigned i = 0; i < server->n_lids; i++) {
        size_t row = server->first_row + i;
        unsigned sl =
            input->path_sls
                ? input->path_sls[row * input->fabric->n_ends + client]
                : gl_pair_sl(input->routing, from->sw, server->sw);

        if (sl == GL_NO_SL)
            continue;
        test_oracle_send(oracle, from, server->lid + i, sl);
        for (unsigned back = 0; replies && back < from->n_lids; back++)
            test_oracle_send(oracle, server, from->lid + back, sl);
    }
}

static void add_traffic(struct test_oracle *oracle, const struct dump *dump,
                        enum gl_traffic traffic)
{
    const struct gl_fabric *fabric = dump->input.fabric;

    if (traffic == GL_TRAFFIC_MULTICAST) {
        for (uint32_t i = 0; i < dump->input.n_groups; i++)
            GL_FOR_EACH_BIT (sl, dump->groups[i].sls)
                test_oracle_multicast(oracle, dump->in_group[i], sl);
        return;
    }
    for (gl_end_id a = 0; a < fabric->n_ends; a++)
        for (gl_end_id b = 0; b < fabric->n_ends; b++)
            if (traffic == GL_TRAFFIC_SWITCHES ||
                (fabric->ends[a].port && fabric->ends[b].port))
                converse(oracle, &dump->input, a, &fabric->ends[b],
                         traffic != GL_TRAFFIC_ONE_WAY);
}

static bool is_loop(const struct test_oracle *oracle, struct gl_loop loop)
{
    for (uint32_t i = 0; i < loop.n_hops; i++) {
        struct gl_hop hop = loop.hops[i],
                      next = loop.hops[(i + 1) % loop.n_hops];

        if (!test_oracle_depends(oracle, hop.channel, hop.vl, next.channel,
                                 next.vl))
            return false;
    }
    return loop.n_hops > 0;
}

/* Returns the traffic that first loops, or the one after the last. */
static unsigned compare_loops(const struct dump *dump,
                              const struct gl_audit *audit, unsigned seed)
{
    struct test_oracle oracle;
    unsigned first = GL_TRAFFIC_MULTICAST + 1;

    test_oracle_start(&oracle, dump->input.fabric, dump->input.routing);
    for (unsigned traffic = 0; traffic <= GL_TRAFFIC_MULTICAST; traffic++) {
        add_traffic(&oracle, dump, traffic);
        ck_assert_msg(traffic != GL_TRAFFIC_REPLIES || audit->vls == oracle.vls,
                      "seed %u", seed);
        if (first > traffic && test_oracle_has_loop(&oracle)) {
            first = traffic;
            ck_assert_msg(audit->loop_traffic == traffic &&
                              is_loop(&oracle, audit->loop),
                          "seed %u", seed);
        }
    }
    ck_assert_msg(first <= GL_TRAFFIC_MULTICAST || !audit->loop.n_hops,
                  "seed %u", seed);
    ck_assert_msg(audit->n_drops == oracle.n_drops, "seed %u", seed);
    for (uint64_t i = 0; i < GL_MIN(audit->n_drops, GL_AUDIT_EXAMPLES); i++) {
        struct gl_drop drop = audit->drops[i];
        size_t pair = gl_port_pair(oracle.fabric, drop.sw, drop.in, drop.out);

        ck_assert(oracle.dropped[pair] >> drop.sl & 1);
    }
    test_oracle_finish(&oracle);
    return first;
}

/* Also compares the examples, if 'audit' is there. */
static uint64_t count_unreachable(const struct gl_audit_input *input,
                                  bool between_hosts,
                                  const struct gl_audit *audit)
{
    const struct gl_fabric *fabric = input->fabric;
    uint32_t hops[16], n_lids = 0;
    uint64_t unreachable = 0;

    for (unsigned lid = 1; lid <= fabric->max_lid; lid++) {
        gl_end_id to = fabric->end_of_lid[lid];
        uint64_t before = unreachable;

        if (to == GL_NONE || (between_hosts && !fabric->ends[to].port))
            continue;
        test_distances(fabric, fabric->ends[to].sw, hops);
        for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++) {
            if (hops[sw] == GL_NONE ||
                (between_hosts && !fabric->switches[sw].n_hosts) ||
                test_oracle_route(fabric, input->routing, sw, lid, NULL) !=
                    GL_NONE)
                continue;
            if (unreachable++ == before && audit &&
                n_lids < GL_AUDIT_EXAMPLES) {
                ck_assert_uint_eq(audit->lost[n_lids].lid, lid);
                ck_assert_uint_eq(audit->lost[n_lids].from, sw);
                n_lids++;
            }
        }
    }
    ck_assert(!audit || audit->n_lost == n_lids);
    return unreachable;
}

static void compare_arrivals(const struct gl_audit_input *input,
                             const struct gl_audit *audit)
{
    ck_assert_uint_eq(audit->n_unreachable,
                      count_unreachable(input, false, NULL));
    ck_assert_uint_eq(audit->n_unreachable_between_hosts,
                      count_unreachable(input, true, NULL));
    count_unreachable(input, audit->n_unreachable_between_hosts, audit);
}

static struct gl_audit *audit_of(const struct gl_audit_input *input,
                                 unsigned threads)
{
    struct gl_error err = {0};
    struct gl_audit *audit = gl_audit(input, threads, &err);

    ck_assert_msg(audit, "%s", err.message);
    return audit;
}

START_TEST(random_dumps_get_the_oracles_findings)
{
    unsigned outcomes[GL_TRAFFIC_MULTICAST + 2] = {0};

    for (unsigned seed = 0; seed < 600; seed++) {
        struct dump dump;
        unsigned sl = seed % GL_N_SLS;

        draw_dump(&dump, seed);

        struct gl_audit *audit = audit_of(&dump.input, 1);

        outcomes[compare_loops(&dump, audit, seed)]++;
        compare_arrivals(&dump.input, audit);
        ck_assert_msg((audit->safe_fixed_sls >> sl & 1) ==
                          test_oracle_safe_on_sl(dump.input.fabric,
                                                 dump.input.routing, sl),
                      "seed %u", seed);
        gl_audit_free(audit);
        test_scramble_free(&dump.tables);
    }
    for (size_t i = 0; i < GL_COUNT(outcomes); i++)
        ck_assert_uint_gt(outcomes[i], 2);
}
END_TEST

/* For the oracle, which knows one count of VLs for all ports. */
static void discard_what_ports_lack(const struct gl_audit_input *input)
{
    const struct gl_fabric *fabric = input->fabric;

    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++) {
        const struct gl_switch *at = &fabric->switches[sw];

        for (unsigned in = 0; in <= at->n_ports; in++)
            for (unsigned out = 0; out <= at->n_ports; out++) {
                gl_sl2vl *table =
                    &input->routing
                         ->folded_sl2vl[gl_port_pair(fabric, sw, in, out)];

                for (unsigned sl = 0; sl < GL_N_SLS; sl++)
                    if (gl_vl_of(*table, sl) >=
                        input->port_vls[at->first_port + out])
                        *table |= (gl_sl2vl)GL_DROP_VL << 4 * sl;
            }
    }
}

static void draw_port_vls(struct dump *dump)
{
    const struct gl_fabric *fabric = dump->input.fabric;
    uint8_t *port_vls = allocate(dump, test_count_ports(fabric), 1);

    for (uint32_t i = 0; i < test_count_ports(fabric); i++)
        port_vls[i] = (uint8_t)(1U << test_below(&dump->tables, 4));
    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++)
        for (unsigned in = 0; in <= fabric->switches[sw].n_ports; in++)
            dump->input.routing->folded_sl2vl[gl_port_pair(fabric, sw, in, 0)] =
                0;
    dump->input.port_vls = port_vls;
}

START_TEST(a_vl_that_one_port_lacks_discards_there_and_nowhere_else)
{
    unsigned n_dropping = 0;

    for (unsigned seed = 0; seed < 300; seed++) {
        struct dump dump;

        draw_dump(&dump, seed);
        if (dump.input.routing->folded_sl2vl) {
            draw_port_vls(&dump);

            struct gl_audit *audit = audit_of(&dump.input, 1);

            discard_what_ports_lack(&dump.input);
            dump.tables.routing->n_vls = GL_MAX_VLS;
            compare_loops(&dump, audit, seed);
            n_dropping += audit->n_drops > 0;
            gl_audit_free(audit);
        }
        test_scramble_free(&dump.tables);
    }
    ck_assert_uint_gt(n_dropping, 20);
}
END_TEST

static bool same_dependencies(const struct gl_cdg *cdg,
                              const struct test_oracle *oracle,
                              gl_channel_id in, gl_channel_id out)
{
    const struct gl_channel *channels = oracle->fabric->channels;
    gl_sl2vl table =
        gl_sl2vl_at(oracle->fabric, oracle->routing, channels[in].to,
                    channels[in].to_port, channels[out].from_port);

    for (unsigned next_vl = 0; next_vl < oracle->routing->n_vls; next_vl++) {
        unsigned vls = gl_turn_vls(cdg, in, out, gl_sls_on(table, next_vl));

        for (unsigned vl = 0; vl < GL_N_SLS; vl++)
            if ((vls >> vl & 1) !=
                test_oracle_depends(oracle, in, vl, out, next_vl))
                return false;
    }
    return true;
}

/* One dependency too few or too many seldom changes a verdict, so look at each.
 */
START_TEST(every_dependency_is_the_oracles)
{
    for (unsigned seed = 0; seed < 300; seed++) {
        struct dump dump;
        struct test_oracle oracle;
        struct gl_cdg cdg;

        draw_dump(&dump, seed);

        const struct gl_fabric *fabric = dump.input.fabric;
        struct gl_senders senders = {
            .traffic = test_below(&dump.tables, GL_TRAFFIC_MULTICAST),
            .path_sls = dump.input.path_sls,
            .classes = 1};
        bool same = true;

        test_oracle_start(&oracle, fabric, dump.input.routing);
        add_traffic(&oracle, &dump, senders.traffic);
        add_traffic(&oracle, &dump, GL_TRAFFIC_MULTICAST);
        ck_assert(gl_cdg_init(&cdg, fabric, dump.input.routing, NULL, 0xff) &&
                  gl_cdg_add_unicast(&cdg, &senders, 1) &&
                  gl_cdg_add_groups(&cdg, dump.groups, dump.input.n_groups));
        for (gl_channel_id in = 0; in < fabric->n_channels; in++)
            GL_FOR_EACH_OUT_CHANNEL (out, fabric, fabric->channels[in].to)
                same &= same_dependencies(&cdg, &oracle, in, out);
        ck_assert_msg(same, "seed %u", seed);
        gl_arena_release(&cdg.memory);
        test_oracle_finish(&oracle);
        test_scramble_free(&dump.tables);
    }
}
END_TEST

/* As from an engine that gives each direction of a pair its own SL. */
START_TEST(a_loop_that_needs_replies_is_called_so)
{
    struct gl_fabric *fabric = test_draw("11111", "0-1 1-2 2-3 3-4 4-0", 0);
    struct gl_routing *routing = test_shortest_routing(fabric, 0);
    struct gl_audit_input input = {.fabric = fabric, .routing = routing};

    routing->n_vls = 2;
    routing->sls[1 * 5 + 3] = routing->sls[4 * 5 + 2] = 1;

    struct gl_audit *audit = audit_of(&input, 1);

    ck_assert(!gl_audit_passed(audit) && !audit->sls_symmetric);
    ck_assert_int_eq(audit->loop_traffic, GL_TRAFFIC_REPLIES);
    ck_assert_uint_eq(audit->loop.n_hops, 5);
    ck_assert_uint_eq(audit->loop_on_sl0.n_hops, 5);
    gl_audit_free(audit);
    routing->sls[3 * 5 + 1] = routing->sls[2 * 5 + 4] = 1;
    audit = audit_of(&input, 1);
    ck_assert(gl_audit_passed(audit) && audit->sls_symmetric);
    ck_assert_uint_eq(audit->safe_fixed_sls, 0);
    ck_assert_uint_eq(audit->sls, 0x3);
    ck_assert_uint_eq(audit->vls, 0x3);
    gl_audit_free(audit);
    gl_routing_free(routing);
    gl_fabric_free(fabric);
}
END_TEST

/* Switch 3 has no host, so only traffic to and from its own LID goes round. */
START_TEST(hosts_on_sl0_can_close_a_loop_with_the_traffic_on_given_sls)
{
    struct gl_fabric *fabric = test_draw("11101", "0-1 1-2 2-3 3-4 4-0", 0);
    struct gl_routing *routing = test_shortest_routing(fabric, 0);
    struct gl_audit_input input = {.fabric = fabric, .routing = routing};

    routing->n_vls = 2;
    routing->sls[0 * 5 + 2] = routing->sls[2 * 5 + 0] = 1;

    struct gl_audit *audit = audit_of(&input, 1);

    ck_assert(gl_audit_passed(audit) && audit->safe_fixed_sls & 1);
    ck_assert_uint_eq(audit->loop_on_sl0.n_hops, 5);
    gl_audit_free(audit);
    gl_routing_free(routing);
    gl_fabric_free(fabric);
}
END_TEST

START_TEST(path_sls_are_symmetric_if_all_lids_of_both_ports_agree)
{
    struct gl_fabric *fabric = test_draw("111", "0-1", 1);
    struct gl_routing *routing = test_shortest_routing(fabric, 0);
    uint8_t sls[9][6];
    const struct gl_group_port absent[] = {{0, 200}, {2, 2}};
    const struct gl_group group = {0xc000, 1, GL_COUNT(absent), absent};
    struct gl_audit_input input = {.fabric = fabric,
                                   .routing = routing,
                                   .path_sls = (uint8_t *)sls,
                                   .groups = &group,
                                   .n_groups = 1};

    memset(sls, GL_NO_SL, sizeof(sls));
    sls[1][3] = sls[2][3] = sls[4][1] = 2;
    sls[5][1] = _i ? 3 : 2;
    routing->n_vls = 4;

    struct gl_audit *audit = audit_of(&input, 1);

    ck_assert(gl_audit_passed(audit) && audit->sls_symmetric == !_i);
    ck_assert_uint_eq(audit->sls, _i ? 0xc : 0x4);
    ck_assert_uint_eq(audit->safe_fixed_sls, 0xf);
    ck_assert_uint_eq(audit->n_islands, 2);
    gl_audit_free(audit);
    gl_routing_free(routing);
    gl_fabric_free(fabric);
}
END_TEST

START_TEST(the_report_is_the_same_for_any_thread_count)
{
    struct test_scramble tables = {.fabric = test_generate(1, "random:150x4")};

    tables.routing = test_shortest_routing(tables.fabric, 1);
    test_fold(tables.fabric, tables.routing, GL_SL2VL_IDENTITY);
    for (size_t i = 0; i < tables.fabric->n_port_pairs; i += 7)
        tables.routing->folded_sl2vl[i] = gl_random(&tables.random);
    test_damage_ports(&tables, 50);

    struct gl_audit_input input = {.fabric = tables.fabric,
                                   .routing = tables.routing};
    struct gl_audit *alone = audit_of(&input, 1), *shared = audit_of(&input, 5);

    ck_assert(alone->n_unreachable && alone->n_drops && alone->loop.n_hops);
    ck_assert_uint_eq(alone->n_unreachable, shared->n_unreachable);
    ck_assert_uint_eq(alone->n_drops, shared->n_drops);
    ck_assert_uint_eq(alone->vls, shared->vls);
    ck_assert_uint_eq(alone->loop.n_hops, shared->loop.n_hops);
    for (uint32_t i = 0; i < alone->loop.n_hops; i++)
        ck_assert_uint_eq(alone->loop.hops[i].channel,
                          shared->loop.hops[i].channel);
    gl_audit_free(alone);
    gl_audit_free(shared);
    test_scramble_free(&tables);
}
END_TEST

static bool audit_once(void *input, struct gl_error *err)
{
    struct gl_audit *audit = gl_audit(input, 2, err);

    gl_audit_free(audit);
    return audit != NULL;
}

START_TEST(any_allocation_may_fail)
{
    struct dump dump;

    draw_dump(&dump, (unsigned)_i);
    ck_assert_uint_eq(test_fail_each_allocation(audit_once, &dump.input), 0);
    test_scramble_free(&dump.tables);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_test(tests, random_dumps_get_the_oracles_findings);
    tcase_add_test(tests,
                   a_vl_that_one_port_lacks_discards_there_and_nowhere_else);
    tcase_add_test(tests, every_dependency_is_the_oracles);
    tcase_add_test(tests,
                   hosts_on_sl0_can_close_a_loop_with_the_traffic_on_given_sls);
    tcase_add_test(tests, a_loop_that_needs_replies_is_called_so);
    tcase_add_loop_test(
        tests, path_sls_are_symmetric_if_all_lids_of_both_ports_agree, 0, 2);
    tcase_add_test(tests, the_report_is_the_same_for_any_thread_count);
    tcase_add_loop_test(tests, any_allocation_may_fail, 0, 12);
}
