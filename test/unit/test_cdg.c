#include <stdlib.h>

#include "base/util.h"
#include "route/cdg/cdg.h"
#include "support/fabrics.h"
#include "support/suite.h"

struct bench {
    struct gl_fabric *fabric;
    struct gl_hops *hops;
    struct gl_shape *shape;
    struct gl_graph graph;
    struct gl_route_cdg *cdg;
    struct gl_arena memory;
    uint64_t random;
};

static void set_up(struct bench *bench, int seed)
{
    static const struct gl_site no_site;
    static const struct {
        enum gl_fold fold;
        unsigned n_states, n_lanes;
    } kinds[] = {
        {GL_FOLD_NONE, 3, 3}, {GL_FOLD_BY_AXIS, 8, 2}, {GL_FOLD_BY_TURN, 3, 3}};
    struct gl_error err = {0};

    *bench = (struct bench){.random = (uint64_t)seed};
    bench->fabric = test_generate(0, "random:14x4,shuffle=1,seed=%d", seed);
    bench->hops = gl_hops_create(bench->fabric, 1, &err);
    bench->shape = gl_shape_find(bench->fabric, bench->hops, &err);
    ck_assert(gl_graph_init(&bench->graph, bench->fabric, bench->hops,
                            bench->shape, &no_site, false, &bench->memory));
    bench->cdg = gl_route_cdg_create(&bench->graph, kinds[seed % 3].fold,
                                     kinds[seed % 3].n_states,
                                     kinds[seed % 3].n_lanes, &bench->memory);
    bench->cdg->effort = INT64_MAX / 2;
    for (uint32_t i = 0; seed % 3 == 1 && i < bench->graph.n_links; i++)
        bench->cdg->axis[i] = (uint8_t)gl_random_below(&bench->random, 3);
    for (uint32_t i = 0; seed % 3 == 2 && i < bench->graph.n_turns; i++)
        bench->cdg->all[i].lane = (uint8_t)gl_random_below(&bench->random, 3);
}

static void tear_down(struct bench *bench)
{
    gl_arena_release(&bench->memory);
    gl_shape_free(bench->shape);
    gl_hops_free(bench->hops);
    gl_fabric_free(bench->fabric);
}

/* Strips (link, lane) vertices that wait for nothing until no more go. */
static bool has_cycle(const struct bench *bench)
{
    const struct gl_graph *graph = &bench->graph;
    const struct gl_route_cdg *cdg = bench->cdg;
    uint16_t left[128], any = 0;

    ck_assert(graph->n_links <= GL_COUNT(left));
    for (uint32_t i = 0; i < graph->n_links; i++)
        left[i] = UINT16_MAX;
    for (bool changed = true; changed;) {
        changed = false;
        any = 0;
        GL_FOR_ALL_LINKS (in, graph) {
            uint16_t waiting = 0;

            GL_FOR_EACH_ARC (out, graph, in->to) {
                const struct gl_turn *turn = gl_turn(cdg, in, out);

                GL_FOR_EACH_BIT (state, turn->allowed)
                    if (left[out->id] >>
                            gl_lane(cdg, out,
                                    gl_state_after(cdg, turn, state)) &
                        1)
                        waiting |= (uint16_t)(1U << gl_lane(cdg, in, state));
            }
            changed |= waiting != left[in->id];
            any |= left[in->id] = waiting;
        }
    }
    return any;
}

struct draw {
    const struct gl_link *in, *out;
    gl_states state, *allowed;
};

static struct draw draw_turn(struct bench *bench)
{
    const struct gl_graph *graph = &bench->graph;
    struct draw draw = {
        .in = &graph->links[gl_random_below(&bench->random, graph->n_links)]};
    const struct gl_adjacency *adjacent = &graph->adjacency[draw.in->to];

    draw.out =
        &adjacent->links[gl_random_below(&bench->random, adjacent->n_arcs)];
    draw.state =
        gl_state(gl_random_below(&bench->random, bench->cdg->n_states));
    draw.allowed = &gl_turn(bench->cdg, draw.in, draw.out)->allowed;
    return draw;
}

static bool admit(const struct bench *bench, struct draw draw,
                  unsigned search_budget)
{
    return gl_admit((struct gl_cycle_check){bench->cdg, search_budget}, draw.in,
                    draw.out, draw.state);
}

START_TEST(a_turn_is_refused_exactly_when_it_closes_a_cycle)
{
    struct bench bench;
    unsigned n_refused = 0;

    set_up(&bench, _i);
    for (int step = 0; step < 800; step++) {
        struct draw draw = draw_turn(&bench);
        gl_states before = *draw.allowed;

        *draw.allowed |= draw.state;

        bool closes_cycle = has_cycle(&bench);

        *draw.allowed = before;
        ck_assert(admit(&bench, draw, GL_FULL_SEARCH) != closes_cycle);
        ck_assert(!(*draw.allowed & draw.state) == closes_cycle);
        n_refused += closes_cycle;
        if (step % 2)
            gl_route_cdg_conclude(bench.cdg, step % 7);
    }
    ck_assert_uint_gt(n_refused, 0);
    tear_down(&bench);
}
END_TEST

START_TEST(adopting_finds_cycles_and_a_seal_lets_none_in)
{
    struct bench bench;
    struct draw draw;

    set_up(&bench, _i);

    gl_states *proposed = GL_NEW(&bench.memory, bench.graph.n_turns, gl_states);

    for (bool is_cyclic = false; !is_cyclic;) {
        draw = draw_turn(&bench);
        *draw.allowed |= draw.state;
        proposed[gl_turn_number(draw.in, draw.out)] |= draw.state;
        is_cyclic = has_cycle(&bench);
        ck_assert(gl_route_cdg_adopt(bench.cdg, proposed) != is_cyclic);
        ck_assert(!has_cycle(&bench));
    }
    proposed[gl_turn_number(draw.in, draw.out)] &= (gl_states)~draw.state;
    ck_assert(gl_route_cdg_adopt(bench.cdg, proposed));
    gl_route_cdg_seal(bench.cdg);
    ck_assert(!admit(&bench, draw, GL_FULL_SEARCH));
    for (int step = 0; step < 800; step++) {
        draw = draw_turn(&bench);
        if (admit(&bench, draw, 1))
            *draw.allowed |= draw.state;
    }
    ck_assert(!has_cycle(&bench));
    tear_down(&bench);
}
END_TEST

START_TEST(spent_effort_refuses_rather_than_risks_a_cycle)
{
    struct bench bench;

    set_up(&bench, _i);
    bench.cdg->effort = 300;
    for (int step = 0; step < 800; step++)
        admit(&bench, draw_turn(&bench), 1000);
    ck_assert_int_le(bench.cdg->effort, 0);
    ck_assert(!has_cycle(&bench));
    tear_down(&bench);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_loop_test(tests, a_turn_is_refused_exactly_when_it_closes_a_cycle,
                        0, 12);
    tcase_add_loop_test(tests, adopting_finds_cycles_and_a_seal_lets_none_in, 0,
                        12);
    tcase_add_loop_test(tests, spent_effort_refuses_rather_than_risks_a_cycle,
                        0, 3);
}
