#include "measure/job_speed.h"

#include <math.h>
#include <string.h>

#include "base/util.h"
#include "verify/walk.h"

struct rating {
    struct gl_atlas atlas;
    struct gl_walk walk;
    double *load;      /* By channel, in units of the fastest link's rate. */
    double *at_switch; /* Scratch space. */
    struct gl_arena memory;
};

static struct gl_ends senders_to(const struct gl_placed_job *job,
                                 uint32_t place)
{
    uint32_t n = job->senders.count;

    return job->is_ring
               ? (struct gl_ends){&job->senders.ids[(place + n - 1) % n], 1}
               : job->senders;
}

/* The side with fewer ports fills its own links. */
static double flow_of(const struct gl_placed_job *job, uint32_t place)
{
    if (job->rates)
        return job->rates[place];

    uint32_t partners = GL_MAX(job->senders.count, job->receivers.count);

    partners -= job->senders.ids == job->receivers.ids;
    return job->is_ring || !partners ? 1 : 1.0 / partners;
}

static void walk_to(struct rating *rating, gl_end_id receiver)
{
    const struct gl_end *to = &rating->atlas.fabric->ends[receiver];

    gl_walk_to(&rating->walk, &rating->atlas, to, to->first_row);
}

static void add_load(struct rating *rating, struct gl_ends senders, double flow)
{
    const struct gl_fabric *fabric = rating->atlas.fabric;
    const struct gl_walk *walk = &rating->walk;
    double *passing = rating->at_switch;

    memset(passing, 0, fabric->n_switches * sizeof(*passing));
    for (uint32_t i = 0; i < senders.count; i++)
        passing[fabric->ends[senders.ids[i]].sw] += flow;
    for (uint32_t i = 0; i < walk->n_senders; i++) {
        gl_switch_id sw = walk->order[i];

        passing[walk->steps[sw].to] += passing[sw];
        rating->load[walk->steps[sw].channel] += passing[sw];
    }
}

static double slowest(struct rating *rating, struct gl_ends senders)
{
    const struct gl_fabric *fabric = rating->atlas.fabric;
    const struct gl_walk *walk = &rating->walk;
    double *worst = rating->at_switch, most = 1;

    if (walk->root != GL_NONE)
        worst[walk->root] = 1;
    for (uint32_t i = walk->n_senders; i-- > 0;) {
        struct gl_next_hop step = walk->steps[walk->order[i]];

        worst[walk->order[i]] =
            GL_MAX(worst[step.to], rating->load[step.channel]);
    }
    for (uint32_t i = 0; i < senders.count; i++) {
        gl_switch_id sw = fabric->ends[senders.ids[i]].sw;

        if (walk->lengths[sw] == GL_NONE)
            return 0;
        most = GL_MAX(most, worst[sw]);
    }
    return 1 / most;
}

static uint32_t fastest_link(const struct gl_fabric *fabric)
{
    uint32_t fastest = 0;

    for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++)
        fastest = GL_MAX(fastest, fabric->channels[ch].rate);
    return fastest;
}

static void weigh_by_rate(const struct gl_fabric *fabric, double *load)
{
    uint32_t fastest = fastest_link(fabric);

    for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++)
        load[ch] *= (double)fastest / fabric->channels[ch].rate;
}

static void rate(struct rating *rating, const struct gl_placed_job *jobs,
                 uint32_t n_jobs, double *speeds)
{
    for (const struct gl_placed_job *job = jobs; job < jobs + n_jobs; job++)
        for (uint32_t i = 0; i < job->receivers.count; i++) {
            walk_to(rating, job->receivers.ids[i]);
            add_load(rating, senders_to(job, i), flow_of(job, i));
        }
    weigh_by_rate(rating->atlas.fabric, rating->load);
    for (uint32_t number = 0; number < n_jobs; number++) {
        const struct gl_placed_job *job = &jobs[number];

        speeds[number] = 1;
        for (uint32_t i = 0; i < job->receivers.count; i++) {
            walk_to(rating, job->receivers.ids[i]);

            double speed = slowest(rating, senders_to(job, i));

            speeds[number] = GL_MIN(speeds[number], speed);
        }
    }
}

bool gl_rate_jobs(const struct gl_fabric *fabric,
                  const struct gl_routing *routing,
                  const struct gl_placed_job *jobs, uint32_t n_jobs,
                  double *speeds, struct gl_error *err)
{
    struct rating rating = {0};

    gl_atlas_init(&rating.atlas, fabric, routing, &rating.memory);
    gl_walk_init(&rating.walk, fabric, &rating.memory);
    rating.load = GL_NEW(&rating.memory, fabric->n_channels, double);
    rating.at_switch = GL_NEW(&rating.memory, fabric->n_switches, double);

    bool ready = !rating.memory.failed;

    if (ready)
        rate(&rating, jobs, n_jobs, speeds);
    gl_arena_release(&rating.memory);
    return ready || gl_fail_memory(err, "rating the jobs");
}

static void add_host_loads(const struct gl_placed_job *job, double *out,
                           double *in)
{
    uint32_t self = job->senders.ids == job->receivers.ids;

    for (uint32_t i = 0; job->is_ring && i < job->receivers.count; i++) {
        gl_end_id from = *senders_to(job, i).ids, to = job->receivers.ids[i];
        double flow = from == to ? 0 : flow_of(job, i);

        out[from] += flow;
        in[to] += flow;
    }
    for (uint32_t i = 0; !job->is_ring && i < job->senders.count; i++)
        out[job->senders.ids[i]] +=
            flow_of(job, 0) * (job->receivers.count - self);
    for (uint32_t i = 0; !job->is_ring && i < job->receivers.count; i++)
        in[job->receivers.ids[i]] +=
            flow_of(job, 0) * (job->senders.count - self);
}

static double limit_at(struct gl_ends ends, const double *load,
                       const uint32_t *end_rates, double unit)
{
    double most = 1;

    for (uint32_t i = 0; i < ends.count; i++)
        if (end_rates[ends.ids[i]])
            most =
                GL_MAX(most, load[ends.ids[i]] * unit / end_rates[ends.ids[i]]);
    return 1 / most;
}

bool gl_limit_by_host_links(const struct gl_fabric *fabric,
                            const uint32_t *end_rates,
                            const struct gl_placed_job *jobs, uint32_t n_jobs,
                            double *speeds, struct gl_error *err)
{
    struct gl_arena memory = {0};
    double *out = GL_NEW(&memory, 2 * (size_t)fabric->n_ends, double);
    uint32_t unit = fastest_link(fabric);

    if (!out)
        return gl_fail_memory(err, "rating the jobs");

    double *in = out + fabric->n_ends;

    for (gl_end_id id = 0; !fabric->n_channels && id < fabric->n_ends; id++)
        unit = GL_MAX(unit, end_rates[id]);
    for (uint32_t i = 0; i < n_jobs; i++)
        add_host_loads(&jobs[i], out, in);
    for (uint32_t i = 0; i < n_jobs; i++)
        speeds[i] = fmin(
            speeds[i], fmin(limit_at(jobs[i].senders, out, end_rates, unit),
                            limit_at(jobs[i].receivers, in, end_rates, unit)));
    gl_arena_release(&memory);
    return true;
}
