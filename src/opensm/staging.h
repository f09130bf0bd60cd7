/* Sends the stages that lead from what the switches hold to a routing.  Each is
 * verified before it is sent, and confirmed before the next is planned.
 *
 * The stages are safe for the most traffic under which the present tables are:
 * all on one VL, else on any SL, else on the SA's SLs.  If the tables have a
 * credit loop even then, no order helps, and only routes are kept whole. */
#ifndef GL_OPENSM_STAGING_H
#define GL_OPENSM_STAGING_H

#include "forwarding.h"

/* Ends at 'goal', with multicast cut down to its tree, unless a silent switch
 * is in the way.  If no safe order leads to the plan's own routing, the plan
 * takes the tables reached, where it can; otherwise some routes halt for a
 * stage. */
bool gl_stage_to(struct gl_transit *transit, const struct gl_routing *goal,
                 struct gl_error *err);

/* The same, but content with routes that are whole and fit the multicast tree
 * of 'goal'.  Sets 'is_whole' if they are. */
bool gl_stage_towards(struct gl_transit *transit, const struct gl_routing *goal,
                      bool *is_whole, struct gl_error *err);

/* Before links are activated: gives the plan's ports to the entries that lead
 * into them and to new switches, as far as that is safe, and none to the rest.
 */
bool gl_prime_new_links(struct gl_transit *transit, struct gl_error *err);

/* Whether the tables, with multicast, are safe under any SL2VL tables. */
bool gl_is_safe_on_one_vl(struct gl_transit *transit, bool *safe,
                          struct gl_error *err);

/* Lets multicast use the links of the plan's tree that are safe now. */
bool gl_open_tree(struct gl_transit *transit, struct gl_error *err);

/* Rehearses the stages to the plan's routing on the VLs of the moment, and sets
 * 'arrives' if they get there without a search. */
bool gl_plan_is_in_reach(struct gl_transit *transit, bool *arrives,
                         struct gl_error *err);

#endif
