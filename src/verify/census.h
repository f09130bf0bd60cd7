/* Counts the uses of each dependency, and holds them against ranks.
 *
 * The packets for one LID leave a switch on lane 0, and on the lane of each
 * turn by which a neighbour's join them.  Each such lane is one use of the turn
 * at the next switch.  So an entry bears only on the uses of its own switch,
 * the next one, and those that send to it. */
#ifndef GL_VERIFY_CENSUS_H
#define GL_VERIFY_CENSUS_H

#include "model/dependencies.h"
#include "model/routing.h"

struct gl_census {
    struct gl_dependencies graph;
    const int64_t *ranks; /* [lane * n_channels + channel]; the caller's. */
};

/* Starts with no uses.  Returns false if the routing's SL2VL tables do not
 * reduce to lanes, or if 'memory' runs out. */
bool gl_census_init(struct gl_census *census, const struct gl_fabric *fabric,
                    const struct gl_routing *routing, struct gl_arena *memory);

/* Adds the uses of all rows.  Returns false if 'memory' runs out. */
bool gl_count_rows(const struct gl_census *census, const uint8_t *ports,
                   struct gl_arena *memory);

/* Adds 'step', 1 or -1, to the uses by multicast on the channels in 'tree'. */
void gl_count_tree(const struct gl_census *census, const bool *tree, int step);

/* Moves the uses by the packets that leave 'sw' from one row of ports to the
 * next.  Returns whether ranks rise along them, whichever of their two ports
 * the switches hold. */
bool gl_recount_switch(const struct gl_census *census,
                       const uint8_t *const ports[2], gl_switch_id sw);

/* Whether ranks rise along all dependencies in use into and out of a channel.
 */
bool gl_ranks_rise_through(const struct gl_census *census, gl_channel_id ch,
                           unsigned lane);

#endif
