#include "courier.h"

#include "base/util.h"

/* For each node that answers.  Every queued packet holds memory. */
enum { PACKETS_A_ROUND = 32 };

/* A silence that outlasts a timeout counts for this many quick refusals. */
enum { STRIKES_FOR_SILENCE = GL_MOST_ATTEMPTS / 2 };

/* The parcels of one node. */
struct addressee {
    size_t first, end, next;
    size_t on_the_way[PACKETS_A_ROUND];
    unsigned n_on_the_way, strikes;
    size_t n_open;
    bool answers;
};

static bool make_room(struct gl_courier *courier)
{
    size_t room = 2 * courier->room + 256;
    struct gl_parcel *parcels =
        realloc(courier->parcels, room * sizeof(*parcels));

    if (!parcels)
        return false;
    courier->parcels = parcels;

    uint8_t *payloads =
        realloc(courier->payloads, room * courier->mail->size + 1);

    if (!payloads)
        return false;
    courier->payloads = payloads;
    courier->room = room;
    return true;
}

void gl_courier_add(struct gl_courier *courier, osm_physp_t *port,
                    uint32_t modifier, const void *payload)
{
    size_t size = courier->mail->size;

    if (courier->out_of_memory ||
        (courier->count == courier->room && !make_room(courier))) {
        courier->out_of_memory = true;
        return;
    }
    if (payload)
        memcpy(courier->payloads + courier->count * size, payload, size);
    courier->parcels[courier->count++] =
        (struct gl_parcel){.port = port, .modifier = modifier};
}

void gl_courier_empty(struct gl_courier *courier)
{
    free(courier->parcels);
    free(courier->payloads);
    *courier = (struct gl_courier){.osm = courier->osm, .mail = courier->mail};
}

/* What OpenSM's receiver for the attribute expects to find. */
static osm_madw_context_t context_for(const struct gl_mail *mail,
                                      const osm_physp_t *port)
{
    ib_net64_t node = osm_node_get_node_guid(port->p_node);
    boolean_t sets = mail->size > 0;
    osm_madw_context_t context = {0};

    if (mail->attribute == IB_MAD_ATTR_SLVL_TABLE)
        context.slvl_context =
            (osm_slvl_context_t){node, port->port_guid, sets};
    else if (mail->attribute == IB_MAD_ATTR_VL_ARBITRATION)
        context.vla_context = (osm_vla_context_t){node, port->port_guid, sets};
    else if (mail->attribute == IB_MAD_ATTR_LIN_FWD_TBL)
        context.lft_context = (osm_lft_context_t){node, sets};
    else if (mail->attribute == IB_MAD_ATTR_MCAST_FWD_TBL)
        context.mft_context = (osm_mft_context_t){.node_guid = node};
    else if (mail->attribute == IB_MAD_ATTR_SWITCH_INFO)
        context.si_context =
            (osm_si_context_t){.node_guid = node, .set_method = sets};
    else
        context.pi_context = (osm_pi_context_t){.node_guid = node,
                                                .port_guid = port->port_guid,
                                                .set_method = sets};
    return context;
}

/* A packet that cannot be queued counts as lost. */
static void send_parcel(struct gl_courier *courier, size_t index)
{
    const struct gl_mail *mail = courier->mail;
    struct gl_parcel *parcel = &courier->parcels[index];
    osm_sm_t *sm = &courier->osm->sm;
    const osm_physp_t *manager = gl_manager_of(parcel->port);
    osm_madw_context_t context = context_for(mail, parcel->port);
    ib_net64_t m_key = ib_port_info_get_m_key(&manager->port_info);
    ib_net32_t modifier = cl_hton32(parcel->modifier);
    bool is_wide = mail->attribute == IB_MAD_ATTR_SLVL_TABLE &&
                   parcel->modifier & (GL_ALL_IN_PORTS | GL_ALL_OUT_PORTS);

    parcel->attempts++;
    if (mail->spoil)
        mail->spoil(parcel);
    if (mail->size)
        osm_req_set(sm, &manager->dr_path, gl_payload_of(courier, index),
                    mail->size, mail->attribute, modifier, FALSE, m_key,
                    is_wide ? sm->p_subn->opt.long_transaction_timeout : 0,
                    CL_DISP_MSGID_NONE, &context);
    else
        osm_req_get(sm, &manager->dr_path, mail->attribute, modifier,
                    !gl_port_is_known(manager), m_key, 0, CL_DISP_MSGID_NONE,
                    &context);
}

static bool is_open(const struct gl_parcel *parcel)
{
    return !parcel->arrived && parcel->attempts < GL_MOST_ATTEMPTS;
}

/* A node gets one packet at a time until it is seen to answer. */
static bool send_next(struct gl_courier *courier, struct addressee *to)
{
    unsigned most = to->answers ? PACKETS_A_ROUND : 1;

    if (to->strikes >= GL_MOST_ATTEMPTS ||
        to->n_on_the_way >= GL_MIN(most, to->n_open))
        return false;
    do
        to->next = to->next + 1 < to->end ? to->next + 1 : to->first;
    while (!is_open(&courier->parcels[to->next]));
    to->on_the_way[to->n_on_the_way++] = to->next;
    send_parcel(courier, to->next);
    return true;
}

static uint64_t send_round(struct gl_courier *courier, struct addressee *nodes,
                           size_t n_nodes)
{
    uint64_t sent = 0, before;

    cl_plock_excl_acquire(&courier->osm->lock);
    do {
        before = sent;
        for (size_t i = 0; i < n_nodes; i++)
            sent += send_next(courier, &nodes[i]);
    } while (sent > before);
    cl_plock_release(&courier->osm->lock);
    return sent;
}

static void collect(struct gl_courier *courier, struct addressee *from,
                    bool was_slow)
{
    if (!from->n_on_the_way)
        return;
    from->answers = false;
    while (from->n_on_the_way) {
        size_t index = from->on_the_way[--from->n_on_the_way];
        struct gl_parcel *parcel = &courier->parcels[index];

        parcel->arrived =
            courier->mail->holds(parcel, gl_payload_of(courier, index));
        from->answers |= parcel->arrived;
        from->n_open -= !is_open(parcel);
    }
    from->strikes = from->answers
                        ? 0
                        : from->strikes + (was_slow ? STRIKES_FOR_SILENCE : 1);
}

/* Only counts them if 'nodes' is NULL. */
static size_t list_nodes(const struct gl_courier *courier,
                         struct addressee *nodes)
{
    const struct gl_parcel *parcels = courier->parcels;
    size_t count = 0;

    for (size_t first = 0, end = 0; first < courier->count; first = end) {
        while (end < courier->count &&
               parcels[end].port->p_node == parcels[first].port->p_node)
            end++;
        if (nodes)
            nodes[count] =
                (struct addressee){first, end, end, .n_open = end - first};
        count++;
    }
    return count;
}

static bool run_rounds(struct gl_courier *courier, struct addressee *nodes,
                       uint64_t *n_sent, struct gl_error *err)
{
    osm_opensm_t *osm = courier->osm;
    size_t n_nodes = list_nodes(courier, nodes);
    uint64_t sent;

    while ((sent = send_round(courier, nodes, n_nodes))) {
        double start = gl_seconds();

        *n_sent += sent;
        if (!gl_await_answers(osm, err))
            return false;

        bool was_slow =
            1000 * (gl_seconds() - start) >= osm->subn.opt.transaction_timeout;

        cl_plock_acquire(&osm->lock);
        for (size_t i = 0; i < n_nodes; i++)
            collect(courier, &nodes[i], was_slow);
        cl_plock_release(&osm->lock);
    }
    return true;
}

bool gl_courier_deliver(struct gl_courier *courier, uint64_t *n_sent,
                        struct gl_error *err)
{
    if (!courier->count && !courier->out_of_memory)
        return true;

    struct addressee *nodes =
        courier->out_of_memory
            ? NULL
            : calloc(list_nodes(courier, NULL) + 1, sizeof(*nodes));
    boolean_t *suppresses =
        &courier->osm->subn.opt.suppress_sl2vl_mad_status_errors;
    boolean_t sites_choice = *suppresses;

    /* Or OpenSM would store a refused table as if it had been taken. */
    *suppresses = FALSE;

    bool ok = nodes ? run_rounds(courier, nodes, n_sent, err)
                    : gl_fail_memory(err, "management packets");

    *suppresses = sites_choice;
    free(nodes);
    return ok;
}

bool gl_await_answers(osm_opensm_t *osm, struct gl_error *err)
{
    return !wait_for_pending_transactions(&osm->stats) ||
           gl_fail(err, GL_SYSTEM, "OpenSM is stopping");
}
