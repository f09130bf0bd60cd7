#include "any_sl.h"

#include "base/parallel.h"
#include "base/util.h"
#include "batch.h"
#include "colours.h"

/* Some of the channels into or out of one switch, by their ranks. */
struct choice {
    unsigned count;
    uint8_t ranks[GL_MAX_PORTS + 1];
};

struct worker {
    struct choice
        *entrances; /* By switch: those that carry any of the batch. */
    struct gl_batch batch;
    uint16_t *marks; /* As gl_colours_are_acyclic() takes them. */

    /* By way back, a bit set of ways out: turns that can get no more marks.  In
     * a tree, most batches then have next to none to look at. */
    uint64_t *full;

    uint64_t arrivals;
    unsigned longest;
};

struct job {
    const struct gl_atlas *atlas;
    struct gl_colours colours;
    struct gl_row *rows; /* Without those that repeat another. */
    uint32_t n_rows, batch_size;
    unsigned n_words;  /* Of a bit set of a switch's channels. */
    uint64_t n_routes; /* That should arrive. */
    struct worker *workers;
};

/* Returns false if a LID's own switch does not deliver it. */
static bool list_rows(struct job *job, gl_switch_id sw)
{
    const struct gl_atlas *atlas = job->atlas;
    struct gl_recent_rows recent = {.count = 0};

    GL_FOR_EACH_END (id, atlas->fabric, sw) {
        const struct gl_end *to = &atlas->fabric->ends[id];

        for (uint32_t i = 0; i < to->n_lids; i++) {
            const uint8_t *ports =
                gl_ports_to(atlas->routing, to->first_row + i);

            if (ports[sw] != to->port)
                return false;
            if (gl_row_repeats(&recent, ports, to, atlas->fabric->n_switches))
                continue;
            gl_remember_row(&recent, ports);
            job->rows[job->n_rows++] = (struct gl_row){ports, sw};
            job->n_routes += atlas->island_size[atlas->island[sw]];
        }
    }
    return true;
}

/* Without a branch, since none could be predicted. */
static inline void choose_if(struct choice *choice, uint32_t rank, bool chosen)
{
    choice->ranks[choice->count] = (uint8_t)rank;
    choice->count += chosen;
}

/* Marks the turns from 'ch' to 'onwards' with the colours of the end ports just
 * before it.  Chooses those that are taken, and still lack some colour. */
static void mark_starts(const struct job *job, const struct worker *worker,
                        gl_channel_id ch, const uint64_t *onwards,
                        struct choice *exits)
{
    const struct gl_fabric *fabric = job->atlas->fabric;
    const struct gl_channel *channel = &fabric->channels[ch];
    const struct gl_lids carried = worker->batch.carried[ch];
    const struct gl_lids *out =
        &worker->batch.carried[fabric->first_out[channel->to]];
    uint16_t *marks = &worker->marks[job->colours.first_turn[channel->reverse]];
    uint64_t *full = &worker->full[(size_t)channel->reverse * job->n_words];
    unsigned starts = job->colours.of_start[ch];
    unsigned all = starts | job->colours.of_entry[ch], count = 0;

    for (unsigned word = 0; word < job->n_words; word++) {
        uint64_t filled = full[word];

        for (uint64_t left = onwards[word] & ~filled; left; left &= left - 1) {
            unsigned rank = 64 * word + (unsigned)__builtin_ctzll(left);
            bool taken = gl_lids_meet(&carried, &out[rank]);
            unsigned marked = marks[rank] | starts * taken;

            marks[rank] = (uint16_t)marked;
            filled |= (uint64_t)(marked == all) << rank % 64;
            exits->ranks[count] = (uint8_t)rank;
            count += taken & (marked != all);
        }
        full[word] = filled;
    }
    exits->count = count;
}

/* Adds the colours that packets get from the turns into 'ch'. */
static void mark_arrivals(const struct job *job, const struct worker *worker,
                          gl_channel_id ch, const struct choice *entrances,
                          const struct choice *exits)
{
    const struct gl_fabric *fabric = job->atlas->fabric;
    const struct gl_channel *channel = &fabric->channels[ch];
    const struct gl_channel *back =
        &fabric->channels[fabric->first_out[channel->from]];
    const struct gl_lids *carried = worker->batch.carried;
    const struct gl_lids *onwards = &carried[fabric->first_out[channel->to]];
    const uint8_t *of_turn = &job->colours.of_turn[job->colours.first_turn[ch]];
    uint16_t *marks = &worker->marks[job->colours.first_turn[channel->reverse]];
    unsigned others = job->colours.used & ~(unsigned)job->colours.of_start[ch];
    struct gl_lids by_colour[GL_MAX_VLS];

    GL_FOR_EACH_BIT (colour, job->colours.used)
        by_colour[colour] = (struct gl_lids){0};
    for (unsigned i = 0; i < entrances->count; i++)
        gl_lids_add_common(&by_colour[of_turn[entrances->ranks[i]]],
                           &carried[back[entrances->ranks[i]].reverse],
                           &carried[ch]);
    GL_FOR_EACH_BIT (colour, others) {
        const struct gl_lids lids = by_colour[colour];

        for (unsigned i = gl_lids_any(&lids) ? exits->count : 0; i-- > 0;)
            marks[exits->ranks[i]] |=
                (uint16_t)(gl_lids_meet(&lids, &onwards[exits->ranks[i]])
                           << colour);
    }
}

static void choose_entrances(const struct gl_batch *batch, gl_switch_id sw,
                             struct choice *entrances)
{
    const struct gl_fabric *fabric = batch->fabric;

    entrances->count = 0;
    GL_FOR_EACH_OUT_CHANNEL (back, fabric, sw)
        choose_if(entrances, back - fabric->first_out[sw],
                  gl_lids_any(&batch->carried[fabric->channels[back].reverse]));
}

static void mark_turns_at(const struct job *job, const struct worker *worker,
                          gl_switch_id sw)
{
    const struct gl_fabric *fabric = job->atlas->fabric;
    const struct gl_colours *colours = &job->colours;
    const struct gl_lids *carried = worker->batch.carried;
    uint64_t onwards[GL_MAX_PORTS / 64 + 1] = {0};
    struct choice exits;

    GL_FOR_EACH_OUT_CHANNEL (out, fabric, sw) {
        uint32_t rank = out - fabric->first_out[sw];

        onwards[rank / 64] |= (uint64_t)gl_lids_any(&carried[out]) << rank % 64;
    }
    GL_FOR_EACH_OUT_CHANNEL (back, fabric, sw) {
        gl_channel_id ch = fabric->channels[back].reverse;

        if (!gl_lids_meet(&carried[ch], &worker->batch.forwarded[sw]))
            continue;
        mark_starts(job, worker, ch, onwards, &exits);
        if (exits.count && (colours->of_entry[ch] & ~colours->of_start[ch]))
            mark_arrivals(job, worker, ch,
                          &worker->entrances[fabric->channels[ch].from],
                          &exits);
    }
}

static void add_batch(void *context, unsigned number, size_t item)
{
    const struct job *job = context;
    struct worker *worker = &job->workers[number];
    uint32_t first = (uint32_t)item * job->batch_size;
    unsigned count = GL_MIN(job->n_rows - first, job->batch_size);
    uint32_t n_switches = job->atlas->fabric->n_switches;
    bool is_folded = job->atlas->routing->folded_sl2vl;

    gl_batch_load(&worker->batch, &job->rows[first], count);
    worker->arrivals += gl_batch_arrivals(&worker->batch, &job->rows[first],
                                          count, &worker->longest);
    for (gl_switch_id sw = 0; is_folded && sw < n_switches; sw++)
        choose_entrances(&worker->batch, sw, &worker->entrances[sw]);
    for (gl_switch_id sw = 0; sw < n_switches; sw++)
        mark_turns_at(job, worker, sw);
}

static bool is_in_forest(const struct gl_atlas *atlas, gl_channel_id ch)
{
    const struct gl_channel *channel = &atlas->fabric->channels[ch];
    const gl_channel_id *parent = atlas->routing->multicast_parent;

    return parent[channel->from] == ch ||
           parent[channel->to] == channel->reverse;
}

/* Marks the turns after 'ch' for a group that everyone joins. */
static void mark_copies(const struct job *job, gl_channel_id ch,
                        uint16_t *marks)
{
    const struct gl_fabric *fabric = job->atlas->fabric;
    const struct gl_channel *channel = &fabric->channels[ch];
    const struct gl_colours *colours = &job->colours;
    unsigned arriving = colours->of_start[ch];

    GL_FOR_EACH_OUT_CHANNEL (back, fabric, channel->from)
        if (back != ch && is_in_forest(job->atlas, back))
            arriving |=
                1U << colours->of_turn[gl_link_pair(colours, fabric, ch, back)];
    GL_FOR_EACH_OUT_CHANNEL (out, fabric, channel->to)
        if (out != channel->reverse && is_in_forest(job->atlas, out))
            marks[gl_link_pair(colours, fabric, channel->reverse, out)] |=
                (uint16_t)arriving;
}

static void merge(struct worker *sum, const struct worker *part,
                  uint32_t n_turns)
{
    uint16_t *restrict marks = sum->marks;

    for (uint32_t turn = 0; turn < n_turns; turn++)
        marks[turn] |= part->marks[turn];
    sum->arrivals += part->arrivals;
    sum->longest = GL_MAX(sum->longest, part->longest);
}

/* Leaves the findings with the first worker.  Failure shows in 'memory'. */
static void follow_unicast(struct job *job, unsigned threads,
                           struct gl_arena *memory)
{
    uint32_t n_batches = job->n_rows / GL_BATCH_SIZE + 1;

    threads = GL_MIN(threads, n_batches);
    n_batches = GL_ROUND_UP(n_batches, threads);
    job->batch_size = job->n_rows / n_batches + 1;
    job->workers = GL_NEW(memory, threads, struct worker);
    for (unsigned i = 0; i < threads && !memory->failed; i++) {
        gl_batch_init(&job->workers[i].batch, job->atlas->fabric, memory);
        job->workers[i].marks = GL_NEW(memory, job->colours.n_turns, uint16_t);
        job->workers[i].full = GL_NEW(
            memory, (size_t)job->n_words * job->atlas->fabric->n_channels,
            uint64_t);
        job->workers[i].entrances =
            GL_NEW(memory, job->atlas->fabric->n_switches, struct choice);
    }
    if (memory->failed)
        return;
    gl_parallel_for(threads,
                    (job->n_rows + job->batch_size - 1) / job->batch_size,
                    add_batch, job);
    for (unsigned i = 1; i < threads; i++)
        merge(job->workers, &job->workers[i], job->colours.n_turns);
}

/* A want of memory shows in 'memory'. */
static bool prove(struct job *job, unsigned sls, unsigned threads,
                  struct gl_arena *memory)
{
    const struct gl_fabric *fabric = job->atlas->fabric;
    const struct gl_routing *routing = job->atlas->routing;

    job->rows = GL_NEW(memory, fabric->n_rows, struct gl_row);
    gl_colours_init(&job->colours, fabric, routing, sls, threads, memory);
    if (memory->failed || job->colours.may_drop)
        return false;
    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++) {
        uint32_t degree = fabric->first_out[sw + 1] - fabric->first_out[sw];

        job->n_words = GL_MAX(job->n_words, (degree + 63) / 64);
        if (!list_rows(job, sw))
            return false;
    }
    follow_unicast(job, threads, memory);
    if (memory->failed || job->workers->arrivals != job->n_routes)
        return false;
    for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++)
        if (routing->multicast_sls && is_in_forest(job->atlas, ch))
            mark_copies(job, ch, job->workers->marks);
    return gl_colours_are_acyclic(&job->colours, fabric, job->workers->marks,
                                  memory);
}

enum gl_proof gl_prove_any_sl(const struct gl_atlas *atlas, unsigned sls,
                              unsigned threads, unsigned *longest_path)
{
    struct gl_arena memory = {0};
    struct job job = {.atlas = atlas};
    bool proved =
        prove(&job, sls, gl_threads_worth(atlas->fabric, threads), &memory);
    enum gl_proof proof = memory.failed ? GL_PROOF_LACKS_MEMORY
                          : proved      ? GL_PROVED
                                        : GL_NOT_PROVED;

    if (proved)
        *longest_path = job.workers->longest;
    gl_arena_release(&memory);
    return proof;
}
