/* The mender's one step, and what it needs to know of a row.  A branch is a
 * switch and all whose routes pass it. */
#ifndef GL_ROUTE_MEND_REROUTE_H
#define GL_ROUTE_MEND_REROUTE_H

#include "state.h"

enum { GL_NO_ROUTE = UINT16_MAX };

/* Lists the branch in the mender's, top first, and sets each switch's flow and
 * the depth behind it.  Returns how many it has. */
uint32_t gl_weigh_branch(struct gl_mender *mender, const struct gl_tree *tree,
                         gl_switch_id top);

/* Adds 'flow' to each link from 'sw' on. */
void gl_load_route(struct gl_mender *mender, const struct gl_tree *tree,
                   gl_switch_id sw, float flow);

bool gl_arrives(const struct gl_mender *mender, const struct gl_tree *tree,
                gl_switch_id sw);

/* The route that starts with a link and then follows the tree. */
struct gl_offer {
    const struct gl_link *link;
    unsigned length; /* GL_NO_ROUTE unless it arrives, clear of drains. */
    float price;     /* For each flow. */
    float peak;      /* The highest usage that it would bring a link to. */
};

/* The switch's own route must not count in the loads. */
struct gl_offer gl_offer(const struct gl_mender *mender,
                         const struct gl_tree *tree, const struct gl_link *link,
                         float flow);

/* Sorts the cheapest of 'count' to the front. */
void gl_cheapest_first(struct gl_offer *offers, unsigned count);

/* As a set of one. */
static inline gl_states gl_lane_after(const struct gl_mender *mender,
                                      const struct gl_link *in,
                                      const struct gl_link *out)
{
    return gl_state(gl_turn(mender->cdg, in, out)->lane);
}

/* Those on which the row's packets take a link that is one of its entries. */
gl_states gl_lanes_on(const struct gl_mender *mender,
                      const struct gl_tree *tree, const struct gl_link *link);

/* Whether the turn after a link is known not to fit.  It only saves time. */
static inline bool gl_is_refused(const struct gl_mender *mender,
                                 const struct gl_tree *tree,
                                 const struct gl_link *link)
{
    const struct gl_link *next = gl_next_link(&mender->graph, tree, link->to);

    return next && gl_turn(mender->cdg, link, next)->refused & 1;
}

/* Admits a turn, provisionally. */
bool gl_mender_admit(struct gl_mender *mender, const struct gl_link *in,
                     const struct gl_link *out, gl_states lanes);

/* Turns a switch to the route of an offer, unless that would be too long for
 * the SA or the CDG refuses.  With 'may_cut', for a switch that does not
 * arrive, neighbours whose turns are refused lose their ports instead.  The
 * caller concludes the turns. */
bool gl_try_reroute(struct gl_mender *mender, struct gl_row_state *row,
                    const struct gl_offer *offer, bool may_cut);

/* Changes an entry with no check.  'flow' is that of the switch's branch. */
void gl_set_entry(struct gl_mender *mender, struct gl_row_state *row,
                  gl_switch_id sw, uint8_t port, float flow);

/* Takes back the reroutes since 'n_logged' was 'mark', but not their turns. */
void gl_undo_reroutes(struct gl_mender *mender, size_t mark);

/* A switch's spot, cleared if it is left from before the last gl_visit(). */
static inline struct gl_spot *gl_spot(const struct gl_mender *mender,
                                      gl_switch_id sw)
{
    struct gl_spot *spot = &mender->spots[sw];

    if (spot->visit != mender->visit) {
        spot->visit = mender->visit;
        spot->length = spot->flags = 0;
    }
    return spot;
}

void gl_visit(struct gl_mender *mender);

#endif
