/* How the paths to a host's LIDs differ, seen from each switch with hosts. */
#include <string.h>

#include "base/parallel.h"
#include "base/util.h"
#include "distances.h"
#include "measure.h"

enum {
    LIDS_COMPARED = 16,
    /* Past about this many hops in all, a sample of hosts stands for them. */
    HOP_BUDGET = 1 << 27,
    LEAST_SAMPLE = 32,
};

struct tally {
    uint64_t pairs, paths, disjoint;
    uint64_t possible, achieved;
};

struct worker {
    struct gl_walk walk;
    struct gl_distances distances;
    /* By switch: the first channel that all its shortest paths take, if any. */
    gl_channel_id *bottleneck;
    /* [LID offset * n_switches + switch]; no channel unless the route arrives.
     */
    struct gl_next_hop *steps;
    /* By channel: a pair's number, above a bit for each LID that crosses it. */
    uint64_t *users;
    struct tally tally;
};

struct job {
    const struct gl_atlas *atlas;
    const gl_end_id *receivers;
    struct worker *workers;
};

/* The first channel that is in both chains of bottlenecks. */
static gl_channel_id shared_bottleneck(const struct gl_fabric *fabric,
                                       const struct worker *worker,
                                       gl_channel_id a, gl_channel_id b)
{
    const struct gl_channel *channels = fabric->channels;
    const uint32_t *hops = worker->distances.hops;

    while (a != b && a != GL_NONE && b != GL_NONE) {
        if (hops[channels[a].to] > hops[channels[b].to])
            a = worker->bottleneck[channels[a].to];
        else
            b = worker->bottleneck[channels[b].to];
    }
    return a == b ? a : GL_NONE;
}

/* By Menger's theorem, a switch without one has two disjoint shortest paths. */
static void find_bottlenecks(const struct gl_atlas *atlas,
                             struct worker *worker, gl_switch_id root)
{
    const struct gl_fabric *fabric = atlas->fabric;
    const struct gl_distances *distances = &worker->distances;

    gl_distances_to(&worker->distances, atlas, root);
    for (uint32_t i = 0; i < distances->count; i++) {
        gl_switch_id sw = distances->nearest[i];
        gl_channel_id found = GL_NONE;
        bool first = true;

        GL_FOR_EACH_OUT_CHANNEL (ch, fabric, sw)
            if (distances->hops[fabric->channels[ch].to] <
                distances->hops[sw]) {
                found =
                    first ? ch : shared_bottleneck(fabric, worker, found, ch);
                first = false;
            }
        worker->bottleneck[sw] = found;
    }
}

static void read_routes(const struct gl_atlas *atlas, struct worker *worker,
                        const struct gl_end *to, unsigned n_lids)
{
    size_t n = atlas->fabric->n_switches;
    struct gl_walk *walk = &worker->walk;

    memset(worker->steps, 0xff, n_lids * n * sizeof(*worker->steps));
    for (unsigned lid = 0; lid < n_lids; lid++) {
        gl_walk_to(walk, atlas, to, to->first_row + lid);
        for (uint32_t i = 0; i < walk->n_senders; i++)
            worker->steps[lid * n + walk->order[i]] =
                walk->steps[walk->order[i]];
    }
}

static void compare_paths(struct worker *worker, size_t n_switches,
                          gl_switch_id from, unsigned n_lids)
{
    struct tally *tally = &worker->tally;
    uint64_t pair = (tally->pairs + 1) << LIDS_COMPARED;
    unsigned earlier = 0;
    bool disjoint = false;

    for (unsigned lid = 0; lid < n_lids; lid++) {
        const struct gl_next_hop *steps = &worker->steps[lid * n_switches];
        unsigned met = 0, followed = earlier;

        if (steps[from].channel == GL_NONE)
            continue;
        for (struct gl_next_hop step = steps[from]; step.channel != GL_NONE;
             step = steps[step.to]) {
            uint64_t users = GL_MAX(worker->users[step.channel], pair);

            met |= (unsigned)users;
            followed &= (unsigned)users;
            worker->users[step.channel] = users | 1U << lid;
        }
        tally->paths += !followed;
        disjoint |= (earlier & ~met) != 0;
        earlier |= 1U << lid;
    }
    if (!earlier)
        return;
    tally->pairs++;
    tally->disjoint += disjoint;
    if (worker->bottleneck[from] == GL_NONE) {
        tally->possible++;
        tally->achieved += disjoint;
    }
}

static void add_receiver(void *context, unsigned number, size_t item)
{
    const struct job *job = context;
    const struct gl_fabric *fabric = job->atlas->fabric;
    const struct gl_end *to = &fabric->ends[job->receivers[item]];
    struct worker *worker = &job->workers[number];
    unsigned n_lids = GL_MIN(to->n_lids, LIDS_COMPARED);

    if (!worker->distances.count || worker->distances.nearest[0] != to->sw)
        find_bottlenecks(job->atlas, worker, to->sw);
    read_routes(job->atlas, worker, to, n_lids);
    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++)
        if (job->atlas->hosts_at[sw])
            compare_paths(worker, fabric->n_switches, sw, n_lids);
}

/* About the hops that it takes to trace one LID from everywhere. */
static uint64_t hops_per_lid(const struct gl_atlas *atlas,
                             struct gl_distances *distances, gl_switch_id root)
{
    uint64_t hops = atlas->fabric->n_switches;

    gl_distances_to(distances, atlas, root);
    for (uint32_t i = 0; i < distances->count; i++)
        hops += distances->hops[distances->nearest[i]];
    distances->count = 0;
    return hops;
}

/* Lists the hosts with several LIDs, or a random sample; returns how many. */
static uint32_t choose_receivers(const struct gl_measurement *common,
                                 struct gl_distances *scratch,
                                 gl_end_id *receivers)
{
    const struct gl_fabric *fabric = common->atlas.fabric;
    uint64_t n_lids = 0, random = 0;
    uint32_t count = 0, chosen = 0;

    for (uint32_t i = 0; i < common->atlas.n_hosts; i++) {
        const struct gl_end *host = &fabric->ends[common->hosts[i]];

        if (host->n_lids > 1) {
            receivers[count++] = common->hosts[i];
            n_lids += GL_MIN(host->n_lids, LIDS_COMPARED);
        }
    }
    if (!count)
        return 0;

    uint64_t hops = n_lids * hops_per_lid(&common->atlas, scratch,
                                          fabric->ends[receivers[0]].sw);
    uint64_t wanted = GL_MAX((uint64_t)count * HOP_BUDGET / hops, LEAST_SAMPLE);

    for (uint32_t i = 0; i < count; i++)
        if (gl_random_below(&random, count - i) < wanted - chosen)
            receivers[chosen++] = receivers[i];
    return chosen;
}

static void report(const struct worker *workers, unsigned n_workers,
                   struct gl_quality *quality)
{
    struct tally sum = {0};

    for (unsigned i = 0; i < n_workers; i++) {
        sum.pairs += workers[i].tally.pairs;
        sum.paths += workers[i].tally.paths;
        sum.disjoint += workers[i].tally.disjoint;
        sum.possible += workers[i].tally.possible;
        sum.achieved += workers[i].tally.achieved;
    }
    if (!sum.pairs)
        return;
    quality->paths = (double)sum.paths / (double)sum.pairs;
    quality->disjoint = (double)sum.disjoint / (double)sum.pairs;
    quality->disjoint_of_possible =
        sum.possible ? (double)sum.achieved / (double)sum.possible : 1;
}

bool gl_measure_multipath(struct gl_measurement *common,
                          struct gl_quality *quality)
{
    const struct gl_fabric *fabric = common->atlas.fabric;
    struct gl_arena *memory = &common->memory;
    size_t n = fabric->n_switches;
    gl_end_id *receivers = GL_NEW(memory, fabric->n_hosts, gl_end_id);
    struct job job = {&common->atlas, receivers,
                      GL_NEW(memory, common->threads, struct worker)};

    for (unsigned i = 0; i < common->threads && !memory->failed; i++) {
        struct worker *worker = &job.workers[i];

        gl_walk_init(&worker->walk, fabric, memory);
        gl_distances_init(&worker->distances, fabric, memory);
        worker->bottleneck = GL_NEW(memory, n, gl_channel_id);
        worker->steps = GL_NEW(memory, LIDS_COMPARED * n, struct gl_next_hop);
        worker->users = GL_NEW(memory, fabric->n_channels, uint64_t);
    }
    if (memory->failed)
        return false;
    gl_parallel_for(
        common->threads,
        choose_receivers(common, &job.workers[0].distances, receivers),
        add_receiver, &job);
    report(job.workers, common->threads, quality);
    return true;
}
