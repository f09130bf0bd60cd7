#include "present.h"

#include <string.h>

#include "base/util.h"
#include "engine/migration.h"

static bool is_routable(const struct gl_installed_node *node, unsigned number)
{
    const struct gl_installed_port *port = &node->ports[number];

    return !gl_is_given_up(node) && !port->facts.is_unhealthy &&
           !port->held_for && port->n_missed < GL_MISSES_TO_GIVE_UP;
}

bool gl_has_link(const struct gl_installed_node *node, unsigned number,
                 enum gl_links links)
{
    const struct gl_installed_port *port = &node->ports[number];

    if (!gl_joins_switches(node, number) || port->peer == node)
        return false;
    if (links == GL_LINKS_TO_ROUTE)
        return is_routable(node, number) &&
               is_routable(port->peer, port->facts.peer_port);
    return gl_may_carry(port) ||
           (links == GL_LINKS_ONCE_ACTIVE && gl_is_new_link(node, number));
}

static void add_switch(struct gl_fabric_spec *spec,
                       const struct gl_installed_node *node,
                       enum gl_links links)
{
    const struct gl_port_facts *own = &node->ports->facts;
    uint64_t guid = node->facts.guid;

    spec->switches[spec->n_switches++] =
        (struct gl_switch_spec){guid, node->facts.n_ports};
    if (own->n_lids)
        spec->ends[spec->n_ends++] =
            (struct gl_end_spec){own->guid,   guid, own->lid,
                                 own->n_lids, 0,    node->facts.is_aggregator};
    for (unsigned number = 1; number <= node->facts.n_ports; number++) {
        const struct gl_installed_port *port = &node->ports[number];
        const struct gl_last_host *host = &port->host;

        if (host->n_lids)
            spec->ends[spec->n_ends++] =
                (struct gl_end_spec){host->guid,      guid,
                                     host->lid,       host->n_lids,
                                     (uint8_t)number, host->is_aggregator};
        else if (guid < port->facts.peer && gl_has_link(node, number, links))
            spec->links[spec->n_links++] = (struct gl_link_spec){
                {guid, port->facts.peer},
                {(uint8_t)number, port->facts.peer_port},
                /* One end may not tell of FDR10. */
                GL_MAX(port->facts.rate, gl_far_end(port)->facts.rate)};
    }
}

struct gl_fabric *gl_installed_fabric(const struct gl_installed *installed,
                                      enum gl_links links, struct gl_error *err)
{
    struct gl_arena scratch = {0};
    struct gl_fabric *fabric = NULL;
    size_t n_ports = 0, n_switches = 0;

    GL_FOR_EACH_SWITCH (node, installed) {
        n_ports += node->facts.n_ports + 1U;
        n_switches++;
    }

    struct gl_fabric_spec spec = {
        .switches =
            gl_arena_reserve(&scratch, n_switches, sizeof(*spec.switches)),
        .links = gl_arena_reserve(&scratch, n_ports, sizeof(*spec.links)),
        .ends = gl_arena_reserve(&scratch, n_ports, sizeof(*spec.ends))};

    if (scratch.failed) {
        gl_fail_memory(err, "the fabric");
    } else {
        GL_FOR_EACH_SWITCH (node, installed)
            if (links != GL_LINKS_TO_ROUTE || node->is_seen ||
                !gl_is_given_up(node))
                add_switch(&spec, node, links);
        fabric = gl_fabric_create(&spec, err);
    }
    gl_arena_release(&scratch);
    return fabric;
}

static bool lack_memory(struct gl_error *err)
{
    return gl_fail_memory(err, "the update");
}

static size_t count_lids(const struct gl_installed_node *node)
{
    return (size_t)node->n_lft_blocks * GL_LFT_BLOCK;
}

/* After the fabric's own come the LIDs that some switch still has a port for.
 */
static void number_rows(struct gl_present *present, uint8_t *common)
{
    const struct gl_installed *installed = &present->engine->installed;
    const struct gl_fabric *fabric = present->fabric;

    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++) {
        const uint8_t *lft = present->nodes[sw]->lft;

        for (size_t lid = 0, end = count_lids(present->nodes[sw]); lid < end;
             lid++)
            common[lid] &= lft[lid];
    }
    for (size_t i = 0; i < installed->n_unanswered; i++)
        for (unsigned at = 0; at < GL_LFT_BLOCK; at++)
            common[installed->unanswered[i].number * GL_LFT_BLOCK + at] &=
                installed->unanswered[i].ports[at];
    present->now.n_rows = fabric->n_rows;
    for (unsigned lid = 1; lid < present->n_lids; lid++) {
        gl_end_id owner = gl_end_of_lid(fabric, lid);
        uint32_t *row = &present->row_of_lid[lid];

        if (owner != GL_NONE)
            *row =
                fabric->ends[owner].first_row + lid - fabric->ends[owner].lid;
        else if (common[lid] != GL_NO_PORT)
            *row = present->now.n_rows++;
        if (*row != GL_NONE)
            present->lid_of_row[*row] = (uint16_t)lid;
    }
}

/* Tables are by switch and rows by LID.  A tile of switches stays in the first
 * cache while it is turned. */
static void fill_rows(const struct gl_present *present)
{
    enum { TILE = 64 };
    size_t n = present->fabric->n_switches;

    for (size_t first = 0; first < n; first += TILE)
        for (size_t lid = 1; lid < present->n_lids; lid++) {
            uint32_t number = present->row_of_lid[lid];

            for (size_t sw = first;
                 number != GL_NONE && sw < GL_MIN(first + TILE, n); sw++)
                gl_snapshot_row(&present->now, number)[sw] =
                    lid < count_lids(present->nodes[sw])
                        ? present->nodes[sw]->lft[lid]
                        : GL_NO_PORT;
        }
}

bool gl_takes_no_block(const struct gl_installed *installed,
                       const struct gl_installed_node *node)
{
    return !node->is_seen || node->is_silent || gl_is_given_up(node) ||
           gl_has_failed(node->ports, GL_ATTR_LFT, true) ||
           gl_has_failed(node->ports, GL_ATTR_LFT, false) ||
           node->facts.lft_top < installed->lft_top;
}

/* What a switch without links holds concerns no other, and must not keep them
 * from their goal. */
static void pretend_desired(struct gl_present *present, gl_switch_id sw)
{
    const struct gl_routing *routing = present->engine->desired->routing;

    for (uint32_t row = 0; row < present->now.n_rows; row++)
        gl_snapshot_row(&present->now, row)[sw] =
            row < present->fabric->n_rows ? gl_ports_to(routing, row)[sw]
                                          : GL_NO_PORT;
}

static bool freeze(struct gl_present *present)
{
    const struct gl_installed *installed = &present->engine->installed;
    const struct gl_fabric *fabric = present->fabric;
    struct gl_entry *unsure =
        GL_NEW(&present->memory, installed->n_unanswered * GL_LFT_BLOCK,
               struct gl_entry);

    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++) {
        if (!gl_takes_no_block(installed, present->nodes[sw]))
            continue;
        if (present->is_like_desired &&
            fabric->first_out[sw] == fabric->first_out[sw + 1])
            pretend_desired(present, sw);
        else
            present->is_hampered = present->frozen[sw] = true;
    }
    present->now.unsure = unsure;
    for (size_t i = 0; unsure && i < installed->n_unanswered * GL_LFT_BLOCK;
         i++) {
        const struct gl_unanswered_block *open =
            &installed->unanswered[i / GL_LFT_BLOCK];
        gl_switch_id sw = gl_find_switch(fabric, open->guid);
        uint32_t row = present->row_of_lid[(size_t)open->number * GL_LFT_BLOCK +
                                           i % GL_LFT_BLOCK];
        uint8_t sent = open->ports[i % GL_LFT_BLOCK];

        if (row != GL_NONE && present->frozen[sw] &&
            sent != gl_snapshot_row(&present->now, row)[sw])
            unsure[present->now.n_unsure++] =
                (struct gl_entry){row, sw, sent, false};
    }
    return unsure;
}

static void find_multicast(struct gl_present *present, bool *multicast)
{
    for (gl_channel_id ch = 0; ch < present->fabric->n_channels; ch++) {
        const struct gl_channel *link = &present->fabric->channels[ch];
        const struct gl_installed_node *node = present->nodes[link->from];
        bool forwards = gl_forwards_groups(node, link->from_port);

        multicast[ch] = forwards || gl_is_open_to_groups(node, link->from_port);
        present->stray[ch] =
            forwards && (!node->is_seen || node->is_silent ||
                         gl_has_failed(node->ports, GL_ATTR_MFT, true));
        present->is_hampered |= present->stray[ch];
    }
    present->now.multicast = multicast;
}

static bool has_same_rows(const struct gl_fabric *a, const struct gl_fabric *b)
{
    bool same = a->n_switches == b->n_switches && a->n_ends == b->n_ends;

    for (gl_switch_id sw = 0; same && sw < a->n_switches; sw++)
        same = a->switches[sw].guid == b->switches[sw].guid;
    for (gl_end_id id = 0; same && id < a->n_ends; id++)
        same = a->ends[id].lid == b->ends[id].lid &&
               a->ends[id].n_lids == b->ends[id].n_lids;
    return same;
}

bool gl_present_open(struct gl_present *present, struct gl_engine *engine,
                     enum gl_links links, struct gl_error *err)
{
    struct gl_fabric *fabric =
        gl_installed_fabric(&engine->installed, links, err);
    struct gl_arena *memory = &present->memory;

    *present = (struct gl_present){.engine = engine,
                                   .links = links,
                                   .fabric = fabric,
                                   .now.fabric = fabric};
    if (!fabric)
        return false;
    present->is_like_desired = has_same_rows(fabric, engine->desired->fabric);
    present->nodes =
        GL_NEW(memory, fabric->n_switches, struct gl_installed_node *);
    if (!present->nodes)
        return lack_memory(err);
    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++) {
        present->nodes[sw] =
            gl_find_node(&engine->installed, fabric->switches[sw].guid);
        present->n_lids =
            GL_MAX(present->n_lids, count_lids(present->nodes[sw]));
    }
    present->frozen = GL_NEW(memory, fabric->n_switches, bool);
    present->stray = GL_NEW(memory, fabric->n_channels, bool);
    present->lid_of_row = GL_NEW(memory, present->n_lids, uint16_t);
    present->row_of_lid = GL_NEW_UNSET(memory, present->n_lids, uint32_t);

    bool *multicast = GL_NEW(memory, fabric->n_channels, bool);
    uint8_t *common = GL_NEW_UNSET(memory, present->n_lids, uint8_t);

    if (memory->failed)
        return lack_memory(err);
    number_rows(present, common);
    present->now.ports =
        gl_arena_reserve(memory, present->now.n_rows, fabric->n_switches);
    if (memory->failed)
        return lack_memory(err);
    fill_rows(present);
    find_multicast(present, multicast);
    return freeze(present) || lack_memory(err);
}

void gl_present_close(struct gl_present *present)
{
    if (!present->borrows_fabric)
        gl_fabric_free(present->fabric);
    gl_arena_release(&present->memory);
    present->fabric = NULL;
}

/* GL_NONE if the desired fabric lacks it. */
static gl_switch_id as_desired(const struct gl_present *present,
                               gl_switch_id sw)
{
    return present->is_like_desired
               ? sw
               : gl_find_switch(present->engine->desired->fabric,
                                present->fabric->switches[sw].guid);
}

const uint8_t *gl_present_goal(struct gl_present *present,
                               const struct gl_routing *routing,
                               struct gl_error *err)
{
    const struct gl_fabric *routed = present->engine->desired->fabric;
    size_t n = present->fabric->n_switches, n_rows = present->fabric->n_rows;

    if (present->is_like_desired)
        return routing->ports;

    uint8_t *goal = GL_COPY(&present->memory, n * n_rows, present->now.ports);

    for (gl_switch_id sw = 0; goal && sw < n; sw++) {
        gl_switch_id own = as_desired(present, sw);

        for (size_t row = 0; own != GL_NONE && row < n_rows; row++) {
            unsigned lid = present->lid_of_row[row];
            gl_end_id id = gl_end_of_lid(routed, lid);

            goal[row * n + sw] =
                id == GL_NONE
                    ? GL_NO_PORT
                    : gl_ports_to(routing, routed->ends[id].first_row + lid -
                                               routed->ends[id].lid)[own];
        }
    }
    if (!goal)
        lack_memory(err);
    return goal;
}

bool *gl_present_tree(struct gl_present *present,
                      const struct gl_routing *routing, struct gl_error *err)
{
    const struct gl_fabric *fabric = present->fabric;
    const struct gl_fabric *routed = present->engine->desired->fabric;
    bool *tree = GL_COPY(&present->memory, fabric->n_channels, present->stray);

    for (gl_channel_id ch = 0; tree && ch < fabric->n_channels; ch++)
        tree[ch] |= present->stray[fabric->channels[ch].reverse];
    for (gl_switch_id sw = 0; tree && sw < fabric->n_switches; sw++) {
        gl_switch_id own = as_desired(present, sw);
        gl_channel_id up =
            own == GL_NONE ? GL_NONE : routing->multicast_parent[own];

        if (up != GL_NONE)
            up = gl_channel_at(fabric, sw, routed->channels[up].from_port);
        if (up != GL_NONE)
            tree[up] = tree[fabric->channels[up].reverse] = true;
    }
    if (!tree)
        lack_memory(err);
    return tree;
}

bool gl_present_is_at(const struct gl_present *present, const uint8_t *goal)
{
    const struct gl_snapshot *now = &present->now;
    size_t n = now->fabric->n_switches, owned = n * now->fabric->n_rows;

    for (size_t at = owned; at < n * now->n_rows; at++)
        if (now->ports[at] != GL_NO_PORT)
            return false;
    return !now->n_unsure && memcmp(now->ports, goal, owned) == 0;
}

/* A host that is not active yet becomes so only once its turns are like those
 * of port 0, so those stand for all that carry nothing. */
static bool copy_turns_onto(struct gl_present *present,
                            const struct gl_channel *link)
{
    const struct gl_installed_node *node = present->nodes[link->from];

    for (unsigned in = 0; in <= node->facts.n_ports; in++) {
        size_t turn = gl_turn_at(node, in, link->from_port);
        gl_sl2vl *table = &present->sl2vl[gl_port_pair(
            present->fabric, link->from, in, link->from_port)];
        bool carries = in != link->from_port &&
                       (in == 0 || gl_may_carry(&node->ports[in]) ||
                        gl_has_link(node, in, present->links));

        if (!gl_maps_sls(node, 0))
            *table = 0;
        else if (carries && node->sl2vl_known[turn] != GL_CONFIRMED)
            return false;
        else
            *table =
                node->sl2vl[carries ? turn
                                    : gl_turn_at(node, 0, link->from_port)];
    }
    return true;
}

static const uint8_t *find_pair_sls(struct gl_present *present)
{
    const struct gl_engine *engine = present->engine;
    const struct gl_history *history = engine->history;
    size_t n = present->fabric->n_switches;

    if (present->is_like_desired)
        return engine->desired->routing->sls;

    uint8_t *sls = GL_NEW(&present->memory, n * n, uint8_t);

    for (size_t pair = 0; sls && pair < n * n; pair++) {
        gl_switch_id a = (gl_switch_id)(pair / n), b = (gl_switch_id)(pair % n);
        uint32_t first = as_desired(present, a),
                 second = as_desired(present, b);

        if (first != GL_NONE && second != GL_NONE) {
            sls[pair] = gl_pair_sl(engine->desired->routing, first, second);
        } else if (history) {
            first = gl_history_find(history, present->fabric->switches[a].guid);
            second =
                gl_history_find(history, present->fabric->switches[b].guid);
            if (first != GL_NONE && second != GL_NONE)
                sls[pair] =
                    history->sls[(size_t)first * history->n_switches + second];
            sls[pair] %= GL_N_SLS;
        }
    }
    return sls;
}

bool gl_present_assume(struct gl_present *present, enum gl_proof proof,
                       bool *is_known, struct gl_error *err)
{
    const struct gl_engine *engine = present->engine;
    const struct gl_routing *routing = engine->desired->routing;
    struct gl_snapshot *now = &present->now;
    bool needs_turns = proof == GL_PROOF_ANY_SL || proof == GL_PROOF_SAS_SLS;

    *is_known = true;
    if (needs_turns && !present->sl2vl) {
        present->sl2vl =
            GL_NEW(&present->memory, present->fabric->n_port_pairs, gl_sl2vl);
        for (gl_channel_id ch = 0;
             present->sl2vl && ch < present->fabric->n_channels; ch++)
            if (!copy_turns_onto(present, &present->fabric->channels[ch])) {
                present->sl2vl = NULL;
                *is_known = false;
            }
    }
    now->sl2vl = needs_turns ? present->sl2vl : NULL;
    now->pair_sls = proof == GL_PROOF_SAS_SLS ? find_pair_sls(present) : NULL;
    now->n_classes = routing->n_classes;
    now->multicast_sls =
        now->pair_sls ? engine->settings.multicast_sls & routing->multicast_sls
                      : UINT16_MAX;
    return !present->memory.failed || lack_memory(err);
}

bool gl_present_proves(struct gl_present *present, enum gl_proof proof,
                       const struct gl_stage *stage, bool *is_safe,
                       struct gl_error *err)
{
    return gl_present_assume(present, proof, is_safe, err) &&
           (!*is_safe ||
            gl_is_safe_stage(
                &present->now, stage ? stage : &(struct gl_stage){0},
                present->engine->desired->options.threads, is_safe, err));
}

bool gl_is_safe_on_one_vl(struct gl_present *present, bool *is_safe,
                          struct gl_error *err)
{
    struct gl_cache *cache = present->engine->cache;
    uint64_t version = present->engine->installed.routes_version;

    if (cache->one_vl_known_at != version &&
        !gl_present_proves(present, GL_PROOF_ONE_VL, NULL,
                           &cache->is_safe_on_one_vl, err))
        return false;
    cache->one_vl_known_at = version;
    *is_safe = cache->is_safe_on_one_vl;
    return true;
}

bool gl_list_entries(struct gl_step *step, const struct gl_present *present,
                     const struct gl_stage *stage, bool only_mending,
                     struct gl_error *err)
{
    size_t n_blocks = present->n_lids / GL_LFT_BLOCK;
    struct gl_arena scratch = {0};

    /* By switch and block: one more than its place in the batch. */
    uint32_t *places =
        GL_NEW(&scratch, present->fabric->n_switches * n_blocks, uint32_t);

    for (size_t i = 0; places && i < 2 * stage->n_entries; i++) {
        const struct gl_entry *entry =
            &stage->entries[i < stage->n_entries ? i : i - stage->n_entries];
        const struct gl_installed_node *node = present->nodes[entry->sw];
        unsigned lid = present->lid_of_row[entry->row],
                 block = lid / GL_LFT_BLOCK;
        uint32_t *place = &places[entry->sw * n_blocks + block];

        if (i >= stage->n_entries && *place)
            step->batch->smps[*place - 1].data.lft[lid % GL_LFT_BLOCK] =
                entry->port;
        else if (i < stage->n_entries && !*place && lid < count_lids(node) &&
                 node->lft[lid] != entry->port &&
                 (entry->mends || !only_mending) &&
                 gl_want(step, node, GL_ATTR_LFT, 0, block,
                         node->lft + (size_t)block * GL_LFT_BLOCK))
            *place = (uint32_t)step->batch->count;
    }
    gl_arena_release(&scratch);
    return places || lack_memory(err);
}

bool gl_require_turns(struct gl_step *step)
{
    step->phase = GL_PHASE_READ_BACK;
    gl_read_live_turns(step);
    if (step->batch->count || step->batch->has_failed)
        return false;
    GL_FOR_EACH_SWITCH (node, step->installed)
        GL_FOR_EACH_CABLE (out, node)
            for (unsigned in = 0; in <= node->facts.n_ports; in++)
                node->blocks_proof |=
                    gl_is_live_turn(node, in, out) && gl_maps_sls(node, out) &&
                    node->sl2vl_known[gl_turn_at(node, in, out)] !=
                        GL_CONFIRMED;
    return true;
}
