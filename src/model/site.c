#include "model/site.h"

#include <stdlib.h>
#include <string.h>

#include "base/util.h"

void gl_keep_job(struct gl_job *job, struct gl_arena *memory)
{
    job->ports.guids = GL_COPY(memory, job->ports.count, job->ports.guids);
    if (job->rates)
        job->rates = GL_COPY(memory, job->ports.count / 2, job->rates);
    if (job->id)
        job->id = GL_COPY(memory, strlen(job->id) + 1, job->id);
}

struct receiver {
    uint64_t guid;
    const char *id;
};

static int by_guid_and_id(const void *left, const void *right)
{
    const struct receiver *a = left, *b = right;

    return a->guid != b->guid ? GL_COMPARE(a->guid, b->guid)
                              : strcmp(a->id ? a->id : "", b->id ? b->id : "");
}

uint32_t gl_find_job(const struct gl_job *jobs, uint32_t n_jobs, const char *id)
{
    uint32_t i = 0;

    while (i < n_jobs &&
           (jobs[i].is_learned || !jobs[i].id || strcmp(jobs[i].id, id) != 0))
        i++;
    return i;
}

void gl_supersede_lines(struct gl_job *jobs, uint32_t n_jobs,
                        struct gl_arena *scratch)
{
    size_t room = 0, count = 0;

    for (uint32_t i = 0; i < n_jobs; i++)
        room += jobs[i].is_learned ? jobs[i].ports.count / 2 : 0;

    struct receiver *receivers = GL_NEW(scratch, room, struct receiver);

    if (!receivers)
        return;
    for (const struct gl_job *job = jobs; job < jobs + n_jobs; job++)
        for (uint32_t i = 1; job->is_learned && i < job->ports.count; i += 2)
            receivers[count++] =
                (struct receiver){job->ports.guids[i], job->id};
    qsort(receivers, count, sizeof(*receivers), by_guid_and_id);
    for (struct gl_job *job = jobs; job < jobs + n_jobs; job++) {
        uint32_t n_known = 0;

        for (uint32_t i = 0; job->kind != GL_JOB_FLOWS && i < job->ports.count;
             i++)
            n_known += bsearch(&(struct receiver){job->ports.guids[i], job->id},
                               receivers, count, sizeof(*receivers),
                               by_guid_and_id) != NULL;
        job->is_superseded =
            job->is_learned
                ? job->id && gl_find_job(jobs, n_jobs, job->id) == n_jobs
                : 2 * n_known > job->ports.count;
    }
}
