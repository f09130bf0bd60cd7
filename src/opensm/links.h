/* The state of links.  A new one between switches is activated here, after it
 * has its VLs and tables and before routes cross it.
 *
 * A link that is not fit for that is held back: OpenSM's copy says that it is
 * down, so neither OpenSM nor the survey uses it until the next heavy sweep. */
#ifndef GL_OPENSM_LINKS_H
#define GL_OPENSM_LINKS_H

#include "engine.h"

/* After discovery: asks again for the data of ports that refused it. */
void gl_query_unknown_ports(struct gl_engine *engine);

bool gl_has_new_ports(struct gl_engine *engine); /* To hosts too. */
bool gl_has_new_links(struct gl_engine *engine);
bool gl_has_live_links(struct gl_engine *engine);

/* These set 'changed' if the plan must be made again for what they found. */

/* Gives ports their VLs, which OpenSM does only after the tables. */
bool gl_raise_vls(struct gl_engine *engine, bool *changed,
                  struct gl_error *err);

/* Holds back new ports whose switch lacks a table that they need. */
void gl_hold_unready_ports(struct gl_engine *engine, bool *changed);

bool gl_activate_links(struct gl_engine *engine, bool *changed,
                       struct gl_error *err);

/* For when there are no routes that take them into account. */
void gl_hold_new_links(struct gl_engine *engine);

#endif
