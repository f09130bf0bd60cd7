#include "cost.h"

#include "base/util.h"

static void update_marginal(struct gl_costs *costs, gl_arc_id arc)
{
    float slowness = costs->view.graph->slowness[arc];
    float usage = (float)costs->load[arc] * slowness;

    costs->marginal[arc] =
        usage * costs->per_mean +
        GL_PEAK_COST * slowness * gl_power8(usage * costs->per_peak);
}

double gl_costs_rescale(struct gl_costs *costs)
{
    const struct gl_graph *graph = costs->view.graph;
    double total = 0, squares = 0, peak = 0;

    for (gl_arc_id arc = 0; arc < graph->n_arcs; arc++) {
        double usage = costs->load[arc] * graph->slowness[arc];

        total += costs->load[arc];
        squares += costs->load[arc] * usage;
        peak = GL_MAX(peak, usage);
    }
    costs->per_mean = peak > 0 ? (float)(total / squares) : 0;
    costs->per_peak = peak > 0 ? (float)(1 / peak) : 0;
    for (gl_arc_id arc = 0; arc < graph->n_arcs; arc++)
        update_marginal(costs, arc);
    return total;
}

/* Of changing this tree's traffic on 'arc' from 'own' by 'change'. */
static float exact_cost(const struct gl_costs *costs, gl_arc_id arc, float own,
                        float change)
{
    float slowness = costs->view.graph->slowness[arc];
    float load = (float)costs->load[arc], scale = slowness * costs->per_peak;

    /* Simpson's rule, which is the same in both directions. */
    float steep = gl_power8(load * scale) + gl_power8((load + change) * scale) +
                  4 * gl_power8((load + change / 2) * scale);

    return slowness *
               ((load - own) * costs->per_mean + GL_PEAK_COST / 6 * steep) -
           gl_company_after(costs, arc);
}

/* What the flows that enter its switch gain by turning into 'arc'. */
static float company_gained(const struct gl_costs *costs, gl_arc_id arc)
{
    const struct gl_view *view = &costs->view;
    gl_switch_id sw = view->graph->arcs[arc].from;
    float gain = 0;

    if (!gl_has_turn_loads(view->graph) || view->flow[sw] <= 0)
        return 0;
    GL_FOR_EACH_ARC (back, view->graph, sw) {
        gl_arc_id in = view->graph->arcs[back].reverse;
        gl_switch_id child = view->graph->arcs[back].to;

        if (view->arc[child] == in)
            gain += view->flow[child] * (gl_company(costs, in, arc, 0) -
                                         gl_company_after(costs, in));
    }
    return gain / view->flow[sw];
}

/* Walks the old and the new path until they meet. */
float gl_gain_of_move(const struct gl_costs *costs, gl_arc_id arc)
{
    const struct gl_view *view = &costs->view;
    gl_switch_id sw = view->graph->arcs[arc].from;
    gl_switch_id old = view->parent[sw], new = view->graph->arcs[arc].to;
    float flow = view->flow[sw];
    float gain = exact_cost(costs, view->arc[sw], flow, -flow) -
                 exact_cost(costs, arc, 0, flow) + company_gained(costs, arc);

    while (old != new) {
        if (view->length[old] >= view->length[new]) {
            gain += exact_cost(costs, view->arc[old], view->flow[old], -flow);
            old = view->parent[old];
        } else {
            gain -= exact_cost(costs, view->arc[new], view->flow[new], flow);
            new = view->parent[new];
        }
    }
    return gain;
}

/* Adds or, with 'sign' -1, removes all that flows through 'sw'. */
static void shift_flow(struct gl_costs *costs, gl_switch_id sw, float sign)
{
    struct gl_view *view = &costs->view;
    const struct gl_graph *graph = view->graph;
    bool by_turn = gl_has_turn_loads(graph);
    float flow = sign * view->flow[sw];
    gl_arc_id in = view->arc[sw];

    if (flow == 0)
        return;
    if (by_turn)
        GL_FOR_EACH_ARC (back, graph, sw) {
            gl_switch_id child = graph->arcs[back].to;

            if (view->arc[child] == graph->arcs[back].reverse)
                costs->load[gl_turn_load(graph, view->arc[child], in)] +=
                    sign * view->flow[child];
        }
    costs->load[in] += flow;
    update_marginal(costs, in);
    GL_FOR_EACH_HOP (out, graph, view->tree, view->parent[sw]) {
        costs->load[out] += flow;
        update_marginal(costs, out);
        view->flow[graph->arcs[out].from] += flow;
        if (by_turn)
            costs->load[gl_turn_load(graph, in, out)] += flow;
        in = out;
    }
}

void gl_make_move(struct gl_costs *costs, gl_arc_id arc)
{
    gl_switch_id sw = costs->view.graph->arcs[arc].from;

    shift_flow(costs, sw, -1);
    gl_view_attach(&costs->view, arc);
    shift_flow(costs, sw, 1);
}
