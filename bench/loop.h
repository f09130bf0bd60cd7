/* The learner in a closed loop with the router and played traffic. */
#ifndef BENCH_LOOP_H
#define BENCH_LOOP_H

#include "played.h"
#include "route/route.h"

/* loop_release() is due even after a failure. */
struct loop {
    struct played played;
    struct gl_learner *learner;
    bool lists_jobs;  /* The traffic file has the scheduler's guesses too. */
    bool is_unrouted; /* The subnet manager ignores the file. */

    struct gl_site site;
    struct gl_routing *routing;
    struct gl_hops *hops;
    struct gl_shape *shape;

    unsigned n_samples, last_change; /* The second counts samples too. */
    unsigned n_lessons[GL_FORGET + 1], n_changes, n_flows;
    double longest_decision; /* In seconds of CPU time. */
    struct gl_arena memory;
};

/* Routes the fabric, which must outlive the loop, for no jobs. */
bool loop_init(struct loop *loop, const struct gl_fabric *fabric,
               const char *pattern, uint64_t seed, struct gl_error *err);

/* Routes for these lines, and the guesses if there are any. */
bool loop_tell(struct loop *loop, const struct gl_job *lines, uint32_t n_lines,
               struct gl_error *err);

bool loop_run(struct loop *loop, unsigned n_samples, struct gl_error *err);
void loop_release(struct loop *loop);

#endif
