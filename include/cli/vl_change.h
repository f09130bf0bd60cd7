/* What max_op_vls will do to the running fabric, in words. */
#ifndef CLI_VL_CHANGE_H
#define CLI_VL_CHANGE_H

#include "cli/live.h"

/* NULL if no link changes.  'setting' names what allows 'most' VLs. */
json_t *vl_change_text(const struct live *live, const char *setting,
                       unsigned most);

/* The same for the settings of an opensm.conf, which may be NULL. */
json_t *max_op_vls_text(const struct live *live, const json_t *settings);

#endif
