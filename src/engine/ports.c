/* The state of links.  A new one between switches is activated here, after it
 * has its VLs and tables and before routes cross it.  One that is not fit for
 * that is held back, and the fabric is routed without it. */
#include <string.h>

#include "base/util.h"
#include "mended.h"

static void set_state(struct gl_step *step,
                      const struct gl_installed_node *node, unsigned number,
                      unsigned state, unsigned vls)
{
    gl_want(step, node, GL_ATTR_PORT, number, 0,
            &(struct gl_port_setting){(uint8_t)state, (uint8_t)vls});
}

/* The manager would give ports their VLs only after the tables. */
bool gl_raise_vls(struct gl_step *step)
{
    GL_FOR_EACH_NODE (node, step->installed)
        GL_FOR_EACH_CABLE (number, node) {
            const struct gl_installed_port *port = &node->ports[number];

            if (port->facts.vls < port->facts.planned_vls && !port->n_missed)
                set_state(step, node, number, 0, port->facts.planned_vls);
        }
    return false;
}

/* A switch drops all LIDs above its top. */
bool gl_set_lft_tops(struct gl_step *step)
{
    GL_FOR_EACH_SWITCH (node, step->installed)
        if (node->facts.lft_top < step->installed->lft_top)
            gl_want(step, node, GL_ATTR_LFT_TOP, 0, 0,
                    &step->installed->lft_top);
    return false;
}

static void prime_block(struct gl_step *step,
                        const struct gl_installed_node *node, gl_switch_id sw,
                        unsigned block)
{
    const struct gl_desired *desired = step->engine->desired;
    bool is_blank = gl_starts_blank(desired, node->facts.guid);
    uint8_t ports[GL_LFT_BLOCK];

    for (unsigned i = 0, lid = block * GL_LFT_BLOCK; i < GL_LFT_BLOCK;
         i++, lid++) {
        gl_end_id id = gl_end_of_lid(desired->fabric, lid);
        const struct gl_end *end =
            id == GL_NONE ? NULL : &desired->fabric->ends[id];

        ports[i] = end && (!is_blank || end->sw == sw)
                       ? gl_ports_to(desired->routing,
                                     end->first_row + lid - end->lid)[sw]
                       : GL_NO_PORT;
    }
    gl_want(step, node, GL_ATTR_LFT, 0, block, ports);
}

/* No packet passes through a switch without links, so it needs no stages.  Its
 * top comes first, to be the witness of a reboot. */
bool gl_prime_new_switches(struct gl_step *step)
{
    GL_FOR_EACH_SWITCH (node, step->installed) {
        if (gl_has_live_link(node) ||
            node->facts.lft_top < step->installed->lft_top)
            continue;

        gl_switch_id sw =
            gl_find_switch(step->engine->desired->fabric, node->facts.guid);

        for (unsigned block = 0; sw != GL_NONE && block < node->n_lft_blocks;
             block++)
            if (node->lft_known[block] == GL_UNKNOWN ||
                (node->lft_known[block] == GL_ASSUMED &&
                 block <= step->installed->lft_top / GL_LFT_BLOCK))
                prime_block(step, node, sw, block);
    }
    return false;
}

static bool has_failed_table(const struct gl_installed_node *node,
                             enum gl_attribute attribute)
{
    return gl_has_failed(node->ports, attribute, true) ||
           gl_has_failed(node->ports, attribute, false);
}

static const char *find_lack(const struct gl_engine *engine,
                             const struct gl_installed_node *node,
                             unsigned number, bool is_running)
{
    const struct gl_installed_port *port = &node->ports[number];

    /* One new cable must not take VLs, and so SLs, from a running fabric. */
    if (is_running && port->refuses_vls)
        return "take its VLs";
    if (port->n_missed)
        return "tell its state";
    if (gl_has_failed(port, GL_ATTR_PORT, true))
        return "become active";
    if (has_failed_table(node, GL_ATTR_LFT) ||
        has_failed_table(node, GL_ATTR_LFT_TOP))
        return "confirm its forwarding table";
    if (has_failed_table(node, GL_ATTR_MFT))
        return "confirm its multicast table";

    /* The turns of a link that is half active are live, and change as such. */
    if (!engine->desired->one_layer && !gl_may_carry(port) &&
        !gl_port_has_turns(&engine->cache->lanes, node, number))
        return "confirm the SL2VL tables";
    return node->is_silent || gl_is_given_up(node) ? "answer" : NULL;
}

static bool hold(struct gl_installed *installed, struct gl_installed_port *port,
                 const char *lack)
{
    port->held_for = lack;
    installed->version += lack != NULL;
    installed->fabric_version += lack != NULL;
    return lack;
}

bool gl_hold_unready_links(struct gl_step *step)
{
    bool is_running = false, holds = false;

    GL_FOR_EACH_SWITCH (node, step->installed)
        is_running = is_running || gl_has_live_link(node);
    GL_FOR_EACH_SWITCH (node, step->installed)
        GL_FOR_EACH_CABLE (number, node)
            if (gl_is_new_link(node, number))
                holds |=
                    hold(step->installed, &node->ports[number],
                         find_lack(step->engine, node, number, is_running));
    return holds;
}

/* Takes from the snapshot the entries that lead into idle links.  Returns them
 * as a stage, which activating those links amounts to. */
static struct gl_stage take_entries_into_idle_links(struct gl_present *present)
{
    const struct gl_fabric *fabric = present->fabric;
    size_t n = fabric->n_switches, count = 0;
    struct gl_stage stage = {0};
    bool *is_idle = GL_NEW(&present->memory, fabric->n_channels, bool);

    for (gl_channel_id ch = 0; is_idle && ch < fabric->n_channels; ch++)
        is_idle[ch] =
            !gl_may_carry(&present->nodes[fabric->channels[ch].from]
                               ->ports[fabric->channels[ch].from_port]);
    for (unsigned pass = 0; !present->memory.failed && pass < 2; pass++) {
        for (size_t at = 0; at < n * present->now.n_rows; at++) {
            uint8_t *port = &present->now.ports[at];
            gl_channel_id ch =
                gl_channel_at(fabric, (gl_switch_id)(at % n), *port);

            if (ch == GL_NONE || !is_idle[ch])
                continue;
            count++;
            if (!stage.entries)
                continue;
            stage.entries[stage.n_entries++] = (struct gl_entry){
                (uint32_t)(at / n), (gl_switch_id)(at % n), *port, false};
            *port = GL_NO_PORT;
        }
        if (!stage.entries)
            stage.entries = GL_NEW(&present->memory, count, struct gl_entry);
    }
    return stage;
}

/* With no link live and every table as desired, there is nothing to prove. */
static bool is_cold_start(const struct gl_present *present)
{
    for (gl_switch_id sw = 0; sw < present->fabric->n_switches; sw++)
        if (gl_has_live_link(present->nodes[sw]))
            return false;
    return present->is_like_desired &&
           gl_present_is_at(present, present->engine->desired->routing->ports);
}

/* Lists the blocks that take away what would be unsafe once the links carry
 * data.  Those entries lead nowhere yet, so no route loses by it. */
static bool clear_unsafe_entries(struct gl_step *step,
                                 struct gl_present *present,
                                 struct gl_error *err)
{
    const struct gl_desired *desired = step->engine->desired;

    if (is_cold_start(present))
        return true;

    struct gl_stage stage = take_entries_into_idle_links(present);
    bool is_safe = !stage.n_entries;

    if (present->memory.failed)
        return gl_fail_memory(err, "the update");
    if ((!is_safe && desired->one_layer &&
         !gl_present_proves(present, GL_PROOF_ONE_VL, &stage, &is_safe, err)) ||
        (!is_safe && !gl_present_proves(present, gl_proof_of(desired->routing),
                                        &stage, &is_safe, err)))
        return false;
    for (size_t i = 0; i < stage.n_entries; i++)
        stage.entries[i].port = GL_NO_PORT;
    return is_safe || gl_list_entries(step, present, &stage, false, err);
}

/* A reboot puts all ports back in Initialize and the top at 0.  One after this
 * look makes the activation fail. */
static void call_witness(struct gl_step *step,
                         const struct gl_installed_node *node)
{
    GL_FOR_EACH_CABLE (number, node)
        if (gl_is_active(&node->ports[number])) {
            gl_want(step, node, GL_ATTR_PORT, number, 0, NULL);
            return;
        }
    gl_want(step, node, GL_ATTR_LFT_TOP, 0, 0, NULL);
}

bool gl_rule_out_reboots(struct gl_step *step)
{
    GL_FOR_EACH_SWITCH (node, step->installed)
        if (node->was_read && gl_has_live_link(node))
            call_witness(step, node);
    return !step->batch->count && !step->batch->has_failed;
}

/* Returns whether there is any new link. */
static bool raise_states(struct gl_step *step, enum gl_port_state state)
{
    bool has_any = false;

    GL_FOR_EACH_SWITCH (node, step->installed)
        GL_FOR_EACH_CABLE (number, node) {
            const struct gl_installed_port *port = &node->ports[number];
            bool takes_vls = state == GL_STATE_ARMED && !port->refuses_vls;

            if (!gl_is_new_link(node, number))
                continue;
            has_any = true;
            if (port->facts.state < state)
                set_state(step, node, number, state,
                          takes_vls ? port->facts.planned_vls : 0);
        }
    return has_any;
}

static bool call_witnesses(struct gl_step *step)
{
    bool holds = false;

    GL_FOR_EACH_SWITCH (node, step->installed) {
        size_t count = step->batch->count;

        if (!node->needs_witness)
            continue;
        call_witness(step, node);
        GL_FOR_EACH_CABLE (number, node)
            if (step->batch->count == count && gl_is_new_link(node, number))
                holds |= hold(step->installed, &node->ports[number],
                              "tell its state");
    }
    return holds;
}

/* Such a link counts as carrying data as soon as its other end is armed. */
static bool has_half_active_link(const struct gl_installed *installed)
{
    GL_FOR_EACH_SWITCH (node, installed)
        GL_FOR_EACH_CABLE (number, node) {
            const struct gl_installed_port *port = &node->ports[number];

            if (gl_is_new_link(node, number) && !gl_may_carry(port) &&
                (port->facts.state == GL_STATE_ACTIVE || port->may_be_active))
                return true;
        }
    return false;
}

static bool make_new_links_safe(struct gl_step *step)
{
    struct gl_engine *engine = step->engine;
    struct gl_present present;
    bool ok = gl_present_open(&present, engine, GL_LINKS_ONCE_ACTIVE,
                              &engine->attempt.error) &&
              clear_unsafe_entries(step, &present, &engine->attempt.error);

    gl_present_close(&present);
    return ok;
}

bool gl_activate_links(struct gl_step *step)
{
    struct gl_engine *engine = step->engine;

    if (has_half_active_link(step->installed) && !make_new_links_safe(step))
        return gl_give_up(engine);
    if (step->batch->count || !raise_states(step, GL_STATE_ARMED) ||
        step->batch->count)
        return false;
    if (call_witnesses(step) || step->batch->count)
        return true;
    GL_FOR_EACH_SWITCH (node, step->installed)
        node->is_newcomer = !gl_has_live_link(node);
    if (!gl_may_activate_for_mend(engine) && !make_new_links_safe(step))
        return gl_give_up(engine);
    if (!step->batch->count)
        raise_states(step, GL_STATE_ACTIVE);
    return false;
}

/* What cannot be managed may still forward, so it is cut off, as OpenSM would.
 */
bool gl_fence(struct gl_step *step)
{
    GL_FOR_EACH_SWITCH (node, step->installed)
        for (unsigned number = 1; number <= node->facts.n_ports; number++) {
            const struct gl_installed_port *port = &node->ports[number];

            if (gl_is_unexplained(port)
                    ? port->n_missed >= GL_MISSES_TO_GIVE_UP &&
                          port->facts.state != GL_STATE_UNKNOWN
                    : gl_carries_between_switches(node, number) &&
                          (gl_is_given_up(node) || gl_is_given_up(port->peer)))
                set_state(step, node, number, GL_STATE_DOWN, 0);
        }
    return false;
}

/* Then its packets add no dependency to those of the switch's own. */
static bool turns_like_port0(const struct gl_installed_node *node,
                             unsigned number)
{
    GL_FOR_EACH_CABLE (out, node) {
        size_t own = gl_turn_at(node, 0, out),
               turn = gl_turn_at(node, number, out);

        if (gl_carries_between_switches(node, out) && gl_maps_sls(node, out) &&
            (!node->sl2vl || node->sl2vl_known[own] != GL_CONFIRMED ||
             node->sl2vl_known[turn] != GL_CONFIRMED ||
             node->sl2vl[turn] != node->sl2vl[own]))
            return false;
    }
    return true;
}

static bool has_its_turns(const struct gl_engine *engine,
                          const struct gl_installed_node *node, unsigned number)
{
    return engine->attempt.phase == GL_PHASE_DONE &&
           (engine->desired->one_layer ||
            gl_port_has_turns(&engine->cache->lanes, node, number));
}

static bool needs_no_vls(struct gl_engine *engine)
{
    const struct gl_cache *cache = engine->cache;
    struct gl_present present = {0};
    struct gl_error ignored;
    bool is_safe = false;

    GL_FOR_EACH_SWITCH (node, &engine->installed)
        if (node->blocks_proof || !node->n_lft_blocks)
            return false;
    if (cache->one_vl_known_at == engine->installed.routes_version)
        return cache->is_safe_on_one_vl;
    if (gl_present_open(&present, engine, GL_LINKS_THAT_CARRY, &ignored))
        gl_is_safe_on_one_vl(&present, &is_safe, &ignored);
    gl_present_close(&present);
    return is_safe;
}

bool gl_engine_releases(struct gl_engine *engine, uint64_t guid,
                        unsigned number)
{
    const struct gl_installed_node *node =
        gl_find_node(&engine->installed, guid);

    if (!node || number > node->facts.n_ports)
        return false;

    const struct gl_installed_port *port = &node->ports[number];

    if (!port->peer || port->n_missed || gl_far_end(port)->n_missed)
        return !port->peer && !gl_is_unexplained(port) &&
               !engine->attempt.is_interrupted;
    if (gl_is_active(port) || gl_is_switch(port->peer))
        return gl_is_active(port);
    return !engine->attempt.is_interrupted &&
           (has_its_turns(engine, node, number) ||
            turns_like_port0(node, number) || needs_no_vls(engine));
}
