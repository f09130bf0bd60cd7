/* From observations to flows, in three steps: a prior from the hosts' own
 * counters, the links' evidence, and senders for the result. */
#ifndef GL_LEARN_INFER_H
#define GL_LEARN_INFER_H

#include "flows.h"
#include "observation.h"

enum { GL_MOST_OBSERVATIONS = 9 };

struct gl_evidence {
    const struct gl_fabric *fabric;
    const float *line_rates;
    const struct gl_told *told;
    const struct gl_observation *seen; /* The newest first. */
    unsigned n_seen;
};

/* Tables by receiver and sending switch. */
struct gl_origins {
    gl_switch_id *sources; /* The switches with hosts. */
    uint32_t n_sources;
    float *prior, *share; /* [end * n_sources + source]; rows add up to 1. */

    /* By observation: the squared error of the loads that the shares give, over
     * that of uniform traffic. */
    float misfit[GL_MOST_OBSERVATIONS];
};

/* The odds that one port sends to another, by their own counters and the job
 * lists.  About 1 for two ranks of a job. */
float gl_affinity(const struct gl_evidence *evidence, gl_end_id from,
                  gl_end_id to);

/* In these, failure shows in 'memory'. */

/* Sets all but the shares and the misfits. */
struct gl_origins gl_expect_origins(const struct gl_evidence *evidence,
                                    struct gl_arena *memory);

void gl_infer_origins(const struct gl_evidence *evidence,
                      struct gl_origins *origins, struct gl_arena *memory);

/* The flows that stand out, each at the rate that its two ports allow. */
struct gl_streams gl_match_senders(const struct gl_evidence *evidence,
                                   const struct gl_origins *origins,
                                   struct gl_arena *memory);

/* Flows on full links, for which the router might do better if it were told. */
struct gl_held {
    bool *is_held; /* By receiving end. */
    uint32_t n_streams;
    bool are_told; /* It knows of them all, but they are few. */
};

struct gl_held gl_find_held(const struct gl_evidence *evidence,
                            const struct gl_routing *routing,
                            struct gl_streams streams, struct gl_arena *memory);

#endif
