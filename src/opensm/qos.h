/* Reads the site's quality of service out of OpenSM. */
#ifndef GL_OPENSM_QOS_H
#define GL_OPENSM_QOS_H

#include "host.h"
#include "state/site_qos.h"

/* Receives an SL that the site's configuration asks for. */
typedef void gl_sl_visitor(void *context, const char *kind, const char *name,
                           unsigned sl);

/* Locked. */
void gl_read_site_qos(const osm_subn_t *subn, struct gl_site_qos *qos);
void gl_visit_named_sls(const osm_subn_t *subn, gl_sl_visitor *visit,
                        void *context);

/* Needs the exclusive lock.  OpenSM reads that file too, but only after
 * routing. */
void gl_read_qos_policy(osm_subn_t *subn);

#endif
