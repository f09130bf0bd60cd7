#include "install.h"

#include "inherit.h"
#include "links.h"
#include "multicast_tables.h"
#include "program.h"
#include "report.h"
#include "reroute.h"
#include "saved_sls.h"
#include "staging.h"

/* Routings in one sweep for a drain that no safe order has completed yet. */
enum { MOST_RETRIES = 2 };

static void set_old_parent(struct gl_transit *transit, gl_channel_id up)
{
    const struct gl_channel *link = &transit->now.fabric->channels[up];

    transit->old_tree[link->from] = up;
    transit->multicast[up] = transit->multicast[link->reverse] = true;
}

/* The channel of 'sw' that the old tree had; GL_NONE if there is none. */
static gl_channel_id find_old_parent(const struct gl_fabric *fabric,
                                     const struct gl_plan *old, gl_switch_id sw)
{
    gl_switch_id was = gl_find_switch(old->fabric, fabric->switches[sw].guid);
    gl_channel_id up =
        was == GL_NONE ? GL_NONE : old->routing->multicast_parent[was];

    GL_FOR_EACH_OUT_CHANNEL (ch, fabric, sw) {
        const struct gl_channel *link = &fabric->channels[ch];
        gl_switch_id parent =
            gl_find_switch(old->fabric, fabric->switches[link->to].guid);

        if (up != GL_NONE && !old->multicast_barred[up] &&
            old->fabric->channels[up].to == parent &&
            old->fabric->channels[up].from_port == link->from_port)
            return ch;
    }
    return GL_NONE;
}

/* Staged as if in use, so that the tables on the way have a tree that fits. */
static void keep_old_tree(struct gl_transit *transit, const struct gl_plan *old)
{
    for (gl_switch_id sw = 0; sw < transit->now.fabric->n_switches; sw++) {
        gl_channel_id up = find_old_parent(transit->now.fabric, old, sw);

        if (up != GL_NONE)
            set_old_parent(transit, up);
    }
}

/* Until the tree is opened, multicast keeps to the links that it has. */
static bool open_transit(struct gl_transit *transit, struct gl_engine *engine,
                         struct gl_error *err)
{
    struct gl_plan *plan = engine->plan;

    gl_transit_close(transit);
    if (!gl_transit_open(transit, engine, err))
        return false;
    gl_find_multicast_links(engine, transit->multicast);
    if (engine->before && !engine->attempt.n_stages)
        keep_old_tree(transit, engine->before);
    for (gl_channel_id ch = 0; ch < plan->fabric->n_channels; ch++)
        plan->multicast_barred[ch] = !transit->multicast[ch];
    return true;
}

static bool reconsider(struct gl_transit *transit, struct gl_error *err)
{
    struct gl_engine *engine = transit->engine;
    double start = gl_seconds();

    cl_plock_excl_acquire(&engine->osm->lock);

    bool ok = gl_reconsider(engine, err);

    cl_plock_release(&engine->osm->lock);
    engine->attempt.seconds += gl_seconds() - start;
    return ok && open_transit(transit, engine, err);
}

static bool find_start(struct gl_transit *transit, struct gl_engine *engine,
                       struct gl_error *err)
{
    const osm_subn_t *subn = &engine->osm->subn;
    bool takes_over =
        subn->first_time_master_sweep || subn->coming_out_of_standby;
    bool has_read = false, inherited = false;

    if (!gl_recover_forwarding(engine, &has_read, err) ||
        !open_transit(transit, engine, err))
        return false;
    if (!has_read || !takes_over || engine->attempt.laid_out_afresh)
        return true;
    return gl_inherit(transit, &inherited, err) &&
           (!inherited || open_transit(transit, engine, err));
}

/* The SLs of new switches go to disk while their links come up. */
static bool open_new_links(struct gl_transit *transit, bool *changed,
                           struct gl_error *err)
{
    struct gl_engine *engine = transit->engine;

    if (!gl_record_sls(engine, err))
        return false;
    gl_save_sls(engine);
    if (!gl_clear_new_switches(engine, err))
        return false;
    if (!(gl_has_live_links(engine)
              ? gl_prime_new_links(transit, err)
              : gl_transit_jump(transit, engine->plan->routing, err)))
        return false;
    gl_hold_unready_ports(engine, changed);
    return *changed || gl_activate_links(engine, changed, err);
}

/* A step that finds a port unfit ends the round, and the plan is made anew. */
static bool prepare_ports(struct gl_transit *transit, bool *changed,
                          struct gl_error *err)
{
    struct gl_engine *engine = transit->engine;

    if (!gl_raise_vls(engine, changed, err))
        return false;
    if (*changed)
        return true;

    /* After a mere loss, a look at every turn would only delay the repair. */
    transit->has_planned_vls =
        engine->turns_confirmed && !gl_has_new_ports(engine) &&
        (!engine->before || gl_plan_keeps_turns(engine->plan, engine->before));
    engine->turns_confirmed = false;
    if (transit->has_planned_vls)
        return true;
    if (!gl_write_lanes(engine, GL_IDLE_TURNS, err))
        return false;
    gl_hold_unready_ports(engine, changed);
    return *changed || !gl_has_new_links(engine) ||
           open_new_links(transit, changed, err);
}

static bool pass_to_one_layer(struct gl_transit *transit, bool *safe,
                              struct gl_error *err)
{
    struct gl_routing *routing = gl_plan_one_layer(transit->engine->plan, err);
    bool ok = routing && gl_stage_to(transit, routing, err) &&
              gl_is_safe_on_one_vl(transit, safe, err);

    gl_routing_free(routing);
    return ok;
}

/* The VLs of live turns change only under routes that are safe on any.  Sets
 * 'done' if they are now the plan's. */
static bool change_live_turns(struct gl_transit *transit, bool *done,
                              struct gl_error *err)
{
    struct gl_engine *engine = transit->engine;
    bool safe = false;

    *done = gl_live_turns_match(engine);
    if (*done)
        return true;
    if (!gl_is_safe_on_one_vl(transit, &safe, err) ||
        (!safe && !gl_read_live_turns(engine, err)))
        return false;
    *done = !safe && gl_live_turns_match(engine);
    if (*done)
        return true;
    if (!safe)
        gl_inform(&engine->notes, "the VLs of turns must change; passing "
                                  "through routes that are safe on one VL");
    if ((!safe && !pass_to_one_layer(transit, &safe, err)) ||
        (safe && !gl_write_lanes(engine, GL_ALL_TURNS, err)))
        return false;
    *done = gl_live_turns_match(engine);
    return true;
}

/* For tables that it is known to fit: it is then the one to fall back on. */
static void rely_on_tree(struct gl_transit *transit,
                         const struct gl_routing *routing)
{
    for (gl_switch_id sw = 0; sw < routing->n_switches; sw++) {
        transit->old_tree[sw] = GL_NONE;
        if (routing->multicast_parent[sw] != GL_NONE)
            set_old_parent(transit, routing->multicast_parent[sw]);
    }
}

/* Only an update that has no broken routes left can always stop short.  The
 * repair needs a history with the VLs that the switches have. */
static bool mend_first(struct gl_transit *transit, struct gl_error *err)
{
    struct gl_engine *engine = transit->engine;
    struct gl_plan *plan = engine->plan;
    bool keeps_vls = transit->has_planned_vls || gl_live_turns_match(engine);
    bool is_in_reach = false, is_mended = false;
    struct gl_routing *mending = NULL;

    plan->report.exceeds_mending = false;
    if ((plan->one_layer || keeps_vls) &&
        !gl_plan_is_in_reach(transit, &is_in_reach, err))
        return false;
    if (is_in_reach || (plan->is_recorded && !keeps_vls))
        return true;

    bool ok = gl_plan_mend(plan, engine->history, transit->now.ports,
                           transit->old_tree, &mending, err) &&
              (!mending || gl_stage_towards(transit, mending, &is_mended, err));

    if (ok && is_mended)
        rely_on_tree(transit, mending);
    gl_routing_free(mending);
    return ok;
}

/* Half of one routing and half of another can have hot spots that neither has.
 */
static bool even_out_mix(struct gl_transit *transit, struct gl_error *err)
{
    struct gl_engine *engine = transit->engine;
    struct gl_plan *plan = engine->plan;
    struct gl_routing *even = NULL;

    rely_on_tree(transit, plan->routing);

    bool ok = gl_record_sls(engine, err) &&
              gl_plan_mend(plan, engine->history, transit->now.ports,
                           transit->old_tree, &even, err);

    if (even)
        ok = gl_plan_settle_for(plan, even->ports, transit->old_tree, err)
                 ? gl_stage_to(transit, plan->routing, err)
                 : err->status != GL_NO_MEMORY;
    gl_routing_free(even);
    return ok;
}

static bool change_routes(struct gl_transit *transit, struct gl_error *err)
{
    struct gl_engine *engine = transit->engine;
    const struct gl_plan *plan = engine->plan;
    bool was_mixed = plan->is_mixed, safe = false;

    if (plan->report.exceeds_mending && !mend_first(transit, err))
        return false;
    if (!plan->one_layer && !transit->has_planned_vls &&
        !change_live_turns(transit, &transit->has_planned_vls, err))
        return false;

    /* Routes that need no VLs still mend what is broken. */
    if (!plan->one_layer && !transit->has_planned_vls)
        return engine->n_open_blocks || pass_to_one_layer(transit, &safe, err);
    if (!gl_stage_to(transit, plan->routing, err) ||
        (plan->is_mixed && !was_mixed && !even_out_mix(transit, err)))
        return false;
    safe = !plan->one_layer || gl_transit_is_at(transit, plan->routing);
    return gl_write_lanes(engine, safe ? GL_ALL_TURNS : GL_IDLE_TURNS, err);
}

static bool run(struct gl_transit *transit, struct gl_engine *engine,
                struct gl_error *err)
{
    unsigned retries = 0;

    if (!find_start(transit, engine, err))
        return false;
    for (bool changed = true; changed;) {
        changed = false;
        if (!prepare_ports(transit, &changed, err) ||
            (!changed && !change_routes(transit, err)))
            return false;
        changed |= engine->plan->is_mixed &&
                   engine->plan->options.site->drained.count &&
                   retries++ < MOST_RETRIES;
        if (changed && !reconsider(transit, err))
            return false;
    }
    if (!gl_open_tree(transit, err))
        return false;
    gl_confirm_forwarding(engine);
    gl_confirm_lanes(engine);
    if (!engine->attempt.n_doubts &&
        (engine->multicast.has_stray_links ||
         !gl_transit_is_at(transit, engine->plan->routing)))
        engine->attempt.n_doubts++;
    engine->turns_confirmed = !engine->attempt.n_doubts;
    return true;
}

bool gl_install(struct gl_engine *engine, struct gl_error *err)
{
    struct gl_transit transit = {0};
    bool ok = run(&transit, engine, err);

    engine->attempt.done_after = gl_seconds() - engine->attempt.start;
    gl_transit_close(&transit);
    engine->turns_confirmed &= ok;
    if (!ok)
        gl_hold_new_links(engine);
    return ok && gl_record_sls(engine, err);
}

/* New hosts get their tables, for they can send along the old routes. */
void gl_keep_installed(struct gl_engine *engine)
{
    struct gl_error ignored;

    engine->turns_confirmed = false;
    gl_hold_new_links(engine);
    gl_write_lanes(engine, GL_IDLE_TURNS, &ignored);
}
