/* The plugin's state, and the steps that plugin.c hangs on OpenSM's callbacks.
 *
 * Only the sweeping thread changes the state, and it replaces 'plan' only under
 * OpenSM's exclusive lock.  The SA's threads read 'plan' under the shared lock
 * and write nothing but 'keep_any_sl'. */
#ifndef GL_OPENSM_ENGINE_H
#define GL_OPENSM_ENGINE_H

#include <stdatomic.h>

#include "notes.h"
#include "plan.h"
#include "state/store.h"

struct gl_engine {
    osm_opensm_t *osm;
    bool cache_turned_off; /* The site had asked for use_ucast_cache. */
    struct gl_options options;
    struct gl_notes notes;

    struct gl_plan *plan; /* In force, or NULL. */
    struct gl_history *history;
    struct gl_store store;
    atomic_bool keep_any_sl;
    bool start_afresh;       /* Asked for, and not yet done. */
    bool after_other_engine; /* Clients hold SLs that another engine gave. */
    bool was_folded;         /* Switches may hold our folded SL2VL tables. */
    bool unconfirmed;        /* A switch did not take its SL2VL tables. */
    uint64_t stuck_ports;    /* A digest of those that refused their VLs. */
    uint16_t asked_multicast_sls;

    /* The last call from OpenSM to route. */
    struct {
        bool unreported, failed, unchanged;
        unsigned unhealthy_links;
        double seconds;
        struct gl_error error;
    } attempt;
};

/* Those marked "locked" need OpenSM's lock held; the others need it free. */

/* reroute.c, locked.  Replaces the plan, or leaves the old one and fails. */
bool gl_reroute(struct gl_engine *engine, struct gl_error *err);

/* saved_sls.c.  The first is locked, and fails only if memory runs out. */
bool gl_recall_sls(struct gl_engine *engine, const struct gl_fabric *fabric,
                   struct gl_error *err);
void gl_save_sls(struct gl_engine *engine);

/* tables.c, locked.  Both serve an old plan on a changed fabric too. */
void gl_write_hop_matrices(struct gl_engine *engine);
void gl_write_forwarding_tables(struct gl_engine *engine);

/* path_sl.c.  The first is locked. */
uint8_t gl_path_sl(void *context, uint8_t hint, ib_net16_t slid,
                   ib_net16_t dlid);
void gl_dump_path_sls(struct gl_engine *engine);

/* lanes.c, locked: what a port's SL2VL and arbitration tables must hold. */
bool gl_site_decides(const struct gl_plan *plan);
void gl_update_sl2vl(void *context, osm_physp_t *port, uint8_t in, uint8_t out,
                     ib_slvl_table_t *table);
void gl_update_vlarb(void *context, osm_physp_t *port, uint8_t port_number,
                     ib_vl_arb_table_t *block, unsigned length,
                     unsigned block_number);

/* program.c: sees to it that the ports have the VLs and tables relied on.
 * Returns false unless the switches have confirmed those tables. */
bool gl_program_lanes(struct gl_engine *engine);

/* multicast.c, locked. */
uint16_t gl_multicast_sls_in_use(osm_opensm_t *osm);
void gl_check_groups(struct gl_engine *engine);
ib_api_status_t gl_build_multicast_tree(void *context, osm_mgrp_box_t *box);

/* site.c, locked: holds opensm.conf, partitions and QoS against the plan. */
void gl_check_site(struct gl_engine *engine);

/* report.c.  Only the second needs the lock. */
void gl_log_plan(struct gl_engine *engine);
void gl_name_missing_cables(struct gl_engine *engine);
void gl_write_status(struct gl_engine *engine, const char *verdict);

/* Makes the sweeping thread run a heavy sweep next. */
static inline void gl_request_sweep(struct gl_engine *engine)
{
    engine->osm->subn.force_heavy_sweep = TRUE;
    osm_sm_signal(&engine->osm->sm, OSM_SIGNAL_SWEEP);
}

static inline uint64_t gl_sm_port(const struct gl_engine *engine)
{
    return cl_ntoh64(engine->osm->subn.sm_port_guid);
}

#endif
