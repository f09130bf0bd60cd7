/* Gives each likely flow a sender on its switch, the likeliest flow first, for
 * as long as the senders' own counters have room for it. */
#include <math.h>
#include <stdlib.h>

#include "base/util.h"
#include "infer.h"

/* A smaller share of a port's traffic is left to the router's background. */
#define LEAST_SHARE 0.08F

/* Rates are rounded to so many steps, or noise would change them. */
#define STEPS 4.0F

/* A larger share counts as all of a port's traffic, a smaller one as half. */
#define WHOLE_SHARE 0.55F

struct candidate {
    gl_end_id to;
    gl_switch_id from;
    float share;
};

static int likeliest_first(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;

    if (a->share != b->share)
        return GL_COMPARE(b->share, a->share);
    return a->to != b->to ? GL_COMPARE(a->to, b->to)
                          : GL_COMPARE(a->from, b->from);
}

/* Returns their number. */
static size_t list_candidates(const struct gl_evidence *evidence,
                              const struct gl_origins *origins,
                              struct candidate *candidates)
{
    size_t count = 0;

    for (gl_end_id to = 0; to < evidence->fabric->n_ends; to++) {
        const float *share = &origins->share[(size_t)to * origins->n_sources];

        for (uint32_t i = 0;
             gl_is_receiving(evidence->seen, to) && i < origins->n_sources; i++)
            if (share[i] >= LEAST_SHARE)
                candidates[count++] =
                    (struct candidate){to, origins->sources[i], share[i]};
    }
    qsort(candidates, count, sizeof(*candidates), likeliest_first);
    return count;
}

static gl_end_id choose_sender(const struct gl_evidence *evidence,
                               const struct candidate *flow, float rate,
                               const float *assigned)
{
    gl_end_id best = GL_NONE;
    float most = -1;

    GL_FOR_EACH_END (from, evidence->fabric, flow->from) {
        float affinity = gl_affinity(evidence, from, flow->to);

        if (from != flow->to && affinity > most &&
            evidence->seen->sent[from] - assigned[from] > rate / 2) {
            most = affinity;
            best = from;
        }
    }
    return best;
}

struct gl_streams gl_match_senders(const struct gl_evidence *evidence,
                                   const struct gl_origins *origins,
                                   struct gl_arena *memory)
{
    const struct gl_fabric *fabric = evidence->fabric;
    const struct gl_observation *seen = evidence->seen;
    size_t most = fabric->n_ends * (size_t)(1 / LEAST_SHARE + 1);
    struct candidate *candidates = GL_NEW(memory, most, struct candidate);
    float *sent = GL_NEW(memory, fabric->n_ends, float);
    float *left = GL_NEW(memory, fabric->n_ends, float);
    struct gl_streams streams = {GL_NEW(memory, most, struct gl_stream), 0};

    if (memory->failed)
        return streams;

    size_t count = list_candidates(evidence, origins, candidates);

    for (gl_end_id id = 0; id < fabric->n_ends; id++)
        left[id] = 1;
    for (const struct candidate *flow = candidates; flow < candidates + count;
         flow++) {
        float share =
            fminf(flow->share > WHOLE_SHARE ? 1 : 0.5F, left[flow->to]);
        float received = seen->received[flow->to];
        gl_end_id from = choose_sender(evidence, flow, share * received, sent);

        if (from == GL_NONE || share <= 0)
            continue;
        sent[from] += share * received;
        left[flow->to] -= share;

        /* It would grow until the busier of its two ports is full. */
        float full = roundf(STEPS * share * received /
                            fmaxf(received, seen->sent[from])) /
                     STEPS;
        float line =
            fminf(evidence->line_rates[from], evidence->line_rates[flow->to]);

        if (full > 0)
            streams.items[streams.count++] =
                (struct gl_stream){.from = from,
                                   .to = flow->to,
                                   .rate = full * fminf(line, 1),
                                   .measured = share * received};
    }
    return streams;
}
