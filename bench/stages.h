/* Rehearses the update between two routings, for bench/trial. */
#ifndef GL_BENCH_STAGES_H
#define GL_BENCH_STAGES_H

#include "engine/migration.h"
#include "route/route.h"

/* What its stages would achieve if every one arrived. */
struct rehearsal {
    size_t n_stages;
    uint64_t n_left, n_halted; /* As in gl_migration. */
};

/* Goes straight for 'routing' on its own VLs, and halts routes if it must to
 * mend the others.  Fails as gl_migration_create() does. */
bool rehearse_update(const struct gl_previous *before,
                     const struct gl_fabric *fabric,
                     const struct gl_routing *routing, unsigned threads,
                     struct rehearsal *rehearsal, struct gl_error *err);

#endif
