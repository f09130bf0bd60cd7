/* Cables between switches that keep failing.  One that fails three times in ten
 * minutes counts as drained until it has been up and quiet for a while. */
#ifndef GL_OPENSM_FLAPS_H
#define GL_OPENSM_FLAPS_H

#include <stddef.h>

#include "base/arena.h"
#include "base/error.h"
#include "model/site.h"

enum { GL_FAILURES_TO_FLAP = 3 };

struct gl_engine;

struct gl_flap {
    struct gl_part cable;
    double failed_at[GL_FAILURES_TO_FLAP]; /* As gl_seconds(), latest first. */
    unsigned n_failures;
    double quiet_since;
    bool is_down, is_drained;
};

struct gl_flaps {
    struct gl_flap *cables; /* For free(). */
    size_t count;
};

/* Locked, once a sweep, while the engine's plan is still the last one.  Like
 * the next, fails only if memory runs out. */
bool gl_note_flaps(struct gl_engine *engine, struct gl_error *err);

/* Returns a copy of 'site', in 'memory', that drains the flapping cables too.
 */
const struct gl_site *gl_drain_flapping(const struct gl_flaps *flaps,
                                        const struct gl_site *site,
                                        struct gl_arena *memory,
                                        struct gl_error *err);

bool gl_is_flapping(const struct gl_flaps *flaps, struct gl_part cable);

/* When the first of them will have been quiet for long enough, or 0. */
double gl_next_flap_review(const struct gl_engine *engine);

#endif
