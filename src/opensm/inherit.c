#include "inherit.h"

#include "program.h"
#include "reroute.h"

/* The tree that the last manager used, as far as the SL file knows it. */
static void recall_tree(const struct gl_engine *engine, gl_channel_id *parents)
{
    const struct gl_fabric *fabric = engine->plan->fabric;
    const struct gl_history *history = engine->history;

    for (gl_switch_id sw = 0; history && sw < fabric->n_switches; sw++) {
        uint32_t known = gl_history_find(history, fabric->switches[sw].guid);

        if (known != GL_NONE)
            parents[sw] =
                gl_channel_at(fabric, sw, history->multicast_ports[known]);
    }
}

/* Fills in what 'held' does not share with the plan's routing, as far as the
 * switches tell. */
static bool read_held(struct gl_transit *transit, struct gl_routing *held,
                      struct gl_error *err)
{
    struct gl_engine *engine = transit->engine;
    const struct gl_fabric *fabric = engine->plan->fabric;
    struct gl_arena *memory = &transit->memory;

    held->ports = transit->now.ports;
    held->multicast_parent =
        GL_COPY(memory, fabric->n_switches, held->multicast_parent);
    if (held->folded_sl2vl)
        held->folded_sl2vl =
            GL_COPY(memory, fabric->n_port_pairs, held->folded_sl2vl);
    if (memory->failed)
        return gl_fail_memory(err, "the tables that the switches hold");
    recall_tree(engine, held->multicast_parent);
    if (held->fold != GL_FOLD_BY_TURN)
        return true;
    if (!gl_read_live_turns(engine, err))
        return false;
    gl_copy_held_sl2vl(engine, held->folded_sl2vl);
    return true;
}

bool gl_inherit(struct gl_transit *transit, bool *inherited,
                struct gl_error *err)
{
    struct gl_engine *engine = transit->engine;
    const struct gl_plan *plan = engine->plan;
    struct gl_routing held = *plan->routing;
    struct gl_verdict verdict;

    *inherited = false;
    if (!read_held(transit, &held, err))
        return false;
    if (gl_transit_is_at(transit, plan->routing) && gl_live_turns_match(engine))
        return true;
    if (!gl_verify(plan->fabric, &held, plan->options.threads, &verdict, err))
        return err->status != GL_NO_MEMORY;
    cl_plock_excl_acquire(&engine->osm->lock);
    *inherited = gl_reroute_from(engine, &held, err);
    cl_plock_release(&engine->osm->lock);
    return *inherited;
}
