/* The plugin's state.
 *
 * Only the sweeping thread changes it, and it replaces 'plan' only under
 * OpenSM's exclusive lock.  The SA's threads read 'plan' under the shared lock
 * and write nothing but 'keep_any_sl'.  Other threads keep to the parts that
 * say so.
 *
 * In the headers of this folder, "locked" means that a function needs OpenSM's
 * lock held.  Those that send packets need it free.  The sweeping thread may
 * read OpenSM's objects without it while no packet is on its way. */
#ifndef GL_OPENSM_ENGINE_H
#define GL_OPENSM_ENGINE_H

#include <stdatomic.h>

#include "flaps.h"
#include "lanes.h"
#include "notes.h"
#include "state/files.h"
#include "survey.h"
#include "watch.h"

/* A block of a forwarding table that was sent and never answered. */
struct gl_open_block {
    uint64_t guid;
    uint32_t number;
    uint8_t ports[IB_SMP_DATA_SIZE];
};

/* One call from OpenSM to route, and the update that follows it. */
struct gl_attempt {
    bool is_open; /* Begun, and not yet handed to the engine. */
    bool is_ours; /* Geolash routed, and has reported it. */
    bool unreported, failed, unchanged, laid_out_afresh;
    bool has_undated_dump;
    unsigned unhealthy_links;
    unsigned n_doubts; /* Tables and links that are not confirmed. */
    struct gl_error error;
    const char *verdict; /* As last written. */

    unsigned n_stages;
    uint64_t n_halted; /* Entries that had no port for a stage. */
    struct {
        uint64_t forwarding, lanes, multicast, ports;
    } packets;

    /* 'seconds' is the time for routing, in which the SA waits.  The others run
     * from 'start' until the last broken route, and all, was confirmed. */
    double start, seconds, mended_after, done_after;
};

struct gl_engine {
    osm_opensm_t *osm;
    bool is_selected;
    bool cache_turned_off; /* The site had asked for use_ucast_cache. */
    struct gl_options options;
    struct gl_site_qos qos;
    struct gl_flaps flaps;
    struct gl_notes notes;
    struct gl_watch watch;

    struct gl_plan *plan;   /* In force or on its way, or NULL. */
    struct gl_plan *before; /* The one that this sweep replaces, or NULL. */
    struct gl_lanes lanes;  /* Of 'plan'. */
    struct gl_history *history;
    struct gl_files *files;
    atomic_bool keep_any_sl;
    bool start_afresh;       /* Asked for, and not yet done. */
    bool after_other_engine; /* Clients hold SLs that another engine gave. */
    uint64_t stuck_ports;    /* A digest of those that refused their VLs. */
    bool turns_confirmed;    /* The live ones have the last plan's VLs. */
    uint16_t asked_multicast_sls;

    struct gl_open_block *open_blocks;
    size_t n_open_blocks;
    unsigned opensm_need_update; /* Hidden from OpenSM while it would send. */

    /* The dispatcher's threads pass answers on to 'receiver'. */
    struct {
        cl_pfn_msgrcv_cb_t receiver;
        void *context;
        _Atomic uint64_t refuser; /* A switch that refused a block, or 0. */
        atomic_bool is_sweeping;  /* So a refusal is about to be reported. */
        bool has_stray_links;     /* Switches may still use an older tree. */
    } multicast;

    struct gl_attempt attempt;
};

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
