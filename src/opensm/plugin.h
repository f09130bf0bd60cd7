/* The plugin joins the engine to OpenSM.  It turns OpenSM's objects into a
 * survey, carries the engine's SMPs, answers OpenSM's callbacks, and keeps
 * OpenSM from writing what the engine has not proved.  It decides nothing.
 *
 * The sweeping thread works the engine.  The watch thread and the dispatcher's
 * threads borrow it in turn, and never take OpenSM's lock while they have it.
 * So the sweeping thread may take the two in either order, as no mutex would
 * allow.  The SA's threads read 'published' under OpenSM's shared lock.
 *
 * In the headers of this folder, "locked" means that a function needs OpenSM's
 * lock held.  Those that send packets need it free.  The sweeping thread may
 * read OpenSM's objects without it while no packet is on its way. */
#ifndef GL_OPENSM_PLUGIN_H
#define GL_OPENSM_PLUGIN_H

#include <semaphore.h>

#include "engine/engine.h"
#include "state/files.h"
#include "transport.h"
#include "watch.h"

enum { GL_MOST_TRAPS = 64 };

struct gl_plugin {
    osm_opensm_t *osm;
    struct gl_host host;
    struct gl_engine *engine;
    sem_t turn; /* At the engine. */
    const struct gl_desired *published;
    struct gl_files *files;
    struct gl_transport transport;
    struct gl_watch watch;

    /* The LIDs that have told of a link since the last sweep began; 0 in a free
     * place.  The sweep finds what there is no room for. */
    _Atomic uint16_t traps[GL_MOST_TRAPS];

    bool is_selected;
    bool cache_turned_off; /* The site had asked for use_ucast_cache. */
    bool has_undated_dump;
    bool holds_lock;     /* OpenSM's, for the sweeping thread. */
    bool has_discovered; /* Since the engine's last survey. */
    unsigned hidden_need_update;
    const char *verdict; /* As last written. */

    /* How far OpenSM has got with the engine's last routing. */
    _Atomic enum gl_progress { GL_IDLE, GL_ROUTED, GL_RECONCILED } progress;
};

/* Fills 'host' with OpenSM's clock, log and files. */
void gl_provide_host(struct gl_plugin *plugin);

/* Needs the engine.  Writes the engine's verdict if 'verdict' is NULL. */
void gl_write_status(struct gl_plugin *plugin, const char *verdict);

static inline void gl_take_engine(struct gl_plugin *plugin)
{
    while (sem_wait(&plugin->turn) != 0)
        continue;
}

static inline void gl_leave_engine(struct gl_plugin *plugin)
{
    sem_post(&plugin->turn);
}

/* Makes the sweeping thread run a heavy sweep next. */
static inline void gl_request_sweep(struct gl_plugin *plugin)
{
    plugin->osm->subn.force_heavy_sweep = TRUE;
    osm_sm_signal(&plugin->osm->sm, OSM_SIGNAL_SWEEP);
}

static inline uint64_t gl_sm_port(const struct gl_plugin *plugin)
{
    return cl_ntoh64(plugin->osm->subn.sm_port_guid);
}

#endif
