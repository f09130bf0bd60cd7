#include "loop.h"

#include "base/util.h"
#include "clock.h"

static bool route(struct loop *loop, struct gl_site site, struct gl_error *err)
{
    const struct gl_fabric *fabric = loop->played.fabric;
    const struct gl_route_options options = {
        .vls = 8, .threads = 1, .site = &site};
    const struct gl_previous previous = {
        .fabric = fabric, .routing = loop->routing, .site = &loop->site};
    struct gl_route_report report;
    struct gl_routing *routing =
        gl_route(fabric, loop->hops, loop->shape, &options,
                 loop->routing ? &previous : NULL, &report, err);

    gl_routing_free(loop->routing);
    loop->routing = routing;
    loop->site = site;
    return routing != NULL;
}

bool loop_init(struct loop *loop, const struct gl_fabric *fabric,
               const char *pattern, uint64_t seed, struct gl_error *err)
{
    *loop = (struct loop){.learner = gl_learner_create()};
    if (!loop->learner || !played_init(&loop->played, fabric, pattern, seed))
        return gl_fail(err, GL_BAD_INPUT, "cannot play \"%s\"", pattern);
    loop->hops = gl_hops_create(fabric, 1, err);
    loop->shape = loop->hops ? gl_shape_find(fabric, loop->hops, err) : NULL;
    return loop->shape && route(loop, loop->site, err) &&
           gl_learner_start(loop->learner, fabric, loop->played.line_rates,
                            err);
}

bool loop_tell(struct loop *loop, const struct gl_job *lines, uint32_t n_lines,
               struct gl_error *err)
{
    struct gl_arena *memory = &loop->memory;
    uint32_t count = n_lines + (loop->lists_jobs ? loop->played.n_jobs : 0);
    struct gl_job *jobs = GL_NEW(memory, count, struct gl_job);

    for (uint32_t i = 0; jobs && i < count; i++) {
        jobs[i] =
            i < n_lines ? lines[i] : played_guess(&loop->played, i - n_lines);
        gl_keep_job(&jobs[i], memory);
    }
    if (memory->failed)
        return gl_fail_memory(err, "the jobs");
    gl_supersede_lines(jobs, count, memory);

    const struct gl_site site = {.jobs = jobs, .n_jobs = count};

    if (loop->is_unrouted)
        loop->site = site;
    return loop->is_unrouted || route(loop, site, err);
}

static bool decide(struct loop *loop, struct gl_error *err)
{
    double start = seconds_on(CLOCK_PROCESS_CPUTIME_ID);
    struct gl_lesson lesson;

    if (!gl_learner_decide(loop->learner, loop->routing, &loop->site, &lesson,
                           err))
        return false;

    double spent = seconds_on(CLOCK_PROCESS_CPUTIME_ID) - start;

    loop->longest_decision = GL_MAX(loop->longest_decision, spent);
    loop->n_lessons[lesson.kind]++;
    if (lesson.kind == GL_LEAVE)
        return true;
    loop->n_changes++;
    loop->n_flows = lesson.n_flows;
    loop->last_change = loop->n_samples;
    return loop_tell(loop, lesson.lines, lesson.n_lines, err);
}

bool loop_run(struct loop *loop, unsigned n_samples, struct gl_error *err)
{
    for (unsigned i = 0; i < n_samples; i++) {
        const struct gl_sample sample =
            played_sample(&loop->played, loop->routing);

        loop->n_samples++;
        if (gl_learner_add(loop->learner, &sample) && !decide(loop, err))
            return false;
    }
    return true;
}

void loop_release(struct loop *loop)
{
    gl_learner_free(loop->learner);
    gl_routing_free(loop->routing);
    gl_shape_free(loop->shape);
    gl_hops_free(loop->hops);
    gl_arena_release(&loop->played.memory);
    gl_arena_release(&loop->memory);
}
