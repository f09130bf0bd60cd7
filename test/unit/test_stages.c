/* Updates in stages: the planner against the verifier, and both against an
 * audit of states on the way. */
#include <string.h>

#include "../../bench/stages.h"
#include "base/util.h"
#include "subnet.h"
#include "support/allocation.h"
#include "support/fabrics.h"
#include "support/suite.h"
#include "update/drained.h"
#include "verify/audit.h"
#include "verify/stages.h"

/* A fabric's tables on their way to 'goal'. */
struct trip {
    struct gl_snapshot now;
    struct gl_stage_rules rules;
    const struct gl_routing *goal;
    uint64_t random, n_halted, n_left;
    unsigned n_stages;
    bool never_searches, only_mends;
    struct gl_arena memory;
};

static size_t count_entries(const struct gl_fabric *fabric)
{
    return (size_t)fabric->n_switches * fabric->n_rows;
}

/* On one VL, unless 'goal' needs more. */
static void set_out(struct trip *trip, const struct gl_fabric *fabric,
                    const uint8_t *ports, const struct gl_routing *goal)
{
    *trip = (struct trip){.rules = {goal->ports, .threads = 2}, .goal = goal};
    trip->now = (struct gl_snapshot){
        fabric, GL_COPY(&trip->memory, count_entries(fabric), ports),
        fabric->n_rows, .sl2vl = goal->folded_sl2vl, .n_classes = 1};
    trip->now.multicast = GL_NEW(&trip->memory, fabric->n_channels, bool);
    if (goal->safe_on_any_sl || goal->n_vls == GL_MAX_VLS)
        return;

    gl_sl2vl *tables = GL_NEW(&trip->memory, fabric->n_port_pairs, gl_sl2vl);

    for (size_t i = 0; i < fabric->n_port_pairs; i++)
        tables[i] = goal->folded_sl2vl ? goal->folded_sl2vl[i] : goal->sl2vl;
    trip->now.sl2vl = tables;
    trip->now.pair_sls = goal->sls;
}

static bool arrives(const struct gl_fabric *fabric,
                    const struct gl_routing *routing, gl_switch_id sw,
                    unsigned lid)
{
    struct gl_hop hops[64];

    return gl_trace_from(fabric, routing, sw, 0, lid, 0, hops).fate ==
           GL_ARRIVES;
}

/* With a random half of the stage arrived. */
static void audit_a_state(struct trip *trip, const struct gl_stage *stage)
{
    const struct gl_fabric *fabric = trip->now.fabric;
    struct gl_routing before = *trip->goal, during = before;
    struct gl_error err;

    before.ports = trip->now.ports;
    during.ports = GL_COPY(&trip->memory, count_entries(fabric), before.ports);
    for (size_t i = 0; i < stage->n_entries; i++)
        if (gl_random(&trip->random) & 1)
            gl_ports_to(&during, stage->entries[i].row)[stage->entries[i].sw] =
                stage->entries[i].port;

    struct gl_audit *audit =
        gl_audit(&(struct gl_audit_input){.fabric = fabric, .routing = &during},
                 1, &err);
    uint64_t n_cut_off = 0;

    ck_assert(audit && !audit->loop.n_hops);
    gl_audit_free(audit);
    for (gl_end_id id = 0; !stage->may_halt && id < fabric->n_ends; id++)
        for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++)
            n_cut_off += arrives(fabric, &before, sw, fabric->ends[id].lid) &&
                         !arrives(fabric, &during, sw, fabric->ends[id].lid);
    ck_assert_uint_eq(n_cut_off, 0);
}

/* With no multicast, as far as it gets without a search. */
static struct gl_migration *plan(struct trip *trip, struct gl_error *err)
{
    return gl_migration_create(&trip->now, &trip->rules, trip->now.multicast,
                               err);
}

static void assert_arrival(const struct trip *trip)
{
    const struct gl_fabric *fabric = trip->now.fabric;
    struct gl_routing reached = *trip->goal;
    uint64_t n_left = 0, n_broken = 0;

    reached.ports = trip->now.ports;
    for (size_t at = 0; at < count_entries(fabric); at++)
        n_left += reached.ports[at] != trip->goal->ports[at];
    for (gl_end_id id = 0; id < fabric->n_ends; id++)
        for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++)
            n_broken += arrives(fabric, trip->goal, sw, fabric->ends[id].lid) &&
                        !arrives(fabric, &reached, sw, fabric->ends[id].lid);
    ck_assert_uint_eq(n_left, trip->n_left);
    ck_assert_uint_eq(n_broken, 0);
    ck_assert(trip->only_mends || !n_left);
}

static void travel(struct trip *trip)
{
    struct gl_error err = {0};
    struct gl_migration *migration = plan(trip, &err);

    ck_assert_msg(migration && !migration->has_loop, "%s", err.message);
    ck_assert(migration->is_whole || trip->never_searches ||
              gl_migration_search(migration,
                                  trip->only_mends ? GL_NEEDS_WHOLE_ROUTES
                                                   : GL_NEEDS_THE_GOAL,
                                  true, &err));
    ck_assert(migration->is_whole || gl_migration_force(migration, &err));
    ck_assert_uint_lt(migration->n_stages, 400);
    for (size_t i = 0; i < migration->n_stages; i++) {
        audit_a_state(trip, &migration->stages[i]);
        gl_apply_stage(&trip->now, &migration->stages[i]);
    }
    trip->n_stages = (unsigned)migration->n_stages;
    trip->n_halted = migration->n_halted;
    trip->n_left = migration->n_left;
    assert_arrival(trip);
    gl_migration_free(migration);
    gl_arena_release(&trip->memory);
}

static struct gl_stage all_at_once(struct trip *trip)
{
    uint32_t n = trip->now.fabric->n_switches;
    size_t count = count_entries(trip->now.fabric);
    struct gl_stage stage = {.entries =
                                 GL_NEW(&trip->memory, count, struct gl_entry)};

    for (size_t at = 0; at < count; at++)
        if (trip->now.ports[at] != trip->goal->ports[at])
            stage.entries[stage.n_entries++] =
                (struct gl_entry){(uint32_t)(at / n), (gl_switch_id)(at % n),
                                  trip->goal->ports[at], false};
    return stage;
}

/* "" if the verifier passes the stage. */
static const char *objection(const struct gl_snapshot *now,
                             struct gl_stage stage)
{
    static struct gl_error err;
    struct gl_stage_check *check = gl_stage_check_create(now, NULL, 1, &err);
    bool safe = gl_verify_stage(check, &stage, &err);

    gl_stage_check_free(check);
    return safe ? "" : err.message;
}

/* Planned as one stage exactly if the verifier passes it as one. */
static void travel_and_compare(struct trip *trip)
{
    bool is_safe_at_once = !*objection(&trip->now, all_at_once(trip));

    travel(trip);
    ck_assert_int_eq(trip->n_stages <= 1, is_safe_at_once);
}

static const char *const specs[] = {"torus:5x5", "random:24x4", "dragonfly:3x1",
                                    "fattree:3x3", "mesh:4x4,trunk=2"};

static bool same_vls(const struct gl_fabric *fabric, const gl_sl2vl *a,
                     const gl_sl2vl *b)
{
    return a && b ? !memcmp(a, b, fabric->n_port_pairs * sizeof(*a)) : a == b;
}

START_TEST(cables_fail_and_return_in_safe_stages)
{
    struct gl_fabric *whole = test_generate(
        (unsigned)_i % 2, "%s,shuffle=1,seed=%d", specs[_i % 5], _i);
    struct subnet subnet = {.options = {.vls = 4, .max_sls = _i % 3 ? 0 : 16}};
    bool lost[256] = {0};
    uint64_t random = (uint64_t)_i;
    gl_channel_id cables[] = {gl_random_below(&random, whole->n_channels),
                              gl_random_below(&random, whole->n_channels)};
    unsigned n_trips = 0;

    subnet_sweep_without(&subnet, whole, NULL);
    for (unsigned event = 0; event < 4; event++) {
        struct gl_arena memory = {0};
        const gl_sl2vl *folded = subnet.routing->folded_sl2vl;
        uint8_t *ports =
            GL_COPY(&memory, count_entries(whole), subnet.routing->ports);
        struct trip trip;

        folded = folded ? GL_COPY(&memory, whole->n_port_pairs, folded) : NULL;
        lost[cables[event % 2]] = event < 2;
        subnet_sweep_without(&subnet, whole,
                             &(struct gl_outage){.channels = lost});
        set_out(&trip, subnet.fabric, ports, subnet.routing);

        /* New VLs for old turns take a detour through one layer. */
        if (same_vls(whole, folded, subnet.routing->folded_sl2vl) ||
            !*objection(&trip.now, (struct gl_stage){0})) {
            travel_and_compare(&trip);
            n_trips++;
        }
        gl_arena_release(&trip.memory);
        gl_arena_release(&memory);
    }
    ck_assert_uint_gt(n_trips, 0);
    subnet_free(&subnet);
    gl_fabric_free(whole);
}
END_TEST

START_TEST(any_safe_routing_leads_to_any_other)
{
    struct subnet subnet = {.options = {.vls = 1}};
    struct trip trip;

    subnet_sweep(&subnet,
                 test_generate(0, "%s,shuffle=1,seed=%d", specs[_i % 5], _i));

    struct gl_routing *forest = test_forest_routing(subnet.fabric);

    for (int back = 0; back < 2; back++) {
        set_out(&trip, subnet.fabric, (back ? subnet.routing : forest)->ports,
                back ? forest : subnet.routing);
        trip.never_searches = _i >= 5;
        travel_and_compare(&trip);
    }
    gl_routing_free(forest);
    subnet_free(&subnet);
}
END_TEST

static struct gl_entry any_port_for(struct trip *trip, uint32_t row,
                                    gl_switch_id sw)
{
    const struct gl_fabric *fabric = trip->now.fabric;
    const gl_channel_id *first = &fabric->first_out[sw];
    gl_channel_id ch =
        first[0] + gl_random_below(&trip->random, first[1] - first[0]);

    return (struct gl_entry){row, sw, fabric->channels[ch].from_port, false};
}

static struct gl_entry any_entry(struct trip *trip)
{
    uint32_t row = gl_random_below(&trip->random, trip->now.n_rows);

    return any_port_for(
        trip, row,
        gl_random_below(&trip->random, trip->now.fabric->n_switches));
}

/* Of the tables with that entry, looped or not. */
static void assert_planner_sees_loops(struct trip *trip, struct gl_entry entry)
{
    uint8_t *port = &gl_snapshot_row(&trip->now, entry.row)[entry.sw],
            held = *port;
    struct gl_progress progress;
    struct gl_error err;

    *port = entry.port;

    struct gl_update *update = gl_update_create(&trip->now, &trip->rules, &err);

    ck_assert(gl_update_next(update, &progress, &err));
    ck_assert_int_eq(progress.stage.may_loop,
                     *objection(&trip->now, (struct gl_stage){0}) != '\0');
    gl_update_free(update);
    *port = held;
}

/* A few entries stray from the goal and wander about.  Later, any entry does.
 */
START_TEST(following_final_routes_only_once_changes_no_verdict)
{
    enum { N_STRAYS = 16, N_STEPS = 100 };
    static const char *const tight[] = {"torus:7x6", "random:40x3"};
    struct subnet subnet = {
        .options = {.vls = 2U << _i % 3, .max_sls = _i & 2 ? 16 : 0}};
    struct gl_entry strays[N_STRAYS];
    unsigned n_loops = 0, n_passed = 0;
    struct gl_error err;
    struct trip trip;

    subnet_sweep(&subnet, test_generate(0, "%s,hosts=1,shuffle=1,seed=%d",
                                        tight[_i % 2], _i));
    set_out(&trip, subnet.fabric, subnet.routing->ports, subnet.routing);
    trip.random = (uint64_t)_i;
    for (size_t i = 0; i < N_STRAYS;) {
        struct gl_stage stage = {&strays[i], 1, false, false};

        strays[i] = any_entry(&trip);
        if (strays[i].port !=
                gl_ports_to(trip.goal, strays[i].row)[strays[i].sw] &&
            !*objection(&trip.now, stage)) {
            gl_apply_stage(&trip.now, &stage);
            i++;
        }
    }

    struct gl_stage_check *check =
        gl_stage_check_create(&trip.now, trip.rules.goal, 2, &err);

    for (unsigned step = 0; step < 2 * N_STEPS; step++) {
        struct gl_entry entry = strays[step % N_STRAYS];
        struct gl_stage stage = {&entry, 1, false, false};

        entry = step < N_STEPS ? any_port_for(&trip, entry.row, entry.sw)
                               : any_entry(&trip);

        const char *expected = objection(&trip.now, stage);
        bool passes = gl_verify_stage(check, &stage, &err);

        ck_assert_str_eq(passes ? "" : err.message, expected);
        n_loops += strstr(expected, "credit loop") != NULL;
        n_passed += passes;
        if (!strstr(expected, "circle"))
            assert_planner_sees_loops(&trip, entry);
        if (passes &&
            (step >= N_STEPS ||
             entry.port != gl_ports_to(trip.goal, entry.row)[entry.sw] ||
             step + N_STRAYS >= N_STEPS))
            gl_apply_stage(&trip.now, &stage);
    }
    ck_assert(n_loops && n_passed);
    gl_stage_check_free(check);
    gl_arena_release(&trip.memory);
    subnet_free(&subnet);
}
END_TEST

/* Its layers are tight, and the new routes need room that the old ones have. */
static void set_out_after_a_lost_switch(struct trip *trip,
                                        struct subnet *subnet, int seed)
{
    struct gl_fabric *whole =
        test_generate(0, "random:48x4,hosts=1,shuffle=1,seed=%d", seed);
    struct gl_error err;
    const bool lost[48] = {[9] = true};

    subnet_sweep_without(subnet, whole, NULL);

    struct gl_routing *old = gl_routing_create(whole, &err);

    memcpy(old->ports, subnet->routing->ports, count_entries(whole));
    subnet_sweep_without(subnet, whole, &(struct gl_outage){.switches = lost});

    const struct gl_fabric *fabric = subnet->fabric;

    set_out(trip, fabric, subnet->routing->ports, subnet->routing);
    for (const struct gl_end *end = fabric->ends;
         end < fabric->ends + fabric->n_ends; end++) {
        const struct gl_end *was = &whole->ends[gl_end_of_lid(whole, end->lid)];

        for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++)
            gl_snapshot_row(&trip->now, end->first_row)[sw] =
                gl_ports_to(old, was->first_row)[sw + (sw >= 9)];
    }
    gl_routing_free(old);
    gl_fabric_free(whole);
}

static bool gets_stuck(struct trip *trip)
{
    struct gl_error err;
    struct gl_migration *migration = plan(trip, &err);

    ck_assert(migration);

    bool is_stuck = migration->n_left > 0;

    gl_migration_free(migration);
    return is_stuck;
}

START_TEST(a_search_spares_most_routes_that_are_in_the_way)
{
    uint64_t n_halted[2] = {0};
    unsigned n_halting[2] = {0};

    for (int seed = 0; seed < 100; seed++) {
        struct subnet subnet = {.options = {.vls = 8, .max_sls = 16}};
        struct trip start, trip;

        set_out_after_a_lost_switch(&start, &subnet, seed);
        for (int i = gets_stuck(&start) ? 0 : 2; i < 2; i++) {
            set_out(&trip, subnet.fabric, start.now.ports, subnet.routing);
            trip.never_searches = i;
            trip.only_mends = true;
            travel(&trip);
            n_halted[i] += trip.n_halted;
            n_halting[i] += trip.n_halted > 0;
        }
        gl_arena_release(&start.memory);
        subnet_free(&subnet);
    }
    ck_assert_uint_lt(2 * n_halted[0], n_halted[1]);
    ck_assert_uint_lt(n_halting[0], n_halting[1]);
}
END_TEST

/* Some lie on the backbone of the multicast tree, and most links that could
 * join that again would evict a turn of dimension order. */
START_TEST(no_lost_switch_of_a_torus_halts_a_route)
{
    struct gl_fabric *whole = test_generate(0, "torus:6x6,shuffle=1,seed=0");
    struct subnet before = {.options = {.vls = 8, .max_sls = 16}};
    struct gl_error err;

    subnet_sweep_without(&before, whole, NULL);
    for (gl_switch_id sw = 0; sw < whole->n_switches; sw++) {
        struct subnet after = {.options = before.options};
        struct rehearsal rehearsal;
        bool lost[36] = {0};

        lost[sw] = true;
        subnet_sweep_without(&after, whole, NULL);
        subnet_sweep_without(&after, whole,
                             &(struct gl_outage){.switches = lost});
        ck_assert(rehearse_update(
            &(struct gl_previous){.fabric = whole, .routing = before.routing},
            after.fabric, after.routing, 1, &rehearsal, &err));
        ck_assert_uint_eq(rehearsal.n_halted, 0);
        ck_assert_uint_eq(rehearsal.n_left, 0);
        subnet_free(&after);
    }
    subnet_free(&before);
    gl_fabric_free(whole);
}
END_TEST

/* A ring of four with one host each and no routes. */
struct ring {
    struct gl_fabric *fabric;
    struct gl_routing *held, *goal;
    struct gl_snapshot now;
};

static struct ring make_ring(void)
{
    struct gl_error err;
    struct ring ring = {.fabric = test_draw("1111", "0-1 1-2 2-3 3-0", 0)};

    ring.held = gl_routing_create(ring.fabric, &err);
    ring.goal = gl_routing_create(ring.fabric, &err);
    ring.now = (struct gl_snapshot){ring.fabric, ring.held->ports,
                                    ring.fabric->n_rows, .n_classes = 1};
    return ring;
}

static void free_ring(struct ring *ring)
{
    gl_routing_free(ring->held);
    gl_routing_free(ring->goal);
    gl_fabric_free(ring->fabric);
}

/* That takes the packets for the host on 'to' from 'sw' to 'next'. */
static struct gl_entry step(const struct ring *ring, gl_switch_id to,
                            gl_switch_id sw, gl_switch_id next)
{
    const struct gl_fabric *fabric = ring->fabric;
    const struct gl_end *host = &fabric->ends[test_host(fabric, to, 0)];

    return (struct gl_entry){
        host->first_row, sw,
        sw == next ? host->port
                   : fabric->channels[test_channel(fabric, sw, next)].from_port,
        false};
}

/* 'path' is like "012": from switch 0 by way of 1 to the host on 2. */
static void lay(const struct ring *ring, struct gl_routing *routing,
                const char *path)
{
    gl_switch_id to = (gl_switch_id)(path[strlen(path) - 1] - '0');

    for (const char *at = path; *at; at++) {
        struct gl_entry entry = step(ring, to, (gl_switch_id)(at[0] - '0'),
                                     at[1] ? (gl_switch_id)(at[1] - '0') : to);

        gl_ports_to(routing, entry.row)[entry.sw] = entry.port;
    }
}

static void assert_objects(const struct ring *ring, struct gl_entry entry,
                           const char *words)
{
    const char *said =
        objection(&ring->now, (struct gl_stage){&entry, 1, false, false});

    ck_assert_msg(*words ? strstr(said, words) != NULL : !*said, "'%s'", said);
}

START_TEST(the_verifier_finds_each_kind_of_flaw)
{
    struct ring ring = make_ring();
    bool tree[8] = {0};

    lay(&ring, ring.held, "012");
    assert_objects(&ring, step(&ring, 2, 1, 0), "circle");
    assert_objects(&ring, step(&ring, 2, 0, 3), "working route");
    assert_objects(&ring, step(&ring, 2, 3, 2), "");

    /* Three of the ring's four turns, and then the fourth. */
    lay(&ring, ring.held, "123");
    lay(&ring, ring.held, "230");
    lay(&ring, ring.held, "01");
    assert_objects(&ring, step(&ring, 1, 3, 2), "");
    assert_objects(&ring, step(&ring, 1, 3, 0), "credit loop");

    struct gl_entry unanswered = step(&ring, 1, 3, 0);

    ring.now.unsure = &unanswered;
    ring.now.n_unsure = 1;
    assert_objects(&ring, step(&ring, 2, 3, 2), "credit loop");
    assert_objects(&ring, step(&ring, 1, 3, 2), "third port");
    ring.now.n_unsure = 0;
    tree[test_channel(ring.fabric, 3, 0)] =
        tree[test_channel(ring.fabric, 0, 3)] = true;
    tree[test_channel(ring.fabric, 0, 1)] =
        tree[test_channel(ring.fabric, 1, 0)] = true;
    ring.now.multicast = tree;
    ring.now.multicast_sls = 1;
    assert_objects(&ring, step(&ring, 2, 3, 2), "credit loop");
    free_ring(&ring);
}
END_TEST

/* Three of the ring's four turns, of which the tables lack the last. */
static struct ring make_ring_with_a_gap(void)
{
    static const char *const paths[] = {"012", "123", "30", "01", "21"};
    struct ring ring = make_ring();

    for (size_t i = 0; i < GL_COUNT(paths); i++) {
        lay(&ring, ring.held, paths[i]);
        lay(&ring, ring.goal, paths[i]);
    }
    lay(&ring, ring.goal, "230");
    return ring;
}

START_TEST(the_verifier_remembers_routes_that_have_arrived)
{
    struct ring ring = make_ring_with_a_gap();
    struct gl_entry third = step(&ring, 0, 2, 3), fourth = step(&ring, 1, 3, 0);
    struct gl_stage stage = {&third, 1, false, false};
    struct gl_error err;

    lay(&ring, ring.goal, "321");

    struct gl_stage_check *check =
        gl_stage_check_create(&ring.now, ring.goal->ports, 1, &err);

    ck_assert(gl_verify_stage(check, &stage, &err));
    gl_apply_stage(&ring.now, &stage);
    ck_assert(gl_verify_stage(check, &(struct gl_stage){0}, &err));
    stage.entries = &fourth;
    ck_assert(!gl_verify_stage(check, &stage, &err));
    ck_assert(strstr(err.message, "credit loop"));
    gl_stage_check_free(check);
    free_ring(&ring);
}
END_TEST

START_TEST(an_entry_that_was_final_can_become_unsure)
{
    struct ring ring = make_ring_with_a_gap();
    const struct gl_entry fourth = step(&ring, 1, 3, 0);
    const bool frozen[4] = {[3] = true};
    const struct gl_stage_rules rules = {ring.goal->ports, frozen,
                                         .threads = 1};
    struct gl_progress progress;
    struct gl_error err;
    struct gl_update *update = gl_update_create(&ring.now, &rules, &err);

    ck_assert(gl_update_next(update, &progress, &err) && !progress.n_left);
    ring.now.unsure = &fourth;
    ring.now.n_unsure = 1;
    ck_assert(gl_update_next(update, &progress, &err) && progress.n_left);
    ck_assert_str_eq(objection(&ring.now, progress.stage), "");
    gl_update_free(update);
    free_ring(&ring);
}
END_TEST

/* SL 0 leaves VL 0 at one turn of the ring, which breaks its loop.  SL 1 either
 * copies that on VLs 2 and 3, or stays on VL 2; or it uses SL 0's VLs the other
 * way round, so that the two close a loop together. */
START_TEST(an_sl_is_left_out_only_if_it_copies_another)
{
    static const char *const paths[] = {"012", "123", "230", "301"};
    static const unsigned usual[] = {2, 2, 1}, at_the_turn[] = {3, 2, 0};
    struct ring ring = make_ring();
    const struct gl_channel *in =
        &ring.fabric->channels[test_channel(ring.fabric, 0, 1)];
    const struct gl_channel *out =
        &ring.fabric->channels[test_channel(ring.fabric, 1, 2)];
    const gl_sl2vl others_dropped = ~UINT64_C(0xff);
    struct gl_progress progress;
    struct gl_error err;

    for (unsigned i = 0; i < 4; i++)
        lay(&ring, ring.held, paths[i]);
    test_fold(ring.fabric, ring.held, others_dropped | usual[_i] << 4);
    ring.held->folded_sl2vl[gl_port_pair(ring.fabric, 1, in->to_port,
                                         out->from_port)] =
        others_dropped | at_the_turn[_i] << 4 | 1;
    ring.now.sl2vl = ring.held->folded_sl2vl;

    struct gl_stage_rules rules = {ring.held->ports, .threads = 1};
    struct gl_update *update = gl_update_create(&ring.now, &rules, &err);

    ck_assert(gl_update_next(update, &progress, &err));
    ck_assert_int_eq(progress.has_loop, _i > 0);
    ck_assert_int_eq(*objection(&ring.now, (struct gl_stage){0}) != '\0',
                     _i > 0);
    gl_update_free(update);
    free_ring(&ring);
}
END_TEST

/* One direction of a cable may be left in the tree.  Packets that come by it go
 * on in another VL than those that start there. */
START_TEST(planner_and_verifier_agree_on_any_multicast_channels)
{
    struct ring ring = make_ring();
    const struct gl_fabric *fabric = ring.fabric;
    struct gl_stage_rules rules = {ring.held->ports, .threads = 1};
    uint64_t random = 1;
    unsigned n_loops = 0;
    struct gl_progress progress;
    struct gl_error err;
    bool tree[8];

    test_fold(fabric, ring.held, 0);
    lay(&ring, ring.held, "012");
    ring.now.sl2vl = ring.held->folded_sl2vl;
    ring.now.multicast = tree;
    ring.now.multicast_sls = 1;
    for (unsigned round = 0; round < 2000; round++) {
        for (size_t turn = 0; turn < fabric->n_port_pairs; turn++)
            ring.held->folded_sl2vl[turn] = gl_random_below(&random, 2);
        for (size_t ch = 0; ch < GL_COUNT(tree); ch++)
            tree[ch] = gl_random_below(&random, 4);

        struct gl_update *update = gl_update_create(&ring.now, &rules, &err);

        ck_assert(gl_update_next(update, &progress, &err));
        ck_assert_int_eq(*objection(&ring.now, (struct gl_stage){0}) != '\0',
                         progress.has_loop);
        n_loops += progress.has_loop;
        gl_update_free(update);
    }
    ck_assert(n_loops > 100 && n_loops < 1900);
    free_ring(&ring);
}
END_TEST

static struct gl_progress first_stage(struct ring *ring,
                                      struct gl_stage_rules rules)
{
    struct gl_error err;
    struct gl_progress progress;

    rules.goal = ring->goal->ports;
    rules.threads = 1;

    struct gl_update *update = gl_update_create(&ring->now, &rules, &err);

    ck_assert(gl_update_next(update, &progress, &err));
    ck_assert_str_eq(
        progress.has_loop ? "" : objection(&ring->now, progress.stage), "");
    gl_apply_stage(&ring->now, &progress.stage);
    gl_update_free(update);
    return progress;
}

static bool holds(const struct ring *ring, struct gl_entry entry)
{
    return gl_ports_to(ring->held, entry.row)[entry.sw] == entry.port;
}

/* Of two turns that would close the ring together, the one that mends wins. */
START_TEST(broken_routes_are_mended_first)
{
    struct ring ring = make_ring();

    for (unsigned i = 0; i < 2; i++) {
        struct gl_routing *both = i ? ring.goal : ring.held;

        lay(&ring, both, "012");
        lay(&ring, both, "123");
        lay(&ring, both, "01");
        lay(&ring, both, "30");
    }
    lay(&ring, ring.held, "210");
    lay(&ring, ring.goal, "10");
    lay(&ring, ring.goal, "230");
    lay(&ring, ring.goal, "301");
    ck_assert_uint_eq(first_stage(&ring, (struct gl_stage_rules){0}).n_left, 1);
    ck_assert(holds(&ring, step(&ring, 1, 3, 0)) &&
              holds(&ring, step(&ring, 0, 2, 1)));
    free_ring(&ring);
}
END_TEST

START_TEST(a_broken_route_goes_round_a_frozen_switch)
{
    struct ring ring = make_ring();
    const bool frozen[4] = {[1] = true};

    lay(&ring, ring.held, "32");
    lay(&ring, ring.goal, "32");
    lay(&ring, ring.goal, "012");
    gl_ports_to(ring.held, step(&ring, 2, 1, 0).row)[1] =
        step(&ring, 2, 1, 0).port;
    first_stage(&ring, (struct gl_stage_rules){.frozen = frozen});
    ck_assert(holds(&ring, step(&ring, 2, 0, 3)) &&
              holds(&ring, step(&ring, 2, 1, 0)));
    free_ring(&ring);
}
END_TEST

START_TEST(a_loop_that_is_there_is_reported_or_ignored)
{
    static const char *const paths[] = {"012", "123", "230", "301"};
    struct ring ring = make_ring();

    for (unsigned i = 0; i < 4; i++) {
        lay(&ring, ring.held, paths[i]);
        lay(&ring, ring.goal, paths[i]);
    }
    lay(&ring, ring.goal, "321");
    ck_assert(first_stage(&ring, (struct gl_stage_rules){0}).has_loop);
    first_stage(&ring, (struct gl_stage_rules){.ignore_loops = true});
    ck_assert(holds(&ring, step(&ring, 1, 2, 1)) &&
              holds(&ring, step(&ring, 1, 3, 0)));
    free_ring(&ring);
}
END_TEST

START_TEST(routes_that_circle_are_taken_away_first)
{
    struct ring ring = make_ring();

    lay(&ring, ring.goal, "012");
    lay(&ring, ring.held, "012");
    gl_ports_to(ring.held, step(&ring, 2, 1, 0).row)[1] =
        step(&ring, 2, 1, 0).port;
    ck_assert_uint_eq(first_stage(&ring, (struct gl_stage_rules){0}).n_left, 1);
    ck_assert_uint_eq(first_stage(&ring, (struct gl_stage_rules){0}).n_left, 0);
    free_ring(&ring);
}
END_TEST

static bool plan_and_verify(void *context, struct gl_error *err)
{
    struct trip *trip = context;
    struct gl_progress progress;
    struct gl_stage aside;
    const struct gl_schedule_rules way = {GL_NEEDS_THE_GOAL, true,
                                          trip->now.multicast};
    uint64_t n_left;
    struct gl_update *update = gl_update_create(&trip->now, &trip->rules, err);
    struct gl_stage_check *check =
        update ? gl_stage_check_create(&trip->now, trip->rules.goal, 1, err)
               : NULL;
    bool ok = check && gl_update_next(update, &progress, err) &&
              gl_verify_stage(check, &progress.stage, err) &&
              gl_update_find_schedule(update, &way, &n_left, err) &&
              gl_update_follow_schedule(update, &aside, err) &&
              gl_update_clear_way(update, &aside, err);
    struct gl_migration *migration = ok ? plan(trip, err) : NULL;

    gl_stage_check_free(check);
    gl_update_free(update);
    ok = migration != NULL;
    gl_migration_free(migration);
    return ok;
}

START_TEST(any_allocation_may_fail)
{
    struct subnet subnet = {.options = {.vls = 1}};
    struct trip trip;

    subnet_sweep(&subnet, test_generate(0, "torus:5,hosts=1"));

    struct gl_routing *forest = test_forest_routing(subnet.fabric);

    set_out(&trip, subnet.fabric, forest->ports, subnet.routing);
    trip.rules.threads = 1;

    ck_assert_uint_eq(test_fail_each_allocation(plan_and_verify, &trip), 0);
    gl_arena_release(&trip.memory);
    gl_routing_free(forest);
    subnet_free(&subnet);
}
END_TEST

/* A triangle, of which the forest leaves one side idle, with a tail of two. */
START_TEST(drained_parts_name_who_depends_on_them)
{
    struct gl_fabric *fabric = test_draw("22010", "0-1 0-2 1-2 1-3 3-4", 0);
    struct gl_routing *routing = test_forest_routing(fabric);
    const struct gl_channel *idle =
        &fabric->channels[test_channel(fabric, 1, 2)];
    const struct gl_channel *bridge =
        &fabric->channels[test_channel(fabric, 1, 3)];
    const struct gl_part parts[] = {
        {fabric->switches[1].guid, idle->from_port},
        {fabric->switches[2].guid, 0},
        {fabric->switches[1].guid, bridge->from_port},
        {fabric->switches[0].guid, 1},
        {fabric->switches[0].guid, 200}};
    static const struct gl_part_use expected[] = {{NULL, 0, true, false},
                                                  {NULL, 0, true, false},
                                                  {NULL, 2, true, true},
                                                  {NULL, 1, true, false},
                                                  {NULL, 0, false, false}};
    struct gl_arena memory = {0};
    struct gl_drain_review *review =
        gl_review_drains(fabric, routing, (struct gl_parts){parts, 5}, &memory);
    struct gl_part_use use = gl_use_of_part(review, parts[_i]);

    ck_assert_int_eq(use.is_present, expected[_i].is_present);
    ck_assert_int_eq(use.is_crossed, expected[_i].is_crossed);
    ck_assert_uint_eq(use.n_dependants, expected[_i].n_dependants);
    if (use.n_dependants)
        ck_assert_uint_eq(use.dependants[0],
                          test_host(fabric, _i == 2 ? 3 : 0, 0));
    gl_arena_release(&memory);
    gl_routing_free(routing);
    gl_fabric_free(fabric);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_loop_test(tests, cables_fail_and_return_in_safe_stages, 0, 30);
    tcase_add_loop_test(tests, any_safe_routing_leads_to_any_other, 0, 15);
    tcase_add_loop_test(
        tests, following_final_routes_only_once_changes_no_verdict, 0, 12);
    tcase_add_test(tests, a_search_spares_most_routes_that_are_in_the_way);
    tcase_add_test(tests, no_lost_switch_of_a_torus_halts_a_route);
    tcase_add_test(tests, the_verifier_finds_each_kind_of_flaw);
    tcase_add_test(tests, the_verifier_remembers_routes_that_have_arrived);
    tcase_add_test(tests, an_entry_that_was_final_can_become_unsure);
    tcase_add_loop_test(tests, an_sl_is_left_out_only_if_it_copies_another, 0,
                        3);
    tcase_add_test(tests, planner_and_verifier_agree_on_any_multicast_channels);
    tcase_add_test(tests, broken_routes_are_mended_first);
    tcase_add_test(tests, a_broken_route_goes_round_a_frozen_switch);
    tcase_add_test(tests, a_loop_that_is_there_is_reported_or_ignored);
    tcase_add_test(tests, routes_that_circle_are_taken_away_first);
    tcase_add_test(tests, any_allocation_may_fail);
    tcase_add_loop_test(tests, drained_parts_name_who_depends_on_them, 0, 5);
}
