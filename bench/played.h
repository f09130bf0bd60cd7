/* Simulated jobs, and the loads that they put on a fabric's links. */
#ifndef BENCH_PLAYED_H
#define BENCH_PLAYED_H

#include <stdio.h>

#include "learn/learner.h"

struct played_flow {
    gl_end_id from, to;
    uint32_t job;
    float rate; /* What it takes at full speed. */
};

/* A job runs at the speed of its slowest flow, for a share of the time that
 * varies from sample to sample.  Each host also sends 'background' to random
 * others, and each load is read with a relative error of up to 'error'. */
struct played {
    const struct gl_fabric *fabric;
    const char *pattern;
    uint64_t random;
    uint32_t fastest;              /* Mb/s. */
    float background, error, pace; /* The last scales all jobs' rates. */
    bool is_self_paced;            /* Jobs gain nothing from a free link. */

    gl_end_id *hosts; /* Job j has those from first_host[j]. */
    uint32_t *first_host, n_hosts, n_jobs, n_flows;
    struct played_flow *flows;
    float *speeds, *line_rates, *asked, *channels, *sent, *received;
    struct gl_arena memory;
};

/* The patterns are rings, two-way, trees, strided, groups, incast, mixed and
 * uniform.  Returns false for another, or without memory. */
bool played_init(struct played *played, const struct gl_fabric *fabric,
                 const char *pattern, uint64_t seed);

/* Replaces the jobs by those that a traffic file lists, a line for each. */
void played_read_jobs(struct played *played, FILE *file);

/* Ends one job in 'step', and gives their hosts to new ones. */
void played_churn(struct played *played, uint32_t step);

/* The jobs' mean speed. */
double played_speed(struct played *played, const struct gl_routing *routing);

struct gl_sample played_sample(struct played *played,
                               const struct gl_routing *routing);

/* A line with the true flows, in the played traffic's arena. */
struct gl_job played_truth(struct played *played);

/* A ring of a job's hosts in the fabric's order, as a scheduler would guess. */
struct gl_job played_guess(struct played *played, uint32_t job);

#endif
