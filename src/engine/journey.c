/* The phase that changes routes: it carries a migration out, stage by stage. */
#include "journey.h"

#include <stdlib.h>

#include "held.h"
#include "mended.h"

/* Routings in one sweep for a drain that no safe order has completed yet. */
enum { MOST_DRAIN_RETRIES = 2 };

/* Each failure of a switch may take a few.  This only ends a circle. */
enum { MOST_MIGRATIONS_A_NODE = 16 };

void gl_drop_journey(struct gl_engine *engine)
{
    struct gl_journey *journey = engine->cache->journey;

    if (!journey)
        return;
    gl_leg_release(&journey->leg);
    gl_present_close(&journey->present);
    free(journey);
    engine->cache->journey = NULL;
}

static void settle(struct gl_engine *engine, bool are_desired)
{
    gl_drop_journey(engine);
    engine->cache->routes_settled_at = engine->installed.version;
    engine->cache->routes_are_desired = are_desired;
}

/* Returns whether groups have lost any link by that. */
static bool close_other_links(const struct gl_journey *journey)
{
    const struct gl_present *present = &journey->present;
    const struct gl_desired *goal = journey->leg.waypoint
                                        ? journey->leg.waypoint
                                        : present->engine->desired;
    bool closes = false;

    for (gl_switch_id sw = 0; sw < present->fabric->n_switches; sw++) {
        struct gl_installed_node *node = present->nodes[sw];
        gl_switch_id own = gl_find_switch(goal->fabric, node->facts.guid);
        gl_channel_id up =
            own == GL_NONE ? GL_NONE
                           : gl_channel_at(goal->fabric, own, node->tree_port);

        if (node->tree_port != GL_NO_PORT &&
            (up == GL_NONE ||
             !gl_is_in_tree(goal->fabric, goal->routing, up))) {
            node->tree_port = GL_NO_PORT;
            closes = true;
        }
    }
    present->engine->installed.routes_version += closes;
    return closes;
}

static void open_tree(const struct gl_journey *journey)
{
    const struct gl_present *present = &journey->present;
    const struct gl_desired *goal = journey->leg.waypoint
                                        ? journey->leg.waypoint
                                        : present->engine->desired;

    for (gl_switch_id sw = 0; sw < goal->fabric->n_switches; sw++) {
        struct gl_installed_node *node = gl_find_node(
            &present->engine->installed, goal->fabric->switches[sw].guid);
        gl_channel_id up = goal->routing->multicast_parent[sw];
        uint8_t port =
            up == GL_NONE ? GL_NO_PORT : goal->fabric->channels[up].from_port;

        if (port != GL_NO_PORT && !gl_may_carry(&node->ports[port]))
            port = GL_NO_PORT;
        present->engine->installed.routes_version += node->tree_port != port;
        node->tree_port = port;
    }
}

/* The goal's tree is safe at the goal.  Anywhere else, it takes a proof.  The
 * old one is given up only for that, or to mend routes. */
static bool decide_on_tree(struct gl_journey *journey, struct gl_error *err)
{
    const struct gl_leg *leg = &journey->leg;

    journey->opens_tree = gl_leg_arrives(leg) && !journey->present.is_hampered;
    if (journey->opens_tree || leg->proof == GL_PROOF_NONE)
        return true;

    struct gl_snapshot end = leg->migration->end;

    end.multicast = leg->tree;
    if (!gl_is_safe_stage(&end, &(struct gl_stage){0},
                          journey->present.engine->desired->options.threads,
                          &journey->opens_tree, err))
        return false;

    /* Half way, no tree at all may fit the routes. */
    if (!journey->opens_tree && !leg->migration->mends &&
        leg->migration->pruned_from < leg->migration->n_stages) {
        leg->migration->n_stages = leg->migration->pruned_from;
        leg->migration->n_left++;
    }
    return true;
}

static void announce(struct gl_engine *engine, const struct gl_journey *journey)
{
    const struct gl_leg *leg = &journey->leg;

    if (!leg->migration || !leg->migration->n_stages)
        return;
    if (journey->heads_for_one_vl)
        gl_inform(&engine->notes, "the VLs of turns must change; passing "
                                  "through routes that are safe on one VL");
    if (leg->proof == GL_PROOF_NONE)
        gl_inform(&engine->notes,
                  "the tables that the switches held could deadlock, or their "
                  "SLs are unknown; the update keeps routes whole, but cannot "
                  "exclude a credit loop until it ends");
    if (leg->proof == GL_PROOF_SAS_SLS &&
        engine->desired->routing->safe_on_any_sl)
        gl_inform(&engine->notes,
                  "the tables that the switches held are not safe on any SL; "
                  "until the update ends, only the SA's SLs are");
}

static enum gl_choice choose(struct gl_step *step, struct gl_journey *journey,
                             struct gl_error *err)
{
    if (!gl_follow_mend(step->engine, journey, err))
        return GL_CHOICE_FAILED;
    if (journey->leg.migration)
        return GL_CHOSE_LEG;
    return gl_present_open(&journey->present, step->engine, GL_LINKS_THAT_CARRY,
                           err)
               ? gl_choose_leg(step, journey, err)
               : GL_CHOICE_FAILED;
}

static bool begin_journey(struct gl_step *step)
{
    struct gl_engine *engine = step->engine;
    struct gl_error *err = &engine->attempt.error;
    struct gl_journey *journey = calloc(1, sizeof(*journey));
    enum gl_choice choice = GL_CHOICE_FAILED;

    engine->cache->journey = journey;
    engine->cache->routes_are_desired = false;
    if (!journey)
        gl_fail_memory(err, "the update");
    else if (engine->attempt.n_migrations++ >
             MOST_MIGRATIONS_A_NODE * (step->installed->n_nodes + 1))
        gl_fail(err, GL_UNSAFE,
                "the update does not come to an end; report this as a bug in "
                "geolash, with the output of ibnetdiscover");
    else
        choice = choose(step, journey, err);
    if (choice == GL_CHOSE_LEG && decide_on_tree(journey, err)) {
        announce(engine, journey);
        return true;
    }
    if (choice == GL_CHOSE_NOTHING)
        settle(engine, false);
    gl_drop_journey(engine);
    engine->attempt.n_migrations -= choice == GL_CHOSE_PACKETS;
    return choice == GL_CHOSE_LEG || choice == GL_CHOICE_FAILED
               ? gl_give_up(engine)
               : true;
}

/* The blocks that mend routes go first. */
static bool list_stage(struct gl_step *step, struct gl_journey *journey,
                       const struct gl_stage *stage)
{
    struct gl_attempt *attempt = &step->engine->attempt;

    step->phase = GL_PHASE_MEND;
    if (!gl_list_entries(step, &journey->present, stage, true, &attempt->error))
        return gl_give_up(step->engine);
    if (!step->batch->count) {
        step->phase =
            journey->heads_for_one_vl ? GL_PHASE_ONE_VL : GL_PHASE_LFT;
        if (!gl_list_entries(step, &journey->present, stage, false,
                             &attempt->error))
            return gl_give_up(step->engine);
    }
    if (step->batch->count && !journey->has_begun_stage) {
        GL_FOR_EACH_SWITCH (node, step->installed)
            node->is_newcomer = false;
        attempt->n_stages++;
        attempt->n_halted += gl_count_halts(stage);
    }
    journey->has_begun_stage = step->batch->count;
    return step->batch->count || step->batch->has_failed;
}

/* Links leave the multicast tree, and their groups, before others join it. */
static bool go_on(struct gl_step *step, struct gl_journey *journey)
{
    const struct gl_leg *leg = &journey->leg;
    const struct gl_migration *migration = leg->migration;

    for (; migration && journey->next_stage < migration->n_stages;
         journey->next_stage++)
        if ((journey->next_stage >= migration->pruned_from &&
             close_other_links(journey)) ||
            list_stage(step, journey, &migration->stages[journey->next_stage]))
            return true;
    if (journey->opens_tree && close_other_links(journey))
        return true;
    if (journey->opens_tree)
        open_tree(journey);

    /* What may differ from the goal is safe only on the VLs of its proof. */
    bool needs_old_vls = journey->present.is_hampered &&
                         step->engine->desired->one_layer &&
                         leg->proof != GL_PROOF_ONE_VL;
    bool are_desired = !leg->waypoint && gl_leg_arrives(leg) &&
                       journey->opens_tree && !needs_old_vls;

    if (are_desired || (journey->is_last &&
                        !(journey->heads_for_one_vl && gl_leg_arrives(leg) &&
                          migration && migration->n_stages)))
        settle(step->engine, are_desired);
    gl_drop_journey(step->engine);
    return true;
}

bool gl_change_routes(struct gl_step *step)
{
    const struct gl_cache *cache = step->engine->cache;

    if (cache->journey)
        return go_on(step, cache->journey);
    return cache->routes_settled_at != step->installed->version &&
           begin_journey(step);
}

/* Half of one routing and half of another can have hot spots that neither has,
 * and may still cross what is drained. */
bool gl_finish_routes(struct gl_step *step)
{
    struct gl_engine *engine = step->engine;
    struct gl_attempt *attempt = &engine->attempt;
    struct gl_desired *desired = engine->desired, *even = NULL;
    struct gl_present present;

    if (!engine->cache->routes_are_desired || !desired->compromise ||
        desired == engine->before)
        return false;
    if (desired->options.site->drained.count &&
        attempt->n_drain_retries < MOST_DRAIN_RETRIES) {
        attempt->n_drain_retries++;
        return gl_reroute(engine, false, &attempt->error) || gl_give_up(engine);
    }
    if (desired->compromise != GL_MIXED || attempt->has_evened_out)
        return false;
    attempt->has_evened_out = true;

    bool ok = gl_present_open(&present, engine, GL_LINKS_THAT_CARRY,
                              &attempt->error) &&
              (!present.is_like_desired ||
               gl_mend_held(&present, true, &even, &attempt->error));

    gl_present_close(&present);
    if (even) {
        even->compromise = GL_MENDED;
        gl_adopt(engine, even);
    }
    return ok || gl_give_up(engine);
}
