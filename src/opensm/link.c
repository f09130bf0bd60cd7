#include "link.h"

#include "model/routing.h"

static uint32_t lanes(const ib_port_info_t *info)
{
    switch (info->link_width_active) {
    case 2:
        return 4;
    case 4:
        return 8;
    case 8:
        return 12;
    case 16:
        return 2;
    default:
        return 1;
    }
}

/* A switch states its capabilities on port 0 alone. */
static unsigned extended_speed(osm_physp_t *port)
{
    const osm_physp_t *owner =
        port->p_node->sw ? osm_node_get_physp_ptr(port->p_node, 0) : port;

    if (!owner ||
        !(owner->port_info.capability_mask & IB_PORT_CAP_HAS_EXT_SPEEDS))
        return 0;
    return ib_port_info_get_link_speed_ext_active(&port->port_info);
}

/* Not ib_port_info_compute_rate(): it takes FDR10 for QDR, and does not know
 * NDR before OpenSM 3.3.24. */
static uint32_t lane_rate(osm_physp_t *port)
{
    enum { FDR = 1, EDR = 2, HDR = 4, NDR = 8, DDR = 2, QDR = 4 };
    unsigned extended = extended_speed(port);
    unsigned basic = ib_port_info_get_link_speed_active(&port->port_info);

    if (extended & NDR)
        return 100000;
    if (extended & HDR)
        return 50000;
    if (extended & EDR)
        return 25000;
    if (extended & FDR)
        return 13640;
    if (port->ext_port_info.link_speed_active & FDR10)
        return 10000;
    if (basic & QDR)
        return 8000;
    return basic & DDR ? 4000 : 2000;
}

uint32_t gl_port_rate(osm_physp_t *port)
{
    return lanes(&port->port_info) * lane_rate(port);
}

static unsigned decode_vls(unsigned code)
{
    if (code >= 5)
        return GL_MAX_VLS;
    return code ? 1U << (code - 1) : 1;
}

unsigned gl_port_vls(const osm_physp_t *port)
{
    return decode_vls(ib_port_info_get_op_vls(&port->port_info));
}

unsigned gl_port_planned_vls(osm_opensm_t *osm, const osm_physp_t *port)
{
    return decode_vls(
        osm_physp_calc_link_op_vls(&osm->log, &osm->subn, port,
                                   ib_port_info_get_op_vls(&port->port_info)));
}
