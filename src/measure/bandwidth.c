/* Bandwidth when each host sends one flow, and a channel's rate is split evenly
 * among the flows that cross it (Hoefler, Schneider and Lumsdaine). */
#include <string.h>

#include "base/parallel.h"
#include "base/util.h"
#include "measure.h"

enum {
    ROUNDS = 100,
    /* Flows are traced side by side, so that their cache misses overlap. */
    BATCH = 64,
    /* Paths are kept for the second look if they average no more hops. */
    HOPS_KEPT = 24,
};

struct flow {
    const uint8_t *ports;
    gl_switch_id from, to;
    uint8_t last_port;
};

/* One hop of one flow. */
struct use {
    uint32_t flow;
    gl_channel_id channel;
};

struct worker {
    struct flow *flows;
    uint32_t n_flows;
    uint32_t *hosts;
    double *share;    /* By flow; 0 if it does not arrive. */
    double *crossing; /* By channel: how many flows; then the share of each. */
    struct use *uses;
};

struct shares {
    double mean, least; /* The second of the flows that arrive. */
};

struct job {
    const struct gl_measurement *common;
    struct worker *workers;
    size_t kept_uses;
    bool shifts; /* Or random pairings. */
    struct shares rounds[ROUNDS];
};

static struct flow flow_between(const struct gl_measurement *common,
                                uint32_t sender, uint32_t receiver,
                                uint64_t *random)
{
    const struct gl_end *ends = common->atlas.fabric->ends;
    const struct gl_end *to = &ends[common->hosts[receiver]];
    uint32_t offset = random ? gl_random_below(random, to->n_lids) : 0;

    return (struct flow){
        gl_ports_to(common->atlas.routing, to->first_row + offset),
        ends[common->hosts[sender]].sw, to->sw, to->port};
}

/* Partners send to each other, each to a random one of the other's LIDs. */
static void pair_at_random(const struct gl_measurement *common,
                           struct worker *worker, uint64_t seed)
{
    uint32_t n_hosts = common->atlas.n_hosts, *hosts = worker->hosts;
    uint64_t random = gl_random(&seed);

    for (uint32_t i = 0; i < n_hosts; i++) {
        uint32_t place = gl_random_below(&random, i + 1);

        hosts[i] = hosts[place];
        hosts[place] = i;
    }
    worker->n_flows = n_hosts - n_hosts % 2;
    for (uint32_t i = 0; i < worker->n_flows; i++)
        worker->flows[i] =
            flow_between(common, hosts[i], hosts[i ^ 1], &random);
}

static void shift_by_round(const struct gl_measurement *common,
                           struct worker *worker, uint32_t round)
{
    uint32_t n_hosts = common->atlas.n_hosts;
    uint32_t shift = 1 + round * (n_hosts - 1) / ROUNDS;

    worker->n_flows = n_hosts;
    for (uint32_t i = 0; i < n_hosts; i++)
        worker->flows[i] = flow_between(common, i, (i + shift) % n_hosts, NULL);
}

/* A flow on its way.  It has gone round a circle if it meets its landmark,
 * which moves up to it after 1, 2, 4... hops (Brent). */
struct runner {
    uint32_t flow;
    gl_switch_id at, landmark;
};

/* Lists the hops of a batch of flows in 'uses', and returns how many.  Sets
 * each flow's share to 1 if it arrives and to 0 if not. */
static size_t trace_batch(const struct gl_atlas *atlas, struct worker *worker,
                          uint32_t first, struct use *uses)
{
    const struct gl_fabric fabric = *atlas->fabric;
    uint32_t n_running = GL_MIN(worker->n_flows - first, BATCH);
    struct runner runners[BATCH];
    size_t n_uses = 0;

    for (uint32_t i = 0; i < n_running; i++) {
        runners[i] =
            (struct runner){first + i, worker->flows[first + i].from, GL_NONE};
        worker->share[first + i] = 0;
    }
    for (uint32_t hop = 1; n_running && hop <= fabric.n_switches; hop++) {
        uint8_t ports[BATCH];
        uint32_t still = 0;

        for (uint32_t i = 0; i < n_running; i++)
            ports[i] = worker->flows[runners[i].flow].ports[runners[i].at];
        for (uint32_t i = 0; i < n_running; i++) {
            struct runner runner = runners[i];
            const struct flow *flow = &worker->flows[runner.flow];
            struct gl_next_hop step = gl_next_hop_at(
                &fabric, atlas->next_hop_of_port, runner.at, ports[i]);

            if (step.channel == GL_NONE || runner.at == runner.landmark) {
                worker->share[runner.flow] =
                    runner.at == flow->to && ports[i] == flow->last_port;
                continue;
            }
            uses[n_uses++] = (struct use){runner.flow, step.channel};
            runners[still++] =
                (struct runner){runner.flow, step.to,
                                hop & (hop - 1) ? runner.landmark : runner.at};
        }
        n_running = still;
    }
    return n_uses;
}

static void limit_shares(struct worker *worker, const struct use *uses,
                         size_t n_uses)
{
    for (size_t i = 0; i < n_uses; i++) {
        double *share = &worker->share[uses[i].flow];

        *share = GL_MIN(*share, worker->crossing[uses[i].channel]);
    }
}

static struct shares share_out(const struct job *job, struct worker *worker)
{
    const struct gl_atlas *atlas = &job->common->atlas;
    const struct gl_fabric *fabric = atlas->fabric;
    double *crossing = worker->crossing, total = 0, least = 1;
    uint32_t n_remembered = 0;
    size_t kept = 0;

    memset(crossing, 0, fabric->n_channels * sizeof(*crossing));
    for (uint32_t first = 0; first < worker->n_flows; first += BATCH) {
        struct use *uses = worker->uses + kept;
        size_t n_uses = trace_batch(atlas, worker, first, uses);

        for (size_t i = 0; i < n_uses; i++)
            crossing[uses[i].channel] += worker->share[uses[i].flow];
        if (n_remembered == first && kept + n_uses <= job->kept_uses) {
            n_remembered += BATCH;
            kept += n_uses;
        }
    }
    for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++)
        crossing[ch] = fabric->channels[ch].rate /
                       (GL_MAX(crossing[ch], 1) * job->common->fastest_rate);
    limit_shares(worker, worker->uses, kept);
    for (uint32_t first = n_remembered; first < worker->n_flows; first += BATCH)
        limit_shares(worker, worker->uses,
                     trace_batch(atlas, worker, first, worker->uses));
    for (uint32_t i = 0; i < worker->n_flows; i++) {
        total += worker->share[i];
        if (worker->share[i] > 0)
            least = GL_MIN(least, worker->share[i]);
    }
    return (struct shares){total / worker->n_flows, least};
}

static void play_round(void *context, unsigned number, size_t round)
{
    struct job *job = context;
    struct worker *worker = &job->workers[number];

    if (!job->shifts)
        pair_at_random(job->common, worker, round);
    else
        shift_by_round(job->common, worker, (uint32_t)round);
    job->rounds[round] = share_out(job, worker);
}

/* Returns the mean share. */
static double play_rounds(struct job *job, bool shifts)
{
    double sum = 0;

    job->shifts = shifts;
    for (unsigned round = 0; round < ROUNDS; round++)
        job->rounds[round] = (struct shares){1, 1};
    if (job->common->atlas.n_hosts > 1)
        gl_parallel_for(job->common->threads, ROUNDS, play_round, job);
    for (unsigned round = 0; round < ROUNDS; round++)
        sum += job->rounds[round].mean;
    return sum / ROUNDS;
}

bool gl_measure_bandwidth(struct gl_measurement *common, unsigned figures,
                          struct gl_quality *quality)
{
    const struct gl_fabric *fabric = common->atlas.fabric;
    struct gl_arena *memory = &common->memory;
    struct job job = {.common = common,
                      .workers = GL_NEW(memory, common->threads, struct worker),
                      .kept_uses = (size_t)fabric->n_hosts * HOPS_KEPT};
    size_t room = job.kept_uses + (size_t)BATCH * fabric->n_switches;

    for (unsigned i = 0; i < common->threads && !memory->failed; i++)
        job.workers[i] = (struct worker){
            .flows = GL_NEW(memory, fabric->n_hosts, struct flow),
            .hosts = GL_NEW(memory, fabric->n_hosts, uint32_t),
            .share = GL_NEW(memory, fabric->n_hosts, double),
            .crossing = GL_NEW(memory, fabric->n_channels, double),
            .uses = GL_NEW(memory, room, struct use)};
    if (memory->failed)
        return false;
    if (figures & GL_FIGURES_BISECTION)
        quality->bisection = play_rounds(&job, false);
    if (figures & GL_FIGURES_SHIFT) {
        quality->shift = play_rounds(&job, true);
        for (unsigned round = 0; round < ROUNDS; round++)
            quality->shift_worst += 1 / job.rounds[round].least;
        quality->shift_worst /= ROUNDS;
    }
    return true;
}
