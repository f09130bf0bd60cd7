/* OpenSM's declarations, and small ways into its tables. */
#ifndef GL_OPENSM_HOST_H
#define GL_OPENSM_HOST_H

/* First: its macros change the layout of OpenSM's structures. */
#include <opensm/osm_config.h>

#include <opensm/osm_opensm.h>

#include "base/clock.h"
#include "model/fabric.h"

/* OpenSM exports these, but no installed header declares them. */
int osm_mcast_mgr_process(osm_sm_t *sm, boolean_t all_groups);
int wait_for_pending_transactions(osm_stats_t *stats);

/* TYPE must start with the map's item. */
#define GL_FOR_EACH_IN_MAP(TYPE, ITEM, MAP)                                    \
    for (__typeof__(TYPE) *(ITEM) = (void *)cl_qmap_head(MAP);                 \
         (const void *)(ITEM) != cl_qmap_end(MAP);                             \
         (ITEM) = (void *)cl_qmap_next((const cl_map_item_t *)(ITEM)))

static inline uint64_t gl_node_guid(const osm_node_t *node)
{
    return cl_ntoh64(osm_node_get_node_guid(node));
}

/* NULL if the switch has left the subnet. */
static inline osm_switch_t *gl_host_switch(osm_opensm_t *osm,
                                           const struct gl_fabric *fabric,
                                           gl_switch_id sw)
{
    return osm_get_switch_by_guid(&osm->subn,
                                  cl_hton64(fabric->switches[sw].guid));
}

/* NULL unless the port exists and has a working cable to a known port. */
static inline osm_physp_t *gl_cabled_port(osm_node_t *node, unsigned number)
{
    osm_physp_t *port = osm_node_get_physp_ptr(node, number);
    osm_physp_t *peer = port ? port->p_remote_physp : NULL;

    if (!peer || peer->p_remote_physp != port ||
        osm_physp_get_port_state(port) == IB_LINK_DOWN ||
        osm_physp_get_port_state(peer) == IB_LINK_DOWN)
        return NULL;
    return port;
}

/* OpenSM takes the zeros in a refusal for the port's data.  A switch's base
 * port 0 has no state, but it has capabilities. */
static inline bool gl_port_is_known(const osm_physp_t *port)
{
    return osm_physp_get_port_state(port) != IB_LINK_NO_CHANGE ||
           (port->port_num == 0 && port->port_info.capability_mask);
}

/* The port that holds the node's M_Key, capabilities and directed route. */
static inline osm_physp_t *gl_manager_of(osm_physp_t *port)
{
    osm_physp_t *own =
        port->p_node->sw ? osm_node_get_physp_ptr(port->p_node, 0) : NULL;

    return own ? own : port;
}

#endif
