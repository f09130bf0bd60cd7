/* The multicast tables in the switches.
 *
 * OpenSM sends them itself, in no order, so two trees could mix into a ring.
 * The links that leave the tree are therefore taken out first, here, and OpenSM
 * only ever adds links of the plan's. */
#ifndef GL_OPENSM_MULTICAST_TABLES_H
#define GL_OPENSM_MULTICAST_TABLES_H

#include "engine.h"

/* Sets, by channel of the plan's fabric, whether any group is sent over it. */
void gl_find_multicast_links(struct gl_engine *engine, bool *in_use);

/* Takes the links that are not in the tree of 'routing' out of all groups, and
 * out of 'in_use' once the switches have confirmed that. */
bool gl_prune_multicast(struct gl_engine *engine,
                        const struct gl_routing *routing, bool *in_use,
                        struct gl_error *err);

/* Empties the blocks in use of switches that are about to join.  OpenSM writes
 * only to those in a tree, so others would keep the groups they once had. */
bool gl_clear_new_switches(struct gl_engine *engine, struct gl_error *err);

/* Before OpenSM's first packet: from now on, sends blocks again that a switch
 * refuses, of which OpenSM takes no notice, and notes one that keeps refusing.
 */
void gl_follow_multicast_answers(struct gl_engine *engine);

#endif
