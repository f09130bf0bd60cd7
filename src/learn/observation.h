/* What the links carried during one window, and the routes that were in force.
 */
#ifndef GL_LEARN_OBSERVATION_H
#define GL_LEARN_OBSERVATION_H

#include "learn/learner.h"

/* A port that moves less, as a share of the fastest link, runs no job. */
#define GL_IDLE_RATE 0.02F

/* Each array holds one sample after the other. */
struct gl_window {
    float *channels, *sent, *received;
};

struct gl_observation {
    float *load;            /* By channel; NAN if it was never read. */
    float *sent, *received; /* By end. */

    /* [end][sample], and how far a port's two directions usually are apart, as
     * gl_distance() has it. */
    float (*sent_when)[GL_SAMPLES_A_WINDOW],
        (*received_when)[GL_SAMPLES_A_WINDOW];
    float jitter;

    float *uniform;   /* The load, if each port heard from all senders alike. */
    float background; /* The share of all traffic that seems to do so. */

    /* By end, the channels that lead to it from switches with hosts, each after
     * the one that continues it.  An idle port has none. */
    size_t *first_hop;
    gl_channel_id *hops;

    struct gl_arena memory;
};

/* Fills a zeroed observation.  Failure shows in its arena. */
void gl_observe(struct gl_observation *seen, const struct gl_fabric *fabric,
                const struct gl_routing *routing,
                const struct gl_window *window);

/* How far the links stray from uniform traffic in the same way in both, as a
 * correlation. */
double gl_likeness(const struct gl_fabric *fabric,
                   const struct gl_observation *a,
                   const struct gl_observation *b);

/* The squared difference between what one port sent and another received. */
static inline float gl_distance(const struct gl_observation *seen,
                                gl_end_id from, gl_end_id to)
{
    float sum = 0;

    for (size_t k = 0; k < GL_SAMPLES_A_WINDOW; k++) {
        float difference =
            seen->sent_when[from][k] - seen->received_when[to][k];

        sum += difference * difference;
    }
    return sum;
}

static inline bool gl_is_receiving(const struct gl_observation *seen,
                                   gl_end_id end)
{
    return seen->received[end] >= GL_IDLE_RATE;
}

#endif
