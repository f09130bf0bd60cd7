#include "engine/jobs.h"

#include "parts.h"

static struct gl_rated_jobs rate(const struct gl_engine *engine,
                                 struct gl_arena *memory)
{
    const struct gl_desired *desired = engine->desired;
    const struct gl_fabric *fabric = desired->fabric;
    uint32_t *rates = GL_NEW(memory, fabric->n_ends, uint32_t);
    struct gl_error err;

    if (!rates)
        return (struct gl_rated_jobs){0};
    for (gl_end_id id = 0; id < fabric->n_ends; id++)
        rates[id] =
            gl_rate_at(engine, fabric->switches[fabric->ends[id].sw].guid,
                       fabric->ends[id].port);
    return gl_rate_site_jobs(fabric, desired->routing, desired->options.site,
                             rates, memory, &err);
}

json_t *gl_job_json(const struct gl_rated_job *job, uint32_t number)
{
    static const char *const kinds[] = {
        [GL_JOB_RING] = "ring", [GL_JOB_ALL] = "all", [GL_JOB_FLOWS] = "flows"};

    return json_pack("{ss si so si si si so}", "kind",
                     kinds[job->first_line->kind], "number", (int)number, "id",
                     job->id_length
                         ? json_stringn(job->first_line->id, job->id_length)
                         : json_null(),
                     "rails", (int)job->n_rails, "ports", (int)job->n_ports,
                     "absent", (int)job->n_absent, "speed",
                     job->n_rails ? json_real(job->speed) : json_null());
}

json_t *gl_review_jobs(const struct gl_engine *engine)
{
    if (!engine->desired->options.site->n_jobs)
        return json_pack("{si s[]}", "jobs", 0, "job_list");

    struct gl_arena memory = {0};
    struct gl_rated_jobs rated = rate(engine, &memory);
    json_t *list = json_array();
    bool ok = rated.jobs;

    for (uint32_t i = 0; ok && i < rated.count; i++)
        ok = !json_array_append_new(list, gl_job_json(&rated.jobs[i], i + 1));
    gl_arena_release(&memory);
    if (ok)
        return json_pack("{si so}", "jobs", (int)rated.count, "job_list", list);
    json_decref(list);
    return NULL;
}
