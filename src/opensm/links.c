#include "links.h"

#include "courier.h"
#include "forwarding.h"
#include "link.h"
#include "program.h"
#include "report.h"

/* In the modifier of a PortInfo: the manager knows of extended speeds. */
#define KNOWS_EXTENDED_SPEEDS (UINT32_C(1) << 31)

/* Leaves the physical state alone, and has the link poll when it goes down. */
enum { PHYSICAL_STATE_AS_IT_IS = 0x02 };

static uint32_t modifier_of(osm_physp_t *port)
{
    bool has_speeds = gl_manager_of(port)->port_info.capability_mask &
                      IB_PORT_CAP_HAS_EXT_SPEEDS;

    return port->port_num | (has_speeds ? KNOWS_EXTENDED_SPEEDS : 0);
}

static bool holds_state(const struct gl_parcel *parcel, const void *payload)
{
    (void)payload;
    return gl_port_is_known(parcel->port);
}

/* A Set gets one attempt: see raise_state(). */
static bool was_sent(const struct gl_parcel *parcel, const void *payload)
{
    (void)parcel;
    (void)payload;
    return true;
}

static const struct gl_mail get_info = {IB_MAD_ATTR_PORT_INFO, 0, NULL,
                                        holds_state};
static const struct gl_mail set_info = {IB_MAD_ATTR_PORT_INFO,
                                        sizeof(ib_port_info_t), NULL, was_sent};

static void hold_back(struct gl_engine *engine, osm_physp_t *port,
                      const char *lack)
{
    cl_plock_excl_acquire(&engine->osm->lock);
    ib_port_info_set_port_state(&port->port_info, IB_LINK_DOWN);
    ib_port_info_set_port_state(&port->p_remote_physp->port_info, IB_LINK_DOWN);
    cl_plock_release(&engine->osm->lock);
    if (lack)
        gl_doubt_link(engine, port, lack);
}

/* An answer takes discovery on, to ports that may refuse in their turn. */
static bool query_once(struct gl_engine *engine)
{
    struct gl_courier courier = {.osm = engine->osm, .mail = &get_info};
    struct gl_error err;
    bool learnt = false;

    GL_FOR_EACH_IN_MAP (osm_node_t, node, &engine->osm->subn.node_guid_tbl)
        for (unsigned number = 0; number < osm_node_get_num_physp(node);
             number++) {
            osm_physp_t *port = osm_node_get_physp_ptr(node, number);

            if (port && node->physp_discovered[number] &&
                !gl_port_is_known(port))
                gl_courier_add(&courier, port, modifier_of(port), NULL);
        }
    if (gl_courier_deliver(&courier, &engine->attempt.packets.ports, &err))
        for (size_t i = 0; i < courier.count; i++)
            learnt |= courier.parcels[i].arrived;
    gl_courier_empty(&courier);
    return learnt;
}

void gl_query_unknown_ports(struct gl_engine *engine)
{
    while (query_once(engine))
        continue;

    /* OpenSM would cut both ends down to one VL. */
    GL_FOR_EACH_IN_MAP (osm_switch_t, sw, &engine->osm->subn.sw_guid_tbl)
        GL_FOR_EACH_CABLED_PORT (port, sw->p_node)
            if (!gl_port_is_known(port) && gl_joins_switches(port))
                hold_back(engine, port, "tell its state");
}

static bool has_link(struct gl_engine *engine, bool live, bool to_hosts)
{
    GL_FOR_EACH_IN_MAP (osm_switch_t, sw, &engine->osm->subn.sw_guid_tbl)
        GL_FOR_EACH_CABLED_PORT (port, sw->p_node)
            if ((to_hosts || gl_joins_switches(port)) &&
                gl_is_live(port) == live)
                return true;
    return false;
}

bool gl_has_new_ports(struct gl_engine *engine)
{
    return has_link(engine, false, true);
}

bool gl_has_new_links(struct gl_engine *engine)
{
    return has_link(engine, false, false);
}

bool gl_has_live_links(struct gl_engine *engine)
{
    return has_link(engine, true, false);
}

static bool is_new_link(const osm_physp_t *port)
{
    return gl_joins_switches(port) && !gl_is_live(port);
}

/* A digest of the ports that lack VLs; 0 for none. */
static uint64_t find_short_ports(osm_opensm_t *osm, bool between_switches)
{
    uint64_t digest = 0;

    GL_FOR_EACH_IN_MAP (osm_node_t, node, &osm->subn.node_guid_tbl)
        GL_FOR_EACH_CABLED_PORT (port, node)
            if (gl_port_vls(port) < gl_port_planned_vls(osm, port) &&
                (!between_switches || gl_joins_switches(port)))
                digest += gl_node_guid(node) << 8 | port->port_num;
    return digest;
}

/* One new cable must not take VLs, and so SLs, from a running fabric. */
static void hold_short_links(struct gl_engine *engine, bool *changed)
{
    GL_FOR_EACH_IN_MAP (osm_switch_t, sw, &engine->osm->subn.sw_guid_tbl)
        GL_FOR_EACH_CABLED_PORT (port, sw->p_node)
            if (is_new_link(port) &&
                gl_port_vls(port) < engine->plan->options.vls) {
                hold_back(engine, port, "take its VLs");
                *changed = true;
            }
}

bool gl_raise_vls(struct gl_engine *engine, bool *changed, struct gl_error *err)
{
    osm_opensm_t *osm = engine->osm;
    bool is_due = gl_has_new_links(engine) || find_short_ports(osm, false);

    /* Ports that have refused before get one attempt a sweep. */
    for (unsigned left = engine->stuck_ports ? 1 : GL_MOST_ATTEMPTS;
         is_due && left; left--) {
        osm_link_mgr_process(&osm->sm, IB_LINK_NO_CHANGE);
        if (!gl_await_answers(osm, err))
            return false;
        is_due = !osm->subn.subnet_initialization_error &&
                 find_short_ports(osm, true);
    }
    if (gl_has_live_links(engine))
        hold_short_links(engine, changed);

    uint64_t stuck = find_short_ports(osm, true);

    if (stuck)
        gl_warn(&engine->notes,
                "a port has fewer VLs than OpenSM set; routes use only those "
                "that every active link has, so reset or replace that port");
    *changed |= stuck != engine->stuck_ports;
    engine->stuck_ports = stuck;
    return true;
}

static const char *find_lack(struct gl_engine *engine, osm_physp_t *port)
{
    if (gl_is_live(port))
        return NULL;
    if (gl_joins_switches(port) && gl_has_open_block(engine, port->p_node))
        return "confirm its forwarding table";
    if (!engine->plan->one_layer && !gl_port_is_ready(engine, port))
        return "confirm the SL2VL tables";
    return NULL;
}

void gl_hold_unready_ports(struct gl_engine *engine, bool *changed)
{
    GL_FOR_EACH_IN_MAP (osm_switch_t, sw, &engine->osm->subn.sw_guid_tbl)
        GL_FOR_EACH_CABLED_PORT (port, sw->p_node) {
            const char *lack = find_lack(engine, port);

            if (lack)
                hold_back(engine, port, lack);
            *changed |= lack != NULL;
        }
}

#define FOR_EACH_LINK_END_BELOW(PORT, ENGINE, STATE)                           \
    GL_FOR_EACH_IN_MAP (osm_switch_t, sw, &(ENGINE)->osm->subn.sw_guid_tbl)    \
        GL_FOR_EACH_CABLED_PORT (PORT, sw->p_node)                             \
            if (gl_joins_switches(PORT) &&                                     \
                osm_physp_get_port_state(PORT) < (STATE))

static bool send_states(struct gl_engine *engine, const struct gl_mail *mail,
                        uint8_t state, struct gl_error *err)
{
    struct gl_courier courier = {.osm = engine->osm, .mail = mail};

    FOR_EACH_LINK_END_BELOW(port, engine, state)
    {
        ib_port_info_t info = port->port_info;

        info.state_info2 = PHYSICAL_STATE_AS_IT_IS;
        ib_port_info_set_port_state(&info, state);
        gl_courier_add(&courier, port, modifier_of(port),
                       mail->size ? &info : NULL);
    }

    bool ok = gl_courier_deliver(&courier, &engine->attempt.packets.ports, err);

    gl_courier_empty(&courier);
    return ok;
}

/* A port refuses the state that it has, as after a lost answer.  So one that
 * does not confirm is asked before it is told again. */
static bool raise_state(struct gl_engine *engine, uint8_t state, bool *changed,
                        struct gl_error *err)
{
    for (unsigned attempt = 0; attempt < GL_MOST_ATTEMPTS; attempt++)
        if (!send_states(engine, &set_info, state, err) ||
            !send_states(engine, &get_info, state, err))
            return false;
    FOR_EACH_LINK_END_BELOW(port, engine, state)
    {
        hold_back(engine, port, "become active");
        *changed = true;
    }
    return true;
}

bool gl_activate_links(struct gl_engine *engine, bool *changed,
                       struct gl_error *err)
{
    return raise_state(engine, IB_LINK_ARMED, changed, err) &&
           raise_state(engine, IB_LINK_ACTIVE, changed, err);
}

void gl_hold_new_links(struct gl_engine *engine)
{
    GL_FOR_EACH_IN_MAP (osm_switch_t, sw, &engine->osm->subn.sw_guid_tbl)
        GL_FOR_EACH_CABLED_PORT (port, sw->p_node)
            if (is_new_link(port))
                hold_back(engine, port, NULL);
}
