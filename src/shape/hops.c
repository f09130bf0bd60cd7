/* Breadth-first search from a batch of switches at once, one bit for each. */
#include "shape/hops.h"

#include <string.h>

#include "base/parallel.h"
#include "base/util.h"
#include "shape/neighbours.h"

enum { BATCH = 256, COUNT_BITS = 8, MAX_HOPS = 253 };

/* Starting a thread takes as long as searching this many channels. */
enum { CHANNELS_PER_THREAD = 4096 };

/* A bit for each switch of the batch.  Every 64-bit processor has registers
 * for a half. */
typedef uint64_t half __attribute__((vector_size(BATCH / 16), aligned(8)));
struct sources {
    half low, high;
};

/* One worker's state.  Every array is by switch. */
struct search {
    struct sources *unseen, *frontier, *next;
    struct sources *planes; /* [bit * n_switches + switch] of the hop counts. */
    unsigned diameter;
};

struct job {
    struct gl_hops *hops;
    struct gl_neighbours graph;
    uint64_t bytes_of[256]; /* Bit i of the index, as byte i in memory. */
    struct search searches[GL_MAX_THREADS];
};

static bool any(struct sources set)
{
    half bits = set.low | set.high;

    return (bits[0] | bits[1]) != 0;
}

static struct sources either(struct sources a, struct sources b)
{
    return (struct sources){a.low | b.low, a.high | b.high};
}

static struct sources both(struct sources a, struct sources b)
{
    return (struct sources){a.low & b.low, a.high & b.high};
}

static struct sources without(struct sources a, struct sources b)
{
    return (struct sources){a.low & ~b.low, a.high & ~b.high};
}

static void start(struct search *search, size_t n_switches, gl_switch_id first,
                  uint32_t count)
{
    struct sources all = {0};

    memset(search->frontier, 0, n_switches * sizeof(all));
    for (uint32_t i = 0; i < count; i++) {
        uint8_t *bytes = (uint8_t *)&search->frontier[first + i];

        bytes[i / 8] = (uint8_t)(1U << i % 8);
        all = either(all, search->frontier[first + i]);
    }
    for (gl_switch_id sw = 0; sw < n_switches; sw++)
        search->unseen[sw] = without(all, search->frontier[sw]);
}

/* Moves every frontier on by one hop.  False if that reaches nothing new. */
static bool advance(struct search *search, const struct gl_neighbours *graph)
{
    struct sources *frontier = search->frontier, *next = search->next;
    struct sources *unseen = search->unseen, progress = {0};

    for (gl_switch_id sw = 0; sw < graph->n_switches; sw++) {
        struct sources arriving = {0};

        if (any(unseen[sw])) {
            GL_FOR_EACH_ARC (arc, graph, sw)
                arriving = either(arriving, frontier[graph->to[arc]]);
            arriving = both(arriving, unseen[sw]);
            unseen[sw] = without(unseen[sw], arriving);
            progress = either(progress, arriving);
        }
        next[sw] = arriving;
    }
    search->frontier = next;
    search->next = frontier;
    return any(progress);
}

static void record(struct search *search, size_t n_switches, unsigned hops)
{
    GL_FOR_EACH_BIT (bit, hops) {
        struct sources *plane = &search->planes[bit * n_switches];

        if (hops == 1U << bit)
            memcpy(plane, search->frontier, n_switches * sizeof(*plane));
        else
            for (gl_switch_id sw = 0; sw < n_switches; sw++)
                plane[sw] = either(plane[sw], search->frontier[sw]);
    }
}

/* Turns 64 sources of one switch, from 'source' on, into a byte each. */
static void write_counts(const struct job *job, const struct search *search,
                         gl_switch_id sw, unsigned source, unsigned farthest,
                         uint8_t *counts)
{
    const uint8_t *bits = (const uint8_t *)&search->unseen[sw] + source / 8;
    uint64_t bytes[8];

#pragma GCC unroll 8
    for (unsigned i = 0; i < 8; i++)
        bytes[i] = job->bytes_of[bits[i]] * GL_NO_HOPS;
    for (size_t bit = 0; farthest >> bit; bit++) {
        bits =
            (const uint8_t *)&search->planes[bit * job->graph.n_switches + sw] +
            source / 8;
#pragma GCC unroll 8
        for (unsigned i = 0; i < 8; i++)
            bytes[i] |= job->bytes_of[bits[i]] << bit;
    }
    memcpy(counts, bytes, sizeof(bytes));
}

/* The matrix is symmetric, so a batch fills a run of every row. */
static void write_columns(const struct job *job, const struct search *search,
                          gl_switch_id first, uint32_t count, unsigned farthest)
{
    size_t n_switches = job->graph.n_switches;

    for (gl_switch_id sw = 0; sw < n_switches; sw++) {
        uint8_t *run = &job->hops->matrix[sw * n_switches + first], last[64];

        for (unsigned source = 0; source < count; source += 64)
            write_counts(job, search, sw, source, farthest,
                         count - source < 64 ? last : run + source);
        if (count % 64)
            memcpy(run + count - count % 64, last, count % 64);
    }
}

static void search_batch(void *context, unsigned worker, size_t batch)
{
    struct job *job = context;
    struct search *search = &job->searches[worker];
    uint32_t n_switches = job->graph.n_switches;
    gl_switch_id first = (gl_switch_id)batch * BATCH;
    uint32_t count = GL_MIN(n_switches - first, BATCH);
    unsigned hops = 0;

    if (search->diameter > MAX_HOPS)
        return;
    start(search, n_switches, first, count);
    while (hops <= MAX_HOPS && advance(search, &job->graph))
        record(search, n_switches, ++hops);
    search->diameter = GL_MAX(search->diameter, hops);
    write_columns(job, search, first, count, hops);
}

static bool prepare(struct job *job, const struct gl_fabric *fabric,
                    unsigned threads, struct gl_arena *scratch)
{
    size_t n_switches = fabric->n_switches;

    for (unsigned bits = 0; bits < GL_COUNT(job->bytes_of); bits++)
        GL_FOR_EACH_BIT (bit, bits)
            ((uint8_t *)&job->bytes_of[bits])[bit] = 1;
    for (unsigned i = 0; i < threads; i++)
        job->searches[i] = (struct search){
            .unseen = GL_NEW(scratch, n_switches, struct sources),
            .frontier = GL_NEW(scratch, n_switches, struct sources),
            .next = GL_NEW(scratch, n_switches, struct sources),
            .planes = GL_NEW(scratch, COUNT_BITS * n_switches, struct sources)};
    return !scratch->failed && gl_neighbours_init(&job->graph, fabric, scratch);
}

/* Counts the switches that reach none before them. */
static uint32_t count_islands(const struct gl_hops *hops)
{
    uint32_t n_islands = 0;

    for (gl_switch_id sw = 0; sw < hops->n_switches; sw++) {
        const uint8_t *row = gl_hops_to(hops, sw);
        gl_switch_id first = 0;

        while (row[first] == GL_NO_HOPS)
            first++;
        n_islands += first == sw;
    }
    return n_islands;
}

static bool measure(struct gl_hops *hops, const struct gl_fabric *fabric,
                    unsigned threads, struct gl_arena *scratch,
                    struct gl_error *err)
{
    struct job job = {.hops = hops};
    unsigned n_batches = (fabric->n_switches + BATCH - 1) / BATCH;
    unsigned useful = 1 + fabric->n_channels / CHANNELS_PER_THREAD;
    unsigned diameter = 0;

    useful = GL_MIN(GL_MIN(useful, n_batches), GL_MAX_THREADS);
    threads = GL_MAX(GL_MIN(threads, useful), 1);
    hops->n_switches = fabric->n_switches;
    hops->matrix =
        gl_arena_alloc(&hops->memory, hops->n_switches, hops->n_switches);
    if (!hops->matrix || !prepare(&job, fabric, threads, scratch))
        return gl_fail_memory(err, "the hop matrix");
    gl_parallel_for(threads, n_batches, search_batch, &job);
    for (unsigned i = 0; i < threads; i++)
        diameter = GL_MAX(diameter, job.searches[i].diameter);
    if (diameter > MAX_HOPS)
        return gl_fail(err, GL_UNROUTABLE,
                       "two switches are more than %d hops apart; add cables "
                       "that shorten the longest paths",
                       MAX_HOPS);
    hops->diameter = (uint8_t)diameter;
    hops->n_islands = count_islands(hops);
    return true;
}

struct gl_hops *gl_hops_create(const struct gl_fabric *fabric, unsigned threads,
                               struct gl_error *err)
{
    struct gl_arena memory = {0}, scratch = {0};
    struct gl_hops *hops = GL_NEW(&memory, 1, struct gl_hops);

    if (!hops) {
        gl_fail_memory(err, "the hop matrix");
        return NULL;
    }
    hops->memory = memory;
    if (!measure(hops, fabric, threads, &scratch, err)) {
        gl_hops_free(hops);
        hops = NULL;
    }
    gl_arena_release(&scratch);
    return hops;
}

void gl_hops_free(struct gl_hops *hops)
{
    if (hops)
        gl_arena_release(&hops->memory);
}
