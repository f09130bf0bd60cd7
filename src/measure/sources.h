/* Who sends the next packet of a simulation, and to whom. */
#ifndef GL_MEASURE_SOURCES_H
#define GL_MEASURE_SOURCES_H

#include "measure/job_speed.h"

/* A port's place among a job's senders. */
struct gl_seat {
    uint32_t job, place;
};

struct gl_sources {
    const struct gl_placed_job *jobs;
    uint32_t *first_seat; /* By end, with one entry past the last. */
    struct gl_seat *seats;
};

/* Leaves out jobs of fewer than two.  Failure shows in 'memory'. */
void gl_sources_init(struct gl_sources *sources, uint32_t n_ends,
                     const struct gl_placed_job *jobs, uint32_t n_jobs,
                     struct gl_arena *memory);

static inline bool gl_is_source(const struct gl_sources *sources, gl_end_id end)
{
    return sources->first_seat[end] < sources->first_seat[end + 1];
}

/* For an end that is a source.  It is that end if it sends nothing this time,
 * or a job lists it twice. */
gl_end_id gl_draw_receiver(const struct gl_sources *sources, gl_end_id end,
                           uint64_t *random);

#endif
