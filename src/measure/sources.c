#include "sources.h"

#include "base/util.h"

/* Whether a sender is also the receiver in its own place. */
static bool is_closed(const struct gl_placed_job *job)
{
    return job->senders.ids == job->receivers.ids;
}

static uint32_t n_seats(const struct gl_placed_job *job)
{
    return job->receivers.count > is_closed(job) ? job->senders.count : 0;
}

void gl_sources_init(struct gl_sources *sources, uint32_t n_ends,
                     const struct gl_placed_job *jobs, uint32_t n_jobs,
                     struct gl_arena *memory)
{
    uint32_t *first = GL_NEW(memory, n_ends + 1, uint32_t);

    *sources = (struct gl_sources){.jobs = jobs, .first_seat = first};
    if (!first)
        return;
    for (uint32_t job = 0; job < n_jobs; job++)
        for (uint32_t place = 0; place < n_seats(&jobs[job]); place++)
            first[jobs[job].senders.ids[place]]++;
    for (gl_end_id end = 0; end < n_ends; end++)
        first[end + 1] += first[end];
    sources->seats = GL_NEW(memory, first[n_ends], struct gl_seat);
    for (uint32_t job = 0; sources->seats && job < n_jobs; job++)
        for (uint32_t place = 0; place < n_seats(&jobs[job]); place++)
            sources->seats[--first[jobs[job].senders.ids[place]]] =
                (struct gl_seat){job, place};
}

static float rate_of(const struct gl_sources *sources, struct gl_seat seat)
{
    const struct gl_placed_job *job = &sources->jobs[seat.job];

    return job->rates ? job->rates[(seat.place + 1) % job->receivers.count] : 1;
}

/* By their rates.  NULL for the share of the time that they leave over. */
static const struct gl_seat *draw_seat(const struct gl_sources *sources,
                                       gl_end_id end, uint64_t *random)
{
    enum { STEPS = 1 << 20 };
    const struct gl_seat *first = sources->seats + sources->first_seat[end];
    const struct gl_seat *stop = sources->seats + sources->first_seat[end + 1];
    double total = 0;

    for (const struct gl_seat *seat = first; seat < stop; seat++)
        total += rate_of(sources, *seat);

    double left = GL_MAX(total, 1) * gl_random_below(random, STEPS) / STEPS;

    for (const struct gl_seat *seat = first; seat < stop; seat++)
        if ((left -= rate_of(sources, *seat)) < 0)
            return seat;
    return NULL;
}

gl_end_id gl_draw_receiver(const struct gl_sources *sources, gl_end_id end,
                           uint64_t *random)
{
    const struct gl_seat *seat = draw_seat(sources, end, random);

    if (!seat)
        return end;

    const struct gl_placed_job *job = &sources->jobs[seat->job];
    uint32_t count = job->receivers.count;
    uint32_t further =
        job->is_ring ? 0 : gl_random_below(random, count - is_closed(job));

    return job->receivers.ids[(seat->place + 1 + further) % count];
}
