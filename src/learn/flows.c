#include "flows.h"

#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "model/end_index.h"

static void read_line(struct gl_told *told, const struct gl_end_index *hosts,
                      const struct gl_site *site, uint32_t number)
{
    const struct gl_job *line = &site->jobs[number];
    const uint64_t *guids = line->ports.guids;
    uint32_t count = line->ports.count;
    uint32_t job =
        line->id ? gl_find_job(site->jobs, site->n_jobs, line->id) : number;
    bool has_pairs = line->kind == GL_JOB_FLOWS;

    for (uint32_t i = 0; i < count; i += 1U + has_pairs) {
        const struct gl_stream stream = {
            gl_end_with_guid(hosts, guids[i]),
            gl_end_with_guid(hosts, guids[(i + 1) % count]),
            has_pairs ? line->rates[i / 2] : 1, .is_learned = line->is_learned};

        told->n_learned += line->is_learned;
        if (!has_pairs && stream.from != GL_NONE)
            told->job[stream.from] = job;
        if (line->kind != GL_JOB_ALL && !line->is_superseded &&
            stream.from != GL_NONE && stream.to != GL_NONE)
            told->streams.items[told->streams.count++] = stream;
    }
}

static int by_receiver(const void *left, const void *right)
{
    const struct gl_stream *a = left, *b = right;

    return a->to != b->to ? GL_COMPARE(a->to, b->to)
                          : GL_COMPARE(a->from, b->from);
}

struct gl_told gl_read_told(const struct gl_fabric *fabric,
                            const struct gl_site *site, struct gl_arena *memory)
{
    size_t n_ports = 0;

    for (uint32_t i = 0; i < site->n_jobs; i++)
        n_ports += site->jobs[i].ports.count;

    const struct gl_end_index hosts = gl_index_ends(fabric, memory);
    struct gl_told told = {
        .streams.items = GL_NEW(memory, n_ports, struct gl_stream),
        .first_stream = GL_NEW(memory, fabric->n_ends + 1, uint32_t),
        .job = GL_NEW_UNSET(memory, fabric->n_ends, uint32_t)};

    if (memory->failed)
        return told;
    for (uint32_t i = 0; i < site->n_jobs; i++)
        read_line(&told, &hosts, site, i);
    qsort(told.streams.items, told.streams.count, sizeof(struct gl_stream),
          by_receiver);
    for (uint32_t i = 0; i < told.streams.count; i++)
        told.first_stream[told.streams.items[i].to + 1]++;
    for (gl_end_id id = 0; id < fabric->n_ends; id++)
        told.first_stream[id + 1] += told.first_stream[id];
    return told;
}

static const char *copy_id(const char *id, struct gl_arena *memory)
{
    return id ? GL_COPY(memory, strlen(id) + 1, id) : NULL;
}

static int by_job(const void *left, const void *right, void *jobs)
{
    const struct gl_stream *a = left, *b = right;
    const uint32_t *job = jobs;

    return job[a->to] != job[b->to] ? GL_COMPARE(job[a->to], job[b->to])
                                    : by_receiver(a, b);
}

void gl_put_lines(struct gl_lesson *lesson, const struct gl_fabric *fabric,
                  const struct gl_site *site, const struct gl_told *told,
                  struct gl_streams streams, struct gl_arena *memory)
{
    struct gl_job *lines = GL_NEW(memory, site->n_jobs + 1, struct gl_job);
    uint64_t *guids = GL_NEW(memory, 2 * (size_t)streams.count, uint64_t);
    float *rates = GL_NEW(memory, streams.count, float);
    uint32_t n_lines = 0;

    if (memory->failed)
        return;
    qsort_r(streams.items, streams.count, sizeof(*streams.items), by_job,
            told->job);
    for (size_t i = 0; i < streams.count; i++) {
        const struct gl_stream *stream = &streams.items[i];
        uint32_t job = told->job[stream->to];

        if (!i || job != told->job[stream[-1].to])
            lines[n_lines++] = (struct gl_job){
                .kind = GL_JOB_FLOWS,
                .ports.guids = &guids[2 * i],
                .rates = &rates[i],
                .id =
                    job == GL_NONE ? NULL : copy_id(site->jobs[job].id, memory),
                .is_learned = true};
        guids[2 * i] = fabric->ends[stream->from].guid;
        guids[2 * i + 1] = fabric->ends[stream->to].guid;
        rates[i] = stream->rate;
        lines[n_lines - 1].ports.count += 2;
    }
    lesson->lines = lines;
    lesson->n_lines = n_lines;
    lesson->n_flows = streams.count;
}

void gl_copy_lines(struct gl_lesson *lesson, const struct gl_site *site,
                   struct gl_arena *memory)
{
    struct gl_job *lines = GL_NEW(memory, site->n_jobs, struct gl_job);

    *lesson = (struct gl_lesson){.lines = lines};
    for (uint32_t i = 0; lines && i < site->n_jobs; i++) {
        struct gl_job line = site->jobs[i];

        if (!line.is_learned)
            continue;
        gl_keep_job(&line, memory);
        lines[lesson->n_lines++] = line;
        lesson->n_flows += line.ports.count / 2;
    }
}

bool gl_is_told(const struct gl_fabric *fabric, const struct gl_told *told,
                const struct gl_stream *stream)
{
    float rate = 0;

    for (uint32_t i = told->first_stream[stream->to];
         i < told->first_stream[stream->to + 1]; i++)
        if (fabric->ends[told->streams.items[i].from].sw ==
            fabric->ends[stream->from].sw)
            rate += told->streams.items[i].rate;
    return 3 * rate >= 2 * stream->rate;
}
