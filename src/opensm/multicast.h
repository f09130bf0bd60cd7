/* Every group gets the plan's one spanning tree, pruned to its members.  All
 * three functions are locked. */
#ifndef GL_OPENSM_MULTICAST_H
#define GL_OPENSM_MULTICAST_H

#include "engine.h"

uint16_t gl_multicast_sls_in_use(osm_opensm_t *osm);

/* Warns of groups whose SL has no room for the tree. */
void gl_check_groups(struct gl_engine *engine);

/* OpenSM's callback. */
ib_api_status_t gl_build_multicast_tree(void *context, osm_mgrp_box_t *box);

#endif
