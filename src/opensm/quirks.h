/* What OpenSM would do wrong, or unsafely, if it were left to itself. */
#ifndef GL_OPENSM_QUIRKS_H
#define GL_OPENSM_QUIRKS_H

#include "plugin.h"

/* After discovery.  OpenSM takes the zeros in a refusal for a port's data. */
void gl_query_unknown_ports(struct gl_plugin *plugin);

/* OpenSM sends all tables at once, in no safe order.  Between these two it
 * finds nothing to send.  The first is locked. */
void gl_restrain_opensm(struct gl_plugin *plugin);
void gl_release_opensm(struct gl_plugin *plugin);

/* OpenSM's callbacks, which ask for what it believes to be there already. */
void gl_update_sl2vl(void *context, osm_physp_t *port, uint8_t in, uint8_t out,
                     ib_slvl_table_t *table);
void gl_update_vlarb(void *context, osm_physp_t *port, uint8_t port_number,
                     ib_vl_arb_table_t *block, unsigned length,
                     unsigned block_number);

/* OpenSM activates every link that it does not believe to be down.  Locked. */
void gl_hold_back_links(struct gl_plugin *plugin);

/* Also one that has fallen since it was proved safe.  Takes the answer to a
 * PortInfo Set of OpenSM's own, and makes it tell of a link that is down. */
void gl_hold_back_fallen_link(struct gl_plugin *plugin, osm_madw_t *answer);

#endif
