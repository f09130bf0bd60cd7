/* Carries an earlier routing, or a history's hints, over to today's fabric. All
 * of it is only proposed until the turns have been fitted. */
#ifndef GL_ROUTE_RECALL_H
#define GL_ROUTE_RECALL_H

#include "route/tables/past.h"

/* Today's parts by their earlier numbers; GL_NONE for new ones. */
struct gl_recall {
    const struct gl_fabric *fabric; /* The earlier ones. */
    const struct gl_routing *routing;
    gl_switch_id *old_switch;
    uint32_t *old_row;       /* Also GL_NONE once a job has left the row. */
    struct gl_demand demand; /* The earlier site's, on today's fabric. */

    /* Today's channels that are new, faster or no longer drained. */
    gl_channel_id *gained;
    uint32_t n_gained;
    bool has_lost; /* Cables or speed. */
    bool has_new_switches;
    uint32_t n_settled_hosts; /* As in gl_routing. */
    bool has_grown;           /* By many hosts, at once or bit by bit. */
    bool has_new_roles;       /* Or a new order of hosts, or new roots. */
};

/* Returns false if 'memory' runs out.  The previous site is not NULL. */
bool gl_recall_init(struct gl_recall *recall, const struct gl_task *task,
                    const struct gl_previous *previous,
                    struct gl_arena *memory);

/* These fill the escape tree, and the rows or the first bases. */
void gl_recall_rows(struct gl_draft *draft, const struct gl_recall *recall);
void gl_recall_bases(struct gl_draft *draft, const struct gl_past *past);

#endif
