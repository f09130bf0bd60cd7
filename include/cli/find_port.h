/* Ports and switches by the names that people give them. */
#ifndef CLI_FIND_PORT_H
#define CLI_FIND_PORT_H

#include <jansson.h>

#include "io/topology.h"

struct port_query {
    const struct gl_topology *topology;
    const struct gl_fabric *fabric;
    const char *name; /* A GID, GUID, LID or description. */
    bool switches_only;
};

/* Returns the one end that fits, or fails with GL_NONE.  If several fit, they
 * are listed in the report's "candidates". */
gl_end_id find_port(const struct port_query *query, json_t *report,
                    struct gl_error *err);

/* A fabric's ends by their port GUIDs. */
struct end_index {
    struct indexed_end *ends;
    uint32_t count;
};

/* Failure shows in 'memory', and leaves the index empty. */
struct end_index index_ends(const struct gl_fabric *fabric,
                            struct gl_arena *memory);

/* GL_NONE if there is none. */
gl_end_id end_with_guid(const struct end_index *index, uint64_t guid);

/* {"guid", "name", "port", "lid"}, with the port's own GUID. */
json_t *end_json(const struct gl_topology *topology, const struct gl_end *end);

#endif
