/* The tables of any engine, while they are being gathered. */
#include <stdlib.h>
#include <string.h>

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

static bool agrees_by_switch(const struct gl_tables *tables, gl_end_id to,
                             size_t row, uint8_t *sls)
{
    const struct gl_fabric *fabric = tables->fabric;
    const uint8_t *given = tables->path_sls + row * fabric->n_ends;

    for (gl_end_id from = 0; from < fabric->n_ends; from++) {
        uint8_t *sl = &sls[(size_t)fabric->ends[from].sw * fabric->n_switches +
                           fabric->ends[to].sw];

        if (from == to)
            continue;
        if (*sl == GL_NO_SL)
            *sl = given[from];
        if (*sl != given[from] || *sl == GL_NO_SL)
            return false;
    }
    return true;
}

bool gl_tables_sls_by_switch(const struct gl_tables *tables, uint8_t *sls)
{
    const struct gl_fabric *fabric = tables->fabric;
    size_t n = fabric->n_switches;

    if (n < 2)
        return false;
    memset(sls, GL_NO_SL, n * n);
    for (gl_end_id to = 0; to < fabric->n_ends; to++)
        for (size_t i = 0; i < fabric->ends[to].n_lids; i++)
            if (!agrees_by_switch(tables, to, fabric->ends[to].first_row + i,
                                  sls))
                return false;
    /* A switch without hosts sends itself nothing; any SL in use will do. */
    for (size_t sw = 0; sw < n; sw++)
        if (sls[sw * n + sw] == GL_NO_SL)
            sls[sw * n + sw] = sls[1];
    return !memchr(sls, GL_NO_SL, n * n);
}

void gl_tables_release(struct gl_tables *tables)
{
    free(tables->multicast);
    gl_routing_free(tables->routing);
    gl_fabric_free(tables->fabric);
    gl_topology_free(tables->topology);
    *tables = (struct gl_tables){0};
}
