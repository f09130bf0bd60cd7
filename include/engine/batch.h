/* SMPs that may arrive in any order, and their sending. */
#ifndef GL_ENGINE_BATCH_H
#define GL_ENGINE_BATCH_H

#include "engine/host.h"

enum { GL_MOST_ATTEMPTS = 8 };

/* Zero-initialise before use. */
struct gl_batch {
    struct gl_smp *smps;
    size_t count, room;
    bool has_failed; /* Memory ran out, so some are missing. */
    struct gl_arena memory;
};

/* Returns the copy, valid until the next call, or NULL after a failure. */
struct gl_smp *gl_batch_add(struct gl_batch *batch, const struct gl_smp *smp);
void gl_batch_release(struct gl_batch *batch);

/* Sends all, and gives each its outcome.  A Set is answered only if the node
 * shows the value.  What fails is repeated up to GL_MOST_ATTEMPTS times.
 *
 * Nodes are served in turn, and get one SMP at a time until they answer, so a
 * dead one costs the others little.  The rest of its SMPs then share the last
 * one's outcome, with no attempt.  After a loss, a sweep that is due goes
 * first: what is left stays GL_NOT_SENT.
 *
 * Fails, before it sends any, if memory runs out, or if the manager stops. */
bool gl_batch_send(struct gl_batch *batch, const struct gl_wire *wire,
                   struct gl_error *err);

#endif
