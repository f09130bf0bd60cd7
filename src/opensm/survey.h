/* Translates OpenSM's view of the subnet into a fabric. */
#ifndef GL_OPENSM_SURVEY_H
#define GL_OPENSM_SURVEY_H

#include "host.h"

struct gl_survey {
    struct gl_fabric *fabric; /* For gl_fabric_free(). */
    unsigned vls;             /* That every link between switches has. */
    unsigned unhealthy_links; /* Left out. */
};

/* Ports count for the VLs that they are about to get, so that a cable which
 * returns with one VL costs nobody an SL, unless some have refused them. */
enum gl_vl_count { GL_VLS_PLANNED, GL_VLS_OF_ACTIVE_PORTS, GL_VLS_PRESENT };

/* The caller holds OpenSM's lock. */
bool gl_survey_subnet(osm_opensm_t *osm, enum gl_vl_count count,
                      struct gl_survey *survey, struct gl_error *err);

#endif
