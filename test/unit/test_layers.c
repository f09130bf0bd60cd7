#include <stdlib.h>

#include "base/util.h"
#include "route/turns/layers.h"
#include "support/fabrics.h"
#include "support/suite.h"

struct bench {
    struct gl_fabric *fabric;
    struct gl_hops *hops;
    struct gl_shape *shape;
    struct gl_graph graph;
    struct gl_layers *layers;
    struct gl_arena memory;
    uint64_t random;
};

static void set_up(struct bench *bench, int seed)
{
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
                            bench->shape, &bench->memory));
    bench->layers = gl_layers_create(&bench->graph, kinds[seed % 3].fold,
                                     kinds[seed % 3].n_states,
                                     kinds[seed % 3].n_lanes, &bench->memory);
    bench->layers->effort = INT64_MAX;
    for (gl_arc_id arc = 0; seed % 3 == 1 && arc < bench->graph.n_arcs; arc++)
        bench->layers->axis[arc] = (uint8_t)gl_random_below(&bench->random, 3);
}

static void tear_down(struct bench *bench)
{
    gl_arena_release(&bench->memory);
    gl_shape_free(bench->shape);
    gl_hops_free(bench->hops);
    gl_fabric_free(bench->fabric);
}

static unsigned lane(const struct gl_layers *layers, gl_arc_id arc,
                     unsigned state)
{
    return layers->lane_of[layers->axis[arc]][state];
}

/* Strips (arc, lane) nodes that wait for nothing until no more go. */
static bool has_cycle(const struct bench *bench)
{
    const struct gl_graph *graph = &bench->graph;
    const struct gl_layers *layers = bench->layers;
    uint16_t left[128], any = 0;

    ck_assert(graph->n_arcs <= GL_COUNT(left));
    for (gl_arc_id arc = 0; arc < graph->n_arcs; arc++)
        left[arc] = UINT16_MAX;
    for (bool changed = true; changed;) {
        changed = false;
        any = 0;
        for (gl_arc_id in = 0; in < graph->n_arcs; in++) {
            uint16_t waiting = 0;

            GL_FOR_EACH_ARC (out, graph, graph->arcs[in].to)
                GL_FOR_EACH_BIT (state,
                                 layers->allowed[gl_turn(graph, in, out)] &
                                     ((1U << layers->n_states) - 1)) {
                    unsigned next = layers->colour ? layers->colour[in] : state;

                    if (left[out] >> lane(layers, out, next) & 1)
                        waiting |= (uint16_t)(1U << lane(layers, in, state));
                }
            changed |= waiting != left[in];
            any |= left[in] = waiting;
        }
    }
    return any;
}

struct turn {
    gl_arc_id in, out;
    gl_states state, *allowed;
};

static struct turn draw_turn(struct bench *bench)
{
    const struct gl_graph *graph = &bench->graph;
    struct turn turn = {.in = gl_random_below(&bench->random, graph->n_arcs)};
    const gl_arc_id *first = graph->first_arc + graph->arcs[turn.in].to;

    turn.out = first[0] + gl_random_below(&bench->random, first[1] - first[0]);
    turn.state = (gl_states)(1U << gl_random_below(&bench->random,
                                                   bench->layers->n_states));
    turn.allowed = &bench->layers->allowed[gl_turn(graph, turn.in, turn.out)];
    return turn;
}

START_TEST(a_turn_is_refused_exactly_when_it_closes_a_cycle)
{
    struct bench bench;
    unsigned n_refused = 0;

    set_up(&bench, _i);
    for (int step = 0; step < 800; step++) {
        struct turn turn = draw_turn(&bench);
        gl_states before = *turn.allowed;

        *turn.allowed |= turn.state;

        bool closes_cycle = has_cycle(&bench);

        *turn.allowed = before;
        ck_assert(gl_layers_insist(bench.layers, turn.in, turn.out,
                                   turn.state) != closes_cycle);
        ck_assert(!(*turn.allowed & turn.state) == closes_cycle);
        n_refused += closes_cycle;
        if (step % 7 == 0)
            gl_layers_undo(bench.layers, 0);
        if (step % 2)
            gl_layers_commit(bench.layers);
    }
    ck_assert_uint_gt(n_refused, 0);
    tear_down(&bench);
}
END_TEST

START_TEST(ranking_finds_cycles_and_freezing_makes_none)
{
    struct bench bench;
    struct turn turn;

    set_up(&bench, _i);
    do {
        turn = draw_turn(&bench);
        *turn.allowed |= turn.state;
        ck_assert(gl_layers_rank(bench.layers) != has_cycle(&bench));
    } while (!has_cycle(&bench));
    *turn.allowed &= (gl_states)~turn.state;
    ck_assert(gl_layers_rank(bench.layers));
    gl_layers_freeze(bench.layers);
    ck_assert(!has_cycle(&bench));
    ck_assert(!gl_layers_admit(bench.layers, turn.in, turn.out, turn.state));
    tear_down(&bench);
}
END_TEST

START_TEST(spent_effort_refuses_rather_than_risks_a_cycle)
{
    struct bench bench;

    set_up(&bench, _i);
    bench.layers->effort = 300;
    for (int step = 0; step < 800; step++) {
        struct turn turn = draw_turn(&bench);

        gl_layers_admit(bench.layers, turn.in, turn.out, turn.state);
    }
    ck_assert_int_le(bench.layers->effort, 0);
    ck_assert_int_gt(bench.layers->effort, -100);
    ck_assert(!has_cycle(&bench));
    tear_down(&bench);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_loop_test(tests, a_turn_is_refused_exactly_when_it_closes_a_cycle,
                        0, 12);
    tcase_add_loop_test(tests, ranking_finds_cycles_and_freezing_makes_none, 0,
                        12);
    tcase_add_loop_test(tests, spent_effort_refuses_rather_than_risks_a_cycle,
                        0, 3);
}
