#include "seed.h"

#include <string.h>

#include "base/util.h"
#include "route/trees/fit.h"
#include "route/trees/span.h"

struct weighing {
    const struct gl_draft *draft;
    unsigned n_states;
    float *weights;    /* [state * n_turns + turn] */
    float *flow;       /* [link * n_states + state] */
    gl_states *states; /* By link: those with a flow. */
};

/* Spreads the flow that enters 'sw' evenly over its arcs that lead nearer. */
static void pass_through(const struct weighing *weighing, const uint8_t *hops,
                         gl_switch_id sw, float own)
{
    const struct gl_graph *graph = weighing->draft->graph;
    const struct gl_turns *turns = weighing->draft->turns;
    const struct gl_link *outs[GL_MAX_PORTS], *ins[GL_MAX_PORTS];
    size_t n_states = weighing->n_states;
    unsigned n_outs = 0, n_ins = 0;

    GL_FOR_EACH_ARC (arc, graph, sw) {
        outs[n_outs] = arc;
        ins[n_ins] = arc->reverse;
        n_outs += hops[arc->to] < hops[sw];
        n_ins += hops[arc->to] > hops[sw];
    }
    for (unsigned i = 0; i < n_outs; i++) {
        float *onward = weighing->flow + outs[i]->id * n_states;
        float share = 1 / (float)n_outs;
        gl_states states = 1;

        memset(onward, 0, n_states * sizeof(float));
        onward[0] = own * share;
        for (unsigned k = 0; k < n_ins; k++) {
            uint32_t number = gl_turn_number(ins[k], outs[i]);
            unsigned after = gl_state_after(turns, &turns->all[number], 0);

            GL_FOR_EACH_BIT (state, weighing->states[ins[k]->id]) {
                float part =
                    weighing->flow[ins[k]->id * n_states + state] * share;

                weighing->weights[(size_t)state * graph->n_turns + number] +=
                    part;
                onward[after] += part;
                states |= gl_state(after);
            }
        }
        weighing->states[outs[i]->id] = states;
    }
}

static void weigh_turns(const struct weighing *weighing)
{
    const struct gl_graph *graph = weighing->draft->graph;
    const float *senders = weighing->draft->demand->senders;
    enum { SAMPLED_ROOTS = 512 };
    uint32_t step = 1 + graph->n_switches / SAMPLED_ROOTS;

    for (gl_switch_id root = 0; root < graph->n_switches; root += step) {
        const uint8_t *hops = gl_hops_to(graph->hops, root);

        for (unsigned distance = graph->hops->diameter;
             senders[root] > 0 && distance > 0; distance--)
            for (gl_switch_id sw = 0; sw < graph->n_switches; sw++)
                if (hops[sw] == distance)
                    pass_through(weighing, hops, sw,
                                 senders[sw] * senders[root] +
                                     GL_SWITCH_TRAFFIC);
    }
}

/* Wishes for the spanning forest and for all other turns but valleys or, given
 * weights, for those of them that have traffic.  Returns whether they fit. */
static bool wish_up_then_down(struct gl_draft *draft, float *weights,
                              gl_states *wished)
{
    const struct gl_graph *graph = draft->graph;

    GL_FOR_EACH_TURN (in, out, graph) {
        uint32_t number = gl_turn_number(in, out);
        bool is_wanted = gl_goes_up_then_down(graph, in, out);

        if (weights && !is_wanted)
            weights[number] = 0;
        wished[number] = (weights ? weights[number] > 0 : is_wanted) |
                         (gl_span_states(draft, in, out) & 1);
    }
    return gl_turns_adopt(draft->turns, wished);
}

bool gl_seed_layer(struct gl_draft *draft)
{
    const struct gl_graph *graph = draft->graph;
    bool by_level = gl_is_tree(graph) && draft->scheme.fold == GL_FOLD_NONE;
    size_t n_states =
        draft->scheme.fold == GL_FOLD_BY_TURN ? draft->scheme.n_lanes : 1;
    struct gl_arena scratch = {0};
    struct weighing weighing = {
        draft, (unsigned)n_states,
        GL_NEW(&scratch, (size_t)draft->turns->n_states * graph->n_turns,
               float),
        GL_NEW(&scratch, n_states * graph->n_links, float),
        GL_NEW(&scratch, graph->n_links, gl_states)};
    gl_states *wished = GL_NEW(&scratch, graph->n_turns, gl_states);
    bool ok = !scratch.failed;

    gl_span_from_centre(draft);
    gl_span_complete(draft);
    if (ok && !(by_level && wish_up_then_down(draft, NULL, wished))) {
        weigh_turns(&weighing);
        ok = (by_level && wish_up_then_down(draft, weighing.weights, wished)) ||
             gl_fit_weights(draft, GL_BRISK, weighing.weights);
    }
    gl_arena_release(&scratch);
    return ok;
}
