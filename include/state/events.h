/* The latest changes among a fabric's parts, in words, kept over restarts. */
#ifndef GL_STATE_EVENTS_H
#define GL_STATE_EVENTS_H

#include "state/roster.h"

#define GL_EVENTS_SUFFIX ".events"
#define GL_EVENT_ACCEPTED "the present state is accepted"

enum { GL_MOST_EVENTS = 100, GL_EVENT_SIZE = 256 };

struct gl_event {
    int64_t time; /* Seconds since 1970. */
    char text[GL_EVENT_SIZE];
};

/* Zero-initialise before use. */
struct gl_events {
    struct gl_event items[GL_MOST_EVENTS]; /* The oldest first. */
    unsigned count;
    unsigned n_new;         /* The last so many came with the last record. */
    unsigned n_acceptances; /* Since the start. */
    bool is_recalled, has_news;
};

/* Adds the changes of the roster's last update.  A switch stands for its cables
 * and hosts, and one burst cannot push out all that came before. */
void gl_events_record(struct gl_events *events, const struct gl_roster *roster,
                      bool is_accepted, int64_t now);

/* Reads the file the first time, skipping bad lines. */
void gl_events_recall(struct gl_events *events,
                      const struct gl_replacement *file);

/* Writes nothing if the file is up to date. */
bool gl_events_save(struct gl_events *events, const struct gl_replacement *file,
                    struct gl_error *err);

#endif
