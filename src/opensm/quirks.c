#include "quirks.h"

#include "copies.h"
#include "link.h"

static bool query_port(osm_opensm_t *osm, osm_physp_t *port)
{
    const osm_physp_t *manager = gl_manager_of(port);
    osm_madw_context_t context = {
        .pi_context = {.node_guid = osm_node_get_node_guid(port->p_node),
                       .port_guid = port->port_guid}};

    return osm_req_get(&osm->sm, &manager->dr_path, IB_MAD_ATTR_PORT_INFO,
                       cl_hton32(gl_port_info_modifier(port)),
                       !gl_port_is_known(manager),
                       ib_port_info_get_m_key(&manager->port_info), 0,
                       CL_DISP_MSGID_NONE, &context) == IB_SUCCESS;
}

static unsigned query_once(osm_opensm_t *osm)
{
    unsigned n_asked = 0;

    cl_plock_acquire(&osm->lock);
    GL_FOR_EACH_IN_MAP (osm_node_t, node, &osm->subn.node_guid_tbl)
        for (unsigned number = 0; number < osm_node_get_num_physp(node);
             number++) {
            osm_physp_t *port = osm_node_get_physp_ptr(node, number);

            if (port && node->physp_discovered[number] &&
                !gl_port_is_known(port))
                n_asked += query_port(osm, port);
        }
    cl_plock_release(&osm->lock);
    return n_asked;
}

/* An answer takes discovery on, to ports that may refuse in their turn. */
void gl_query_unknown_ports(struct gl_plugin *plugin)
{
    osm_opensm_t *osm = plugin->osm;
    unsigned n_before = 0, n_asked;

    for (unsigned n_idle = 0;
         n_idle < GL_MOST_ATTEMPTS && (n_asked = query_once(osm)) &&
         !wait_for_pending_transactions(&osm->stats);
         n_before = n_asked)
        n_idle = n_asked < n_before ? 0 : n_idle + 1;
}

/* An enhanced port 0 carries no traffic between switches, so it is OpenSM's. */
static bool is_ours(const osm_physp_t *port)
{
    return port->port_num || !port->p_node->sw;
}

void gl_restrain_opensm(struct gl_plugin *plugin)
{
    osm_subn_t *subn = &plugin->osm->subn;

    gl_copy_forwarding_tables(plugin);
    GL_FOR_EACH_IN_MAP (osm_node_t, node, &subn->node_guid_tbl) {
        if (node->sw)
            node->sw->need_update = 0;
        for (unsigned number = 1; number < osm_node_get_num_physp(node);
             number++)
            node->physp_table[number].need_update = 0;
    }
    plugin->hidden_need_update |= subn->need_update;
    subn->need_update = 0;
}

void gl_release_opensm(struct gl_plugin *plugin)
{
    plugin->osm->subn.need_update |= plugin->hidden_need_update;
    plugin->hidden_need_update = 0;
}

/* OpenSM cuts a table down to the port's VLs before it compares. */
static uint8_t cut_down(const osm_physp_t *port, unsigned vl)
{
    unsigned code = ib_port_info_get_op_vls(&port->port_info);

    return (uint8_t)(code ? vl & ((1U << (code - 1)) - 1) : vl);
}

void gl_update_sl2vl(void *context, osm_physp_t *port, uint8_t in, uint8_t out,
                     ib_slvl_table_t *table)
{
    const struct gl_desired *desired = ((struct gl_plugin *)context)->published;
    ib_slvl_table_t *copy = osm_physp_get_slvl_tbl(port, in);

    (void)out;
    for (uint8_t sl = 0; is_ours(port) && sl < GL_N_SLS; sl++)
        if (ib_slvl_table_get(copy, sl) != IB_DROP_VL)
            ib_slvl_table_set(copy, sl,
                              cut_down(port, ib_slvl_table_get(copy, sl)));
    if (is_ours(port))
        *table = *copy;
    else if (desired && !desired->site_decides)
        *table = gl_sl2vl_to_wire(desired->routing->sl2vl);
}

void gl_update_vlarb(void *context, osm_physp_t *port, uint8_t port_number,
                     ib_vl_arb_table_t *block, unsigned length,
                     unsigned block_number)
{
    ib_vl_arb_element_t *copy = port->vl_arb[block_number].vl_entry;

    (void)context;
    (void)port_number;
    for (unsigned i = 0; is_ours(port) && i < length; i++) {
        copy[i].vl = cut_down(port, copy[i].vl);
        block->vl_entry[i] = copy[i];
    }
}

static void hold_back(osm_physp_t *port)
{
    ib_port_info_set_port_state(&port->port_info, IB_LINK_DOWN);
    if (port->p_remote_physp)
        ib_port_info_set_port_state(&port->p_remote_physp->port_info,
                                    IB_LINK_DOWN);
}

void gl_hold_back_links(struct gl_plugin *plugin)
{
    GL_FOR_EACH_IN_MAP (osm_switch_t, sw, &plugin->osm->subn.sw_guid_tbl)
        for (unsigned number = 1; number < sw->num_ports; number++) {
            osm_physp_t *port = osm_node_get_physp_ptr(sw->p_node, number);

            if (port && osm_physp_get_port_state(port) != IB_LINK_DOWN &&
                !gl_engine_releases(plugin->engine, gl_node_guid(sw->p_node),
                                    number))
                hold_back(port);
        }
}

void gl_hold_back_fallen_link(struct gl_plugin *plugin, osm_madw_t *answer)
{
    osm_opensm_t *osm = plugin->osm;
    const osm_pi_context_t *context = osm_madw_get_pi_context_ptr(answer);
    ib_smp_t *smp = osm_madw_get_smp_ptr(answer);
    ib_port_info_t *info = ib_smp_get_payload_ptr(smp);
    uint8_t number = (uint8_t)cl_ntoh32(smp->attr_mod);

    if (!context->set_method || ib_smp_get_status(smp) || !number ||
        ib_port_info_get_port_state(info) >= IB_LINK_ACTIVE)
        return;
    cl_plock_excl_acquire(&osm->lock);

    osm_switch_t *sw = osm_get_switch_by_guid(&osm->subn, context->node_guid);
    osm_physp_t *port = sw && number < sw->num_ports
                            ? osm_node_get_physp_ptr(sw->p_node, number)
                            : NULL;

    if (port && (osm_physp_get_port_state(port) == IB_LINK_ACTIVE ||
                 osm_physp_get_port_state(port) == IB_LINK_DOWN)) {
        hold_back(port);
        ib_port_info_set_port_state(info, IB_LINK_DOWN);
        osm->subn.force_heavy_sweep = TRUE;
    }
    cl_plock_release(&osm->lock);
}
