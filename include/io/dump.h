/* A directory of tables in the formats of OpenSM's dumps and of ibdmchk. */
#ifndef GL_IO_DUMP_H
#define GL_IO_DUMP_H

#include <stdio.h>

#include "io/topology.h"
#include "model/generate.h"
#include "model/routing.h"

/* One entry of a multicast forwarding table. */
struct gl_multicast_entry {
    gl_switch_id sw;
    uint16_t mlid;
    uint8_t port;
};

enum { GL_FIRST_MLID = 0xc000, GL_LAST_MLID = 0xfffe };

/* What some engine programmed.  It need not be safe, or even complete. */
struct gl_tables {
    struct gl_topology *topology;
    struct gl_fabric *fabric;
    struct gl_routing *routing; /* Its ports and SL2VL tables only. */

    /* NULL, or [row * n_ends + end]: the SL from that end port to the LID of
     * that row, or GL_NO_SL. */
    uint8_t *path_sls;

    /* Only a running fabric tells these, so both may be NULL.  They are as in
     * gl_audit_input. */
    uint8_t *port_vls;
    gl_sl2vl *adapter_sl2vl;

    struct gl_multicast_entry *multicast;
    size_t n_multicast;

    /* The names of files that were left out, since they are older than the
     * forwarding tables: OpenSM removes none when the engine changes. */
    const char *leftovers[2];
    unsigned n_leftovers;
};

/* Fills zeroed 'tables', which need gl_tables_release() even on failure. */
bool gl_dump_read(const char *directory, struct gl_tables *tables,
                  struct gl_error *err);
void gl_tables_release(struct gl_tables *tables);

/* For other sources.  The first needs a topology whose ports have their LIDs,
 * and creates the fabric and a routing without routes.  The others add to it.
 */
bool gl_tables_start(struct gl_tables *tables, struct gl_error *err);
bool gl_tables_expect_sl2vl(struct gl_tables *tables, struct gl_error *err);
bool gl_tables_expect_path_sls(struct gl_tables *tables, struct gl_error *err);
bool gl_tables_add_multicast(struct gl_tables *tables,
                             struct gl_multicast_entry entry,
                             struct gl_error *err);

/* Fills 'sls' as gl_routing has them, and returns true, if the path SLs depend
 * only on the two switches and no pair lacks one. */
bool gl_tables_sls_by_switch(const struct gl_tables *tables, uint8_t *sls);

struct gl_dump_source {
    const struct gl_topology *topology;
    const struct gl_fabric *fabric;
    const struct gl_routing *routing;
    const uint8_t *fewest_hops; /* [a * n_switches + b] */
};

/* Creates 'directory' if need be, and writes all the files into it.  The one
 * multicast group in them has every host as a member. */
bool gl_dump_write(const char *directory, const struct gl_dump_source *source,
                   struct gl_error *err);

/* Writes an ibsim net file.  Each host port's node gets the GUID before it. */
void gl_write_net(FILE *file, const struct gl_fabric *fabric,
                  const struct gl_hardware *hardware);

/* Closes a file that was opened for writing, and fails if anything did.  'file'
 * is NULL if it could not be opened. */
bool gl_close_written(FILE *file, const char *path, struct gl_error *err);

#endif
