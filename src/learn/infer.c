/* Network tomography by belief propagation, with a normal distribution for the
 * sum on each link.
 *
 * What a port receives is taken to come in equal parts, each from one switch.
 * Every link tells each receiver how much better its load is explained if such
 * a part crosses it.  A receiver adds that up along its tree, which gives the
 * odds of each switch, and tells every link how likely a part is to cross it,
 * leaving out what that link said itself. */
#include "infer.h"

#include <math.h>
#include <string.h>

#include "base/util.h"

/* Set by bench/learn on fabrics of about 200 hosts.  Two parts learn rings as
 * fast as one, and trees better. */
#define PARTS 2.0F
#define CONFIDENCE 1.4F
#define DAMPING 0.5F
#define MOST_LOG_ODDS 6.0F
#define LEAST_NOISE 0.1 /* Of a link's mean load. */

/* The second bounds the time, to some 4 s: sweeps times hops. */
enum { MOST_SWEEPS = 30, MOST_WORK = 250000000 };

struct link {
    float unexplained, variance;
};

/* The equations of one observation. */
struct system {
    const struct gl_observation *seen;
    struct link *links; /* By channel. */
    float *crossing;    /* By hop: what its receiver last told the link. */
    float *log_odds;    /* By hop of the receiver at hand. */
    float noise;        /* A variance. */
};

struct solver {
    const struct gl_fabric *fabric;
    struct gl_origins *origins;
    struct system systems[GL_MOST_OBSERVATIONS];
    unsigned n_systems;
    float *at_switch, *score; /* Scratch space; the second by source. */
};

static float job_rate(const struct gl_observation *seen, gl_end_id to)
{
    return seen->received[to] * (1 - seen->background);
}

static void hear_links(struct solver *solver, struct system *system,
                       gl_end_id to)
{
    const struct gl_observation *seen = system->seen;
    const struct gl_origins *origins = solver->origins;
    size_t first = seen->first_hop[to];
    float part = job_rate(seen, to) / PARTS, *sum = solver->at_switch;

    /* Most routes stay from one observation to the next, and so say the same.
     */
    float temper = CONFIDENCE / sqrtf((float)solver->n_systems);

    memset(sum, 0, solver->fabric->n_switches * sizeof(*sum));
    for (size_t i = first; i < seen->first_hop[to + 1]; i++) {
        const struct gl_channel *hop = &solver->fabric->channels[seen->hops[i]];
        struct link link = system->links[seen->hops[i]];
        float p = system->crossing[i];
        float others = link.variance - part * part * p * (1 - p);
        float odds = temper * part * (link.unexplained + part * (p - 0.5F)) /
                     (GL_MAX(others, 0) + system->noise);

        odds = isnan(odds)
                   ? 0
                   : GL_MAX(GL_MIN(odds, MOST_LOG_ODDS), -MOST_LOG_ODDS);
        system->log_odds[i - first] = odds;
        sum[hop->from] = sum[hop->to] + odds;
    }
    for (uint32_t i = 0; i < origins->n_sources; i++)
        solver->score[i] += sum[origins->sources[i]];
}

static void tell_links(struct solver *solver, struct system *system,
                       gl_end_id to, float step)
{
    const struct gl_observation *seen = system->seen;
    const struct gl_origins *origins = solver->origins;
    const float *share = &origins->share[(size_t)to * origins->n_sources];
    size_t first = seen->first_hop[to];
    float rate = job_rate(seen, to), *passing = solver->at_switch;

    memset(passing, 0, solver->fabric->n_switches * sizeof(*passing));
    for (uint32_t i = 0; i < origins->n_sources; i++)
        passing[origins->sources[i]] = share[i];
    for (size_t i = seen->first_hop[to + 1]; i-- > first;) {
        const struct gl_channel *hop = &solver->fabric->channels[seen->hops[i]];
        struct link *link = &system->links[seen->hops[i]];
        float with = GL_MIN(passing[hop->from], 1), old = system->crossing[i];
        float without = (1 - with) * expf(system->log_odds[i - first]);
        float p = old + step * (with / (with + without) - old);

        passing[hop->to] += with;
        link->unexplained -= rate * (p - old);
        link->variance += rate * rate / PARTS * (p * (1 - p) - old * (1 - old));
        system->crossing[i] = p;
    }
}

static void update_receiver(struct solver *solver, gl_end_id to)
{
    const struct gl_origins *origins = solver->origins;
    size_t n = origins->n_sources;
    const float *prior = &origins->prior[to * n];
    float *share = &origins->share[to * n], best = -INFINITY, total = 0;

    memset(solver->score, 0, n * sizeof(*solver->score));
    for (unsigned k = 0; k < solver->n_systems; k++)
        hear_links(solver, &solver->systems[k], to);
    for (size_t i = 0; i < n; i++)
        best = GL_MAX(best, solver->score[i]);

    /* The floor keeps the arithmetic clear of slow, subnormal numbers. */
    for (size_t i = 0; i < n; i++)
        total += share[i] =
            prior[i] * expf(GL_MAX(solver->score[i] - best, -30));
    for (size_t i = 0; i < n; i++)
        share[i] /= total;
    for (unsigned k = 0; k < solver->n_systems; k++)
        tell_links(solver, &solver->systems[k], to, DAMPING);
}

/* Takes for noise what the receivers' doubt does not explain.  Returns the
 * misfit. */
static float weigh_noise(const struct gl_fabric *fabric, struct system *system)
{
    const struct gl_observation *seen = system->seen;
    double error = 0, doubt = 0, uneven = 0, loads = 0, count = 0;

    for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++) {
        struct link link = system->links[ch];
        float excess = seen->load[ch] - seen->uniform[ch];

        if (isnan(excess) || seen->uniform[ch] <= 0)
            continue;
        error += link.unexplained * link.unexplained;
        doubt += link.variance;
        uneven += excess * excess;
        loads += seen->load[ch];
        count++;
    }

    double least = LEAST_NOISE * fmax(loads / fmax(count, 1), GL_IDLE_RATE);

    system->noise =
        (float)fmax((error - doubt) / fmax(count, 1), least * least);
    return (float)((error + least * least) / (uneven + least * least));
}

static void start_system(struct solver *solver, struct system *system,
                         struct gl_arena *memory)
{
    const struct gl_fabric *fabric = solver->fabric;
    const struct gl_observation *seen = system->seen;

    system->links = GL_NEW(memory, fabric->n_channels, struct link);
    system->log_odds = GL_NEW(memory, fabric->n_switches, float);
    system->crossing = GL_NEW(memory, seen->first_hop[fabric->n_ends], float);
    if (memory->failed)
        return;
    for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++)
        system->links[ch].unexplained =
            seen->load[ch] - seen->background * seen->uniform[ch];
    for (gl_end_id id = 0; id < fabric->n_ends; id++)
        tell_links(solver, system, id, 1);
}

void gl_infer_origins(const struct gl_evidence *evidence,
                      struct gl_origins *origins, struct gl_arena *memory)
{
    const struct gl_fabric *fabric = evidence->fabric;
    struct gl_arena scratch = {0};
    struct solver solver = {
        .fabric = fabric,
        .origins = origins,
        .n_systems = evidence->n_seen,
        .at_switch = GL_NEW(&scratch, fabric->n_switches, float),
        .score = GL_NEW(&scratch, origins->n_sources, float)};

    size_t n_hops = 1;

    memcpy(origins->share, origins->prior,
           (size_t)fabric->n_ends * origins->n_sources * sizeof(float));
    for (unsigned k = 0; k < solver.n_systems; k++) {
        solver.systems[k].seen = &evidence->seen[k];
        start_system(&solver, &solver.systems[k], &scratch);
        n_hops += evidence->seen[k].first_hop[fabric->n_ends];
    }

    size_t n_sweeps = GL_MIN(MOST_WORK / n_hops + 2, MOST_SWEEPS);

    for (unsigned sweep = 0; !scratch.failed && sweep < n_sweeps; sweep++) {
        for (unsigned k = 0; k < solver.n_systems; k++)
            origins->misfit[k] = weigh_noise(fabric, &solver.systems[k]);
        for (gl_end_id id = 0; id < fabric->n_ends; id++)
            if (fabric->ends[id].port)
                update_receiver(&solver, id);
    }
    memory->failed |= scratch.failed;
    gl_arena_release(&scratch);
}
