/* OpenSM sends the multicast tables itself after a join or a sweep.  The engine
 * says what goes in them. */
#ifndef GL_OPENSM_MULTICAST_H
#define GL_OPENSM_MULTICAST_H

#include "plugin.h"

/* Warns of groups whose SL has no room for the tree.  Locked. */
void gl_check_groups(struct gl_plugin *plugin);

/* OpenSM's callback. */
ib_api_status_t gl_build_multicast_tree(void *context, osm_mgrp_box_t *box);

/* Tells the engine of an answer to one of those blocks. */
void gl_overhear_block(struct gl_plugin *plugin, osm_madw_t *answer);

#endif
