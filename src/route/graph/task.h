/* The router's input, in the form that it works on.  A task is built once for a
 * fabric, never changes, and is shared by all drafts and threads.
 *
 * The graph (graph.h) numbers links and turns, so that all other state lies in
 * flat arrays.  The demand (demand.h) says who sends to whom, and is the only
 * part that looks at hosts.  The VL pool is what remains for routing once the
 * service classes have their shares.
 *
 * Some of the site's settings change the fabric before the task is built:
 * drain.h and shortcuts.h name cables to do without, and roots.h levels a tree
 * from its given roots. */
#ifndef GL_ROUTE_TASK_H
#define GL_ROUTE_TASK_H

#include "demand.h"
#include "graph.h"
#include "route/route.h"

/* Lane or layer i of class c is VL or SL first + i * n_classes + c. */
struct gl_vl_pool {
    unsigned first, n_classes;
    unsigned n_lanes, n_sls; /* For each class. */
    gl_sl2vl class_of_sl;
};

struct gl_task {
    const struct gl_graph *graph;

    /* The same with every link an arc of its own.  It numbers links in its own
     * way. */
    const struct gl_graph *graph_by_cable;

    /* What the report's stretch is over: shortcuts left out still count. */
    const struct gl_hops *fewest_hops;

    struct gl_demand demand;
    struct gl_route_options options;
    struct gl_vl_pool pool;
};

/* How many layers the VLs and SLs have room for. */
static inline unsigned gl_layers_for(const struct gl_task *task,
                                     enum gl_fold fold)
{
    const struct gl_vl_pool *pool = &task->pool;

    if (fold == GL_FOLD_BY_TURN)
        return 1;
    return fold == GL_FOLD_BY_AXIS || pool->n_sls < pool->n_lanes
               ? pool->n_sls
               : pool->n_lanes;
}

#endif
