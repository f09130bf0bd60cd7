/* The running fabric.  Nothing here sends anything but queries. */
#ifndef CLI_LIVE_H
#define CLI_LIVE_H

#include "cli/ibdiag_conf.h"
#include "io/dump.h"

/* Zero-initialise; live_close() is due even after a failure. */
struct live {
    struct access access;
    char *adapter;  /* NULL for the first that is up. */
    unsigned n_vls; /* That all links between switches have; 0 without any. */
    struct ibnd_fabric *discovered;
    struct ibmad_port *mad;
};

/* Returns a topology for gl_topology_free(). */
struct gl_topology *live_discover(struct live *live,
                                  const struct arguments *arguments,
                                  struct gl_error *err);
void live_close(struct live *live);

/* Discovers only the links of the nearest switches, which takes few packets on
 * any fabric.  Leaves 'discovered' NULL, and sends nothing, unless the local
 * port is ACTIVE.  An M_Key in 'access' stays unless another is given. */
bool live_look_around(struct live *live, const struct arguments *arguments,
                      struct gl_error *err);

/* What OpenSM would do to the ACTIVE links that were discovered. */
struct vl_change {
    unsigned from, to; /* Of the widest link that changes; 0 if none does. */
    unsigned widest;   /* The most VLs that a link has now. */
    uint32_t n_host_links, n_host_links_changed;
};

/* 'most' is the number of VLs that max_op_vls allows. */
struct vl_change live_vl_change(const struct live *live, unsigned most);

/* Discovers the fabric and starts 'tables', which hold no routes yet.  --vls
 * lowers the VLs of each port that has more. */
bool live_start_tables(struct live *live, const struct arguments *arguments,
                       const char *name_map, struct gl_tables *tables,
                       struct gl_error *err);

/* Reads every switch's unicast, multicast and SL2VL tables. */
bool live_read_tables(const struct live *live, struct gl_tables *tables,
                      struct gl_error *err);

/* The same for the unicast tables alone. */
bool live_read_unicast(const struct live *live, struct gl_tables *tables,
                       struct gl_error *err);

/* Reads the adapters' own SL2VL tables.  Those that do not answer go to the
 * report as unseen. */
bool live_read_adapters(const struct live *live, struct gl_tables *tables,
                        json_t *report, struct gl_error *err);

/* Reads only the entries that a packet from 'from' to 'dlid' meets. */
bool live_read_route(const struct live *live, struct gl_tables *tables,
                     gl_end_id from, unsigned dlid, struct gl_error *err);

struct partitions {
    const uint16_t *keys; /* With the bit of full membership. */
    unsigned count;
};

/* Reads a port's P_Key table into 'memory'. */
bool live_read_partitions(const struct live *live,
                          const struct gl_tables *tables, gl_end_id end,
                          struct partitions *partitions,
                          struct gl_arena *memory, struct gl_error *err);

#endif
