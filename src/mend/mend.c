#include "mend/mend.h"

#include <stdlib.h>

#include "route/mender.h"
#include "update/packing.h"
#include "verify/certifier.h"

struct gl_mend_state {
    struct gl_fabric *fabric;
    struct gl_routing *routing;
    struct gl_subset now;
    struct gl_certifier *certifier;
    struct gl_mender *mender;
    struct gl_arena memory;
};

static bool lack_memory(struct gl_error *err)
{
    return gl_fail_memory(err, "mending the routes");
}

static bool keep(struct gl_mend_state *state, const struct gl_site *site,
                 struct gl_error *err)
{
    gl_subset_init(&state->now, state->fabric, &state->memory);
    state->certifier =
        gl_certifier_create(state->fabric, state->routing, &state->memory);
    if (state->memory.failed)
        return lack_memory(err);
    if (!state->certifier)
        return gl_fail(err, GL_UNROUTABLE,
                       "the routes are on per-pair layers or on islands");
    gl_subset_match(&state->now, state->fabric);
    state->mender =
        gl_mender_create(&state->now, state->routing, site,
                         gl_certified_dependencies(state->certifier));
    return state->mender ? gl_certify_ranks(state->certifier,
                                            gl_mender_ranks(state->mender), err)
                         : lack_memory(err);
}

struct gl_mend_state *gl_mend_state_create(const struct gl_fabric *fabric,
                                           struct gl_routing *routing,
                                           const struct gl_site *site,
                                           struct gl_error *err)
{
    struct gl_mend_state *state = calloc(1, sizeof(*state));

    if (!state) {
        lack_memory(err);
        return NULL;
    }
    state->routing = gl_routing_hold(routing);
    state->fabric = gl_fabric_without(fabric, &(struct gl_outage){0}, err);
    if (state->fabric && keep(state, site, err))
        return state;
    gl_mend_state_free(state);
    return NULL;
}

void gl_mend_state_free(struct gl_mend_state *state)
{
    if (!state)
        return;
    gl_mender_free(state->mender);
    gl_arena_release(&state->memory);
    gl_routing_free(state->routing);
    gl_fabric_free(state->fabric);
    free(state);
}

/* Gives the stage the new fabric's numbers, which are in the same order. */
static void renumber(const struct gl_subset *now, struct gl_stage *stage)
{
    for (size_t i = 0; i < stage->n_entries; i++) {
        stage->entries[i].row = now->rows[stage->entries[i].row];
        stage->entries[i].sw = now->switches[stage->entries[i].sw];
    }
}

static bool add_round(struct gl_mend_state *state, const struct gl_round *round,
                      struct gl_mend *mend, struct gl_error *err)
{
    struct gl_certifier *certifier = state->certifier;
    struct gl_packing packing;

    if (!gl_pack_reroutes(state->fabric, round->ports, round->reroutes,
                          round->n_reroutes, &packing, &mend->memory))
        return lack_memory(err);

    struct gl_stage *stages = GL_NEW(
        &mend->memory, mend->n_stages + packing.n_stages, struct gl_stage);

    if (!stages)
        return lack_memory(err);
    for (uint32_t i = 0; i < mend->n_stages; i++)
        stages[i] = mend->stages[i];
    mend->stages = stages;
    if ((round->ranks && !gl_certify_ranks(certifier, round->ranks, err)) ||
        (round->tree && !gl_certify_tree(certifier, round->tree, err)))
        return false;
    for (uint32_t i = 0; i < packing.n_stages; i++) {
        if (!gl_certify_stage(certifier, &packing.stages[i], err))
            return false;
        renumber(&state->now, &packing.stages[i]);
        stages[mend->n_stages++] = packing.stages[i];
    }
    return true;
}

static bool run_rounds(struct gl_mend_state *state, struct gl_mend *mend,
                       struct gl_error *err)
{
    for (struct gl_round round = {0}; !round.is_last;)
        if (!gl_mender_next(state->mender, &round, err) ||
            !add_round(state, &round, mend, err))
            return false;
    mend->routing = gl_certified_routing(state->certifier, err);
    if (mend->routing)
        mend->routing->peak_load = gl_mender_peak_load(state->mender);
    return mend->routing != NULL;
}

bool gl_mend(struct gl_mend_state *state, const struct gl_fabric *fabric,
             const struct gl_site *site, bool has_new_jobs,
             struct gl_mend *mend, struct gl_error *err)
{
    *mend = (struct gl_mend){0};
    if (!gl_subset_match(&state->now, fabric))
        return gl_fail(err, GL_UNROUTABLE, "the fabric has new parts");
    if (!gl_mender_start(state->mender, &state->now, site, has_new_jobs, err))
        return false;
    gl_certify_fabric(state->certifier, &state->now);
    if (run_rounds(state, mend, err))
        return true;
    gl_arena_release(&mend->memory);
    *mend = (struct gl_mend){0};
    return false;
}

double gl_mended_stretch(const struct gl_mend_state *state,
                         const struct gl_hops *hops)
{
    return gl_mender_stretch(state->mender, &state->now, hops);
}

unsigned gl_mended_longest_path(struct gl_mend_state *state)
{
    return gl_certified_longest_path(state->certifier);
}
