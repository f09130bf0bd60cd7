/* The site's files, and a thread that notices what OpenSM reports no event for:
 * that one of them has changed, that a flapping cable has been quiet, and that
 * this manager is not the master.  It asks for a routing, and never routes. */
#ifndef GL_OPENSM_WATCH_H
#define GL_OPENSM_WATCH_H

#include <pthread.h>

#include "state/site_files.h"
#include "state/status.h"

struct gl_engine;

/* The thread's mutex guards all of it. */
struct gl_watch {
    pthread_t thread;
    pthread_mutex_t mutex;
    pthread_cond_t wake;
    bool is_running, must_stop;

    struct gl_site_files files;
    bool may_ask;     /* The last routing is over, and was geolash's. */
    bool saw_change;  /* At the last look. */
    double review_at; /* As gl_seconds(); 0 for never. */

    struct gl_status_lock status_lock;
    const char *idle_verdict; /* That the thread wrote last, or NULL. */
};

/* Call gl_watch_end() whether or not it was started. */
void gl_watch_init(struct gl_watch *watch);
void gl_watch_start(struct gl_engine *engine);
void gl_watch_end(struct gl_watch *watch);

/* Warns of a file that cannot be read, which keeps what it last said. */
void gl_watch_read_files(struct gl_engine *engine);

/* What the files say, in 'memory'.  NULL if that runs out. */
const struct gl_site *gl_watch_site(struct gl_engine *engine,
                                    struct gl_arena *memory,
                                    struct gl_error *err);

/* After a routing: lets the thread ask for another, at 'review_at' at last. */
void gl_watch_resume(struct gl_watch *watch, double review_at);

/* gl_status_write(), in turn with the thread. */
bool gl_watch_write_status(struct gl_engine *engine, json_t *status,
                           struct gl_error *err);

#endif
