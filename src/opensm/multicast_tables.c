#include "multicast_tables.h"

#include "base/util.h"
#include "courier.h"
#include "report.h"

enum { POSITION_SHIFT = 28, N_POSITIONS = IB_MCAST_POSITION_MAX + 1 };

typedef ib_net16_t mask_block[IB_MCAST_BLOCK_SIZE];

static int16_t block_of(uint32_t modifier)
{
    return (int16_t)(modifier & IB_MCAST_BLOCK_ID_MASK_HO);
}

static uint8_t position_of(uint32_t modifier)
{
    return (uint8_t)(modifier >> POSITION_SHIFT);
}

static bool read_copy(osm_switch_t *sw, uint32_t modifier, ib_net16_t *masks)
{
    return osm_mcast_tbl_get_block(&sw->mcast_tbl, block_of(modifier),
                                   position_of(modifier), masks);
}

static void write_copy(const struct gl_parcel *parcel, const void *masks)
{
    osm_mcast_tbl_set_block(&parcel->port->p_node->sw->mcast_tbl, masks,
                            block_of(parcel->modifier),
                            position_of(parcel->modifier));
}

/* A pruned block lacks some port, so it is never this. */
static void spoil_masks(const struct gl_parcel *parcel)
{
    mask_block all;

    write_copy(parcel, memset(all, 0xff, sizeof(all)));
}

static bool holds_masks(const struct gl_parcel *parcel, const void *payload)
{
    mask_block held;

    return read_copy(parcel->port->p_node->sw, parcel->modifier, held) &&
           memcmp(held, payload, sizeof(held)) == 0;
}

static const struct gl_mail set_masks = {
    IB_MAD_ATTR_MCAST_FWD_TBL, sizeof(mask_block), spoil_masks, holds_masks};

static ib_net16_t bit_of(unsigned port)
{
    return cl_hton16((uint16_t)(1U << port % IB_MCAST_MASK_SIZE));
}

void gl_find_multicast_links(struct gl_engine *engine, bool *in_use)
{
    const struct gl_fabric *fabric = engine->plan->fabric;

    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++) {
        const osm_mcast_tbl_t *table =
            &gl_host_switch(engine->osm, fabric, sw)->mcast_tbl;
        ib_net16_t any[N_POSITIONS] = {0};

        for (unsigned group = 0; group < table->mft_depth; group++)
            for (unsigned position = 0; position < N_POSITIONS; position++)
                any[position] |= (*table->p_mask_tbl)[group][position];
        GL_FOR_EACH_OUT_CHANNEL (ch, fabric, sw) {
            const struct gl_channel *link = &fabric->channels[ch];

            if (any[link->from_port / IB_MCAST_MASK_SIZE] &
                bit_of(link->from_port))
                in_use[ch] = in_use[link->reverse] = true;
        }
    }
}

static void prune_block(struct gl_courier *courier, osm_switch_t *host,
                        uint32_t modifier, ib_net16_t leaving)
{
    mask_block masks;
    ib_net16_t found = 0;

    if (!leaving || !read_copy(host, modifier, masks))
        return;
    for (unsigned i = 0; i < IB_MCAST_BLOCK_SIZE; i++) {
        found |= masks[i] & leaving;
        masks[i] &= (ib_net16_t)~leaving;
    }
    if (found)
        gl_courier_add(courier, osm_node_get_physp_ptr(host->p_node, 0),
                       modifier, masks);
}

static void prune_switch(struct gl_courier *courier,
                         const struct gl_fabric *fabric,
                         const struct gl_routing *routing, gl_switch_id sw)
{
    osm_switch_t *host = gl_host_switch(courier->osm, fabric, sw);
    ib_net16_t leaving[N_POSITIONS] = {0};

    GL_FOR_EACH_CABLED_PORT (port, host->p_node) {
        gl_channel_id ch = gl_channel_at(fabric, sw, port->port_num);

        if (gl_joins_switches(port) &&
            (ch == GL_NONE || !gl_is_in_tree(fabric, routing, ch)))
            leaving[port->port_num / IB_MCAST_MASK_SIZE] |=
                bit_of(port->port_num);
    }
    for (int block = 0; block <= host->mcast_tbl.max_block_in_use; block++)
        for (uint32_t position = 0; position < N_POSITIONS; position++)
            prune_block(courier, host,
                        position << POSITION_SHIFT | (uint32_t)block,
                        leaving[position]);
}

/* The copies take the pruned blocks, which OpenSM then sends at every sweep. */
static void note_failures(struct gl_engine *engine,
                          const struct gl_courier *courier)
{
    cl_plock_excl_acquire(&engine->osm->lock);
    for (size_t i = 0; i < courier->count; i++) {
        const struct gl_parcel *parcel = &courier->parcels[i];

        if (parcel->arrived)
            continue;
        write_copy(parcel, gl_payload_of(courier, i));
        engine->multicast.has_stray_links = true;
        gl_doubt(engine, parcel->port, "its multicast table");
    }
    cl_plock_release(&engine->osm->lock);
}

bool gl_prune_multicast(struct gl_engine *engine,
                        const struct gl_routing *routing, bool *in_use,
                        struct gl_error *err)
{
    const struct gl_fabric *fabric = engine->plan->fabric;
    struct gl_courier courier = {.osm = engine->osm, .mail = &set_masks};

    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++)
        prune_switch(&courier, fabric, routing, sw);

    bool ok =
        gl_courier_deliver(&courier, &engine->attempt.packets.multicast, err);

    if (ok)
        note_failures(engine, &courier);
    for (gl_channel_id ch = 0; ok && ch < fabric->n_channels; ch++)
        if (!gl_is_in_tree(fabric, routing, ch) &&
            !engine->multicast.has_stray_links) {
            in_use[ch] = false;
            engine->plan->multicast_barred[ch] = true;
        }
    gl_courier_empty(&courier);
    return ok;
}

static void clear_switch(struct gl_courier *courier, osm_switch_t *sw,
                         int last_block)
{
    static const mask_block none;
    osm_mcast_tbl_t *table = &sw->mcast_tbl;
    int n_blocks =
        table->num_entries ? GL_MIN(last_block, table->max_block) + 1 : 0;
    unsigned n_groups = (unsigned)n_blocks * IB_MCAST_BLOCK_SIZE;

    if (n_groups > table->mft_depth &&
        osm_mcast_tbl_realloc(table, n_groups - 1) != 0)
        courier->out_of_memory = true;
    for (int block = 0; block < n_blocks; block++)
        for (uint32_t position = 0; position <= table->max_position; position++)
            gl_courier_add(courier, osm_node_get_physp_ptr(sw->p_node, 0),
                           position << POSITION_SHIFT | (uint32_t)block, none);
}

bool gl_clear_new_switches(struct gl_engine *engine, struct gl_error *err)
{
    osm_opensm_t *osm = engine->osm;
    struct gl_courier courier = {.osm = osm, .mail = &set_masks};
    int last_block = -1;

    cl_plock_excl_acquire(&osm->lock);
    GL_FOR_EACH_IN_MAP (osm_switch_t, sw, &osm->subn.sw_guid_tbl)
        last_block = GL_MAX(last_block, sw->mcast_tbl.max_block_in_use);
    GL_FOR_EACH_IN_MAP (osm_switch_t, sw, &osm->subn.sw_guid_tbl)
        if (!gl_is_in_service(sw->p_node))
            clear_switch(&courier, sw, last_block);
    cl_plock_release(&osm->lock);

    bool ok =
        gl_courier_deliver(&courier, &engine->attempt.packets.multicast, err);

    if (ok)
        note_failures(engine, &courier);
    gl_courier_empty(&courier);
    return ok;
}

/* OpenSM's receiver ignores 'set_method', so that counts the attempts: OpenSM's
 * own packets have 1, and the courier's, which it repeats itself, have 0. */
static void send_again(struct gl_engine *engine, osm_madw_t *answer)
{
    osm_opensm_t *osm = engine->osm;
    osm_madw_context_t context = answer->context;
    ib_net32_t modifier = osm_madw_get_smp_ptr(answer)->attr_mod;
    osm_switch_t *sw =
        osm_get_switch_by_guid(&osm->subn, context.mft_context.node_guid);
    mask_block masks;

    if (!sw || !read_copy(sw, cl_ntoh32(modifier), masks))
        return;

    const osm_physp_t *own = osm_node_get_physp_ptr(sw->p_node, 0);

    if (context.mft_context.set_method++ < GL_MOST_ATTEMPTS &&
        osm_req_set(&osm->sm, &own->dr_path, (const uint8_t *)masks,
                    sizeof(masks), IB_MAD_ATTR_MCAST_FWD_TBL, modifier, FALSE,
                    ib_port_info_get_m_key(&own->port_info), 0,
                    CL_DISP_MSGID_NONE, &context) == IB_SUCCESS)
        return;
    engine->multicast.refuser = gl_node_guid(sw->p_node);
    if (!engine->multicast.is_sweeping && engine->plan)
        gl_request_sweep(engine); /* To report it, and to go on trying. */
}

static void receive(void *context, void *answer)
{
    struct gl_engine *engine = context;

    engine->multicast.receiver(engine->multicast.context, answer);
    if (!ib_smp_get_status(osm_madw_get_smp_ptr(answer)) ||
        !osm_madw_get_mft_context_ptr(answer)->set_method)
        return;
    cl_plock_excl_acquire(&engine->osm->lock);
    send_again(engine, answer);
    cl_plock_release(&engine->osm->lock);
}

/* OpenSM stops its dispatcher before it unloads plugins. */
void gl_follow_multicast_answers(struct gl_engine *engine)
{
    cl_disp_reg_info_t *registration = (void *)engine->osm->sm.mft_disp_h;

    engine->multicast.receiver = registration->pfn_rcv_callback;
    engine->multicast.context = (void *)registration->context;
    registration->pfn_rcv_callback = receive;
    registration->context = engine;
}
