#include "link.h"

#include "model/rates.h"
#include "model/routing.h"

uint32_t gl_port_rate(osm_physp_t *port)
{
    uint32_t rate = gl_link_rate(
        gl_active_link_mode(&port->port_info, &gl_manager_of(port)->port_info,
                            port->ext_port_info.link_speed_active));

    return rate ? rate : gl_link_rate((struct gl_link_mode){1, GL_SDR});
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
