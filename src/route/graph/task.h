/* What all attempts at routing a fabric share.  Immutable. */
#ifndef GL_ROUTE_TASK_H
#define GL_ROUTE_TASK_H

#include "demand.h"
#include "graph.h"
#include "route/route.h"

/* Lane or layer i of class c is VL or SL first + i * n_classes + c. */
struct gl_budget {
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
    struct gl_budget budget;
};

/* How many layers the VLs and SLs have room for. */
static inline unsigned gl_layers_for(const struct gl_task *task,
                                     enum gl_fold fold)
{
    const struct gl_budget *budget = &task->budget;

    if (fold == GL_FOLD_BY_TURN)
        return 1;
    return fold == GL_FOLD_BY_AXIS || budget->n_sls < budget->n_lanes
               ? budget->n_sls
               : budget->n_lanes;
}

#endif
