/* A fabric that has lost parts, seen as a subset of the whole one.  State that
 * outlives events goes by the whole's numbers, which no event changes. */
#ifndef GL_MODEL_SUBSET_H
#define GL_MODEL_SUBSET_H

#include "model/routing.h"

struct gl_subset {
    const struct gl_fabric *whole, *part;

    /* By the whole's numbers: those in the part, or GL_NONE. */
    gl_switch_id *switches;
    gl_channel_id *channels;
    gl_end_id *ends;
    uint32_t *rows;
};

/* Check 'memory' for failure.  Keeps 'whole'. */
void gl_subset_init(struct gl_subset *subset, const struct gl_fabric *whole,
                    struct gl_arena *memory);

/* Keeps 'part'.  Returns false if it has a switch, cable or end port that the
 * whole lacks, or has with other ports, LIDs or rate. */
bool gl_subset_match(struct gl_subset *subset, const struct gl_fabric *part);

/* Returns the part's share of a routing of the whole, for gl_routing_free(),
 * with 'ports' in place of its own and no multicast tree.  The routing must not
 * fold by axis. */
struct gl_routing *gl_subset_routing(const struct gl_subset *subset,
                                     struct gl_routing *routing,
                                     const uint8_t *ports,
                                     struct gl_error *err);

#endif
