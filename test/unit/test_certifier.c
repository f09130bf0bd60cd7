/* The certifier gets a real mend with one thing spoiled.  Whatever it passes,
 * the full verifier must pass too. */
#include <string.h>

#include "base/util.h"
#include "mending.h"
#include "route/mender.h"
#include "support/fabrics.h"
#include "support/suite.h"
#include "update/packing.h"
#include "verify/certifier.h"

enum spoiling {
    NOTHING,
    OTHER_PORT,
    EXTRA_ENTRY,
    MISSING_ENTRY,
    LAST_STAGE_FIRST,
    OTHER_TREE,
    OTHER_RANK,
    N_SPOILINGS,
};

enum { MOST_STAGES = 256, TRIALS = 40 };

struct trial {
    enum spoiling spoiling;
    const struct gl_fabric *fabric;
    struct gl_certifier *certifier;
    struct gl_stage stages[MOST_STAGES];
    uint32_t n_stages;
    uint64_t *random;
    struct gl_error err;
    struct gl_arena memory;
};

static uint32_t any_below(const struct trial *trial, size_t limit)
{
    return gl_random_below(trial->random, (uint32_t)limit);
}

static uint8_t any_port(const struct trial *trial, gl_switch_id sw)
{
    unsigned port = any_below(trial, trial->fabric->switches[sw].n_ports + 2U);

    return port > trial->fabric->switches[sw].n_ports ? GL_NO_PORT
                                                      : (uint8_t)port;
}

static void spoil_stages(struct trial *trial, struct gl_packing *packing)
{
    struct gl_stage *stage =
        &packing->stages[any_below(trial, packing->n_stages)];
    struct gl_entry *entry =
        &stage->entries[any_below(trial, stage->n_entries)];

    if (trial->spoiling == OTHER_PORT)
        entry->port = any_port(trial, entry->sw);
    if (trial->spoiling == MISSING_ENTRY)
        stage->n_entries--;
    if (trial->spoiling == LAST_STAGE_FIRST) {
        struct gl_stage first = packing->stages[0];

        packing->stages[0] = packing->stages[packing->n_stages - 1];
        packing->stages[packing->n_stages - 1] = first;
    }
}

/* Swaps a link of the tree for any other. */
static const bool *spoil_tree(struct trial *trial, const bool *tree)
{
    const struct gl_fabric *fabric = trial->fabric;
    bool *other = GL_COPY(&trial->memory, fabric->n_channels, tree);
    gl_channel_id out, in = any_below(trial, fabric->n_channels);

    do
        out = any_below(trial, fabric->n_channels);
    while (!tree[out]);
    other[out] = other[fabric->channels[out].reverse] = false;
    other[in] = other[fabric->channels[in].reverse] = true;
    return other;
}

static bool offer_stage(struct trial *trial, struct gl_stage stage)
{
    ck_assert_uint_lt(trial->n_stages, MOST_STAGES);
    trial->stages[trial->n_stages++] = stage;
    return gl_certify_stage(trial->certifier, &stage, &trial->err);
}

static bool offer_round(struct trial *trial, struct gl_round round,
                        const bool *tree)
{
    const struct gl_fabric *fabric = trial->fabric;
    struct gl_packing packing;

    ck_assert(gl_pack_reroutes(fabric, round.ports, round.reroutes,
                               round.n_reroutes, &packing, &trial->memory));
    if (round.is_last && packing.n_stages)
        spoil_stages(trial, &packing);
    if (round.is_last && trial->spoiling == OTHER_TREE)
        round.tree = spoil_tree(trial, round.tree ? round.tree : tree);

    bool ok = (!round.ranks ||
               gl_certify_ranks(trial->certifier, round.ranks, &trial->err)) &&
              (!round.tree ||
               gl_certify_tree(trial->certifier, round.tree, &trial->err));

    for (uint32_t i = 0; ok && i < packing.n_stages; i++)
        ok = offer_stage(trial, packing.stages[i]);
    return ok;
}

static bool offer_extra_entries(struct trial *trial)
{
    bool ok = true;

    for (int i = 0; ok && i < 2; i++) {
        struct gl_entry *entry = GL_NEW(&trial->memory, 1, struct gl_entry);

        entry->row = any_below(trial, trial->fabric->n_rows);
        entry->sw = any_below(trial, trial->fabric->n_switches);
        entry->port = any_port(trial, entry->sw);
        ok = offer_stage(trial, (struct gl_stage){entry, 1, false, false});
    }
    return ok;
}

/* Ranks are right just if they rise along every dependency in use. */
static bool ranks_rise(const struct gl_dependencies *graph,
                       const int64_t *ranks)
{
    const struct gl_fabric *fabric = graph->fabric;
    size_t n = fabric->n_channels;
    bool rise = true;

    for (gl_channel_id in = 0; in < n; in++) {
        GL_FOR_EACH_OUT_CHANNEL (out, fabric, fabric->channels[in].to) {
            uint32_t turn =
                gl_turn_between(graph, fabric->channels[in].reverse, out);

            GL_FOR_EACH_BIT (lane, gl_lanes_in_use(graph, turn))
                rise &= ranks[lane * n + in] <
                        ranks[graph->lane_after[turn] * n + out];
        }
    }
    return rise;
}

static bool offer_first_ranks(struct trial *trial, const int64_t *ranks)
{
    const struct gl_dependencies *graph =
        gl_certified_dependencies(trial->certifier);
    size_t count = (size_t)graph->n_lanes * trial->fabric->n_channels;
    int64_t *other = GL_COPY(&trial->memory, count, ranks);

    ck_assert(gl_certify_ranks(trial->certifier, ranks, &trial->err));
    if (trial->spoiling != OTHER_RANK)
        return true;
    other[any_below(trial, count)] = ranks[any_below(trial, count)];

    bool passes = gl_certify_ranks(trial->certifier, other, &trial->err);

    ck_assert(passes == ranks_rise(graph, other));
    return passes;
}

/* A count that has been kept must equal one that is made afresh. */
static void check_counts(struct trial *trial, const struct gl_subset *now,
                         struct gl_routing *routing)
{
    const struct gl_fabric *whole = now->whole;
    const struct gl_dependencies *kept =
        gl_certified_dependencies(trial->certifier);
    const struct gl_dependencies *fresh = gl_certified_dependencies(
        gl_certifier_create(now->part, routing, &trial->memory));
    unsigned n_wrong = 0;

    for (gl_channel_id out = 0;
         kept->n_lanes == fresh->n_lanes && out < whole->n_channels; out++) {
        GL_FOR_EACH_OUT_CHANNEL (back, whole, whole->channels[out].from) {
            bool is_there =
                now->channels[out] != GL_NONE && now->channels[back] != GL_NONE;

            for (size_t lane = 0; lane < kept->n_lanes; lane++)
                n_wrong +=
                    kept->uses[lane * kept->n_turns +
                               gl_turn_between(kept, back, out)] !=
                    (is_there ? fresh->uses[lane * fresh->n_turns +
                                            gl_turn_between(fresh,
                                                            now->channels[back],
                                                            now->channels[out])]
                              : 0);
        }
    }
    ck_assert_uint_eq(n_wrong, 0);
}

enum outcome { GIVEN_UP, PASSED, REFUSED };

static enum outcome mend(struct trial *trial, const struct routed *first,
                         struct gl_fabric *part)
{
    const struct gl_site site = {0};
    struct gl_subset now;
    bool *tree = GL_NEW(&trial->memory, first->fabric->n_channels, bool);

    gl_subset_init(&now, first->fabric, &trial->memory);
    gl_subset_match(&now, first->fabric);
    flag_tree(first, first->fabric, tree);
    trial->certifier =
        gl_certifier_create(first->fabric, first->routing, &trial->memory);

    struct gl_mender *mender =
        gl_mender_create(&now, first->routing, &site,
                         gl_certified_dependencies(trial->certifier));
    bool ok = offer_first_ranks(trial, gl_mender_ranks(mender));

    ck_assert(gl_subset_match(&now, part) &&
              gl_mender_start(mender, &now, &site, false, &trial->err));
    if (ok)
        gl_certify_fabric(trial->certifier, &now);
    for (struct gl_round round = {0}; ok && !round.is_last;)
        ok = gl_mender_next(mender, &round, &trial->err) &&
             offer_round(trial, round, tree);
    gl_mender_free(mender);

    struct routed after = {
        part,
        ok && (trial->spoiling != EXTRA_ENTRY || offer_extra_entries(trial))
            ? gl_certified_routing(trial->certifier, &trial->err)
            : NULL};

    if (!after.routing)
        return trial->err.status == GL_UNSAFE ? REFUSED : GIVEN_UP;

    const char *objection =
        objection_to_stages(first, &after, trial->stages, trial->n_stages);

    ck_assert_msg(!objection, "spoiling %d: %s", trial->spoiling, objection);
    check_counts(trial, &now, after.routing);
    gl_routing_free(after.routing);
    return PASSED;
}

static const struct {
    const char *spec;
    unsigned vls;
} cases[] = {{"fattree:3x3,hosts=2", 1},
             {"torus:5x5,hosts=1", 8},
             {"random:20x4,hosts=1", 2},
             {"random:20x5,hosts=1", 8},
             {"dragonfly:3x2,hosts=1", 1}};

START_TEST(whatever_it_passes_is_safe)
{
    uint64_t random = (uint64_t)_i;
    enum spoiling spoiling = (enum spoiling)(_i % N_SPOILINGS);
    struct routed first = {test_generate(0, "%s", cases[_i / N_SPOILINGS].spec),
                           NULL};
    unsigned outcomes[REFUSED + 1] = {0};

    first.routing = route_fully(
        first.fabric,
        &(struct gl_route_options){.vls = cases[_i / N_SPOILINGS].vls}, NULL,
        NULL);
    for (int i = 0; i < TRIALS; i++) {
        struct trial trial = {spoiling, first.fabric, .random = &random};
        bool *cut = GL_NEW(&trial.memory, first.fabric->n_channels, bool);

        cut[any_below(&trial, first.fabric->n_channels)] = true;

        struct gl_fabric *part = gl_fabric_without(
            first.fabric, &(struct gl_outage){.channels = cut}, &trial.err);

        outcomes[mend(&trial, &first, part)]++;
        gl_fabric_free(part);
        gl_arena_release(&trial.memory);
    }
    ck_assert(spoiling == NOTHING ? !outcomes[REFUSED] && outcomes[PASSED]
                                  : outcomes[REFUSED] > 0);
    gl_routing_free(first.routing);
    gl_fabric_free(first.fabric);
}
END_TEST

/* On one VL, three routes of two hops the same way round a triangle close a
 * credit loop, though each arrives. */
START_TEST(no_ranks_get_a_credit_loop_past_it)
{
    uint64_t random = (uint64_t)_i;
    struct gl_fabric *fabric = test_draw("111", "0-1 1-2 2-0", 0);
    struct gl_routing *routing =
        route_fully(fabric, &(struct gl_route_options){.vls = 1}, NULL, NULL);
    struct trial trial = {NOTHING, fabric, .random = &random};
    struct gl_entry entries[3];
    struct gl_subset now;
    int64_t ranks[6];

    trial.certifier = gl_certifier_create(fabric, routing, &trial.memory);
    gl_subset_init(&now, fabric, &trial.memory);
    gl_subset_match(&now, fabric);
    gl_certify_fabric(trial.certifier, &now);
    for (gl_switch_id sw = 0; sw < 3; sw++) {
        entries[sw] = (struct gl_entry){
            fabric->ends[test_host(fabric, (sw + 2) % 3, 0)].first_row, sw,
            fabric->channels[test_channel(fabric, sw, (sw + 1) % 3)].from_port,
            false};
    }

    /* Each entry gets the first random ranks that suit all before it. */
    gl_switch_id n_passed = 0;

    for (bool ok = true; ok && n_passed < 3; n_passed += ok) {
        gl_channel_id in = test_channel(fabric, n_passed, (n_passed + 1) % 3);
        gl_channel_id out =
            test_channel(fabric, (n_passed + 1) % 3, (n_passed + 2) % 3);

        for (int tries = 0; tries < 1000; tries++) {
            for (size_t i = 0; i < GL_COUNT(ranks); i++)
                ranks[i] = any_below(&trial, 100);
            if (ranks[in] < ranks[out] &&
                ranks_rise(gl_certified_dependencies(trial.certifier), ranks))
                break;
        }
        ok = gl_certify_ranks(trial.certifier, ranks, &trial.err) &&
             offer_stage(&trial, (struct gl_stage){&entries[n_passed], 1, false,
                                                   false});
    }
    ck_assert_uint_eq(n_passed, 2);
    ck_assert_int_eq(trial.err.status, GL_UNSAFE);
    gl_arena_release(&trial.memory);
    gl_routing_free(routing);
    gl_fabric_free(fabric);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_loop_test(tests, whatever_it_passes_is_safe, 0,
                        (int)GL_COUNT(cases) * N_SPOILINGS);
    tcase_add_loop_test(tests, no_ranks_get_a_credit_loop_past_it, 0, 8);
}
