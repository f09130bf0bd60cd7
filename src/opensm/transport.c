#include "transport.h"

#include "base/util.h"
#include "link.h"

/* Stands where OpenSM's contexts have a GUID, and is none. */
#define OUR_TAG UINT64_MAX
#define BETWEEN_LOOKS_AT_EXIT 0.05

/* Leaves the physical state alone, and has the link poll when it goes down. */
enum { PHYSICAL_STATE_AS_IT_IS = 0x02 };

/* In the modifier of an SL2VL table. */
enum { ALL_OUT_PORTS = 1 << 16, ALL_IN_PORTS = 1 << 17 };

union tagged_context {
    osm_madw_context_t opensm;
    struct {
        uint64_t tag;
        struct gl_slot *slot;
    } ours;
};

union wire_data {
    uint8_t bytes[IB_SMP_DATA_SIZE];
    ib_port_info_t port;
    ib_switch_info_t sw;
    ib_slvl_table_t sl2vl;
    ib_net16_t mft[GL_MFT_BLOCK];
};

static const struct {
    ib_net16_t id;
    cl_disp_msgid_t message;
} attributes[] = {
    [GL_ATTR_PORT] = {IB_MAD_ATTR_PORT_INFO, OSM_MSG_MAD_PORT_INFO},
    [GL_ATTR_LFT_TOP] = {IB_MAD_ATTR_SWITCH_INFO, OSM_MSG_MAD_SWITCH_INFO},
    [GL_ATTR_LFT] = {IB_MAD_ATTR_LIN_FWD_TBL, OSM_MSG_MAD_LFT},
    [GL_ATTR_MFT] = {IB_MAD_ATTR_MCAST_FWD_TBL, OSM_MSG_MAD_MFT},
    [GL_ATTR_SL2VL] = {IB_MAD_ATTR_SLVL_TABLE, OSM_MSG_MAD_SLVL},
    [GL_ATTR_BULK_SL2VL] = {IB_MAD_ATTR_SLVL_TABLE, OSM_MSG_MAD_SLVL},
    [GL_ATTR_ARBITRATION] = {IB_MAD_ATTR_VL_ARBITRATION, OSM_MSG_MAD_VL_ARB},
};

static uint32_t modifier_of(const struct gl_smp *smp, osm_physp_t *port)
{
    uint32_t number = port->p_node->sw ? smp->port : 0, index = smp->index;

    switch (smp->attribute) {
    case GL_ATTR_PORT:
        return gl_port_info_modifier(port);
    case GL_ATTR_MFT:
        return number << IB_MCAST_POSITION_SHIFT | index;
    case GL_ATTR_SL2VL:
        return index << 8 | number;
    case GL_ATTR_BULK_SL2VL:
        return (index ? index << 8 : ALL_IN_PORTS) |
               (number == GL_ALL_PORTS ? (uint32_t)ALL_OUT_PORTS : number);
    case GL_ATTR_ARBITRATION:
        return (index + 1) << 16 | number;
    default:
        return index;
    }
}

/* The other fields are as OpenSM last saw them.  It would set the MTU only
 * after the link has begun to carry data. */
static void encode_port(osm_opensm_t *osm, struct gl_port_setting setting,
                        const osm_physp_t *port, ib_port_info_t *info)
{
    *info = port->port_info;
    info->state_info2 = PHYSICAL_STATE_AS_IT_IS;
    ib_port_info_set_port_state(info, setting.state);
    ib_port_info_set_client_rereg(info, 0);
    if (setting.vls)
        ib_port_info_set_op_vls(info, gl_encode_vls(setting.vls));
    if (setting.state == GL_STATE_ARMED && port->p_remote_physp)
        ib_port_info_set_neighbor_mtu(
            info, osm_physp_calc_link_mtu(&osm->log, port,
                                          ib_port_info_get_neighbor_mtu(info)));
}

static void encode(osm_opensm_t *osm, const struct gl_smp *smp,
                   const osm_physp_t *port, union wire_data *data)
{
    if (smp->attribute == GL_ATTR_PORT) {
        encode_port(osm, smp->data.port, port, &data->port);
    } else if (smp->attribute == GL_ATTR_LFT_TOP) {
        data->sw = port->p_node->sw->switch_info;
        data->sw.lin_top = cl_hton16(smp->data.lft_top);

        /* A PortStateChange that is written back as 1 would be cleared. */
        data->sw.life_state &= (uint8_t)~IB_SWITCH_PSC;
        ib_switch_info_set_life_time(&data->sw, osm->subn.opt.packet_life_time);
    } else if (smp->attribute == GL_ATTR_MFT) {
        for (unsigned i = 0; i < GL_MFT_BLOCK; i++)
            data->mft[i] = cl_hton16(smp->data.mft[i]);
    } else if (attributes[smp->attribute].id == IB_MAD_ATTR_SLVL_TABLE) {
        data->sl2vl = gl_sl2vl_to_wire(smp->data.sl2vl);
    } else {
        memcpy(data->bytes, &smp->data, smp->size);
    }
}

void gl_decode_answer(const ib_smp_t *answer, struct gl_smp *smp)
{
    uint32_t modifier = cl_ntoh32(answer->attr_mod);
    union wire_data data;

    memcpy(data.bytes, answer->data, sizeof(data.bytes));
    memcpy(&smp->data, data.bytes, sizeof(data.bytes));
    smp->outcome = ib_smp_get_status(answer) ? GL_REFUSED : GL_ANSWERED;
    if (answer->attr_id == IB_MAD_ATTR_PORT_INFO) {
        smp->attribute = GL_ATTR_PORT;
        smp->port = (uint8_t)modifier;
        smp->data.port = (struct gl_port_setting){
            GL_MIN(ib_port_info_get_port_state(&data.port), GL_STATE_ACTIVE),
            (uint8_t)gl_decode_vls(ib_port_info_get_op_vls(&data.port))};
    } else if (answer->attr_id == IB_MAD_ATTR_SWITCH_INFO) {
        smp->attribute = GL_ATTR_LFT_TOP;
        smp->data.lft_top = cl_ntoh16(data.sw.lin_top);
    } else if (answer->attr_id == IB_MAD_ATTR_MCAST_FWD_TBL) {
        smp->attribute = GL_ATTR_MFT;
        smp->port = (uint8_t)(modifier >> IB_MCAST_POSITION_SHIFT);
        smp->index = modifier & IB_MCAST_BLOCK_ID_MASK_HO;
        for (unsigned i = 0; i < GL_MFT_BLOCK; i++)
            smp->data.mft[i] = cl_ntoh16(data.mft[i]);
    } else if (answer->attr_id == IB_MAD_ATTR_SLVL_TABLE) {
        smp->data.sl2vl = gl_sl2vl_from_wire(&data.sl2vl);
    }
}

/* Each passes for the answer to a Set, which takes no discovery further. */
static osm_madw_context_t context_for(const struct gl_smp *smp,
                                      const osm_physp_t *port)
{
    ib_net64_t node = osm_node_get_node_guid(port->p_node);
    osm_madw_context_t context = {0};

    if (smp->attribute == GL_ATTR_ARBITRATION)
        context.vla_context = (osm_vla_context_t){node, port->port_guid, TRUE};
    else if (smp->attribute == GL_ATTR_LFT)
        context.lft_context = (osm_lft_context_t){node, TRUE};
    else if (smp->attribute == GL_ATTR_LFT_TOP)
        context.si_context = (osm_si_context_t){.node_guid = node,
                                                .set_method = TRUE,
                                                .lft_top_change = smp->is_set};
    else if (smp->attribute == GL_ATTR_PORT)
        context.pi_context = (osm_pi_context_t){.node_guid = node,
                                                .port_guid = port->port_guid,
                                                .set_method = TRUE};
    return context;
}

/* NULL if OpenSM has dropped it. */
static osm_physp_t *addressee_of(osm_subn_t *subn, const struct gl_smp *smp)
{
    osm_node_t *node = osm_get_node_by_guid(subn, cl_hton64(smp->guid));

    if (!node)
        return NULL;
    if (node->sw && smp->attribute != GL_ATTR_PORT)
        return osm_node_get_physp_ptr(node, 0);
    return smp->port < osm_node_get_num_physp(node)
               ? osm_node_get_physp_ptr(node, smp->port)
               : NULL;
}

/* A timeout comes back to the attribute's receiver too. */
static bool post(osm_opensm_t *osm, struct gl_slot *slot)
{
    const struct gl_smp *smp = slot->smp;
    osm_physp_t *port = addressee_of(&osm->subn, smp);

    if (!port)
        return false;

    union tagged_context context = {.ours = {OUR_TAG, slot}};
    union wire_data data = {0};
    osm_dr_path_t path = {.hop_count = smp->route->n_hops};
    ib_net64_t m_key = ib_port_info_get_m_key(&gl_manager_of(port)->port_info);
    ib_net32_t modifier = cl_hton32(modifier_of(smp, port));
    ib_net16_t id = attributes[smp->attribute].id;
    cl_disp_msgid_t message = attributes[smp->attribute].message;

    memcpy(path.path, smp->route->ports, path.hop_count + 1U);
    slot->context = context_for(smp, port);
    if (!smp->is_set || smp->only_asks)
        return osm_req_get(&osm->sm, &path, id, modifier, FALSE, m_key, 0,
                           message, &context.opensm) == IB_SUCCESS;
    encode(osm, smp, port, &data);
    return osm_req_set(&osm->sm, &path, data.bytes, sizeof(data.bytes), id,
                       modifier, FALSE, m_key,
                       smp->attribute == GL_ATTR_BULK_SL2VL
                           ? osm->subn.opt.long_transaction_timeout
                           : 0,
                       message, &context.opensm) == IB_SUCCESS;
}

static void arrive(struct gl_slot *slot, enum gl_outcome outcome)
{
    struct gl_line *line = slot->line;

    pthread_mutex_lock(&line->mutex);
    slot->outcome = (uint8_t)outcome;
    slot->next = line->arrived;
    line->arrived = slot;
    pthread_cond_signal(&line->arrival);
    pthread_mutex_unlock(&line->mutex);
}

/* A packet that cannot be queued counts as lost. */
static void send_smp(void *context, struct gl_smp *smp)
{
    struct gl_line *line = context;
    struct gl_slot *slot = line->slots;

    while (slot->smp)
        slot++;
    slot->line = line;
    slot->smp = smp;
    if (osm_exit_flag)
        return;
    cl_plock_acquire(&line->osm->lock);

    bool is_posted = post(line->osm, slot);

    cl_plock_release(&line->osm->lock);
    if (!is_posted)
        arrive(slot, GL_LOST);
}

static struct gl_smp *receive_smp(void *context, union gl_payload *answer)
{
    struct gl_line *line = context;
    struct gl_smp *smp = NULL;

    pthread_mutex_lock(&line->mutex);
    while (!line->arrived && !osm_exit_flag) {
        struct timespec next =
            gl_deadline(CLOCK_REALTIME, BETWEEN_LOOKS_AT_EXIT);

        pthread_cond_timedwait(&line->arrival, &line->mutex, &next);
    }
    if (!osm_exit_flag) {
        struct gl_slot *slot = line->arrived;

        line->arrived = slot->next;
        smp = slot->smp;
        smp->outcome = slot->outcome;
        *answer = slot->answer;
        slot->smp = NULL;
    }
    pthread_mutex_unlock(&line->mutex);
    return smp;
}

static bool sweep_is_due(void *context)
{
    const struct gl_line *line = context;

    return line->osm->subn.force_heavy_sweep;
}

/* Twice OpenSM's own, so that its queue never runs dry. */
struct gl_wire gl_wire_of(struct gl_line *line)
{
    uint32_t on_the_wire = line->osm->subn.opt.max_wire_smps;
    unsigned window = on_the_wire && on_the_wire < GL_WIDEST_WINDOW / 2
                          ? 2 * on_the_wire
                          : GL_WIDEST_WINDOW;

    return (struct gl_wire){line, window, send_smp, receive_smp, sweep_is_due};
}

/* The SA follows the table that OpenSM means to send, not the one confirmed.
 * Returns false for a block that OpenSM has no room for. */
static bool show_block_to_sa(osm_opensm_t *osm, ib_net64_t guid,
                             const ib_smp_t *answer)
{
    size_t first = (size_t)cl_ntoh32(answer->attr_mod) * GL_LFT_BLOCK;

    cl_plock_excl_acquire(&osm->lock);

    osm_switch_t *sw = osm_get_switch_by_guid(&osm->subn, guid);
    bool fits = sw && sw->new_lft && first < sw->lft_size;

    if (fits)
        memcpy(sw->new_lft + first, answer->data, GL_LFT_BLOCK);
    cl_plock_release(&osm->lock);
    return fits;
}

static void take_answer(const struct gl_receiver *receiver,
                        struct gl_slot *slot, osm_madw_t *madw)
{
    const ib_smp_t *answer = osm_madw_get_smp_ptr(madw);
    ib_net64_t guid = slot->context.lft_context.node_guid;
    struct gl_smp decoded = {.outcome = GL_LOST};

    if (ib_smp_is_response(answer))
        gl_decode_answer(answer, &decoded);
    slot->answer = decoded.data;
    madw->context = slot->context;
    if (decoded.outcome == GL_ANSWERED && guid && slot->line->updates_copies &&
        (answer->attr_id != IB_MAD_ATTR_LIN_FWD_TBL ||
         show_block_to_sa(slot->line->osm, guid, answer)))
        receiver->receive(receiver->context, madw);
    arrive(slot, decoded.outcome);
}

static void dispatch(void *context, void *data)
{
    const struct gl_receiver *receiver = context;
    osm_madw_t *madw = data;
    union tagged_context sent = {madw->context};

    if (osm_madw_get_smp_ptr(madw)->method != IB_MAD_METHOD_TRAP &&
        sent.ours.tag == OUR_TAG) {
        take_answer(receiver, sent.ours.slot, madw);
        return;
    }
    receiver->transport->listen(receiver->transport->context, madw);
    receiver->receive(receiver->context, madw);
}

static void open_line(struct gl_line *line, osm_opensm_t *osm)
{
    line->osm = osm;
    pthread_mutex_init(&line->mutex, NULL);
    pthread_cond_init(&line->arrival, NULL);
}

void gl_transport_open(struct gl_transport *transport, osm_opensm_t *osm,
                       gl_listener *listen, void *context)
{
    const osm_sm_t *sm = &osm->sm;
    const cl_disp_reg_handle_t handles[GL_N_RECEIVERS] = {
        sm->pi_disp_h,   sm->si_disp_h,  sm->lft_disp_h, sm->mft_disp_h,
        sm->slvl_disp_h, sm->vla_disp_h, sm->trap_disp_h};

    open_line(&transport->for_updates, osm);
    open_line(&transport->for_audits, osm);
    transport->for_updates.updates_copies = true;
    transport->listen = listen;
    transport->context = context;
    for (unsigned i = 0; i < GL_N_RECEIVERS; i++) {
        cl_disp_reg_info_t *registration = (void *)handles[i];

        transport->receivers[i] =
            (struct gl_receiver){transport, registration->pfn_rcv_callback,
                                 (void *)registration->context};
        registration->pfn_rcv_callback = dispatch;
        registration->context = &transport->receivers[i];
    }
}
