/* Breadth-first search from a batch of switches at once, one bit for each. */
#include "shape/hops.h"

#include <endian.h>
#include <string.h>

#include "base/parallel.h"
#include "base/util.h"
#include "shape/neighbours.h"

enum { WORDS = 4, BATCH = 64 * WORDS, COUNT_BITS = 8, MAX_HOPS = 253 };

/* Starting a thread takes as long as searching this many channels. */
enum { CHANNELS_PER_THREAD = 4096 };

struct sources {
    uint64_t word[WORDS];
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

static uint64_t any(const struct sources *set)
{
    uint64_t bits = 0;

    for (unsigned w = 0; w < WORDS; w++)
        bits |= set->word[w];
    return bits;
}

static void unite(struct sources *restrict set,
                  const struct sources *restrict other)
{
    for (unsigned w = 0; w < WORDS; w++)
        set->word[w] |= other->word[w];
}

static void start(struct search *search, size_t n_switches, gl_switch_id first,
                  uint32_t count)
{
    struct sources all = {0};

    memset(search->frontier, 0, n_switches * sizeof(all));
    for (uint32_t i = 0; i < count; i++) {
        search->frontier[first + i].word[i / 64] = UINT64_C(1) << i % 64;
        unite(&all, &search->frontier[first + i]);
    }
    for (gl_switch_id sw = 0; sw < n_switches; sw++)
        for (unsigned w = 0; w < WORDS; w++)
            search->unseen[sw].word[w] =
                all.word[w] & ~search->frontier[sw].word[w];
}

/* Moves every frontier on by one hop.  False if that reaches nothing new. */
static bool advance(struct search *search, const struct gl_neighbours *graph)
{
    struct sources *frontier = search->frontier, *next = search->next;
    uint64_t progress = 0;

    for (gl_switch_id sw = 0; sw < graph->n_switches; sw++) {
        struct sources unseen = search->unseen[sw];
        uint64_t a = 0, b = 0, c = 0, d = 0; /* An array would not stay in
                                                registers. */

        if (any(&unseen)) {
            GL_FOR_EACH_ARC (arc, graph, sw) {
                const uint64_t *word = frontier[graph->to[arc]].word;

                a |= word[0], b |= word[1], c |= word[2], d |= word[3];
            }
        }
        next[sw] = (struct sources){{a & unseen.word[0], b & unseen.word[1],
                                     c & unseen.word[2], d & unseen.word[3]}};
        for (unsigned w = 0; w < WORDS; w++)
            search->unseen[sw].word[w] ^= next[sw].word[w];
        progress |= any(&next[sw]);
    }
    search->frontier = next;
    search->next = frontier;
    return progress != 0;
}

static void record(struct search *search, size_t n_switches, unsigned hops)
{
    GL_FOR_EACH_BIT (bit, hops) {
        struct sources *plane = &search->planes[bit * n_switches];

        if (hops == 1U << bit)
            memcpy(plane, search->frontier, n_switches * sizeof(*plane));
        else
            for (gl_switch_id sw = 0; sw < n_switches; sw++)
                unite(&plane[sw], &search->frontier[sw]);
    }
}

static void add_plane(const struct job *job, uint64_t *restrict bytes,
                      const struct sources *plane, uint64_t weight)
{
    for (unsigned w = 0; w < WORDS; w++) {
        uint64_t bits = plane->word[w];

#pragma GCC unroll 8
        for (unsigned i = 0; i < 8; i++, bits >>= 8)
            *bytes++ |= job->bytes_of[bits & 0xff] * weight;
    }
}

/* The matrix is symmetric, so a batch fills a run of every row. */
static void write_columns(const struct job *job, const struct search *search,
                          gl_switch_id first, uint32_t count, unsigned farthest)
{
    size_t n_switches = job->graph.n_switches;

    for (gl_switch_id sw = 0; sw < n_switches; sw++) {
        uint64_t bytes[BATCH / 8] = {0};

        for (unsigned bit = 0; farthest >> bit; bit++)
            add_plane(job, bytes, &search->planes[bit * n_switches + sw],
                      1U << bit);
        if (any(&search->unseen[sw]))
            add_plane(job, bytes, &search->unseen[sw], GL_NO_HOPS);
        memcpy(&job->hops->matrix[sw * n_switches + first], bytes, count);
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

    for (unsigned bits = 1; bits < GL_COUNT(job->bytes_of); bits++)
        job->bytes_of[bits] = job->bytes_of[bits & (bits - 1)] |
                              htole64(UINT64_C(1) << 8 * __builtin_ctz(bits));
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
