/* The audit reads tables back while nothing else is to do.  It catches what no
 * rule foresaw, such as another tool's write.  The caller sets its pace, and
 * need not keep others from the engine while the batch is on its way. */
#ifndef GL_ENGINE_AUDIT_H
#define GL_ENGINE_AUDIT_H

#include "engine/engine.h"

/* A pass over all nodes begins at most this often, in seconds. */
enum { GL_AUDIT_PERIOD = 60 };

struct gl_audit_round {
    struct gl_batch batch; /* It points to nothing in the engine. */
    uint64_t version;
    struct gl_audit_place from, to;
};

/* Lists the next Gets, 'most' or fewer; none in the middle of a sweep. */
void gl_audit_begin(struct gl_engine *engine, size_t most,
                    struct gl_audit_round *round);

/* Compares the answers with the installed state, unless that has changed
 * meanwhile, and releases the round.  Returns whether any table differs, which
 * is logged and calls for a routing; see also the attempt's 'wants_sweep'. */
bool gl_audit_end(struct gl_engine *engine, struct gl_audit_round *round);

#endif
