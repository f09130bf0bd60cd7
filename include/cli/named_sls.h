/* The SLs that a site's partitions and QoS policy hand out. */
#ifndef CLI_NAMED_SLS_H
#define CLI_NAMED_SLS_H

#include <jansson.h>
#include <stdint.h>

/* A bit for each, from the files that opensm.conf names.  As in OpenSM, one
 * that cannot be read names none. */
uint16_t named_sls(const json_t *settings);

#endif
