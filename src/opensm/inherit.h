/* Keeps the tables that another run of OpenSM has left, where they are safe. */
#ifndef GL_OPENSM_INHERIT_H
#define GL_OPENSM_INHERIT_H

#include "forwarding.h"

/* If the tables of 'transit' verify, makes the plan again from them and sets
 * 'inherited'.  The transit is then of the old plan, and must be closed. */
bool gl_inherit(struct gl_transit *transit, bool *inherited,
                struct gl_error *err);

#endif
