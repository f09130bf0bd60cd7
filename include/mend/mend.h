/* The quick way from one verified routing to the next.
 *
 * A mend has three steps, each at a cost in proportion to what changes.  The
 * mender (route/mender.h) finds a sequence of safe reroutes, update/packing.h
 * packs them into stages, and the certifier (verify/certifier.h) checks those
 * and writes the routing that they lead to.  Only that copy of the tables, and
 * a few passes over links and LIDs, grow with the fabric. */
#ifndef GL_MEND_MEND_H
#define GL_MEND_MEND_H

#include "model/site.h"
#include "model/transit.h"
#include "shape/hops.h"

/* What is kept between events.  It belongs to one routing at a time: first that
 * from which it was made, then the result of each mend.  One thread at a time.
 */
struct gl_mend_state;

/* Returns a state for gl_mend_state_free(), after a pass over all entries.
 * 'routing' has passed gl_verify() and must not change, but all arguments may
 * be freed.  Fails with GL_NO_MEMORY, or with GL_UNROUTABLE on per-pair layers
 * and on islands. */
struct gl_mend_state *gl_mend_state_create(const struct gl_fabric *fabric,
                                           struct gl_routing *routing,
                                           const struct gl_site *site,
                                           struct gl_error *err);
void gl_mend_state_free(struct gl_mend_state *state);

/* Stages from the state's routing to a new one, all verified, by the numbers of
 * the new fabric.  They take every entry as empty at first that leads to a lost
 * cable, or is of a switch or LID that has returned.  Broken routes come first.
 * Throughout, multicast is safe on any part of the old tree, and entries of
 * LIDs that have gone may stay.  The new tree is safe after the last stage. */
struct gl_mend {
    struct gl_routing *routing; /* For gl_routing_free(). */
    struct gl_stage *stages;
    uint32_t n_stages;
    struct gl_arena memory; /* Of the stages, for the caller to release. */
};

/* Only the drains and jobs of 'site' may differ from the first.  Fails with
 * GL_UNROUTABLE where gl_route() is needed, as for a part that the first fabric
 * lacked.  After any failure the state can only be freed. */
bool gl_mend(struct gl_mend_state *state, const struct gl_fabric *fabric,
             const struct gl_site *site, bool has_new_jobs,
             struct gl_mend *mend, struct gl_error *err);

/* Figures that no stage has to wait for, as in gl_routing and gl_verdict.  The
 * last mend's fabric must still be there, and 'hops' be its. */
double gl_mended_stretch(const struct gl_mend_state *state,
                         const struct gl_hops *hops);
unsigned gl_mended_longest_path(struct gl_mend_state *state);

#endif
