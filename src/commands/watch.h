/* What the files of geolash watch share. */
#ifndef COMMANDS_WATCH_H
#define COMMANDS_WATCH_H

#include "cli/counters.h"
#include "cli/report.h"
#include "cli/site.h"
#include "learn/learner.h"
#include "model/end_index.h"

enum { DEFAULT_INTERVAL = 10, DEFAULT_ERROR_LIMIT = 60 };

/* What has been said of a port, so that it is said once. */
struct port_news {
    unsigned ailments;
    enum gl_drain_verdict verdict;
};

/* One discovery's fabric, and all that is numbered as it is. */
struct scene {
    struct gl_tables tables;
    struct gl_end_index ends;
    struct gl_port_health *ports; /* As gl_switch.first_port has them. */
    struct port_news *news;
    float *line_rates; /* By end, as a share of 'fastest'. */
    double fastest;    /* Mb/s, between switches. */
    struct gl_arena memory;
};

struct watch {
    struct arguments arguments;
    struct site site; /* Read anew for each round. */
    struct live live;
    struct scene scene;
    struct gl_learner *learner; /* NULL without --learn. */

    unsigned n_rounds, discovered_at; /* The second counts rounds too. */
    size_t n_queries;
    unsigned n_changes, n_drained;
    int agent;         /* For the counters' queries. */
    bool is_connected; /* 'live' is open, and found the scene. */
    bool suspects_change, must_stop, is_on_screen;
    json_t *recent;                   /* Events, for the screen. */
    json_t *warnings, *last_warnings; /* Of this round and the last, as keys. */
};

static inline size_t port_index(const struct scene *scene, gl_switch_id sw,
                                unsigned port)
{
    return scene->tables.fabric->switches[sw].first_port + port;
}

/* watch_links.c */

/* A cable, as cable_json() has it, with the "hosts" and "jobs" that it serves
 * in one direction or both. */
json_t *served_json(const struct watch *watch, gl_switch_id sw, unsigned port,
                    bool both_ways);

/* The round's report.  Announces the ailments that are new, or gone. */
json_t *survey_links(struct watch *watch);

/* watch_output.c */

/* Takes over 'message' and 'link', which may be NULL. */
void announce(struct watch *watch, const char *event, json_t *link,
              json_t *message);

/* Announces it, unless the last round had it too. */
void warn_once(struct watch *watch, const char *message);

void show_round(const struct watch *watch, json_t *round);

/* watch_metrics.c */

bool write_watch_metrics(const struct watch *watch, const json_t *round,
                         struct gl_error *err);

/* watch_drain.c and watch_learn.c */

bool drain_sick_cables(struct watch *watch, struct gl_error *err);
bool learn_from_round(struct watch *watch, struct gl_error *err);

/* watch.c */

/* Fails if the file exists, but this round could not read it. */
bool knows_file(const struct watch *watch, enum gl_site_file kind,
                struct gl_error *err);

#endif
