/* opensm.conf, read as OpenSM reads it. */
#ifndef CLI_OPENSM_CONF_H
#define CLI_OPENSM_CONF_H

#include <jansson.h>

#include "base/error.h"

/* Puts each key's last value into 'settings', and drops unset ones. */
bool read_opensm_conf(const char *path, json_t *settings, struct gl_error *err);

bool setting_is_on(const json_t *settings, const char *key);
unsigned long setting_number(const json_t *settings, const char *key,
                             unsigned long fallback);
unsigned setting_vls(const json_t *settings); /* That max_op_vls allows. */

#define MAX_OP_VLS_COST "changing max_op_vls takes every host link down"

/* Where OpenSM, and so the plugin, keeps its state. */
const char *cache_directory(void);

#endif
