#include "support/fabrics.h"
#include "support/oracle.h"
#include "support/scramble.h"
#include "support/suite.h"
#include "verify/trace.h"

enum { MOST_SWITCHES = 16 };

START_TEST(each_hop_has_the_vl_of_its_two_ports)
{
    struct gl_fabric *fabric = test_draw("201", "0-1 1-2", 0);
    struct gl_routing *routing = test_shortest_routing(fabric, 0);
    unsigned dlid = fabric->ends[test_host(fabric, 2, 0)].lid;
    struct gl_hop hops[3];

    test_fold(fabric, routing, 0);
    routing->folded_sl2vl[gl_port_pair(fabric, 0, 2, 3)] = 0x500;
    routing->folded_sl2vl[gl_port_pair(fabric, 1, 1, 2)] = 0x600;
    routing->folded_sl2vl[gl_port_pair(fabric, 2, 2, 1)] = 0x700;

    struct gl_trace trace =
        gl_trace(fabric, routing, test_host(fabric, 0, 1), dlid, 2, hops);

    ck_assert(trace.fate == GL_ARRIVES && trace.last == 2 && trace.n_hops == 2);
    ck_assert(hops[0].channel == test_channel(fabric, 0, 1) && hops[0].vl == 5);
    ck_assert(hops[1].channel == test_channel(fabric, 1, 2) && hops[1].vl == 6);
    ck_assert_uint_eq(trace.last_vl, 7);
    gl_routing_free(routing);
    gl_fabric_free(fabric);
}
END_TEST

/* The hops join up, and only a circle's last returns to a switch. */
static bool is_a_walk(const struct gl_fabric *fabric, gl_switch_id at,
                      struct gl_trace trace, const struct gl_hop *hops)
{
    bool seen[MOST_SWITCHES] = {false};

    for (uint32_t i = 0; i < trace.n_hops; i++) {
        if (seen[at] || fabric->channels[hops[i].channel].from != at)
            return false;
        seen[at] = true;
        at = fabric->channels[hops[i].channel].to;
    }
    return at == trace.last && seen[at] == (trace.fate == GL_CIRCLES);
}

START_TEST(a_trace_through_broken_tables_stops_where_they_fail)
{
    unsigned fates[GL_CIRCLES + 1] = {0};

    for (unsigned seed = 0; seed < 200; seed++) {
        struct test_scramble tables = test_scramble(seed);
        const struct gl_fabric *fabric = tables.fabric;

        test_damage_ports(&tables, 40);
        for (gl_end_id from = 0; from < fabric->n_ends; from++) {
            const struct gl_end *to =
                &fabric->ends[test_below(&tables, fabric->n_ends)];
            unsigned dlid = to->lid + test_below(&tables, to->n_lids);
            gl_switch_id sw = fabric->ends[from].sw;
            struct gl_hop hops[MOST_SWITCHES];
            struct gl_trace trace =
                gl_trace(fabric, tables.routing, from, dlid, 0, hops);

            ck_assert_msg(is_a_walk(fabric, sw, trace, hops), "seed %u", seed);
            ck_assert_uint_eq(
                trace.fate == GL_ARRIVES ? trace.n_hops : GL_NONE,
                test_oracle_route(fabric, tables.routing, sw, dlid, NULL));
            fates[trace.fate]++;
        }
        test_scramble_free(&tables);
    }
    for (unsigned fate = 0; fate <= GL_CIRCLES; fate++)
        ck_assert_msg(fates[fate] > 50, "few routes that %s",
                      gl_fate_text(fate));
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_test(tests, each_hop_has_the_vl_of_its_two_ports);
    tcase_add_test(tests, a_trace_through_broken_tables_stops_where_they_fail);
}
