/* Turns wishes into layers.  Wishes without a cycle are taken whole; otherwise
 * the lightest turn of each cycle gives way. */
#include <float.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "fit.h"
#include "run.h"
#include "span.h"
#include "tally.h"
#include "traffic.h"

#define LIGHTEST_TRAFFIC 0.005F
#define GIVING_WAY 1e-12F

struct wish {
    float weight;
    uint32_t tiebreak;
    gl_arc_id in;
    uint8_t exit, state;
};

static int heaviest_first(const void *left, const void *right)
{
    const struct wish *a = left, *b = right;

    return a->weight != b->weight ? GL_COMPARE(b->weight, a->weight)
                                  : GL_COMPARE(a->tiebreak, b->tiebreak);
}

static size_t list_wishes(const struct gl_graph *graph, const float *weights,
                          unsigned n_states, struct wish *wishes)
{
    size_t count = 0;

    for (unsigned state = 0; state < n_states; state++) {
        for (gl_arc_id in = 0; in < graph->n_arcs; in++) {
            GL_FOR_EACH_ARC (out, graph, graph->arcs[in].to) {
                float weight = weights[(size_t)state * graph->n_turns +
                                       gl_turn(graph, in, out)];

                /* The odd factor scatters the turns that give way. */
                if (weight > 0 && wishes)
                    wishes[count] =
                        (struct wish){weight, (uint32_t)count * 2654435761U, in,
                                      graph->arcs[out].exit, (uint8_t)state};
                count += weight > 0;
            }
        }
    }
    return count;
}

bool gl_fit_weights(struct gl_run *run, const float *weights, unsigned n_states)
{
    const struct gl_graph *graph = run->graph;
    struct gl_arena scratch = {0};
    size_t count = list_wishes(graph, weights, n_states, NULL);
    struct wish *wishes = GL_NEW(&scratch, count, struct wish);

    if (!wishes)
        return false;
    list_wishes(graph, weights, n_states, wishes);
    qsort(wishes, count, sizeof(*wishes), heaviest_first);
    gl_layers_clear(run->layers);
    gl_run_renew_effort(run);
    gl_span_insist(run);
    for (const struct wish *wish = wishes; wish < wishes + count; wish++)
        gl_layers_admit(run->layers, wish->in,
                        graph->first_arc[graph->arcs[wish->in].to] + wish->exit,
                        gl_state_of_layer(wish->state));
    gl_layers_commit(run->layers);
    gl_arena_release(&scratch);
    return true;
}

void gl_weigh_view(struct gl_run *run, float sign, float (*flow)[GL_N_SLS],
                   float *weights)
{
    const struct gl_graph *graph = run->graph;
    struct gl_view *view = &run->view;
    const uint8_t *layer = gl_layers_with(run, view->tree->root);
    const uint8_t *colour = run->layers->colour;

    gl_view_sum_needs(view, run->layers, layer);
    memset(flow, 0, graph->n_switches * sizeof(*flow));
    for (uint32_t k = view->n_routed; k-- > 1;) {
        gl_switch_id sw = view->order[k], next = view->parent[sw];
        gl_arc_id arc = view->arc[sw];

        if (view->length[sw] < 2)
            break;
        if (layer[sw] != GL_NO_SL)
            flow[sw][layer[sw]] +=
                sign *
                (graph->hosts[sw] * view->tree->weight + GL_SWITCH_TRAFFIC);
        GL_FOR_EACH_BIT (state, view->needs[sw]) {
            weights[(size_t)state * graph->n_turns +
                    gl_turn(graph, arc, view->arc[next])] += flow[sw][state];
            flow[next][colour ? colour[arc] : state] += flow[sw][state];
        }
    }
}

/* Every cycle through a turn also takes one into its first arc.  Making those
 * the lightest bounds the damage, where the lightest turn of each cycle could
 * add up to hundreds. */
static void give_way_to(const struct gl_graph *graph, gl_arc_id arc,
                        float *weights)
{
    GL_FOR_EACH_ARC (back, graph, graph->arcs[arc].from) {
        float *weight =
            &weights[gl_turn(graph, graph->arcs[back].reverse, arc)];

        if (*weight > LIGHTEST_TRAFFIC)
            *weight *= GIVING_WAY;
    }
}

static void put_first(const struct gl_graph *graph, const gl_states *urgent,
                      float *weights)
{
    for (gl_arc_id in = 0; in < graph->n_arcs; in++)
        GL_FOR_EACH_ARC (out, graph, graph->arcs[in].to)
            GL_FOR_EACH_BIT (state, urgent[gl_turn(graph, in, out)])
                give_way_to(graph, in,
                            weights + (size_t)state * graph->n_turns);
    for (gl_turn_id turn = 0; turn < graph->n_turns; turn++)
        GL_FOR_EACH_BIT (state, urgent[turn])
            weights[(size_t)state * graph->n_turns + turn] = FLT_MAX;
}

static bool fit_by_traffic(struct gl_run *run, const struct gl_forest *forest,
                           const gl_states *urgent)
{
    const struct gl_graph *graph = run->graph;
    unsigned n_states = run->layers->n_states;
    struct gl_arena scratch = {0};
    float *weights = GL_NEW(&scratch, (size_t)n_states * graph->n_turns, float);
    float(*flow)[GL_N_SLS] =
        gl_arena_alloc(&scratch, graph->n_switches, sizeof(*flow));
    bool ok = !scratch.failed;

    for (uint32_t i = 0; ok && i < forest->n_trees; i++) {
        gl_view_open(&run->view, &forest->trees[i]);
        gl_weigh_view(run, 1, flow, weights);
    }
    if (ok && graph->shape->kind == GL_SHAPE_TREE)
        gl_discount_valleys(graph, weights);
    if (ok && urgent)
        put_first(graph, urgent, weights);
    ok = ok && gl_fit_weights(run, weights, n_states);
    gl_arena_release(&scratch);
    return ok;
}

void gl_trim(struct gl_run *run)
{
    struct gl_view *view = &run->view;
    const struct gl_tree *tree = view->tree;
    const uint8_t *layer = gl_layers_with(run, tree->root);
    uint32_t kept = 1;

    for (uint32_t k = 1; k < view->n_routed; k++) {
        gl_switch_id sw = view->order[k];
        gl_states own = gl_state_of_layer(layer[sw]);
        bool stays = view->length[view->parent[sw]] != GL_UNROUTED;

        if (stays) {
            view->fits[sw] = gl_view_allowed(view, run->layers, view->arc[sw]);
            if (own & ~view->fits[sw]) {
                stays = gl_admit_path(run->layers, tree, view->arc[sw], own);
                if (!stays)
                    gl_layers_undo(run->layers, 0);
                gl_layers_commit(run->layers);
                view->fits[sw] |= own;
            }
        }
        if (stays) {
            view->order[kept++] = sw;
        } else {
            tree->exits[sw] = GL_NO_EXIT;
            view->length[sw] = GL_UNROUTED;
            view->arc[sw] = GL_NONE;
        }
    }
    if (kept < view->n_routed)
        view->ordered_root = GL_NONE;
    view->n_routed = kept;
}

void gl_trim_forest(struct gl_run *run, const struct gl_forest *forest)
{
    for (uint32_t i = 0; i < forest->n_trees; i++) {
        gl_view_open(&run->view, &forest->trees[i]);
        gl_trim(run);
    }
    gl_sum_loads(run, forest);
}

bool gl_fit_forest(struct gl_run *run, const struct gl_forest *forest,
                   const gl_states *urgent)
{
    gl_layers_clear(run->layers);
    if (urgent)
        memcpy(run->layers->allowed, urgent,
               run->graph->n_turns * sizeof(*urgent));
    gl_span_wish(run);
    gl_wish_used_turns(run, forest);
    if (gl_layers_rank(run->layers))
        return true;
    if (!fit_by_traffic(run, forest, urgent))
        return false;
    gl_trim_forest(run, forest);
    return true;
}

bool gl_fit_with_span(struct gl_run *run, const struct gl_forest *forest)
{
    bool broken = gl_span_is_broken(run);

    /* Patches would add valleys to a tree, so it gets the best root again. */
    if (run->graph->shape->kind == GL_SHAPE_TREE) {
        if ((broken && !gl_span_from_centre(run)) ||
            !gl_fit_forest(run, forest, NULL))
            return false;
        gl_refuse_valleys(run);
        return true;
    }
    return gl_fit_forest(run, forest, NULL) &&
           (!broken || gl_span_complete(run) ||
            gl_fit_forest(run, forest, NULL));
}
