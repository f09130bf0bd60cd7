#include "jobs.h"

#include "base/util.h"

bool scatter_jobs(const struct gl_fabric *fabric, enum gl_job_kind kind,
                  uint32_t size, uint64_t *random, struct gl_site *site,
                  struct gl_arena *memory)
{
    uint64_t *guids = GL_NEW(memory, fabric->n_ends, uint64_t);
    struct gl_job *jobs = GL_NEW(memory, fabric->n_ends, struct gl_job);
    uint32_t count = 0;

    if (memory->failed)
        return false;
    for (gl_end_id id = 0; id < fabric->n_ends; id++) {
        if (fabric->ends[id].port && !fabric->ends[id].is_aggregator) {
            uint32_t place = gl_random_below(random, count + 1);

            guids[count++] = guids[place];
            guids[place] = fabric->ends[id].guid;
        }
    }
    site->jobs = jobs;
    site->n_jobs = count / size;
    for (size_t i = 0; i < site->n_jobs; i++)
        jobs[i] =
            (struct gl_job){.kind = kind, .ports = {guids + i * size, size}};
    return true;
}

struct race {
    const struct gl_fabric *fabric;
    const struct gl_routing *routing;
    const struct gl_end **members;
    double *load, fastest;
};

static uint32_t find_members(const struct race *race, const struct gl_job *job)
{
    uint32_t count = 0;

    for (uint32_t i = 0; i < job->ports.count; i++)
        for (gl_end_id id = 0; id < race->fabric->n_ends; id++)
            if (race->fabric->ends[id].guid == job->ports.guids[i])
                race->members[count++] = &race->fabric->ends[id];
    return count;
}

/* Adds 'sign' times the job's flows, and returns its busiest link's usage. */
static double run_job(const struct race *race, const struct gl_job *job,
                      double sign)
{
    const struct gl_fabric *fabric = race->fabric;
    uint32_t n = find_members(race, job);
    uint32_t n_steps = job->kind == GL_JOB_RING || n < 2 ? 1 : n - 1;
    double worst = 1;

    for (uint32_t i = 0; i < n * n_steps; i++) {
        const uint8_t *ports = gl_ports_to(
            race->routing, race->members[(i % n + 1 + i / n) % n]->first_row);
        gl_switch_id sw = race->members[i % n]->sw;

        for (gl_channel_id ch;
             (ch = gl_channel_at(fabric, sw, ports[sw])) != GL_NONE;
             sw = fabric->channels[ch].to) {
            race->load[ch] += sign / n_steps;
            worst = GL_MAX(worst, race->load[ch] * race->fastest /
                                      fabric->channels[ch].rate);
        }
    }
    return worst;
}

double job_speed(const struct gl_fabric *fabric,
                 const struct gl_routing *routing, const struct gl_site *site)
{
    struct gl_arena memory = {0};
    struct race race = {fabric, routing,
                        GL_NEW(&memory, fabric->n_ends, const struct gl_end *),
                        GL_NEW(&memory, fabric->n_channels, double), 0};
    double total = memory.failed ? -1 : 0;

    for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++)
        race.fastest = GL_MAX(race.fastest, fabric->channels[ch].rate);
    for (uint32_t i = 0; !memory.failed && i < site->n_jobs; i++)
        run_job(&race, &site->jobs[i], 1);
    for (uint32_t i = 0; !memory.failed && i < site->n_jobs; i++)
        total += 1 / run_job(&race, &site->jobs[i], 0) / site->n_jobs;
    gl_arena_release(&memory);
    return total;
}
