/* From a job's hosts to its lines in a traffic file. */
#ifndef CLI_RAILS_H
#define CLI_RAILS_H

#include <jansson.h>

#include "io/dump.h"

/* A fabric's host ports, by the host names in their nodes' names. */
struct host_index {
    struct host_port *ports;
    uint32_t count;
};

/* Failure shows in 'memory'. */
void host_index_init(struct host_index *index, const struct gl_tables *tables,
                     struct gl_arena *memory);

/* Returns {"hosts", "unknown", "rails"} for a Slurm host list, or NULL.  A rail
 * has the GUIDs of one port of each host, and at least two. */
json_t *rails_json(const struct host_index *index, const char *list,
                   struct gl_error *err);

#endif
