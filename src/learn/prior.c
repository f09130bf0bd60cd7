/* What is likely before any link is looked at.  The ranks of a job move the
 * same bytes at the same time, and mostly to each other. */
#include <math.h>

#include "base/util.h"
#include "infer.h"

/* The odds of a sender from outside the receiver's listed job. */
#define OUTSIDER 0.02F

/* The weights of a sender that is unlike the receiver, and of the flows in the
 * traffic file, beside 1 for those that are alike. */
#define UNLIKE 0.05F
#define TOLD 0.2F

float gl_affinity(const struct gl_evidence *evidence, gl_end_id from,
                  gl_end_id to)
{
    const uint32_t *job = evidence->told->job;
    float odds = job[to] == GL_NONE || job[to] == job[from] ? 1 : OUTSIDER;

    /* Student's t for each window, since counters are read at different times.
     */
    for (unsigned k = 0; k < evidence->n_seen && odds > 1e-6F; k++) {
        const struct gl_observation *seen = &evidence->seen[k];
        float near = 3 / (2 + gl_distance(seen, from, to) / seen->jitter);

        odds *= near * near * near;
    }
    return odds;
}

static void expect_for(const struct gl_evidence *evidence,
                       const struct gl_origins *origins, gl_end_id to,
                       float all_sent)
{
    const struct gl_fabric *fabric = evidence->fabric;
    const struct gl_told *told = evidence->told;
    const float *sent = evidence->seen->sent;
    float *row = &origins->prior[(size_t)to * origins->n_sources];
    float alike = 0.5F, total = 0; /* There may be no such sender. */

    for (uint32_t i = 0; i < origins->n_sources; i++) {
        GL_FOR_EACH_END (from, fabric, origins->sources[i])
            if (from != to && sent[from] >= GL_IDLE_RATE)
                row[i] += gl_affinity(evidence, from, to);
        alike += row[i];
    }
    for (uint32_t i = 0; i < origins->n_sources; i++) {
        gl_switch_id sw = origins->sources[i];
        float any = 1e-6F;

        GL_FOR_EACH_END (from, fabric, sw)
            any += from == to ? 0 : sent[from] / all_sent;
        row[i] = row[i] / alike + UNLIKE * any;
        for (uint32_t k = told->first_stream[to];
             k < told->first_stream[to + 1]; k++) {
            const struct gl_stream *stream = &told->streams.items[k];

            if (fabric->ends[stream->from].sw == sw)
                row[i] += TOLD * stream->rate *
                          fminf(1, gl_affinity(evidence, stream->from, to));
        }
        total += row[i];
    }
    for (uint32_t i = 0; i < origins->n_sources; i++)
        row[i] /= total;
}

struct gl_origins gl_expect_origins(const struct gl_evidence *evidence,
                                    struct gl_arena *memory)
{
    const struct gl_fabric *fabric = evidence->fabric;
    struct gl_origins origins = {
        .sources = GL_NEW(memory, fabric->n_switches, gl_switch_id)};
    float all_sent = GL_IDLE_RATE;

    for (gl_switch_id sw = 0; origins.sources && sw < fabric->n_switches; sw++)
        if (fabric->switches[sw].n_hosts)
            origins.sources[origins.n_sources++] = sw;

    size_t size = (size_t)fabric->n_ends * origins.n_sources;

    origins.prior = GL_NEW(memory, size, float);
    origins.share = GL_NEW(memory, size, float);
    for (gl_end_id id = 0; id < fabric->n_ends; id++)
        all_sent += evidence->seen->sent[id];
    for (gl_end_id id = 0; !memory->failed && id < fabric->n_ends; id++)
        if (fabric->ends[id].port)
            expect_for(evidence, &origins, id, all_sent);
    return origins;
}
