#include "mended.h"

#include "base/util.h"

static bool delivers(const struct gl_installed_node *node, unsigned lid)
{
    unsigned number = node->lft[lid];

    if (number > node->facts.n_ports ||
        (number &&
         (!node->ports[number].peer || gl_joins_switches(node, number))))
        return false;

    const struct gl_installed_port *owner =
        number ? gl_far_end(&node->ports[number]) : node->ports;

    return lid - owner->facts.lid < owner->facts.n_lids;
}

/* What the fabric lacks has no entries, but for last hops, which add to no
 * dependency. */
static bool holds_routing(const struct gl_installed_node *node,
                          const struct gl_fabric *fabric,
                          const struct gl_routing *routing)
{
    gl_switch_id sw = gl_find_switch(fabric, node->facts.guid);
    size_t n_lids = (size_t)node->n_lft_blocks * GL_LFT_BLOCK;
    bool is_same = n_lids > fabric->max_lid;

    for (uint32_t block = 0; block < node->n_lft_blocks; block++)
        is_same &= node->lft_known[block] == GL_CONFIRMED ||
                   node->lft_known[block] == GL_ASSUMED;
    for (unsigned lid = 1; is_same && lid < n_lids; lid++) {
        gl_end_id id = sw == GL_NONE ? GL_NONE : gl_end_of_lid(fabric, lid);
        const struct gl_end *end = id == GL_NONE ? NULL : &fabric->ends[id];

        is_same =
            node->lft[lid] ==
                (end ? gl_ports_to(routing, end->first_row + lid - end->lid)[sw]
                     : GL_NO_PORT) ||
            (sw == GL_NONE && delivers(node, lid));
    }
    return is_same;
}

static void compare_tables(struct gl_engine *engine,
                           const struct gl_fabric *fabric,
                           struct gl_routing *routing)
{
    struct gl_routing *last = engine->cache->compared;

    GL_FOR_EACH_SWITCH (node, &engine->installed)
        if (last != routing || !node->has_compared_lft)
            node->has_compared_lft = holds_routing(node, fabric, routing);
    engine->cache->compared = gl_routing_hold(routing);
    gl_routing_free(last);
}

void gl_prepare_for_mend(struct gl_engine *engine)
{
    struct gl_desired *desired = engine->desired;
    struct gl_error err;

    if (desired && !gl_desired_keep_state(desired, &err))
        gl_warn(&engine->notes,
                "%s; until the next sweep, a fault takes longer to mend",
                err.message);
    if (desired && desired->state)
        compare_tables(engine, desired->fabric, desired->routing);
}

bool gl_starts_blank(const struct gl_desired *desired, uint64_t guid)
{
    return desired->staging.start &&
           gl_find_switch(desired->staging.start->fabric, guid) == GL_NONE;
}

static bool tables_are_at_start(struct gl_engine *engine)
{
    const struct gl_staging *staging = &engine->desired->staging;
    bool are_there = staging->start && !engine->installed.n_unanswered;

    if (are_there)
        compare_tables(engine, staging->start->fabric, staging->start_routing);
    GL_FOR_EACH_SWITCH (node, &engine->installed)
        are_there &= node->has_compared_lft;
    return are_there;
}

static gl_channel_id channel_of(const struct gl_fabric *fabric, gl_switch_id sw,
                                unsigned number)
{
    return sw == GL_NONE ? GL_NONE : gl_channel_at(fabric, sw, number);
}

bool gl_may_activate_for_mend(struct gl_engine *engine)
{
    if (!tables_are_at_start(engine))
        return false;

    const struct gl_fabric *start = engine->desired->staging.start->fabric;

    GL_FOR_EACH_SWITCH (node, &engine->installed) {
        gl_switch_id sw = gl_find_switch(start, node->facts.guid);

        GL_FOR_EACH_CABLE (number, node)
            if (gl_is_new_link(node, number) &&
                channel_of(start, sw, number) != GL_NONE)
                return false;
    }
    return true;
}

/* The mend knows of just the links that are routed, and of multicast on just
 * those of the tree that it starts from. */
static bool has_links_of_mend(const struct gl_desired *desired,
                              const struct gl_installed_node *node,
                              gl_switch_id sw)
{
    const struct gl_staging *staging = &desired->staging;
    const struct gl_fabric *start = staging->start->fabric;
    gl_switch_id was = gl_find_switch(start, node->facts.guid);

    for (unsigned number = 1; number <= node->facts.n_ports; number++) {
        bool carries = gl_has_link(node, number, GL_LINKS_THAT_CARRY);

        if (carries != (gl_channel_at(desired->fabric, sw, number) != GL_NONE))
            return false;
        if (!carries || !(gl_forwards_groups(node, number) ||
                          gl_is_open_to_groups(node, number)))
            continue;

        gl_channel_id ch = channel_of(start, was, number);

        if (ch == GL_NONE || !gl_is_in_tree(start, staging->start_routing, ch))
            return false;
    }
    return true;
}

/* Both have their switches in the order of their GUIDs. */
static bool fabric_is_as_mended(const struct gl_engine *engine)
{
    const struct gl_desired *desired = engine->desired;
    gl_switch_id sw = 0;

    GL_FOR_EACH_SWITCH (node, &engine->installed) {
        if (sw == desired->fabric->n_switches ||
            desired->fabric->switches[sw].guid != node->facts.guid ||
            gl_takes_no_block(&engine->installed, node) ||
            gl_has_failed(node->ports, GL_ATTR_MFT, true) ||
            !has_links_of_mend(desired, node, sw))
            return false;
        sw++;
    }
    return sw == desired->fabric->n_switches &&
           (desired->one_layer ||
            !gl_find_wrong_turns(engine, &engine->cache->lanes, NULL));
}

/* Of the present, only what it takes to list entries.  The rows of the LIDs
 * that have gone follow the fabric's own. */
static bool number_rows(struct gl_present *present, struct gl_engine *engine)
{
    const struct gl_fabric *start = engine->desired->staging.start->fabric;
    struct gl_fabric *fabric = engine->desired->request->fabric;
    unsigned top = GL_MAX(start->max_lid, fabric->max_lid);
    gl_switch_id sw = 0;

    *present = (struct gl_present){
        .engine = engine,
        .fabric = fabric,
        .borrows_fabric = true,
        .now.n_rows = fabric->n_rows,
        .n_lids = GL_ROUND_UP(top + (size_t)1, GL_LFT_BLOCK)};
    present->nodes = GL_NEW(&present->memory, fabric->n_switches,
                            struct gl_installed_node *);
    present->lid_of_row = GL_NEW(&present->memory, present->n_lids, uint16_t);
    if (present->memory.failed)
        return false;
    GL_FOR_EACH_SWITCH (node, &engine->installed)
        present->nodes[sw++] = node;
    for (unsigned lid = 1; lid <= top; lid++) {
        gl_end_id id = gl_end_of_lid(fabric, lid);

        if (id != GL_NONE)
            present->lid_of_row[fabric->ends[id].first_row + lid -
                                fabric->ends[id].lid] = (uint16_t)lid;
        else if (gl_end_of_lid(start, lid) != GL_NONE)
            present->lid_of_row[present->now.n_rows++] = (uint16_t)lid;
    }
    return true;
}

/* Taking away entries that lead to no LID is safe in any order. */
static struct gl_stage clear_gone_lids(struct gl_present *present)
{
    const struct gl_fabric *fabric = present->fabric;
    struct gl_stage stage = {
        .entries = GL_NEW(&present->memory,
                          (size_t)(present->now.n_rows - fabric->n_rows) *
                              fabric->n_switches,
                          struct gl_entry)};

    for (uint32_t row = fabric->n_rows;
         stage.entries && row < present->now.n_rows; row++)
        for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++)
            stage.entries[stage.n_entries++] =
                (struct gl_entry){row, sw, GL_NO_PORT, false};
    return stage;
}

bool gl_follow_mend(struct gl_engine *engine, struct gl_journey *journey,
                    struct gl_error *err)
{
    const struct gl_staging *staging = &engine->desired->staging;

    if (!tables_are_at_start(engine) || !fabric_is_as_mended(engine))
        return true;

    bool ok = number_rows(&journey->present, engine);
    struct gl_stage last =
        ok ? clear_gone_lids(&journey->present) : (struct gl_stage){0};

    if (journey->present.memory.failed)
        return gl_fail_memory(err, "the update");
    journey->leg = (struct gl_leg){
        gl_migration_of(staging->stages, staging->n_stages, &last, err),
        .proof = GL_PROOF_ANY_SL};
    return journey->leg.migration != NULL;
}
