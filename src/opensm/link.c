#include "link.h"

#include "model/rates.h"

/* In the modifier of a PortInfo: the manager knows of extended speeds. */
#define KNOWS_EXTENDED_SPEEDS (UINT32_C(1) << 31)
#define LOW_NIBBLES UINT64_C(0x0f0f0f0f0f0f0f0f)

uint32_t gl_port_rate(osm_physp_t *port)
{
    uint32_t rate = gl_link_rate(
        gl_active_link_mode(&port->port_info, &gl_manager_of(port)->port_info,
                            port->ext_port_info.link_speed_active));

    return rate ? rate : gl_link_rate((struct gl_link_mode){1, GL_SDR});
}

unsigned gl_decode_vls(unsigned code)
{
    if (code >= 5)
        return GL_MAX_VLS;
    return code ? 1U << (code - 1) : 1;
}

unsigned gl_port_vls(const osm_physp_t *port)
{
    return gl_decode_vls(ib_port_info_get_op_vls(&port->port_info));
}

unsigned gl_port_planned_vls(osm_opensm_t *osm, const osm_physp_t *port)
{
    return gl_decode_vls(
        osm_physp_calc_link_op_vls(&osm->log, &osm->subn, port,
                                   ib_port_info_get_op_vls(&port->port_info)));
}

uint8_t gl_encode_vls(unsigned count)
{
    uint8_t code = 1;

    while (gl_decode_vls(code) < count && gl_decode_vls(code) < GL_MAX_VLS)
        code++;
    return code;
}

uint32_t gl_port_info_modifier(osm_physp_t *port)
{
    bool has_speeds = gl_manager_of(port)->port_info.capability_mask &
                      IB_PORT_CAP_HAS_EXT_SPEEDS;

    return port->port_num | (has_speeds ? KNOWS_EXTENDED_SPEEDS : 0);
}

/* On the wire, the lower SL has the higher half of each byte. */
static uint64_t swap_nibbles(uint64_t bits)
{
    return (bits & LOW_NIBBLES) << 4 | (bits >> 4 & LOW_NIBBLES);
}

gl_sl2vl gl_sl2vl_from_wire(const ib_slvl_table_t *table)
{
    uint64_t bits;

    memcpy(&bits, table, sizeof(bits));
    return swap_nibbles(le64toh(bits));
}

ib_slvl_table_t gl_sl2vl_to_wire(gl_sl2vl table)
{
    uint64_t bits = htole64(swap_nibbles(table));
    ib_slvl_table_t wire;

    memcpy(&wire, &bits, sizeof(bits));
    return wire;
}
