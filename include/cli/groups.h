/* Which switches and servers belong together, for placing jobs.
 *
 * A unit is a leaf or, where each server has a port on each of several leaves,
 * those leaves.  A pod is the units under the same spines, and so on up to the
 * island.  Each step goes by the majority, so that a lost or stray cable or a
 * dead adapter moves nothing. */
#ifndef CLI_GROUPS_H
#define CLI_GROUPS_H

#include "cli/servers.h"
#include "cli/subject.h"

struct groups {
    const struct subject *subject;
    struct servers servers;
    unsigned n_tiers; /* Units first and islands last. */

    /* [tier][switch]: the lowest switch of its group. */
    gl_switch_id **first;
    gl_switch_id *unit_of_server;
};

/* For a subject that has its shape.  All comes from 'memory'. */
bool find_groups(struct groups *groups, const struct subject *subject,
                 struct gl_arena *memory, struct gl_error *err);

/* Orders two servers so that each group's are in a row, and then by name. */
int compare_places(const struct groups *groups, const struct server *a,
                   const struct server *b);

/* By switch of a tree: the lowest of those on its level that have most
 * neighbours above in common with it.  NULL without memory. */
gl_switch_id *find_blocks(const struct subject *subject,
                          struct gl_arena *memory);

#endif
