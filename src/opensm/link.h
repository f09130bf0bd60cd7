/* What a port's link offers. */
#ifndef GL_OPENSM_LINK_H
#define GL_OPENSM_LINK_H

#include "host.h"
#include "model/routing.h"

/* Payload Mb/s, above 0. */
uint32_t gl_port_rate(osm_physp_t *port);

/* The data VLs that the port has now, and those that OpenSM will give it. */
unsigned gl_port_vls(const osm_physp_t *port);
unsigned gl_port_planned_vls(osm_opensm_t *osm, const osm_physp_t *port);

/* As PortInfo has them. */
unsigned gl_decode_vls(unsigned code);
uint8_t gl_encode_vls(unsigned count);

/* For a Get or a Set of the port's PortInfo. */
uint32_t gl_port_info_modifier(osm_physp_t *port);

gl_sl2vl gl_sl2vl_from_wire(const ib_slvl_table_t *table);
ib_slvl_table_t gl_sl2vl_to_wire(gl_sl2vl table);

#endif
