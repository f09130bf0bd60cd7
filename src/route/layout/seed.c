#include "seed.h"

#include "base/parallel.h"
#include "base/util.h"
#include "route/trees/escape.h"
#include "route/trees/fit.h"

/* A fixed number, since sums of floats depend on their order. */
enum { N_SHARES = 2 };

struct weighing {
    const struct gl_draft *draft;
    unsigned n_states;
    float *weights;    /* [state * n_turns + turn] */
    float *flow;       /* [link * n_states + state] */
    gl_states *states; /* By link: those with a flow. */
    uint8_t outs[GL_MAX_PORTS], ins[GL_MAX_PORTS]; /* Of the switch at hand. */
};

/* What comes into a switch by one arc, in one state. */
struct inflow {
    uint32_t entry;
    float flow;
    float *weights; /* Of its turn into the switch's first arc. */
};

/* Spreads the flow that enters 'sw' evenly over its arcs that lead nearer. */
static void pass_through(struct weighing *weighing, const uint8_t *hops,
                         gl_switch_id sw, float own)
{
    const struct gl_graph *graph = weighing->draft->graph;
    const struct gl_route_cdg *cdg = weighing->draft->cdg;
    const struct gl_link *arcs = graph->adjacency[sw].links;
    uint8_t *outs = weighing->outs, *ins = weighing->ins;
    struct inflow inflows[GL_MAX_PORTS * GL_N_SLS];
    size_t n_states = weighing->n_states;
    unsigned n_outs = 0, n_ins = 0, n_inflows = 0;
    float total = own;

    GL_FOR_EACH_ARC (arc, graph, sw) {
        outs[n_outs] = ins[n_ins] = arc->exit;
        n_outs += hops[arc->to] < hops[sw];
        n_ins += hops[arc->to] > hops[sw];
    }

    float share = 1 / (float)n_outs;

    for (unsigned k = 0; k < n_ins; k++) {
        uint32_t id = arcs[ins[k]].reverse->id;

        GL_FOR_EACH_BIT (state, weighing->states[id]) {
            float flow = weighing->flow[id * n_states + state];

            inflows[n_inflows++] = (struct inflow){
                ins[k], flow * share,
                weighing->weights + (size_t)state * graph->n_turns + ins[k]};
            total += flow;
        }
    }
    for (unsigned i = 0; i < n_outs; i++) {
        float *onward = weighing->flow + arcs[outs[i]].id * n_states;
        uint32_t first = arcs[outs[i]].first_turn;
        gl_states states = 1;

        for (unsigned k = 0; k < n_inflows; k++)
            inflows[k].weights[first] += inflows[k].flow;
        onward[0] = (n_states > 1 ? own : total) * share;
        for (size_t state = 1; state < n_states; state++)
            onward[state] = 0;
        for (unsigned k = 0; n_states > 1 && k < n_inflows; k++) {
            unsigned lane = cdg->all[first + inflows[k].entry].lane;

            onward[lane] += inflows[k].flow;
            states |= gl_state(lane);
        }
        weighing->states[arcs[outs[i]].id] = states;
    }
}

static void weigh_share(void *shares, unsigned worker, size_t share)
{
    struct weighing *weighing = (struct weighing *)shares + share;
    const struct gl_graph *graph = weighing->draft->graph;
    const float *senders = weighing->draft->demand->senders;

    (void)worker;
    for (gl_switch_id root = (gl_switch_id)share; root < graph->n_switches;
         root += N_SHARES) {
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

/* Returns NULL if 'memory' runs out. */
static float *weigh_turns(const struct gl_draft *draft, struct gl_arena *memory)
{
    const struct gl_graph *graph = draft->graph;
    size_t n_states =
        draft->scheme.fold == GL_FOLD_BY_TURN ? draft->scheme.n_lanes : 1;
    struct weighing shares[N_SHARES];

    for (unsigned i = 0; i < N_SHARES; i++)
        shares[i] = (struct weighing){
            draft, (unsigned)n_states,
            .weights = GL_NEW(
                memory, (size_t)draft->cdg->n_states * graph->n_turns, float),
            GL_NEW(memory, n_states * graph->n_links, float),
            GL_NEW(memory, graph->n_links, gl_states)};
    if (memory->failed)
        return NULL;
    gl_parallel_for(draft->task->options.threads, N_SHARES, weigh_share,
                    shares);
    for (unsigned i = 1; i < N_SHARES; i++)
        for (size_t k = 0; k < n_states * graph->n_turns; k++)
            shares->weights[k] += shares[i].weights[k];
    return shares->weights;
}

/* Returns whether the escape tree fits with all turns but down-up turns. */
static bool adopt_up_then_down(struct gl_draft *draft, gl_states *proposed)
{
    GL_FOR_EACH_TURN (in, out, draft->graph)
        proposed[gl_turn_number(in, out)] =
            gl_goes_up_then_down(draft->graph, in, out) |
            (gl_escape_states(draft, in, out) & 1);
    return gl_route_cdg_adopt(draft->cdg, proposed);
}

/* Fewer lanes make fewer candidates, so that each can have more.  Further LIDs
 * take turns that the traffic alone would hardly ask for. */
static unsigned search_budget_for(const struct gl_draft *draft)
{
    enum { USUAL_LANES = 8 };
    unsigned n_lanes =
        draft->scheme.fold == GL_FOLD_BY_TURN ? draft->scheme.n_lanes : 1;

    return GL_SHORT_SEARCH * USUAL_LANES / GL_MIN(n_lanes, USUAL_LANES) *
           GL_MIN(draft->demand->most_lids, GL_MAX_VARIANTS);
}

bool gl_seed_layer(struct gl_draft *draft)
{
    const struct gl_graph *graph = draft->graph;
    bool by_level = gl_is_tree(graph) && draft->scheme.fold == GL_FOLD_NONE;

    struct gl_arena scratch = {0};
    gl_states *proposed = GL_NEW(&scratch, graph->n_turns, gl_states);
    bool ok = !scratch.failed;

    gl_escape_from_centre(draft);
    gl_escape_complete(draft);
    if (ok && !(by_level && adopt_up_then_down(draft, proposed))) {
        float *weights = weigh_turns(draft, &scratch);

        for (uint32_t i = 0; weights && by_level && i < graph->n_turns; i++)
            weights[i] *= (float)proposed[i];
        ok = weights && gl_fit_weights(draft,
                                       by_level ? GL_LONG_SEARCH
                                                : search_budget_for(draft),
                                       weights);
    }
    gl_arena_release(&scratch);
    return ok;
}
