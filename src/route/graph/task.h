/* What all attempts at routing a fabric share. */
#ifndef GL_ROUTE_TASK_H
#define GL_ROUTE_TASK_H

#include "graph.h"
#include "route/route.h"

/* How lanes and layers become VLs and SLs: first + number * n_classes + class.
 */
struct gl_budget {
    unsigned first, n_classes;
    unsigned n_lanes, n_sls; /* For each class. */
    gl_sl2vl class_of_sl;    /* Or 0, for the remainder by n_classes. */
};

/* What all attempts share. */
struct gl_task {
    struct gl_graph graph;
    struct gl_route_options options;
    struct gl_budget budget;
    unsigned most_lids; /* Of any host. */
};

/* Rounds of hill climbing that the fabric is small enough for. */
unsigned gl_untangling_rounds(const struct gl_graph *graph);

#endif
