/* Seeds the first layer from the traffic that shortest paths would put on each
 * turn if they split evenly. */
#include <string.h>

#include "base/util.h"
#include "fit.h"
#include "run.h"
#include "span.h"
#include "traffic.h"

struct demand {
    struct gl_run *run;
    unsigned n_states;
    float *weights; /* [state * n_turns + turn] */
    float *flow;    /* [switch * n_states + state], arriving */
};

/* Switches of one level rank by GUID. */
static bool climbs(const struct gl_graph *graph, gl_arc_id arc)
{
    const uint8_t *level = graph->shape->level;
    gl_switch_id from = graph->arcs[arc].from, to = graph->arcs[arc].to;

    return level[to] != level[from] ? level[to] > level[from] : to > from;
}

static bool is_valley(const struct gl_graph *graph, gl_arc_id in, gl_arc_id out)
{
    return !climbs(graph, in) && climbs(graph, out);
}

static unsigned list_nearer(const struct gl_graph *graph, const uint8_t *hops,
                            gl_switch_id sw, uint8_t *exits)
{
    unsigned count = 0;

    GL_FOR_EACH_ARC (arc, graph, sw)
        if (hops[graph->arcs[arc].to] < hops[sw])
            exits[count++] = graph->arcs[arc].exit;
    return count;
}

/* Gathers the flow that enters 'sw' and spreads it over the switch's turns.
 * Leaves in 'flow' what each of its exits carries. */
static void pass_through(struct demand *demand, const uint8_t *hops,
                         gl_switch_id sw, float own)
{
    const struct gl_graph *graph = demand->run->graph;
    const uint8_t *colour = demand->run->layers->colour;
    float *flow = demand->flow + (size_t)sw * demand->n_states;
    uint8_t exits[GL_MAX_PORTS];
    unsigned n_exits = list_nearer(graph, hops, sw, exits);
    const struct gl_arc *out = graph->arcs + graph->first_arc[sw];
    float share = 1.0F / (float)n_exits;

    memset(flow, 0, demand->n_states * sizeof(*flow));
    flow[0] = own * share;
    GL_FOR_EACH_ARC (back, graph, sw) {
        gl_switch_id from = graph->arcs[back].to;
        gl_arc_id in = graph->arcs[back].reverse;

        if (hops[from] <= hops[sw])
            continue;
        for (unsigned state = 0; state < demand->n_states; state++) {
            float part =
                demand->flow[(size_t)from * demand->n_states + state] * share;
            float *weights = demand->weights + (size_t)state * graph->n_turns +
                             graph->arcs[back].exit;

            flow[colour ? colour[in] : 0] += part;
            for (unsigned i = 0; part > 0 && i < n_exits; i++)
                weights[out[exits[i]].first_turn] += part;
        }
    }
}

static void weigh_turns(struct demand *demand)
{
    const struct gl_graph *graph = demand->run->graph;

    for (gl_switch_id root = 0; root < graph->n_switches; root++) {
        const uint8_t *hops = gl_hops_to(graph->hops, root);

        if (!gl_carries_jobs(graph, root))
            continue;
        for (unsigned distance = graph->hops->diameter; distance > 0;
             distance--)
            for (gl_switch_id sw = 0; sw < graph->n_switches; sw++)
                if (hops[sw] == distance)
                    pass_through(demand, hops, sw,
                                 graph->hosts[sw] * graph->hosts[root]);
    }
}

/* Wishes for the spanning forest and for all other turns but valleys or, given
 * weights, for those of them that have traffic.  Returns whether they fit. */
static bool wish_up_then_down(struct gl_run *run, float *weights)
{
    const struct gl_graph *graph = run->graph;

    gl_layers_clear(run->layers);
    gl_span_wish(run);
    for (gl_arc_id in = 0; in < graph->n_arcs; in++) {
        GL_FOR_EACH_ARC (out, graph, graph->arcs[in].to) {
            gl_turn_id turn = gl_turn(graph, in, out);
            bool wanted =
                out != graph->arcs[in].reverse && !is_valley(graph, in, out);

            if (weights && !wanted)
                weights[turn] = 0;
            run->layers->allowed[turn] |= weights ? weights[turn] > 0 : wanted;
        }
    }
    return gl_layers_rank(run->layers);
}

bool gl_seed_layer(struct gl_run *run)
{
    const struct gl_graph *graph = run->graph;
    bool by_level = graph->shape->kind == GL_SHAPE_TREE && !run->layers->colour;
    struct gl_arena scratch = {0};

    if (by_level && wish_up_then_down(run, NULL))
        return true;

    size_t n_states = run->layers->colour ? run->layers->n_states : 1;
    struct demand demand = {
        .run = run,
        .n_states = (unsigned)n_states,
        .weights = GL_NEW(&scratch, n_states * graph->n_turns, float),
        .flow = GL_NEW(&scratch, n_states * graph->n_switches, float),
    };
    bool ok = !scratch.failed;

    if (ok) {
        weigh_turns(&demand);
        ok = (by_level && wish_up_then_down(run, demand.weights)) ||
             gl_fit_weights(run, demand.weights, demand.n_states);
    }
    gl_arena_release(&scratch);
    return ok;
}

bool gl_jobs_cross_valleys(struct gl_run *run)
{
    const struct gl_graph *graph = run->graph;
    struct gl_view *view = &run->view;

    for (gl_switch_id root = 0; root < graph->n_switches; root++) {
        if (!gl_carries_jobs(graph, root))
            continue;
        gl_view_open(view, gl_base(run, 0, root));
        for (uint32_t i = 1; i < view->n_routed; i++) {
            gl_switch_id sw = view->order[i], next = view->parent[sw];

            view->fits[sw] = next != root &&
                             (view->fits[next] ||
                              is_valley(graph, view->arc[sw], view->arc[next]));
            if (view->fits[sw] && gl_carries_jobs(graph, sw))
                return true;
        }
    }
    return false;
}

void gl_discount_valleys(const struct gl_graph *graph, float *weights)
{
    for (gl_arc_id in = 0; in < graph->n_arcs; in++)
        GL_FOR_EACH_ARC (out, graph, graph->arcs[in].to)
            if (is_valley(graph, in, out))
                weights[gl_turn(graph, in, out)] *= 1e-12F;
}

void gl_refuse_valleys(struct gl_run *run)
{
    enum { FEW_TURNS = 20000 };
    const struct gl_graph *graph = run->graph;

    if (graph->n_turns <= FEW_TURNS)
        return;

    for (gl_arc_id out = 0; out < graph->n_arcs; out++) {
        gl_turn_id turn = graph->arcs[out].first_turn;

        if (!climbs(graph, out))
            continue;
        GL_FOR_EACH_ARC (back, graph, graph->arcs[out].from) {
            run->layers->refused[turn] |=
                climbs(graph, back) & ~run->layers->allowed[turn];
            turn++;
        }
    }
}
