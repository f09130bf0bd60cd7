/* Translates OpenSM's view of the subnet into a fabric. */
#ifndef GL_OPENSM_SURVEY_H
#define GL_OPENSM_SURVEY_H

#include "host.h"

struct gl_survey {
    struct gl_fabric *fabric; /* For gl_fabric_free(). */
    unsigned vls;             /* That every link between switches has. */
    unsigned unhealthy_links; /* Left out. */
};

/* Counts the VLs that ports are about to get, so that a cable which returns
 * with one VL costs nobody an SL.  With 'vls_stuck', an active port counts for
 * no more than it has.  The caller holds OpenSM's lock. */
bool gl_survey_subnet(osm_opensm_t *osm, bool vls_stuck,
                      struct gl_survey *survey, struct gl_error *err);

#endif
