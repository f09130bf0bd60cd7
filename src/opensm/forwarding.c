#include "forwarding.h"

#include "base/util.h"
#include "courier.h"
#include "report.h"

enum { BLOCK = IB_SMP_DATA_SIZE };

static bool is_unknown(const uint8_t *block)
{
    static const uint8_t zeros[BLOCK];

    return memcmp(block, zeros, BLOCK) == 0;
}

static uint32_t count_blocks(const osm_switch_t *sw)
{
    return sw->max_lid_ho / BLOCK + 1U;
}

static uint8_t *block_in(uint8_t *table, uint32_t number)
{
    return table + (size_t)number * BLOCK;
}

static void drop_open_blocks(struct gl_engine *engine, uint64_t guid)
{
    size_t kept = 0;

    for (size_t i = 0; i < engine->n_open_blocks; i++)
        if (engine->open_blocks[i].guid != guid)
            engine->open_blocks[kept++] = engine->open_blocks[i];
    engine->n_open_blocks = kept;
}

void gl_restrain_opensm(struct gl_engine *engine)
{
    osm_subn_t *subn = &engine->osm->subn;

    GL_FOR_EACH_IN_MAP (osm_switch_t, sw, &subn->sw_guid_tbl) {
        if (gl_is_stranger(subn, sw) || !gl_is_in_service(sw->p_node)) {
            memset(sw->lft, 0, sw->lft_size);
            drop_open_blocks(engine, gl_node_guid(sw->p_node));
        }
        memcpy(sw->new_lft, sw->lft, sw->lft_size);
        sw->need_update = 0;
    }
    engine->opensm_need_update |= subn->need_update;
    subn->need_update = 0;
}

void gl_release_opensm(struct gl_engine *engine)
{
    engine->osm->subn.need_update |= engine->opensm_need_update;
    engine->opensm_need_update = 0;
}

static uint8_t *copy_of(const struct gl_parcel *parcel)
{
    return block_in(parcel->port->p_node->sw->lft, parcel->modifier);
}

static void spoil_block(const struct gl_parcel *parcel)
{
    memset(copy_of(parcel), 0, BLOCK);
}

static bool holds_block(const struct gl_parcel *parcel, const void *payload)
{
    return payload ? memcmp(copy_of(parcel), payload, BLOCK) == 0
                   : !is_unknown(copy_of(parcel));
}

static const struct gl_mail get_block = {IB_MAD_ATTR_LIN_FWD_TBL, 0, NULL,
                                         holds_block};
static const struct gl_mail set_block = {IB_MAD_ATTR_LIN_FWD_TBL, BLOCK,
                                         spoil_block, holds_block};

static void post(struct gl_courier *courier, const osm_switch_t *sw,
                 uint32_t number, const uint8_t *ports)
{
    gl_courier_add(courier, osm_node_get_physp_ptr(sw->p_node, 0), number,
                   ports);
}

/* Makes the two tables equal again, and notes what was left unanswered. */
static void take_answer(struct gl_engine *engine,
                        const struct gl_courier *courier, size_t index)
{
    const struct gl_parcel *parcel = &courier->parcels[index];
    const osm_node_t *node = parcel->port->p_node;
    uint8_t *confirmed = block_in(node->sw->new_lft, parcel->modifier);

    if (parcel->arrived) {
        memcpy(confirmed, copy_of(parcel), BLOCK);
        return;
    }
    memcpy(copy_of(parcel), confirmed, BLOCK);
    if (courier->mail == &set_block) {
        struct gl_open_block *open =
            &engine->open_blocks[engine->n_open_blocks++];

        *open =
            (struct gl_open_block){gl_node_guid(node), parcel->modifier, {0}};
        memcpy(open->ports, gl_payload_of(courier, index), BLOCK);
    }
}

static bool resize_open_blocks(struct gl_engine *engine, size_t count)
{
    struct gl_open_block *resized =
        count ? realloc(engine->open_blocks, count * sizeof(*resized)) : NULL;

    if (!count)
        free(engine->open_blocks);
    if (resized || !count)
        engine->open_blocks = resized;
    return resized || !count;
}

/* The room to note failures is there before anything is sent. */
static bool deliver(struct gl_engine *engine, struct gl_courier *courier,
                    bool repeats, struct gl_error *err)
{
    bool ok = resize_open_blocks(engine, engine->n_open_blocks + courier->count)
                  ? gl_courier_deliver(courier,
                                       &engine->attempt.packets.forwarding, err)
                  : gl_fail_memory(err, "management packets");

    if (ok && repeats)
        engine->n_open_blocks = 0;
    cl_plock_excl_acquire(&engine->osm->lock);
    for (size_t i = 0; ok && i < courier->count; i++)
        take_answer(engine, courier, i);
    cl_plock_release(&engine->osm->lock);
    if (!engine->n_open_blocks)
        resize_open_blocks(engine, 0);
    gl_courier_empty(courier);
    return ok;
}

/* Each is part of a stage that was safe, and nothing has relied on it since. */
static bool repeat_open_blocks(struct gl_engine *engine, struct gl_error *err)
{
    struct gl_courier courier = {.osm = engine->osm, .mail = &set_block};

    for (size_t i = 0; i < engine->n_open_blocks; i++) {
        const struct gl_open_block *open = &engine->open_blocks[i];
        const osm_switch_t *sw =
            osm_get_switch_by_guid(&engine->osm->subn, cl_hton64(open->guid));

        if (sw)
            post(&courier, sw, open->number, open->ports);
    }
    return deliver(engine, &courier, true, err);
}

static bool has_top(const osm_switch_t *sw)
{
    return cl_ntoh16(sw->switch_info.lin_top) >= sw->max_lid_ho;
}

static bool holds_top(const struct gl_parcel *parcel, const void *payload)
{
    (void)payload;
    return has_top(parcel->port->p_node->sw);
}

/* OpenSM sends LinearFDBTop once, and a switch drops all LIDs above it. */
static bool repeat_tops(struct gl_engine *engine, struct gl_error *err)
{
    static const struct gl_mail set_top = {
        IB_MAD_ATTR_SWITCH_INFO, sizeof(ib_switch_info_t), NULL, holds_top};
    struct gl_courier courier = {.osm = engine->osm, .mail = &set_top};

    GL_FOR_EACH_IN_MAP (osm_switch_t, sw, &engine->osm->subn.sw_guid_tbl) {
        ib_switch_info_t info = sw->switch_info;

        info.lin_top = cl_hton16(sw->max_lid_ho);
        ib_switch_info_set_life_time(&info,
                                     engine->osm->subn.opt.packet_life_time);
        if (!has_top(sw))
            post(&courier, sw, 0, (const uint8_t *)&info);
    }

    bool ok =
        gl_courier_deliver(&courier, &engine->attempt.packets.forwarding, err);

    gl_courier_empty(&courier);
    return ok;
}

bool gl_recover_forwarding(struct gl_engine *engine, bool *has_read,
                           struct gl_error *err)
{
    struct gl_courier courier = {.osm = engine->osm, .mail = &get_block};

    if (!repeat_tops(engine, err) || !repeat_open_blocks(engine, err))
        return false;
    GL_FOR_EACH_IN_MAP (osm_switch_t, sw, &engine->osm->subn.sw_guid_tbl)
        for (uint32_t number = 0; number < count_blocks(sw); number++)
            if (is_unknown(block_in(sw->lft, number)) &&
                gl_is_in_service(sw->p_node))
                post(&courier, sw, number, NULL);
    *has_read = courier.count > 0;
    if (!deliver(engine, &courier, false, err))
        return false;

    /* A switch leaves adaptive routing only when it gets an ordinary block. */
    courier.mail = &set_block;
    GL_FOR_EACH_IN_MAP (osm_switch_t, sw, &engine->osm->subn.sw_guid_tbl)
        if (gl_is_stranger(&engine->osm->subn, sw) && !is_unknown(sw->lft))
            post(&courier, sw, 0, sw->lft);
    return deliver(engine, &courier, false, err);
}

static uint8_t *draft_of(const struct gl_transit *transit, gl_switch_id sw)
{
    return transit->draft + sw * transit->table_size;
}

static void reset_draft(struct gl_transit *transit, gl_switch_id sw)
{
    const osm_switch_t *host = transit->switches[sw];
    uint8_t *draft =
        memcpy(draft_of(transit, sw), host->lft, transit->table_size);

    for (uint32_t number = 0; number < count_blocks(host); number++)
        if (is_unknown(block_in(draft, number)))
            memset(block_in(draft, number), GL_NO_PORT, BLOCK);
}

/* After the fabric's own come the LIDs that some switch still has a port for.
 */
static void number_rows(struct gl_transit *transit, uint8_t *common)
{
    const struct gl_engine *engine = transit->engine;
    const struct gl_fabric *fabric = transit->now.fabric;
    size_t size = transit->table_size;

    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++) {
        const uint8_t *draft = draft_of(transit, sw);

        for (size_t lid = 0; lid < size; lid++)
            common[lid] &= draft[lid];
    }
    for (size_t i = 0; i < engine->n_open_blocks * BLOCK; i++) {
        const struct gl_open_block *open = &engine->open_blocks[i / BLOCK];
        size_t lid = (size_t)open->number * BLOCK + i % BLOCK;

        if (lid < size)
            common[lid] &= open->ports[i % BLOCK];
    }
    transit->now.n_rows = fabric->n_rows;
    for (unsigned lid = 1; lid < size; lid++) {
        gl_end_id owner = gl_end_of_lid(fabric, lid);
        uint32_t *row = &transit->row_of_lid[lid];

        if (owner != GL_NONE)
            *row =
                fabric->ends[owner].first_row + lid - fabric->ends[owner].lid;
        else if (common[lid] != GL_NO_PORT)
            *row = transit->now.n_rows++;
        if (*row != GL_NONE)
            transit->lid_of_row[*row] = (uint16_t)lid;
    }
}

/* Tables are by switch and rows by LID.  A tile of BLOCK switches stays in the
 * first cache while it is turned. */
static void transpose(const struct gl_transit *transit, bool into_rows)
{
    size_t n = transit->now.fabric->n_switches, size = transit->table_size;

    for (size_t first = 0; first < n; first += BLOCK)
        for (size_t lid = 1; lid < size; lid++) {
            uint32_t number = transit->row_of_lid[lid];
            size_t end = number == GL_NONE ? 0 : GL_MIN(first + BLOCK, n);
            uint8_t *row = gl_snapshot_row(&transit->now, end ? number : 0);
            uint8_t *column = transit->draft + lid;

            for (size_t sw = first; into_rows && sw < end; sw++)
                row[sw] = column[sw * size];
            for (size_t sw = first; !into_rows && sw < end; sw++)
                column[sw * size] = row[sw];
        }
}

/* Goes back to what the switch has confirmed, with the rest as unsure. */
static void freeze(struct gl_transit *transit, const struct gl_open_block *open,
                   struct gl_entry *unsure)
{
    struct gl_snapshot *now = &transit->now;
    gl_switch_id sw = gl_find_switch(now->fabric, open->guid);
    size_t first = (size_t)open->number * BLOCK;

    if (sw == GL_NONE)
        return;
    transit->frozen[sw] = true;
    reset_draft(transit, sw);
    for (size_t lid = first; lid < GL_MIN(first + BLOCK, transit->table_size);
         lid++) {
        uint32_t row = transit->row_of_lid[lid];
        uint8_t held = draft_of(transit, sw)[lid],
                sent = open->ports[lid - first];

        if (row != GL_NONE)
            gl_snapshot_row(now, row)[sw] = held;
        if (row != GL_NONE && sent != held)
            unsure[now->n_unsure++] = (struct gl_entry){row, sw, sent, false};
    }
}

static bool freeze_silent_switches(struct gl_transit *transit,
                                   struct gl_error *err)
{
    const struct gl_engine *engine = transit->engine;
    struct gl_entry *unsure = GL_NEW(
        &transit->memory, engine->n_open_blocks * BLOCK, struct gl_entry);

    if (!unsure)
        return gl_fail_memory(err, "the update");
    transit->now.unsure = unsure;
    transit->now.n_unsure = 0;
    for (size_t i = 0; i < engine->n_open_blocks; i++)
        freeze(transit, &engine->open_blocks[i], unsure);
    return true;
}

bool gl_transit_open(struct gl_transit *transit, struct gl_engine *engine,
                     struct gl_error *err)
{
    const struct gl_fabric *fabric = engine->plan->fabric;
    struct gl_arena *memory = &transit->memory;
    size_t n = fabric->n_switches;
    size_t n_blocks = count_blocks(gl_host_switch(engine->osm, fabric, 0));
    size_t size = n_blocks * BLOCK;

    *transit =
        (struct gl_transit){engine, {.fabric = fabric}, .table_size = size};
    transit->frozen = GL_NEW(memory, n, bool);
    transit->multicast = GL_NEW(memory, fabric->n_channels, bool);
    transit->old_tree = GL_NEW_UNSET(memory, n, gl_channel_id);
    transit->switches = GL_NEW(memory, n, osm_switch_t *);
    transit->draft = gl_arena_reserve(memory, n, size);
    transit->is_urgent = GL_NEW(memory, n * n_blocks, bool);
    transit->lid_of_row = GL_NEW(memory, size, uint16_t);
    transit->row_of_lid = GL_NEW_UNSET(memory, size, uint32_t);

    uint8_t *common = GL_NEW_UNSET(memory, size, uint8_t);

    if (memory->failed)
        return gl_fail_memory(err, "the update");
    for (gl_switch_id sw = 0; sw < n; sw++) {
        transit->switches[sw] = gl_host_switch(engine->osm, fabric, sw);
        reset_draft(transit, sw);
    }
    number_rows(transit, common);
    transit->now.ports = gl_arena_reserve(memory, transit->now.n_rows, n);
    if (memory->failed)
        return gl_fail_memory(err, "the update");
    transpose(transit, true);
    return freeze_silent_switches(transit, err);
}

void gl_transit_close(struct gl_transit *transit)
{
    gl_arena_release(&transit->memory);
}

bool gl_transit_is_at(const struct gl_transit *transit,
                      const struct gl_routing *routing)
{
    const struct gl_snapshot *now = &transit->now;
    size_t n = now->fabric->n_switches, owned = n * now->fabric->n_rows;

    for (size_t at = owned; at < n * now->n_rows; at++)
        if (now->ports[at] != GL_NO_PORT)
            return false;
    return !now->n_unsure && memcmp(now->ports, routing->ports, owned) == 0;
}

static void set_entry(struct gl_transit *transit, const struct gl_entry *entry)
{
    size_t at =
        entry->sw * transit->table_size + transit->lid_of_row[entry->row];

    gl_snapshot_row(&transit->now, entry->row)[entry->sw] = entry->port;
    transit->draft[at] = entry->port;
    transit->is_urgent[at / BLOCK] |= entry->mends;
}

void gl_transit_clear(struct gl_transit *transit, uint32_t row, gl_switch_id sw)
{
    if (!transit->frozen[sw])
        set_entry(transit, &(struct gl_entry){row, sw, GL_NO_PORT, false});
}

static bool send_draft(struct gl_transit *transit, bool urgent,
                       struct gl_error *err)
{
    struct gl_engine *engine = transit->engine;
    struct gl_courier courier = {.osm = engine->osm, .mail = &set_block};
    uint32_t n_blocks = (uint32_t)(transit->table_size / BLOCK);

    for (gl_switch_id sw = 0; sw < transit->now.fabric->n_switches; sw++) {
        const osm_switch_t *host = transit->switches[sw];

        for (uint32_t i = 0; !transit->frozen[sw] && i < n_blocks; i++) {
            const uint8_t *block = block_in(draft_of(transit, sw), i);

            if (transit->is_urgent[(size_t)sw * n_blocks + i] == urgent &&
                memcmp(block, block_in(host->lft, i), BLOCK) != 0)
                post(&courier, host, i, block);
        }
    }
    if (!courier.count && !courier.out_of_memory)
        return true;
    if (!deliver(engine, &courier, false, err))
        return false;
    if (urgent)
        engine->attempt.mended_after = gl_seconds() - engine->attempt.start;
    return true;
}

static bool send_changes(struct gl_transit *transit, struct gl_error *err)
{
    struct gl_engine *engine = transit->engine;
    uint64_t sent_before = engine->attempt.packets.forwarding;
    size_t open_before = engine->n_open_blocks;
    bool ok = send_draft(transit, true, err) && send_draft(transit, false, err);

    memset(transit->is_urgent, 0,
           transit->now.fabric->n_switches * transit->table_size / BLOCK);
    engine->attempt.n_stages +=
        engine->attempt.packets.forwarding > sent_before;
    return ok && (engine->n_open_blocks == open_before ||
                  freeze_silent_switches(transit, err));
}

bool gl_transit_send(struct gl_transit *transit, const struct gl_stage *stage,
                     struct gl_error *err)
{
    for (size_t i = 0; i < stage->n_entries; i++)
        set_entry(transit, &stage->entries[i]);
    return send_changes(transit, err);
}

bool gl_transit_jump(struct gl_transit *transit,
                     const struct gl_routing *routing, struct gl_error *err)
{
    struct gl_snapshot *now = &transit->now;
    size_t n = now->fabric->n_switches, owned = n * now->fabric->n_rows;

    memcpy(now->ports, routing->ports, owned);
    memset(now->ports + owned, GL_NO_PORT, n * now->n_rows - owned);
    transpose(transit, false);
    return send_changes(transit, err);
}

bool gl_has_open_block(const struct gl_engine *engine, const osm_node_t *node)
{
    for (size_t i = 0; i < engine->n_open_blocks; i++)
        if (engine->open_blocks[i].guid == gl_node_guid(node))
            return true;
    return !has_top(node->sw);
}

void gl_confirm_forwarding(struct gl_engine *engine)
{
    GL_FOR_EACH_IN_MAP (osm_switch_t, sw, &engine->osm->subn.sw_guid_tbl)
        if (gl_has_open_block(engine, sw->p_node))
            gl_doubt(engine, osm_node_get_physp_ptr(sw->p_node, 0),
                     "its forwarding table");
}
