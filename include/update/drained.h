/* What a routing still sends across drained parts, and who has no other way. */
#ifndef GL_UPDATE_DRAINED_H
#define GL_UPDATE_DRAINED_H

#include "model/routing.h"
#include "model/site.h"

struct gl_drain_review;

struct gl_part_use {
    /* Hosts on it, and hosts and switches that only drained parts connect to
     * the bulk of the fabric by way of it.  Valid until the next call. */
    const gl_end_id *dependants;
    uint32_t n_dependants;

    bool is_present;

    /* Unicast or multicast crosses it, other than to manage drained switches.
     */
    bool is_crossed;
};

/* Returns a review in 'memory', or NULL if that runs out.  'routing' must have
 * been verified.  Both it and 'fabric' are kept. */
struct gl_drain_review *gl_review_drains(const struct gl_fabric *fabric,
                                         const struct gl_routing *routing,
                                         struct gl_parts drained,
                                         struct gl_arena *memory);

/* For one of the drained parts. */
struct gl_part_use gl_use_of_part(struct gl_drain_review *review,
                                  struct gl_part part);

#endif
