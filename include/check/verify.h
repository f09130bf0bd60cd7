/* The verifier.  It reads only finished tables and shares no code with the
 * router. */
#ifndef GL_CHECK_VERIFY_H
#define GL_CHECK_VERIFY_H

#include "model/routing.h"

struct gl_verdict {
    bool safe_on_sl0;      /* For hosts that ignore the SA and use SL 0. */
    unsigned longest_path; /* In hops between switches, to any LID. */
};

/* Returns true if 'routing' keeps every promise in its header: each LID is
 * reached from its whole island, SLs are symmetric, no packet meets a VL that
 * the links lack, and unicast of every class, replies, switch traffic and
 * multicast together have no credit loop.  Otherwise fails with GL_UNSAFE or
 * GL_NO_MEMORY. */
bool gl_verify(const struct gl_fabric *fabric, const struct gl_routing *routing,
               unsigned threads, struct gl_verdict *verdict,
               struct gl_error *err);

#endif
