/* A path for one switch that turns others too.  It is built link by link, and
 * joins the row's routes where it ends. */
#ifndef GL_ROUTE_MEND_PATH_H
#define GL_ROUTE_MEND_PATH_H

#include "state.h"

struct gl_new_path {
    struct gl_mender *mender;
    struct gl_row_state *row;
    unsigned n_links;
    const struct gl_link *links[GL_MAX_PATH_HOPS];
    unsigned marks[GL_MAX_PATH_HOPS]; /* Of the CDG's journal. */
};

/* Adds a link, unless it is closed, leads back to the path, or the CDG refuses
 * the turn to the path's own packets.  The caller concludes the turns. */
bool gl_path_push(struct gl_new_path *path, const struct gl_link *link);
void gl_path_pop(struct gl_new_path *path);

/* Reroutes all its switches, or returns false and none. */
bool gl_path_follow(const struct gl_new_path *path);

#endif
