/* Which way to take from the installed tables to the desired ones.
 *
 * Each is worked out on paper first, and the first that halts no working route
 * is taken.  If there is none, the desired state gives in to what can be
 * reached.  Routes halt only if others are broken, the tables are unsafe, or
 * the site has asked for a fresh layout. */
#include "base/util.h"
#include "held.h"
#include "journey.h"

struct chooser {
    struct gl_step *step;
    struct gl_engine *engine;
    struct gl_journey *journey;
    struct gl_present *present;
    bool has_desired_lanes; /* The desired routes are safe on the live turns. */
    bool lacks_turns;       /* A proof needs some that are unknown. */
    bool lacks_witness;     /* The batch has the Gets. */
    struct gl_error *err;
};

void gl_leg_release(struct gl_leg *leg)
{
    gl_migration_free(leg->migration);
    gl_desired_free(leg->waypoint);
    *leg = (struct gl_leg){0};
}

static const struct gl_desired *goal_of(const struct chooser *chooser,
                                        const struct gl_leg *leg)
{
    return leg->waypoint ? leg->waypoint : chooser->engine->desired;
}

static bool applies(const struct gl_desired *goal, enum gl_proof proof)
{
    return proof == GL_PROOF_ONE_VL
               ? goal->one_layer
               : proof != GL_PROOF_ANY_SL || goal->routing->safe_on_any_sl;
}

/* LIDs that have left count as sent on every SL, so on our own per-pair layers
 * they look like a credit loop until their entries are gone. */
static bool awaits_clearing(const struct chooser *chooser, enum gl_proof proof)
{
    const struct gl_present *present = chooser->present;
    const struct gl_desired *before = chooser->engine->before;

    return proof == GL_PROOF_SAS_SLS && present->is_hampered &&
           present->now.n_rows > present->fabric->n_rows && before &&
           !before->routing->safe_on_any_sl;
}

/* For the most traffic under which the present tables are safe.  Returns false
 * after a failure, or if something must be read first. */
static bool plan_leg(struct chooser *chooser, struct gl_leg *leg)
{
    struct gl_present *present = chooser->present;
    const struct gl_desired *goal = goal_of(chooser, leg);
    struct gl_stage_rules rules = {
        .goal = gl_present_goal(present, goal->routing, chooser->err),
        .frozen = present->frozen,
        .threads = goal->options.threads};
    bool is_known;

    leg->tree = gl_present_tree(present, goal->routing, chooser->err);
    if (!rules.goal || !leg->tree)
        return false;
    if (gl_present_is_at(present, rules.goal) && !present->is_hampered)
        return true;
    for (leg->proof = GL_PROOF_ONE_VL;; leg->proof++) {
        if (!applies(goal, leg->proof))
            continue;
        if (!gl_present_assume(present, leg->proof, &is_known, chooser->err))
            return false;
        chooser->lacks_turns = !is_known;
        rules.ignore_loops = leg->proof == GL_PROOF_NONE;
        leg->migration = is_known ? gl_migration_create(&present->now, &rules,
                                                        leg->tree, chooser->err)
                                  : NULL;
        if (!leg->migration || !leg->migration->has_loop ||
            awaits_clearing(chooser, leg->proof))
            return leg->migration;
        gl_migration_free(leg->migration);
        leg->migration = NULL;
        chooser->lacks_witness = leg->proof >= gl_proof_of(goal->routing) &&
                                 !gl_rule_out_reboots(chooser->step);
        if (chooser->lacks_witness)
            return false;
    }
}

static bool search(const struct chooser *chooser, struct gl_leg *leg,
                   enum gl_need need, bool may_halt)
{
    return gl_leg_arrives(leg) || leg->migration->is_whole ||
           gl_migration_search(leg->migration, need, may_halt, chooser->err);
}

static bool is_whole(const struct gl_leg *leg)
{
    return !leg->migration || leg->migration->is_whole;
}

static enum gl_choice fail(const struct chooser *chooser)
{
    if (chooser->lacks_witness)
        return GL_CHOSE_PACKETS;
    if (!chooser->lacks_turns)
        return GL_CHOICE_FAILED;
    return gl_require_turns(chooser->step) ? GL_CHOSE_NOTHING
                                           : GL_CHOSE_PACKETS;
}

/* Takes 'other' for the journey if 'takes', and releases the one not taken. */
static bool prefer(struct chooser *chooser, struct gl_leg *other, bool takes)
{
    if (takes) {
        struct gl_leg own = chooser->journey->leg;

        chooser->journey->leg = *other;
        *other = own;
    }
    gl_leg_release(other);
    return takes;
}

/* Only tables that have no broken routes left can always stay as they are.
 * Sets 'is_taken' if the journey now heads for their mere repair. */
static bool mend_first(struct chooser *chooser, bool may_halt, bool *is_taken)
{
    struct gl_leg leg = {0};
    bool ok =
        (!chooser->has_desired_lanes ||
         gl_complete_held(chooser->present, &leg.waypoint, chooser->err)) &&
        (leg.waypoint ||
         gl_mend_held(chooser->present, chooser->has_desired_lanes,
                      &leg.waypoint, chooser->err)) &&
        (!leg.waypoint ||
         (plan_leg(chooser, &leg) &&
          search(chooser, &leg, GL_NEEDS_WHOLE_ROUTES, may_halt)));

    *is_taken = prefer(chooser, &leg, ok && leg.waypoint && is_whole(&leg));
    return ok;
}

/* Of the journey's leg.  NULL if memory runs out. */
static const uint8_t *ports_after(const struct chooser *chooser,
                                  size_t n_stages)
{
    struct gl_snapshot then = chooser->present->now;

    then.ports =
        GL_COPY(&chooser->present->memory,
                (size_t)then.n_rows * then.fabric->n_switches, then.ports);
    for (size_t i = 0; then.ports && i < n_stages; i++)
        gl_apply_stage(&then, &chooser->journey->leg.migration->stages[i]);
    return then.ports;
}

/* The journey's leg ends short of the desired routes, but with whole ones. */
static bool settle_at_end(struct chooser *chooser, bool *has_settled)
{
    struct gl_migration *migration = chooser->journey->leg.migration;
    struct gl_desired *mix = NULL;
    const struct gl_desired *desired = chooser->engine->desired;

    /* Part of the way is worth its stages, even if multicast has to stay. */
    bool keeps_tree = !migration->is_whole && !migration->mends &&
                      migration->n_stages && migration->pruned_from;

    size_t n_stages = keeps_tree
                          ? GL_MIN(migration->pruned_from, migration->n_stages)
                          : migration->n_stages;
    const uint8_t *ports = n_stages < migration->n_stages
                               ? ports_after(chooser, n_stages)
                               : migration->end.ports;

    if (!ports)
        return gl_fail_memory(chooser->err, "the update");

    bool ok =
        !(migration->is_whole || keeps_tree) ||
        gl_settle_for(chooser->present, ports,
                      keeps_tree ? NULL : desired->routing->multicast_parent,
                      &mix, chooser->err);

    *has_settled = mix;
    if (mix) {
        gl_adopt(chooser->engine, mix);
        migration->n_stages = n_stages;
        migration->n_left = 0;
    }
    return ok;
}

/* Makes the tables as they are the desired ones, or their repair. */
static bool stay(struct chooser *chooser, bool *stays)
{
    struct gl_engine *engine = chooser->engine;
    struct gl_desired *held = NULL;

    if (chooser->has_desired_lanes &&
        !gl_settle_for(chooser->present, chooser->present->now.ports, NULL,
                       &held, chooser->err))
        return false;
    if (!held && engine->desired->compromise < GL_MENDED) {
        if (!gl_mend_held(chooser->present, chooser->has_desired_lanes, &held,
                          chooser->err))
            return false;
        if (held)
            held->compromise = GL_MENDED;
    }
    *stays = held;
    if (held)
        gl_adopt(engine, held);
    return true;
}

/* A switch that has just joined has its final tables, which may stand in the
 * way.  No host relies on them yet, and without them it can always be
 * reached by a single link. */
static bool withdraw_newcomers(struct chooser *chooser)
{
    struct gl_present *present = chooser->present;
    const struct gl_fabric *fabric = present->fabric;
    size_t n = fabric->n_switches, n_entries = n * present->now.n_rows;
    struct gl_stage stage = {.entries =
                                 gl_arena_reserve(&present->memory, n_entries,
                                                  sizeof(struct gl_entry))};

    if (!stage.entries)
        return gl_fail_memory(chooser->err, "the update");
    for (size_t at = 0; at < n_entries; at++) {
        gl_switch_id sw = (gl_switch_id)(at % n);
        gl_channel_id ch = gl_channel_at(fabric, sw, present->now.ports[at]);

        if (ch != GL_NONE &&
            (present->nodes[sw]->is_newcomer ||
             present->nodes[fabric->channels[ch].to]->is_newcomer))
            stage.entries[stage.n_entries++] =
                (struct gl_entry){(uint32_t)(at / n), sw, GL_NO_PORT, false};
    }
    for (gl_switch_id sw = 0; sw < n; sw++)
        present->nodes[sw]->is_newcomer = false;
    chooser->engine->attempt.n_halted += stage.n_entries;
    return gl_list_entries(chooser->step, present, &stage, false, chooser->err);
}

static enum gl_choice halt(struct chooser *chooser, bool may_settle)
{
    struct gl_leg *leg = &chooser->journey->leg;
    bool is_done = false;

    if (!withdraw_newcomers(chooser))
        return fail(chooser);
    if (chooser->step->batch->count)
        return GL_CHOSE_PACKETS;
    if (!search(chooser, leg,
                may_settle ? GL_NEEDS_WHOLE_ROUTES : GL_NEEDS_THE_GOAL, true) ||
        (may_settle && !gl_leg_arrives(leg) &&
         !settle_at_end(chooser, &is_done)))
        return fail(chooser);
    return gl_migration_force(leg->migration, chooser->err) ? GL_CHOSE_LEG
                                                            : fail(chooser);
}

/* The desired routes are safe on the live turns, once they are reached. */
static enum gl_choice head_for_desired(struct chooser *chooser)
{
    struct gl_journey *journey = chooser->journey;
    struct gl_leg *leg = &journey->leg;
    bool is_done = false;

    if (!plan_leg(chooser, leg))
        return fail(chooser);
    if (gl_leg_arrives(leg) || journey->is_last)
        return GL_CHOSE_LEG;

    bool mends = leg->migration->mends;
    bool exceeds_mending = chooser->engine->desired->report.exceeds_mending;

    chooser->has_desired_lanes =
        !chooser->engine->desired->one_layer || leg->proof == GL_PROOF_ONE_VL;
    if (mends && exceeds_mending && !mend_first(chooser, false, &is_done))
        return fail(chooser);
    if (!is_done && !search(chooser, leg, GL_NEEDS_WHOLE_ROUTES, false))
        return fail(chooser);
    if (is_done || gl_leg_arrives(leg))
        return GL_CHOSE_LEG;
    if (chooser->engine->attempt.laid_out_afresh)
        return halt(chooser, false);
    if (!settle_at_end(chooser, &is_done))
        return fail(chooser);
    if (is_done)
        return GL_CHOSE_LEG;
    if (mends ? !exceeds_mending && !mend_first(chooser, false, &is_done)
              : !stay(chooser, &is_done))
        return fail(chooser);
    if (!is_done)
        return halt(chooser, true);
    return mends ? GL_CHOSE_LEG : GL_CHOSE_AGAIN;
}

/* Sets 'arrives' if the journey's leg now gets there with no route halted. */
static bool try_one_vl(struct chooser *chooser, bool stays_near, bool *arrives)
{
    struct gl_leg leg = {0};
    bool ok =
        gl_flatten_held(chooser->present, stays_near, &leg.waypoint,
                        chooser->err) &&
        (!leg.waypoint || (plan_leg(chooser, &leg) &&
                           (chooser->journey->is_last ||
                            search(chooser, &leg, GL_NEEDS_THE_GOAL, false))));
    bool is_any = ok && leg.waypoint;

    *arrives = is_any && gl_leg_arrives(&leg);
    prefer(chooser, &leg,
           *arrives || (is_any && !chooser->journey->leg.waypoint));
    return ok;
}

/* The VLs of live turns change only under routes that are safe on any. */
static enum gl_choice head_for_one_vl(struct chooser *chooser)
{
    struct gl_journey *journey = chooser->journey;
    struct gl_leg *leg = &journey->leg;
    bool is_done = false;

    if ((chooser->present->is_like_desired &&
         !try_one_vl(chooser, true, &is_done)) ||
        (!is_done && !try_one_vl(chooser, false, &is_done)))
        return fail(chooser);
    if (!leg->waypoint) {
        gl_fail(chooser->err, GL_UNSAFE,
                "no routes on one VL were found; report this as a bug in "
                "geolash, with the output of ibnetdiscover");
        return GL_CHOICE_FAILED;
    }
    journey->heads_for_one_vl = true;
    if (is_done || journey->is_last)
        return GL_CHOSE_LEG;

    /* Tables that are safe only on the SA's SLs must not stay. */
    bool may_stay = leg->proof == GL_PROOF_ANY_SL &&
                    !chooser->engine->attempt.laid_out_afresh;

    if (may_stay && leg->migration->mends) {
        if (!mend_first(chooser, false, &is_done))
            return fail(chooser);
        journey->heads_for_one_vl = !is_done;
        return is_done ? GL_CHOSE_LEG : halt(chooser, false);
    }
    if (may_stay && !stay(chooser, &is_done))
        return fail(chooser);
    return is_done ? GL_CHOSE_AGAIN : halt(chooser, false);
}

/* One switch has lost some tables.  Each is put right on its own, if that has
 * no loop; and all at once if there is one anyway. */
static bool restore_turns(struct chooser *chooser,
                          struct gl_installed_node *node)
{
    struct gl_present *present = chooser->present;
    enum gl_proof proof = gl_proof_of(chooser->engine->desired->routing);
    gl_switch_id sw = gl_find_switch(present->fabric, node->facts.guid);
    bool was_safe, is_safe = true;

    if (!gl_present_proves(present, proof, NULL, &was_safe, chooser->err))
        return false;
    if (!was_safe && !gl_rule_out_reboots(chooser->step))
        return true;
    GL_FOR_EACH_CABLE (out, node) {
        struct gl_port_lanes at =
            gl_lanes_at(&chooser->engine->cache->lanes, node, out);

        for (unsigned in = 0; in <= node->facts.n_ports; in++) {
            gl_sl2vl *table =
                &present->sl2vl[gl_port_pair(present->fabric, sw, in, out)];
            gl_sl2vl held = *table, wanted = gl_wanted_sl2vl(&at, in);

            if (!gl_is_live_turn(node, in, out) || !gl_lacks_turn(&at, in))
                continue;
            *table = wanted;
            if (was_safe && !gl_present_proves(present, proof, NULL, &is_safe,
                                               chooser->err))
                return false;
            *table = held;
            if (is_safe)
                gl_want(chooser->step, node, GL_ATTR_SL2VL, out, in, &wanted);
            if (was_safe)
                return true;
        }
    }
    return true;
}

/* Routes that need no VLs still mend what is broken. */
static enum gl_choice mend_on_one_vl(struct chooser *chooser)
{
    const struct gl_leg *leg = &chooser->journey->leg;
    bool arrives;

    chooser->journey->is_last = true;
    if (!try_one_vl(chooser, chooser->present->is_like_desired, &arrives))
        return fail(chooser);
    return leg->migration && leg->migration->mends ? GL_CHOSE_LEG
                                                   : GL_CHOSE_NOTHING;
}

static enum gl_choice change_lanes(struct chooser *chooser, unsigned n_wrong,
                                   struct gl_installed_node *first)
{
    struct gl_step *step = chooser->step;
    bool needs_no_vls, is_known;

    step->phase = GL_PHASE_SL2VL;
    if (!gl_is_safe_on_one_vl(chooser->present, &needs_no_vls, chooser->err))
        return fail(chooser);
    if (needs_no_vls) {
        gl_write_all_turns(step);
        return step->batch->count ? GL_CHOSE_PACKETS : mend_on_one_vl(chooser);
    }
    if (!gl_present_assume(chooser->present, GL_PROOF_ANY_SL, &is_known,
                           chooser->err))
        return fail(chooser);
    chooser->lacks_turns = !is_known;
    if (!is_known || (n_wrong == 1 && !restore_turns(chooser, first)))
        return fail(chooser);
    return step->batch->count ? GL_CHOSE_PACKETS : head_for_one_vl(chooser);
}

enum gl_choice gl_choose_leg(struct gl_step *step, struct gl_journey *journey,
                             struct gl_error *err)
{
    struct gl_engine *engine = step->engine;
    struct chooser chooser = {step, engine, journey, &journey->present,
                              .err = err};
    struct gl_installed_node *first = NULL;
    unsigned n_wrong =
        engine->desired->one_layer
            ? 0
            : gl_find_wrong_turns(engine, &engine->cache->lanes, &first);

    if (!engine->desired->compromise)
        engine->attempt.wanted_peak = engine->desired->routing->peak_load;

    /* No search knows of entries that cannot change. */
    journey->is_last =
        journey->present.is_hampered || !journey->present.is_like_desired;
    return n_wrong ? change_lanes(&chooser, n_wrong, first)
                   : head_for_desired(&chooser);
}
