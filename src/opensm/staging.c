#include "staging.h"

#include "multicast_tables.h"
#include "program.h"
#include "update/rehearsal.h"
#include "verify/stages.h"

/* Each covers less than the one before. */
enum traffic { ON_ONE_VL, ON_ANY_SL, ON_THE_SAS_SLS, IGNORED };

struct walk {
    struct gl_transit *transit;
    const struct gl_routing *goal;
    struct gl_stage_rules rules;
    struct gl_update *update;
    struct gl_stage_check *check;
    gl_sl2vl *sl2vl;     /* NULL until needed. */
    bool may_stop_short; /* Once routes are whole, of a goal that is no plan. */
    bool is_whole;
    bool has_searched, has_pruned, has_loop, is_over;
    struct gl_arena memory;
};

static struct walk begin(struct gl_transit *transit,
                         const struct gl_routing *goal)
{
    return (struct walk){
        .transit = transit,
        .goal = goal,
        .rules = {.goal = goal->ports,
                  .frozen = transit->frozen,
                  .threads = transit->engine->plan->options.threads}};
}

static bool find_sl2vl(struct walk *walk, bool *known, struct gl_error *err)
{
    struct gl_engine *engine = walk->transit->engine;

    if (!walk->sl2vl)
        walk->sl2vl =
            GL_NEW(&walk->memory, engine->plan->fabric->n_port_pairs, gl_sl2vl);
    if (!walk->sl2vl)
        return gl_fail_memory(err, "the update");
    *known = gl_copy_held_sl2vl(engine, walk->sl2vl);
    if (*known)
        return true;
    if (!gl_read_live_turns(engine, err))
        return false;
    *known = gl_copy_held_sl2vl(engine, walk->sl2vl);
    return true;
}

/* Sets 'applies' if the goal is safe for that traffic and the tables are known.
 */
static bool assume(struct walk *walk, enum traffic traffic, bool *applies,
                   struct gl_error *err)
{
    const struct gl_engine *engine = walk->transit->engine;
    const struct gl_routing *planned = engine->plan->routing;
    struct gl_snapshot *now = &walk->transit->now;

    now->sl2vl = NULL;
    now->pair_sls = traffic == ON_THE_SAS_SLS ? planned->sls : NULL;
    now->n_classes = planned->n_classes;
    now->multicast = walk->transit->multicast;
    now->multicast_sls =
        now->pair_sls ? engine->asked_multicast_sls & planned->multicast_sls
                      : UINT16_MAX;
    walk->rules.ignore_loops = traffic == IGNORED;
    *applies = traffic == ON_ONE_VL
                   ? gl_is_one_layer(walk->goal)
                   : traffic != ON_ANY_SL || walk->goal->safe_on_any_sl;
    if (!*applies || traffic == ON_ONE_VL || traffic == IGNORED)
        return true;
    now->sl2vl = walk->transit->has_planned_vls ? planned->folded_sl2vl : NULL;
    if (now->sl2vl)
        return true;
    if (!find_sl2vl(walk, applies, err))
        return false;
    now->sl2vl = walk->sl2vl;
    return true;
}

static bool prune(struct walk *walk, struct gl_error *err)
{
    walk->has_pruned = true;
    return gl_prune_multicast(walk->transit->engine, walk->goal,
                              walk->transit->multicast, err);
}

static bool take(struct walk *walk, const struct gl_stage *stage,
                 struct gl_error *err)
{
    walk->transit->engine->attempt.n_halted += gl_count_halts(stage);
    return gl_verify_stage(walk->check, stage, err) &&
           gl_transit_send(walk->transit, stage, err);
}

/* Fails only if memory runs out. */
static bool try_to_settle(struct walk *walk, gl_channel_id *tree,
                          struct gl_error *err)
{
    struct gl_plan *plan = walk->transit->engine->plan;

    if (walk->is_over || walk->goal != plan->routing)
        return true;
    walk->is_over =
        gl_plan_settle_for(plan, walk->transit->now.ports, tree, err);
    return walk->is_over || err->status != GL_NO_MEMORY;
}

/* By channel; NULL if memory runs out. */
static bool *list_tree(struct walk *walk, struct gl_error *err)
{
    const struct gl_fabric *fabric = walk->transit->now.fabric;
    bool *tree = GL_NEW(&walk->memory, fabric->n_channels, bool);

    if (!tree)
        gl_fail_memory(err, "the update");
    for (gl_channel_id ch = 0; tree && ch < fabric->n_channels; ch++)
        tree[ch] = gl_is_in_tree(fabric, walk->goal, ch);
    return tree;
}

/* Whether the goal can be reached with no route halted. */
static bool rehearse(struct walk *walk, bool searches, bool *arrives,
                     struct gl_error *err)
{
    const struct gl_schedule_rules way = {GL_NEEDS_WHOLE_ROUTES,
                                          .tree = list_tree(walk, err)};
    struct gl_rehearsal rehearsal;

    if (!way.tree || !gl_rehearse(&walk->transit->now, &walk->rules, &way,
                                  searches, &rehearsal, err))
        return false;
    *arrives = !rehearsal.n_left;
    return true;
}

/* Past a pruning there may be no tree that fits the tables on the way, and
 * routes that are only better are not worth halting any. */
static bool settle_for_old_tree(struct walk *walk, struct gl_error *err)
{
    const struct gl_transit *transit = walk->transit;
    const struct gl_engine *engine = transit->engine;
    bool goes_on =
        engine->plan->options.site->drained.count || engine->n_open_blocks ||
        walk->goal != engine->plan->routing ||
        memcmp(transit->old_tree, walk->goal->multicast_parent,
               walk->goal->n_switches * sizeof(*transit->old_tree)) == 0;

    return goes_on ||
           (rehearse(walk, true, &goes_on, err) &&
            (goes_on || try_to_settle(walk, transit->old_tree, err)));
}

static bool is_held_up(const struct walk *walk)
{
    const struct gl_engine *engine = walk->transit->engine;

    return engine->n_open_blocks || engine->multicast.has_stray_links;
}

/* Sets 'n_left' as gl_update_find_schedule() does. */
static bool take_way(struct walk *walk, enum gl_need need, uint64_t *n_left,
                     struct gl_error *err)
{
    const struct gl_schedule_rules rules = {need, true, list_tree(walk, err)};
    struct gl_stage stage;

    if (!rules.tree ||
        !gl_update_find_schedule(walk->update, &rules, n_left, err))
        return false;
    do {
        if (!gl_update_follow_schedule(walk->update, &stage, err) ||
            (stage.n_entries && !take(walk, &stage, err)))
            return false;
    } while (stage.n_entries && !is_held_up(walk));
    return true;
}

static bool search(struct walk *walk, enum gl_need need, struct gl_error *err)
{
    uint64_t n_left;

    if (!take_way(walk, need, &n_left, err))
        return false;
    if (n_left == GL_NO_SCHEDULE || is_held_up(walk))
        return true;
    walk->is_whole = true;
    walk->is_over = !n_left || walk->may_stop_short;
    return try_to_settle(walk, walk->goal->multicast_parent, err);
}

static bool halt_all_in_the_way(struct walk *walk, struct gl_error *err)
{
    struct gl_stage stage;

    if (!gl_update_clear_way(walk->update, &stage, err))
        return false;
    if (stage.n_entries)
        return take(walk, &stage, err);
    walk->is_over = walk->may_stop_short;
    return walk->is_over ||
           gl_fail(err, GL_UNSAFE,
                   "no order of the update was found; report this as a bug in "
                   "geolash, with the output of ibnetdiscover");
}

static bool get_unstuck(struct walk *walk, struct gl_error *err)
{
    bool may_settle = walk->may_stop_short ||
                      walk->goal == walk->transit->engine->plan->routing;

    walk->is_over = is_held_up(walk);
    if (walk->is_over)
        return true;
    if (walk->has_searched)
        return try_to_settle(walk, walk->goal->multicast_parent, err) &&
               (walk->is_over || halt_all_in_the_way(walk, err));
    walk->has_searched = true;
    return search(walk, may_settle ? GL_NEEDS_WHOLE_ROUTES : GL_NEEDS_THE_GOAL,
                  err);
}

/* The old multicast tree stays for as long as it is not in the way. */
static bool advance(struct walk *walk, struct gl_error *err)
{
    struct gl_progress progress;

    if (!gl_update_next(walk->update, &progress, err))
        return false;
    if (progress.stage.n_entries) {
        walk->is_over = !progress.n_left ||
                        (walk->rules.only_empty && !progress.stage.may_loop);
        return take(walk, &progress.stage, err);
    }
    if (!progress.has_loop && (!progress.n_left || walk->rules.only_empty)) {
        walk->is_over = true;
        return true;
    }
    if (!walk->has_pruned)
        return (progress.has_loop || progress.n_broken ||
                settle_for_old_tree(walk, err)) &&
               (walk->is_over || prune(walk, err));
    walk->has_loop = progress.has_loop;
    return walk->has_loop || get_unstuck(walk, err);
}

/* Stages that only keep routes whole take no pass over the unchanged tables,
 * and mostly have no credit loop either.  Sends them until the verifier
 * objects. */
static bool take_easy_stages(struct walk *walk, struct gl_error *err)
{
    struct gl_stage_rules rules = walk->rules;
    struct gl_progress progress;

    rules.ignore_loops = true;

    struct gl_update *update =
        gl_update_create(&walk->transit->now, &rules, err);
    bool ok = update;

    while (ok && !walk->is_over) {
        ok = gl_update_next(update, &progress, err);
        if (!ok || !progress.stage.n_entries)
            break;
        progress.stage.may_loop = walk->rules.ignore_loops;
        if (!gl_verify_stage(walk->check, &progress.stage, err)) {
            ok = err->status != GL_NO_MEMORY;
            break;
        }
        walk->is_over = !progress.n_left || rules.only_empty;
        ok = gl_transit_send(walk->transit, &progress.stage, err);
    }
    gl_update_free(update);
    return ok;
}

static bool take_hard_stages(struct walk *walk, struct gl_error *err)
{
    walk->update = gl_update_create(&walk->transit->now, &walk->rules, err);

    bool ok = walk->update;

    for (walk->has_loop = false; ok && !walk->is_over && !walk->has_loop;)
        ok = advance(walk, err);
    gl_update_free(walk->update);
    return ok;
}

static bool walk_under_assumption(struct walk *walk, struct gl_error *err)
{
    walk->check = gl_stage_check_create(&walk->transit->now, walk->rules.goal,
                                        walk->rules.threads, err);

    bool ok = walk->check && take_easy_stages(walk, err) &&
              (walk->is_over || take_hard_stages(walk, err));

    gl_stage_check_free(walk->check);
    return ok;
}

/* Ends by sending the blocks that are unknown or cleared, if no stage has. */
static bool run(struct walk *walk, struct gl_error *err)
{
    bool ok = true, applies = false;

    for (enum traffic traffic = ON_ONE_VL; ok && !walk->is_over; traffic++) {
        ok = assume(walk, traffic, &applies, err) &&
             (!applies || walk_under_assumption(walk, err));
        if (traffic == ON_THE_SAS_SLS && applies &&
            walk->goal->safe_on_any_sl && walk->is_over)
            gl_inform(&walk->transit->engine->notes,
                      "the tables that the switches held are not safe on any "
                      "SL; until the update ends, only the SA's SLs are");
        if (traffic == IGNORED && walk->transit->now.fabric->n_channels)
            gl_inform(
                &walk->transit->engine->notes,
                "the tables that the switches held could deadlock, or their "
                "SLs are unknown; the update keeps routes whole, but cannot "
                "exclude a credit loop until it ends");
    }
    gl_arena_release(&walk->memory);
    return ok && gl_transit_send(walk->transit, &(struct gl_stage){0}, err);
}

static bool walk_and_prune(struct walk *walk, struct gl_error *err)
{
    walk->is_over = gl_transit_is_at(walk->transit, walk->goal);
    return run(walk, err) && (walk->has_pruned || prune(walk, err));
}

bool gl_stage_to(struct gl_transit *transit, const struct gl_routing *goal,
                 struct gl_error *err)
{
    struct walk walk = begin(transit, goal);

    return walk_and_prune(&walk, err);
}

bool gl_stage_towards(struct gl_transit *transit, const struct gl_routing *goal,
                      bool *is_whole, struct gl_error *err)
{
    struct walk walk = begin(transit, goal);

    walk.may_stop_short = true;

    bool ok = walk_and_prune(&walk, err);

    *is_whole = walk.is_whole || gl_transit_is_at(transit, goal);
    return ok;
}

/* Returns whether an entry is then empty that the plan has a port for. */
static bool clear_entries_into_new_links(struct gl_transit *transit,
                                         gl_switch_id sw)
{
    const struct gl_routing *goal = transit->engine->plan->routing;
    bool is_new[UINT8_MAX + 1] = {0}, has_work = false;

    GL_FOR_EACH_CABLED_PORT (port, transit->switches[sw]->p_node)
        is_new[port->port_num] = gl_joins_switches(port) && !gl_is_live(port);
    if (!memchr(is_new, true, sizeof(is_new)))
        return false;
    for (uint32_t row = 0; row < transit->now.n_rows; row++) {
        const uint8_t *port = &gl_snapshot_row(&transit->now, row)[sw];

        if (is_new[*port])
            gl_transit_clear(transit, row, sw);
        has_work |= *port == GL_NO_PORT && row < transit->now.fabric->n_rows &&
                    gl_ports_to(goal, row)[sw] != GL_NO_PORT;
    }
    return has_work && !transit->frozen[sw];
}

bool gl_prime_new_links(struct gl_transit *transit, struct gl_error *err)
{
    uint32_t n = transit->now.fabric->n_switches;
    struct walk walk = begin(transit, transit->engine->plan->routing);
    bool *left_out = GL_NEW(&walk.memory, n, bool);

    if (!left_out)
        return gl_fail_memory(err, "the update");
    for (gl_switch_id sw = 0; sw < n; sw++)
        left_out[sw] = !clear_entries_into_new_links(transit, sw);
    walk.rules.frozen = left_out;
    walk.rules.only_empty = true;
    walk.is_over = !memchr(left_out, false, n);
    return run(&walk, err);
}

static bool has_no_loop(const struct gl_snapshot *now, unsigned threads,
                        bool *safe, struct gl_error *err)
{
    struct gl_stage_check *check =
        gl_stage_check_create(now, NULL, threads, err);

    *safe = check && gl_verify_stage(check, &(struct gl_stage){0}, err);
    gl_stage_check_free(check);
    return *safe || err->status != GL_NO_MEMORY;
}

bool gl_is_safe_on_one_vl(struct gl_transit *transit, bool *safe,
                          struct gl_error *err)
{
    struct gl_snapshot now = transit->now;

    now.sl2vl = NULL;
    now.pair_sls = NULL;
    now.multicast = transit->multicast;
    now.multicast_sls = UINT16_MAX;
    return has_no_loop(&now, transit->engine->plan->options.threads, safe, err);
}

static enum traffic traffic_of(const struct gl_plan *plan)
{
    if (plan->one_layer)
        return ON_ONE_VL;
    return plan->routing->safe_on_any_sl ? ON_ANY_SL : ON_THE_SAS_SLS;
}

bool gl_plan_is_in_reach(struct gl_transit *transit, bool *arrives,
                         struct gl_error *err)
{
    const struct gl_plan *plan = transit->engine->plan;
    struct walk walk = begin(transit, plan->routing);
    bool ok = assume(&walk, traffic_of(plan), arrives, err) &&
              (!*arrives || rehearse(&walk, false, arrives, err));

    gl_arena_release(&walk.memory);
    return ok;
}

/* For an update that is held up: whether the whole tree is safe on the way. */
static bool tree_fits(struct gl_transit *transit, bool *safe,
                      struct gl_error *err)
{
    const struct gl_plan *plan = transit->engine->plan;
    struct walk walk = begin(transit, plan->routing);
    const bool *tree = list_tree(&walk, err);
    bool ok = tree && assume(&walk, traffic_of(plan), safe, err);

    transit->now.multicast = tree;
    ok = ok &&
         (!*safe || has_no_loop(&transit->now, walk.rules.threads, safe, err));
    gl_arena_release(&walk.memory);
    return ok;
}

bool gl_open_tree(struct gl_transit *transit, struct gl_error *err)
{
    struct gl_engine *engine = transit->engine;
    struct gl_plan *plan = engine->plan;
    bool safe = gl_transit_is_at(transit, plan->routing);

    if (!gl_prune_multicast(engine, plan->routing, transit->multicast, err) ||
        (!safe && !tree_fits(transit, &safe, err)))
        return false;
    if (safe && !engine->multicast.has_stray_links)
        memset(plan->multicast_barred, 0, plan->fabric->n_channels);
    return true;
}
