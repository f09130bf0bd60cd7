/* The jobs of a traffic file, on a fabric. */
#ifndef GL_MEASURE_SITE_JOBS_H
#define GL_MEASURE_SITE_JOBS_H

#include "measure/job_speed.h"
#include "model/end_index.h"
#include "model/site.h"

/* Those that are there, in their order.  Failure shows in 'memory'. */
struct gl_ends gl_find_ends(const struct gl_end_index *index,
                            struct gl_guids ports, struct gl_arena *memory);

/* Returns one in 'memory' for each line of the file, or NULL without memory.
 * Ports that are away are skipped. */
struct gl_placed_job *gl_place_jobs(const struct gl_fabric *fabric,
                                    const struct gl_site *site,
                                    struct gl_arena *memory);

/* The lines with one ID, of which "30+0" and "30+1" are both "30"; or one line
 * without. */
struct gl_rated_job {
    const struct gl_job *first_line;
    size_t id_length;
    uint32_t n_rails; /* Its lines with two ports or more. */
    uint32_t n_ports, n_absent;
    gl_end_id first; /* GL_NONE without ports. */
    double speed;    /* Of its slowest rail, if it has any. */
};

struct gl_rated_jobs {
    struct gl_rated_job *jobs; /* In the file's order; NULL after a failure. */
    uint32_t count;
};

/* 'end_rates' is as for gl_limit_by_host_links().  Fails for want of memory. */
struct gl_rated_jobs gl_rate_site_jobs(const struct gl_fabric *fabric,
                                       const struct gl_routing *routing,
                                       const struct gl_site *site,
                                       const uint32_t *end_rates,
                                       struct gl_arena *memory,
                                       struct gl_error *err);

#endif
