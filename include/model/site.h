/* What a site has written down about its fabric, as plain data: parts to keep
 * traffic off, the roles of ports, and the jobs that run.  Everything goes by
 * GUID, may be listed twice, and may name parts that are away.  A zeroed site
 * says nothing. */
#ifndef GL_MODEL_SITE_H
#define GL_MODEL_SITE_H

#include <stdint.h>

#include "base/arena.h"

struct gl_guids {
    const uint64_t *guids;
    uint32_t count;
};

/* A switch or, with a port above 0, the cable in that port. */
struct gl_part {
    uint64_t guid;
    uint8_t port;
};

struct gl_parts {
    const struct gl_part *parts;
    uint32_t count;
};

enum gl_job_kind {
    GL_JOB_RING,  /* Each port sends to the next, and the last to the first. */
    GL_JOB_ALL,   /* Each port sends to every other, an equal share. */
    GL_JOB_FLOWS, /* Port 2i sends to port 2i + 1, at rates[i]. */
};

/* A line of the traffic file.  A job may have several, one for each rail. */
struct gl_job {
    struct gl_guids ports;
    const float *rates; /* Shares of the fastest link's, or NULL. */
    const char *id;     /* Slurm's, such as "4711" or "4711_2", or NULL. */
    enum gl_job_kind kind;
    bool is_learned;    /* Flows that geolash watch has inferred. */
    bool is_superseded; /* Its flows do not count. */
};

struct gl_site {
    /* Only traffic that has no other way crosses these. */
    struct gl_parts drained;

    /* Ports by role.  With neither list, every host talks to every other. */
    struct gl_guids compute, storage;

    struct gl_guids host_order; /* Ports, as shift traffic counts them. */
    struct gl_guids roots;      /* The switches at the top of a tree. */
    struct gl_parts unprofiled; /* Ports whose load does not count. */

    const struct gl_job *jobs;
    uint32_t n_jobs;
};

/* The first line with that ID that is not learned, or 'n_jobs'. */
uint32_t gl_find_job(const struct gl_job *jobs, uint32_t n_jobs,
                     const char *id);

/* In these, failure shows in the arena. */

/* Points the job at copies of all that it points at. */
void gl_keep_job(struct gl_job *job, struct gl_arena *memory);

/* A scheduler only guesses who sends to whom.  So a ring or all line is
 * superseded when its job's learned flows go to most of its ports.  A learned
 * line is when its job is listed no more. */
void gl_supersede_lines(struct gl_job *jobs, uint32_t n_jobs,
                        struct gl_arena *scratch);

#endif
