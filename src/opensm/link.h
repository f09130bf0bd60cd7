/* What a port's link offers. */
#ifndef GL_OPENSM_LINK_H
#define GL_OPENSM_LINK_H

#include "host.h"

/* Payload Mb/s, above 0. */
uint32_t gl_port_rate(osm_physp_t *port);

/* The data VLs that the port has now, and those that OpenSM will give it. */
unsigned gl_port_vls(const osm_physp_t *port);
unsigned gl_port_planned_vls(osm_opensm_t *osm, const osm_physp_t *port);

#endif
