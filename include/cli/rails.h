/* Rails: the ports that have the same place in each of some servers. */
#ifndef CLI_RAILS_H
#define CLI_RAILS_H

#include "cli/groups.h"

/* Returns {"hosts", "unknown", "rails"} for a Slurm host list, or NULL.  A rail
 * has the GUIDs of one port of each host, and at least two.  With 'groups',
 * which must own 'servers', hosts that are near each other come in a row, and
 * "order" has their names. */
json_t *rails_json(const struct servers *servers, const struct groups *groups,
                   const char *list, struct gl_error *err);

/* "wrong_rails": the ports that are on another leaf than the same port of most
 * servers in their unit. */
void put_wrong_rails(json_t *report, const struct groups *groups);

#endif
