/* The verifier: the code that has to be right for the fabric to be safe.
 *
 * A set of tables cannot deadlock if its channel dependency graph (CDG) has no
 * cycle (Dally and Seitz, "Deadlock-Free Message Routing in Multiprocessor
 * Interconnection Networks", IEEE Transactions on Computers, 1987).  A node of
 * that graph is a channel with a VL.  One depends on another if a packet in its
 * buffer can need room in the other's, and a cycle is a credit loop.
 *
 * The verifier builds the CDG from finished LFTs, SL2VL tables and multicast
 * trees.  It shares no code with the router or with the planner of updates, so
 * a fault in those is refused here.  It answers four questions:
 *
 *   verify.h  Does one of our routings keep all its promises?  any_sl.c proves
 *             the usual case quickly, and cdg.c decides every other.
 *   stages.h  Is a stage of an update safe, whichever of its entries have
 *             arrived?  Its CDG holds both ports of each entry that changes.
 *   certifier.h  The same two, for a change to a routing that has passed, at
 *             a cost in proportion to the change.
 *   audit.h   What is wrong with tables of any engine?
 *
 * Figures that only rank routings belong in src/measure. */
#ifndef GL_VERIFY_VERIFY_H
#define GL_VERIFY_VERIFY_H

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
