/* The tables of any engine, while they are being gathered. */
#include <stdlib.h>

#include "io/dump.h"

bool gl_tables_start(struct gl_tables *tables, struct gl_error *err)
{
    tables->fabric = gl_topology_fabric(tables->topology, err);
    tables->routing =
        tables->fabric ? gl_routing_create(tables->fabric, err) : NULL;
    return tables->routing != NULL;
}

bool gl_tables_expect_sl2vl(struct gl_tables *tables, struct gl_error *err)
{
    struct gl_routing *routing = tables->routing;
    size_t n_pairs = tables->fabric->n_port_pairs;

    routing->folded_sl2vl = GL_NEW(&routing->memory, n_pairs, gl_sl2vl);
    if (!routing->folded_sl2vl)
        return gl_fail_memory(err, "the SL2VL tables");
    for (size_t pair = 0; pair < n_pairs; pair++)
        routing->folded_sl2vl[pair] = GL_SL2VL_IDENTITY;
    return true;
}

bool gl_tables_expect_path_sls(struct gl_tables *tables, struct gl_error *err)
{
    const struct gl_fabric *fabric = tables->fabric;

    tables->path_sls =
        GL_NEW_UNSET(&tables->routing->memory,
                     (size_t)fabric->n_rows * fabric->n_ends, uint8_t);
    return tables->path_sls || gl_fail_memory(err, "the path SLs");
}

bool gl_tables_add_multicast(struct gl_tables *tables,
                             struct gl_multicast_entry entry,
                             struct gl_error *err)
{
    size_t count = tables->n_multicast;

    if (!(count & (count - 1))) { /* Full at each power of two. */
        struct gl_multicast_entry *grown =
            reallocarray(tables->multicast, 2 * count + 1, sizeof(entry));

        if (!grown)
            return gl_fail_memory(err, "the multicast tables");
        tables->multicast = grown;
    }
    tables->multicast[tables->n_multicast++] = entry;
    return true;
}

void gl_tables_release(struct gl_tables *tables)
{
    free(tables->multicast);
    gl_routing_free(tables->routing);
    gl_fabric_free(tables->fabric);
    gl_topology_free(tables->topology);
    *tables = (struct gl_tables){0};
}
