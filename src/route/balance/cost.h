/* What traffic costs, for balancing the tree in a view.
 *
 * An arc's cost has two parts.  Flows to different LIDs collide, which costs
 * bandwidth; flows to one LID cannot, since its port takes one at a time.  A
 * steep second part holds down the busiest arcs.  Costs are for each flow, in
 * units of crossing one arc of average load. */
#ifndef GL_ROUTE_COST_H
#define GL_ROUTE_COST_H

#include "route/trees/run.h"

#define GL_HOP_COST 1.0F

/* Of the steep part, on the busiest arc. */
#define GL_PEAK_COST 2.0F

/* For each other LID of the port on the same exit, within a group. */
#define GL_SHARING_COST 0.3F
enum { GL_SIBLING_GROUP = 16 };

/* After a fault, entries that work change only for this much. */
#define GL_CLEAR_GAIN 0.15F

static inline float gl_power8(float x)
{
    x *= x;
    x *= x;
    return x * x;
}

struct gl_costs {
    struct gl_view view;
    double *load;
    float *marginal;          /* By arc, for a tree that does not use it. */
    float per_mean, per_peak; /* Reciprocals of load over rate. */
};

/* Follows 'load' after others have changed it.  Returns the total. */
double gl_costs_rescale(struct gl_costs *costs);

/* What the traffic through the switch that 'arc' leaves would save there. */
float gl_gain_of_move(const struct gl_costs *costs, gl_arc_id arc);

void gl_make_move(struct gl_costs *costs, gl_arc_id arc);

/* The discount for turning from 'in' into 'out', where this tree has 'own'. */
static inline float gl_company(const struct gl_costs *costs, gl_arc_id in,
                               gl_arc_id out, float own)
{
    const struct gl_graph *graph = costs->view.graph;

    return ((float)costs->load[gl_turn_load(graph, in, out)] - own) *
           GL_COMPANY * graph->slowness[out] * costs->per_mean;
}

/* The same for the turn that follows 'arc' in the view. */
static inline float gl_company_after(const struct gl_costs *costs,
                                     gl_arc_id arc)
{
    const struct gl_view *view = &costs->view;
    const struct gl_arc *step = &view->graph->arcs[arc];

    if (!gl_has_turn_loads(view->graph) || step->to == view->tree->root)
        return 0;
    return gl_company(costs, arc, view->arc[step->to],
                      view->arc[step->from] == arc ? view->flow[step->from]
                                                   : 0);
}

/* Of a little more traffic on the arc that 'sw' leaves by. */
static inline float gl_cost_of_exit(const struct gl_costs *costs,
                                    gl_switch_id sw)
{
    const struct gl_view *view = &costs->view;
    gl_arc_id arc = view->arc[sw];

    return costs->marginal[arc] - gl_company_after(costs, arc) -
           view->flow[sw] * view->graph->slowness[arc] * costs->per_mean;
}

#endif
