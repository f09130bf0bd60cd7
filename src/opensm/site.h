/* Site configuration that geolash overrides or cannot honour. */
#ifndef GL_OPENSM_SITE_H
#define GL_OPENSM_SITE_H

#include "plugin.h"

/* Locked.  Holds opensm.conf, partitions and QoS against the plan. */
void gl_check_site(struct gl_plugin *plugin);

#endif
