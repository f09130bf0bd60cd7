/* Groups of ports that send to each other, and how fast any tables let them.
 * doc/figures.md defines the speed. */
#ifndef GL_MEASURE_JOB_SPEED_H
#define GL_MEASURE_JOB_SPEED_H

#include "model/routing.h"

struct gl_ends {
    const gl_end_id *ids;
    uint32_t count;
};

/* Traffic goes to base LIDs.  In a ring, both lists are as long, and each
 * sender sends to the receiver in the next place.  Otherwise each sends to
 * every receiver but itself, alike. */
struct gl_placed_job {
    struct gl_ends senders, receivers;
    bool is_ring;
    const float *rates; /* Of a ring, by receiver; NULL for the link rate. */
};

/* With all jobs sending at once, sets each one's speed: the share of what it
 * asks for that its slowest flow gets, from 0 to 1.  Fails only for want of
 * memory. */
bool gl_rate_jobs(const struct gl_fabric *fabric,
                  const struct gl_routing *routing,
                  const struct gl_placed_job *jobs, uint32_t n_jobs,
                  double *speeds, struct gl_error *err);

/* Lowers those speeds to what the hosts' own links allow, which jobs on one
 * host share.  'end_rates' is by end, in the unit of a channel's rate. */
bool gl_limit_by_host_links(const struct gl_fabric *fabric,
                            const uint32_t *end_rates,
                            const struct gl_placed_job *jobs, uint32_t n_jobs,
                            double *speeds, struct gl_error *err);

#endif
