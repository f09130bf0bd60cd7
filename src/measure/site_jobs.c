#include "measure/site_jobs.h"

#include <string.h>

struct gl_ends gl_find_ends(const struct gl_end_index *index,
                            struct gl_guids ports, struct gl_arena *memory)
{
    gl_end_id *ids = GL_NEW(memory, ports.count, gl_end_id);
    uint32_t count = 0;

    for (uint32_t i = 0; ids && i < ports.count; i++) {
        ids[count] = gl_end_with_guid(index, ports.guids[i]);
        count += ids[count] != GL_NONE;
    }
    return (struct gl_ends){ids, count};
}

/* As a ring whose receivers are other ports than its senders. */
static struct gl_placed_job place_flows(const struct gl_end_index *index,
                                        struct gl_arena *memory,
                                        const struct gl_job *job)
{
    uint32_t most = job->ports.count / 2, count = 0;
    gl_end_id *from = GL_NEW(memory, most + 1, gl_end_id);
    gl_end_id *to = GL_NEW(memory, most, gl_end_id);
    float *rates = GL_NEW(memory, most, float);

    if (memory->failed)
        return (struct gl_placed_job){0};
    for (size_t i = 0; i < most; i++) {
        from[count] = gl_end_with_guid(index, job->ports.guids[2 * i]);
        to[count] = gl_end_with_guid(index, job->ports.guids[2 * i + 1]);
        rates[count] = job->rates[i];
        count += from[count] != GL_NONE && to[count] != GL_NONE;
    }
    from[count] = from[0];
    return (struct gl_placed_job){{from + 1, count}, {to, count}, true, rates};
}

struct gl_placed_job *gl_place_jobs(const struct gl_fabric *fabric,
                                    const struct gl_site *site,
                                    struct gl_arena *memory)
{
    const struct gl_end_index index = gl_index_ends(fabric, memory);
    struct gl_placed_job *jobs =
        GL_NEW(memory, site->n_jobs, struct gl_placed_job);

    for (uint32_t i = 0; jobs && i < site->n_jobs; i++) {
        if (site->jobs[i].is_superseded)
            continue;

        struct gl_ends ends = gl_find_ends(&index, site->jobs[i].ports, memory);

        jobs[i] =
            site->jobs[i].kind == GL_JOB_FLOWS
                ? place_flows(&index, memory, &site->jobs[i])
                : (struct gl_placed_job){
                      ends, ends, site->jobs[i].kind == GL_JOB_RING, NULL};
    }
    return memory->failed ? NULL : jobs;
}

/* From the last, since the lines of a job are nearly always in a row. */
static struct gl_rated_job *job_of_line(struct gl_rated_jobs *rated,
                                        const struct gl_job *line)
{
    size_t length = line->id ? strcspn(line->id, "+") : 0;

    for (uint32_t i = length ? rated->count : 0; i-- > 0;)
        if (rated->jobs[i].id_length == length &&
            memcmp(rated->jobs[i].first_line->id, line->id, length) == 0)
            return &rated->jobs[i];
    rated->jobs[rated->count] = (struct gl_rated_job){
        .first_line = line, .id_length = length, .first = GL_NONE};
    return &rated->jobs[rated->count++];
}

static void add_line(struct gl_rated_jobs *rated, const struct gl_job *line,
                     const struct gl_placed_job *placed, double speed)
{
    struct gl_rated_job *job = job_of_line(rated, line);
    uint32_t count =
        placed->senders.count + (placed->rates ? placed->receivers.count : 0);

    if (count && !job->n_ports)
        job->first = placed->senders.ids[0];
    if (count > 1 && (!job->n_rails++ || speed < job->speed))
        job->speed = speed;
    job->n_ports += count;
    job->n_absent += line->ports.count - count;
}

struct gl_rated_jobs gl_rate_site_jobs(const struct gl_fabric *fabric,
                                       const struct gl_routing *routing,
                                       const struct gl_site *site,
                                       const uint32_t *end_rates,
                                       struct gl_arena *memory,
                                       struct gl_error *err)
{
    uint32_t n = site->n_jobs;
    const struct gl_placed_job *placed = gl_place_jobs(fabric, site, memory);
    double *speeds = GL_NEW(memory, n, double);
    struct gl_rated_jobs rated = {GL_NEW(memory, n, struct gl_rated_job), 0};
    bool ok = (!memory->failed || gl_fail_memory(err, "the jobs")) &&
              gl_rate_jobs(fabric, routing, placed, n, speeds, err) &&
              gl_limit_by_host_links(fabric, end_rates, placed, n, speeds, err);

    if (!ok)
        return (struct gl_rated_jobs){0};
    for (uint32_t i = 0; i < n; i++)
        if (!site->jobs[i].is_superseded)
            add_line(&rated, &site->jobs[i], &placed[i], speeds[i]);
    return rated;
}
