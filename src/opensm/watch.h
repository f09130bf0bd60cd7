/* A thread that notices what OpenSM reports no event for: that one of the
 * site's files has changed, that a flapping cable has been quiet, that this
 * manager is not the master, and that its sweeps are stuck.  It also runs the
 * audit.  It asks for a routing, and never routes. */
#ifndef GL_OPENSM_WATCH_H
#define GL_OPENSM_WATCH_H

#include <pthread.h>

#include "state/status.h"

struct gl_plugin;

/* The thread's mutex guards all of it. */
struct gl_watch {
    pthread_t thread;
    pthread_mutex_t mutex;
    pthread_cond_t wake;
    bool is_running, must_stop;

    bool may_ask;       /* The last routing is over, and was geolash's. */
    bool saw_change;    /* At the last look. */
    bool wants_routing; /* The engine does, as after an audit. */
    bool is_audit_due;
    _Atomic double reported_at;
    double review_at; /* As gl_seconds(); 0 for never. */

    /* The requests that OpenSM had sent at the last probe, and when the
     * sweeping thread was last seen to be free. */
    double probed_at;
    uint32_t requests, requests_when_free;
    _Atomic uint32_t requests_of_a_sweep; /* At most, if it is to end. */

    const char *idle_verdict; /* That the thread wrote last, or NULL. */
};

/* Call gl_watch_end() whether or not it was started. */
void gl_watch_init(struct gl_watch *watch);
void gl_watch_start(struct gl_plugin *plugin);
void gl_watch_end(struct gl_watch *watch);

/* Before a routing. */
void gl_watch_read_files(struct gl_plugin *plugin);

/* After a routing: lets the thread ask for another, at 'review_at' at last, or
 * at once if the engine 'has_more' to do. */
void gl_watch_resume(struct gl_watch *watch, double review_at, bool has_more);

/* Takes 'status', and writes it in turn with the thread. */
bool gl_watch_write_status(struct gl_plugin *plugin, json_t *status,
                           struct gl_error *err);

#endif
