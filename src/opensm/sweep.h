/* The order of the plugin's work in a sweep, as OpenSM's callbacks.  Each takes
 * the plugin as its context. */
#ifndef GL_OPENSM_SWEEP_H
#define GL_OPENSM_SWEEP_H

#include "plugin.h"

int gl_build_lid_matrices(void *context);
int gl_build_forwarding_tables(void *context);
void gl_on_event(void *context, osm_epi_event_id_t event, void *data);

/* For each SMP that reaches OpenSM, on a thread of its dispatcher. */
void gl_on_answer(void *context, osm_madw_t *answer);

#endif
