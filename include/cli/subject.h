/* The steps from an operand to a fabric with tables: those that the plugin
 * would make, or those that some engine has made. */
#ifndef CLI_SUBJECT_H
#define CLI_SUBJECT_H

#include "cli/live.h"
#include "cli/site.h"
#include "verify/audit.h"
#include "verify/verify.h"

/* Zero-initialise; subject_release() frees whatever the steps have made. */
struct subject {
    struct site site;
    struct gl_route_options options;
    struct live live;
    struct gl_tables tables; /* Its routing is NULL until read or made. */
    struct gl_hops *hops;
    struct gl_shape *shape;

    /* Of tables made here. */
    struct gl_route_report report;
    struct gl_verdict verdict;

    /* Of tables that were read. */
    bool was_read;
    struct gl_group *groups;
    uint32_t n_groups;
    struct gl_arena memory;
};

/* For the switches on a path. */
#define TOO_LONG_FOR_THE_SA                                                    \
    "a path passes %u switches, but the SA gives no record past 64 hops"

/* In these, 'source' is a file, a folder of tables, or NULL for the running
 * fabric.  The report gets the fabric's size and the warnings. */

bool is_folder(const char *source);

/* Sets the options, the topology and the fabric. */
bool subject_load(struct subject *subject, const struct arguments *arguments,
                  const char *source, json_t *report, struct gl_error *err);

/* The same with the tables in force, from a folder or the running fabric. */
bool subject_read(struct subject *subject, const struct arguments *arguments,
                  const char *source, json_t *report, struct gl_error *err);

/* The same without the running fabric's tables, which are slow to read. */
bool subject_start_reading(struct subject *subject,
                           const struct arguments *arguments,
                           const char *source, json_t *report,
                           struct gl_error *err);

/* Reads the tables of a folder or the running fabric, and routes a file. */
bool subject_read_or_route(struct subject *subject,
                           const struct arguments *arguments,
                           const char *source, json_t *report,
                           struct gl_error *err);

/* Sets the hop matrix and the shape. */
bool subject_survey(struct subject *subject, struct gl_error *err);

/* Sets the routing, after a survey, and fails with GL_UNSAFE if the verifier
 * rejects it.  'previous' may be NULL. */
bool subject_route(struct subject *subject, const struct gl_previous *previous,
                   struct gl_error *err);

/* Fails with GL_UNROUTABLE if a path made here is too long for the SA. */
bool subject_fits_the_sa(const struct subject *subject, struct gl_error *err);

/* The SL that the SA gives an end port for a LID, or GL_NO_SL. */
unsigned subject_sl(const struct subject *subject, gl_end_id from,
                    unsigned dlid);

void subject_release(struct subject *subject);

/* The islands of switches, and each pair of hosts cabled back to back. */
uint32_t count_islands(const struct gl_tables *tables, uint32_t switch_islands);

#endif
