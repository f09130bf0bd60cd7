/* Rehearses the update between two routings, for bench/trial. */
#ifndef GL_BENCH_STAGES_H
#define GL_BENCH_STAGES_H

#include "route/route.h"
#include "update/rehearsal.h"

/* Goes straight for 'routing' on its own VLs, and halts routes if it must to
 * mend the others.  Returns false if memory runs out. */
bool rehearse_update(const struct gl_previous *before,
                     const struct gl_fabric *fabric,
                     const struct gl_routing *routing, unsigned threads,
                     struct gl_rehearsal *rehearsal, struct gl_error *err);

#endif
