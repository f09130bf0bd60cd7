#include "evict.h"

#include "base/util.h"
#include "cut.h"
#include "fit.h"
#include "route/turns/order.h"
#include "span.h"

/* In pairs: what a hop of the forced path counts for, and what a turn gains
 * each time it is forced, so that two cannot evict each other for ever. */
#define HOP_HARM 2.0F
#define GRUDGE 3.0F

/* Among dense layers, the way that looks best has to do. */
enum { EFFORT_OF_CHOOSING = 300000 };

struct gl_evictor {
    struct gl_run *run;
    struct gl_cutter cutter;
    float (*flow)[GL_N_SLS];
    gl_switch_id *subtree;
};

void gl_evictor_weigh(struct gl_evictor *evictor, float sign)
{
    gl_weigh_view(evictor->run, sign, evictor->flow, evictor->cutter.weights);
}

struct gl_evictor *gl_evictor_create(struct gl_run *run,
                                     struct gl_arena *memory)
{
    uint32_t n = run->graph->n_switches;
    struct gl_evictor *evictor = GL_NEW(memory, 1, struct gl_evictor);

    if (!evictor)
        return NULL;
    evictor->run = run;
    evictor->flow = gl_arena_alloc(memory, n, sizeof(*evictor->flow));
    evictor->subtree = GL_NEW(memory, n, gl_switch_id);
    gl_cutter_init(&evictor->cutter, run, memory);
    if (memory->failed)
        return NULL;
    for (gl_switch_id root = 0; root < n; root++) {
        gl_view_open(&run->view, gl_base(run, 0, root));
        gl_evictor_weigh(evictor, 1);
    }
    return evictor;
}

static bool takes_turn(const struct gl_evictor *evictor,
                       const struct gl_tree *base, struct gl_admission turn)
{
    const struct gl_run *run = evictor->run;
    const struct gl_arc *in = &run->graph->arcs[turn.in];
    const uint8_t *layer = gl_layers_with(run, base->root);

    if (base->exits[in->from] != in->exit ||
        base->exits[in->to] != run->graph->arcs[turn.out].exit)
        return false;

    uint32_t count = gl_list_subtree(run->graph, base, in->from,
                                     evictor->subtree, run->graph->n_switches);
    bool takes = run->layers->colour || !count;

    for (uint32_t i = 0; i < count; i++)
        takes |= layer[evictor->subtree[i]] == turn.state;
    return takes;
}

static void evict_cut(struct gl_evictor *evictor, bool *harmed)
{
    const struct gl_run *run = evictor->run;
    struct gl_admission turns[GL_MOST_NEIGHBOURS];

    for (uint32_t place = 0; place < evictor->cutter.size; place++) {
        for (unsigned i = gl_list_cut(&evictor->cutter, place, turns);
             i-- > 0;) {
            gl_layers_evict(run->layers, turns[i]);
            for (gl_switch_id root = 0; root < run->graph->n_switches; root++)
                harmed[root] =
                    harmed[root] ||
                    takes_turn(evictor, gl_base(run, 0, root), turns[i]);
        }
    }
}

/* Returns the weight of the turns in the way, and evicts them if 'harmed' is
 * given. */
static double clear_way(struct gl_evictor *evictor, struct gl_admission turn,
                        bool *harmed)
{
    struct gl_layers *layers = evictor->run->layers;
    gl_states state = gl_state_of_layer((uint8_t)turn.state);

    if (gl_layers_insist(layers, turn.in, turn.out, state))
        return 0;

    double weight = gl_find_cut(&evictor->cutter, turn);

    if (!harmed || weight >= GL_IMMOVABLE)
        return weight;
    gl_layers_commit(layers);
    evict_cut(evictor, harmed);
    gl_add_to_turn(&evictor->cutter, turn, GRUDGE);
    return gl_layers_insist(layers, turn.in, turn.out, state) ? weight
                                                              : GL_IMMOVABLE;
}

/* The same for a path in the open view.  It stops once past 'limit'. */
static double clear_path(struct gl_evictor *evictor, gl_arc_id first,
                         double limit, bool *harmed)
{
    const struct gl_run *run = evictor->run;
    const struct gl_graph *graph = run->graph;
    const struct gl_tree *base = run->view.tree;
    gl_arc_id in = first;
    unsigned state = gl_layers_with(run, base->root)[graph->arcs[first].from];
    double weight = HOP_HARM * (float)run->view.length[graph->arcs[first].to];

    GL_FOR_EACH_HOP (out, graph, base, graph->arcs[first].to) {
        if (weight >= limit)
            break;
        evictor->cutter.kept_exit[in] = graph->arcs[out].exit;
        weight +=
            clear_way(evictor, (struct gl_admission){in, out, state}, harmed);
        state = run->layers->colour ? run->layers->colour[in] : state;
        in = out;
    }
    evictor->cutter.kept_exit[first] = GL_NO_EXIT;
    GL_FOR_EACH_HOP (arc, graph, base, graph->arcs[first].to)
        evictor->cutter.kept_exit[arc] = GL_NO_EXIT;
    if (!harmed)
        gl_layers_undo(run->layers, 0);
    gl_layers_commit(run->layers);
    return weight;
}

/* A quick guess at the weight of the lightest cut. */
static float weight_around(const struct gl_evictor *evictor,
                           struct gl_admission turn)
{
    const struct gl_layers *layers = evictor->run->layers;
    const struct gl_graph *graph = layers->graph;
    float before = 0, after = 0;

    GL_FOR_EACH_ARC (back, graph, graph->arcs[turn.in].from)
        before += gl_weight_of_turn(
            &evictor->cutter, (struct gl_admission){graph->arcs[back].reverse,
                                                    turn.in, turn.state});
    GL_FOR_EACH_ARC (next, graph, graph->arcs[turn.out].to)
        after += gl_weight_of_turn(
            &evictor->cutter,
            (struct gl_admission){turn.out, next, turn.state});
    return GL_MIN(before, after);
}

static float guess_harm(const struct gl_evictor *evictor, gl_arc_id in)
{
    const struct gl_run *run = evictor->run;
    const struct gl_graph *graph = run->graph;
    unsigned state =
        gl_layers_with(run, run->view.tree->root)[graph->arcs[in].from];
    float harm = HOP_HARM * (float)run->view.length[graph->arcs[in].to];

    GL_FOR_EACH_HOP (out, graph, run->view.tree, graph->arcs[in].to) {
        if (!(run->layers->allowed[gl_turn(graph, in, out)] >> state & 1))
            harm +=
                weight_around(evictor, (struct gl_admission){in, out, state});
        in = out;
    }
    return harm;
}

bool gl_force_switch(struct gl_evictor *evictor, gl_switch_id sw, bool *harmed)
{
    struct gl_run *run = evictor->run;
    int64_t last_effort = run->rescue_effort - EFFORT_OF_CHOOSING;
    uint64_t keys[GL_MAX_PORTS];
    struct gl_heap ways = {keys, 0};
    gl_arc_id best = GL_NONE;
    double least = GL_IMMOVABLE;

    GL_FOR_EACH_ARC (arc, run->graph, sw)
        if (run->view.length[run->graph->arcs[arc].to] != GL_UNROUTED)
            gl_heap_push(&ways, gl_heap_key(guess_harm(evictor, arc), arc));
    while (ways.size && (best == GL_NONE || run->rescue_effort > last_effort)) {
        gl_arc_id arc = (gl_arc_id)gl_heap_pop(&ways);
        double weight = clear_path(evictor, arc, least, NULL);

        if (weight < least) {
            least = weight;
            best = arc;
        }
    }
    if (best == GL_NONE ||
        clear_path(evictor, best, GL_IMMOVABLE, harmed) >= GL_IMMOVABLE)
        return false;
    gl_view_attach(&run->view, best);
    return true;
}

void gl_force_span(struct gl_evictor *evictor, bool *harmed)
{
    const struct gl_run *run = evictor->run;
    const struct gl_graph *graph = run->graph;

    for (gl_arc_id in = 0; in < graph->n_arcs; in++) {
        if (!run->spans[in])
            continue;
        GL_FOR_EACH_ARC (out, graph, graph->arcs[in].to)
            GL_FOR_EACH_BIT (state, gl_span_states(run, in, out))
                clear_way(evictor, (struct gl_admission){in, out, state},
                          harmed);
    }
    gl_layers_commit(run->layers);
}
