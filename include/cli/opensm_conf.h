/* opensm.conf, read as OpenSM reads it. */
#ifndef CLI_OPENSM_CONF_H
#define CLI_OPENSM_CONF_H

#include <jansson.h>

#include "base/error.h"

/* Puts each key's last value into 'settings', and drops unset ones. */
bool read_opensm_conf(const char *path, json_t *settings, struct gl_error *err);

/* Where OpenSM, and so the plugin, keeps its state. */
const char *cache_directory(void);

#endif
