/* Stretch and load when every host sends one flow to every other. */
#include "base/parallel.h"
#include "base/util.h"
#include "distances.h"
#include "measure.h"

/* A flow is split evenly over its destination's LIDs.  Whole numbers of parts
 * add up to the same in any order, and so for any thread count. */
enum { PARTS_PER_FLOW = 1 << 16 };

/* Flows to all LIDs, in parts; and flows to base LIDs only, in whole flows. */
enum { ALL_LIDS, BASE_LIDS, N_SPREADS };

struct tally {
    uint64_t (*load)[N_SPREADS]; /* By channel. */
    uint64_t fewest_hops[N_SPREADS];
    uint64_t unreachable;
    unsigned longest_detour, longest_path, longest_route;
};

struct worker {
    struct gl_walk walk;
    struct gl_distances distances;
    uint32_t *senders; /* By switch: the hosts whose routes pass through it. */
    struct tally tally;
};

struct job {
    const struct gl_atlas *atlas;
    struct worker *workers;
};

static void add_row(const struct gl_atlas *atlas, struct worker *worker,
                    uint64_t parts, bool is_base)
{
    const uint8_t *hosts_at = atlas->hosts_at;
    const uint32_t *lengths = worker->walk.lengths;
    const uint32_t *shortest = worker->distances.hops;
    const struct gl_walk walk = worker->walk;
    struct tally *tally = &worker->tally;
    uint32_t *senders = worker->senders, n = atlas->fabric->n_switches;
    uint32_t detour = tally->longest_detour, path = tally->longest_path;
    uint64_t fewest_hops = 0;

    for (gl_switch_id sw = 0; sw < n; sw++) {
        uint32_t hosts = lengths[sw] == GL_NONE ? 0 : hosts_at[sw];

        senders[sw] = hosts;
        fewest_hops += (uint64_t)hosts * shortest[sw];
        if (hosts) {
            detour = GL_MAX(detour, lengths[sw] - shortest[sw]);
            path = GL_MAX(path, lengths[sw]);
        }
    }
    for (uint32_t i = 0; i < walk.n_senders; i++) {
        struct gl_next_hop step = walk.steps[walk.order[i]];
        uint64_t flows = senders[walk.order[i]];

        senders[step.to] += (uint32_t)flows;
        tally->load[step.channel][ALL_LIDS] += flows * parts;
        tally->load[step.channel][BASE_LIDS] += flows * is_base;
    }
    tally->fewest_hops[ALL_LIDS] += fewest_hops * parts;
    tally->fewest_hops[BASE_LIDS] += fewest_hops * is_base;
    tally->longest_detour = detour;
    tally->longest_path = path;
}

static void add_switch(void *context, unsigned number, size_t item)
{
    const struct job *job = context;
    const struct gl_fabric *fabric = job->atlas->fabric;
    struct worker *worker = &job->workers[number];
    struct tally *tally = &worker->tally;
    gl_switch_id sw = (gl_switch_id)item;

    if (job->atlas->hosts_at[sw])
        gl_distances_to(&worker->distances, job->atlas, sw);
    GL_FOR_EACH_END (id, fabric, sw) {
        const struct gl_end *to = &fabric->ends[id];

        for (uint32_t i = 0; i < to->n_lids; i++) {
            gl_walk_to(&worker->walk, job->atlas, to, to->first_row + i);
            tally->unreachable += worker->walk.n_lost;
            tally->longest_route =
                GL_MAX(tally->longest_route, worker->walk.longest);
            if (gl_runs_jobs(to))
                add_row(job->atlas, worker, PARTS_PER_FLOW / to->n_lids,
                        i == 0);
        }
    }
}

static void merge(struct tally *sum, const struct tally *part,
                  uint32_t n_channels)
{
    for (int spread = 0; spread < N_SPREADS; spread++) {
        for (gl_channel_id ch = 0; ch < n_channels; ch++)
            sum->load[ch][spread] += part->load[ch][spread];
        sum->fewest_hops[spread] += part->fewest_hops[spread];
    }
    sum->unreachable += part->unreachable;
    sum->longest_detour = GL_MAX(sum->longest_detour, part->longest_detour);
    sum->longest_path = GL_MAX(sum->longest_path, part->longest_path);
    sum->longest_route = GL_MAX(sum->longest_route, part->longest_route);
}

/* No routing can do better than to spread the flows that leave a switch evenly
 * over its links.  Returns flows per Mb/s at the worst such switch. */
static double exit_bound(const struct gl_atlas *atlas, uint32_t *island_hosts)
{
    const struct gl_fabric *fabric = atlas->fabric;
    double bound = 0;

    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++)
        island_hosts[atlas->island[sw]] += atlas->hosts_at[sw];
    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++) {
        double own = atlas->hosts_at[sw], rate = 0;
        double leaving = own * (island_hosts[atlas->island[sw]] - own);

        GL_FOR_EACH_OUT_CHANNEL (ch, fabric, sw)
            rate += fabric->channels[ch].rate;
        if (rate > 0)
            bound = GL_MAX(bound, leaving / rate);
    }
    return bound;
}

struct summary {
    double stretch, peak, peak_over_bound;
};

static struct summary summarise(const struct gl_fabric *fabric,
                                const struct tally *tally, int spread,
                                double at_exits)
{
    double unit = spread == ALL_LIDS ? PARTS_PER_FLOW : 1;
    double fewest_hops = (double)tally->fewest_hops[spread] / unit;
    double hops = 0, capacity = 0, peak = 0;

    if (!tally->fewest_hops[spread])
        return (struct summary){.stretch = 1, .peak_over_bound = 1};
    for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++) {
        double flows = (double)tally->load[ch][spread] / unit;

        hops += flows;
        capacity += fabric->channels[ch].rate;
        peak = GL_MAX(peak, flows / fabric->channels[ch].rate);
    }
    return (struct summary){hops / fewest_hops, peak,
                            peak / GL_MAX(at_exits, fewest_hops / capacity)};
}

static struct worker *hire(struct gl_measurement *common)
{
    const struct gl_fabric *fabric = common->atlas.fabric;
    struct gl_arena *memory = &common->memory;
    struct worker *workers = GL_NEW(memory, common->threads, struct worker);

    for (unsigned i = 0; i < common->threads && !memory->failed; i++) {
        struct worker *worker = &workers[i];

        gl_walk_init(&worker->walk, fabric, memory);
        gl_distances_init(&worker->distances, fabric, memory);
        worker->senders = GL_NEW(memory, fabric->n_switches, uint32_t);
        worker->tally.load = gl_arena_alloc(memory, fabric->n_channels,
                                            sizeof(*worker->tally.load));
    }
    return memory->failed ? NULL : workers;
}

bool gl_measure_load(struct gl_measurement *common, struct gl_quality *quality,
                     double *channel_load)
{
    const struct gl_fabric *fabric = common->atlas.fabric;
    uint32_t *island_hosts =
        GL_NEW(&common->memory, fabric->n_switches, uint32_t);
    struct job job = {&common->atlas, hire(common)};

    if (!job.workers)
        return false;
    gl_parallel_for(common->threads, fabric->n_switches, add_switch, &job);

    struct tally *sum = &job.workers[0].tally;

    for (unsigned i = 1; i < common->threads; i++)
        merge(sum, &job.workers[i].tally, fabric->n_channels);

    double at_exits = exit_bound(&common->atlas, island_hosts);
    struct summary all = summarise(fabric, sum, ALL_LIDS, at_exits);

    quality->unreachable = sum->unreachable;
    quality->longest_detour = sum->longest_detour;
    quality->longest_path = sum->longest_path;
    quality->longest_route = sum->longest_route;
    quality->stretch = all.stretch;
    quality->peak_load = all.peak * common->fastest_rate;
    quality->load_over_bound = all.peak_over_bound;
    quality->base_load_over_bound =
        summarise(fabric, sum, BASE_LIDS, at_exits).peak_over_bound;
    for (gl_channel_id ch = 0; channel_load && ch < fabric->n_channels; ch++)
        channel_load[ch] = (double)sum->load[ch][ALL_LIDS] / PARTS_PER_FLOW;
    return true;
}
