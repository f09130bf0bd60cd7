/* Keeps one routing's loads and channel dependency graph (CDG) between events,
 * so that a repair costs in proportion to what it changes.
 *
 * Its one step is a reroute: a switch turns to another neighbour whose route
 * arrives, and takes along all that is sent through it.  The CDG must admit the
 * turns that this brings, and loses none before the round ends, so the tables
 * are safe after every step.  Broken routes grow again from those that arrive,
 * busy links are relieved, and when parts return, entries go back to the ports
 * that they had at first.  That is why the load does not drift.
 *
 * It keeps SLs and SL2VL tables as they are, and gives up where that or its
 * search budget does not suffice; gl_route() then has to take over.  Everything
 * goes by the numbers of the fabric that it was created with.  It uses one
 * thread. */
#ifndef GL_ROUTE_MENDER_H
#define GL_ROUTE_MENDER_H

#include "model/dependencies.h"
#include "model/site.h"
#include "model/subset.h"
#include "model/transit.h"
#include "shape/shape.h"

struct gl_mender;

/* Returns a mender for gl_mender_free(), or NULL if memory runs out.  It keeps
 * all but 'site'.  'in_use' are the routing's dependencies; the caller keeps
 * them up to date with each round before it asks for the next. */
struct gl_mender *gl_mender_create(const struct gl_subset *all,
                                   const struct gl_routing *routing,
                                   const struct gl_site *site,
                                   const struct gl_dependencies *in_use);
void gl_mender_free(struct gl_mender *mender);

/* Starts an event.  Only the drains and jobs of 'site' may differ from the
 * first.  Entries that lead to a lost cable become
 * empty without a reroute, as do all those of LIDs that have gone.  This and
 * the next fail with GL_UNROUTABLE on giving up, or with GL_NO_MEMORY, and then
 * the mender can only be freed. */
bool gl_mender_start(struct gl_mender *mender, const struct gl_subset *now,
                     const struct gl_site *site, bool has_new_jobs,
                     struct gl_error *err);

/* Valid until the mender's next call. */
struct gl_round {
    const struct gl_reroute *reroutes;
    size_t n_reroutes;
    const uint8_t *ports; /* As in gl_routing, after the last of them. */
    const bool *tree;     /* By channel: a new multicast tree, or NULL. */

    /* [lane * n_channels + channel], or NULL if they are as before.  They rise
     * along every dependency that is in use at any time during the round. */
    const int64_t *ranks;

    bool is_last;
};

bool gl_mender_next(struct gl_mender *mender, struct gl_round *round,
                    struct gl_error *err);

/* As in gl_round, also before the first. */
const int64_t *gl_mender_ranks(struct gl_mender *mender);

/* As in gl_routing.  'hops' are those of the fabric as it is now. */
double gl_mender_peak_load(const struct gl_mender *mender);
double gl_mender_stretch(const struct gl_mender *mender,
                         const struct gl_subset *now,
                         const struct gl_hops *hops);

#endif
