#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "base/util.h"

struct job {
    gl_work *work;
    void *context;
    size_t n_items;
    atomic_size_t next_item;
};

struct worker {
    struct job *job;
    unsigned number;
    pthread_t thread;
};

static void *take_items(void *argument)
{
    const struct worker *worker = argument;
    struct job *job = worker->job;

    for (;;) {
        size_t item = atomic_fetch_add(&job->next_item, 1);

        if (item >= job->n_items)
            return NULL;
        job->work(job->context, worker->number, item);
    }
}

void gl_parallel_for(unsigned threads, size_t n_items, gl_work *work,
                     void *context)
{
    struct job job = {.work = work, .context = context, .n_items = n_items};
    struct worker workers[GL_MAX_THREADS] = {{.job = &job}};
    unsigned started = 1;

    while (started < threads && started < n_items && started < GL_MAX_THREADS) {
        struct worker *worker = &workers[started];

        *worker = (struct worker){.job = &job, .number = started};
        if (pthread_create(&worker->thread, NULL, take_items, worker) != 0)
            break;
        started++;
    }
    take_items(&workers[0]);
    while (--started > 0)
        pthread_join(workers[started].thread, NULL);
}

unsigned gl_available_cores(void)
{
    cpu_set_t allowed;

    if (sched_getaffinity(0, sizeof(allowed), &allowed) != 0)
        return 1;
    return (unsigned)GL_MIN(CPU_COUNT(&allowed), GL_MAX_THREADS);
}
