#include "evict.h"

#include "base/util.h"
#include "fit.h"
#include "span.h"

/* In pairs: what a hop of the forced path counts for, and what a turn gains
 * each time it is forced, so that two cannot evict each other for ever. */
#define HOP_HARM 2.0F
#define GRUDGE 3.0F

/* Among dense turns, the first ways have to do. */
enum { EFFORT_OF_CHOOSING = 300000 };

void gl_evictor_weigh(struct gl_evictor *evictor, gl_switch_id root, float sign)
{
    gl_weigh_tree(&evictor->draft->view, gl_base(evictor->draft, 0, root), sign,
                  evictor->flow, evictor->cutter.weights);
}

void gl_evictor_init(struct gl_evictor *evictor, struct gl_draft *draft,
                     struct gl_arena *memory)
{
    uint32_t n = draft->graph->n_switches;

    *evictor = (struct gl_evictor){
        .draft = draft,
        .flow = gl_arena_alloc(memory, n, sizeof(*evictor->flow)),
        .is_harmed = GL_NEW(memory, n, bool),
        .evicted = GL_NEW(memory, draft->graph->n_turns, gl_states)};
    gl_cutter_init(&evictor->cutter, draft, memory);
    for (gl_switch_id root = 0; !memory->failed && root < n; root++)
        gl_evictor_weigh(evictor, root, 1);
}

static bool leaves_by(const struct gl_graph *graph, const struct gl_tree *tree,
                      const struct gl_link *arc)
{
    const struct gl_link *link = gl_next_link(graph, tree, arc->from);

    return link && link->arc == arc;
}

static void evict(struct gl_evictor *evictor, struct gl_passage turn)
{
    const struct gl_draft *draft = evictor->draft;

    gl_turns_evict(draft->turns, turn);
    evictor->evicted[gl_turn_number(turn.in, turn.out)] |= gl_state(turn.state);
    for (gl_switch_id root = 0; root < draft->graph->n_switches; root++)
        evictor->is_harmed[root] |=
            leaves_by(draft->graph, gl_base(draft, 0, root), turn.in) &&
            leaves_by(draft->graph, gl_base(draft, 0, root), turn.out);
}

/* Returns the weight of the turns in the way, and evicts them if 'for_real'. */
static double clear_way(struct gl_evictor *evictor, struct gl_passage turn,
                        bool for_real)
{
    struct gl_gate gate = gl_gate_of(evictor->draft, GL_INSISTENT);
    struct gl_passage list[GL_MOST_NEIGHBOURS];

    if (gl_admit(gate, turn.in, turn.out, gl_state(turn.state)))
        return 0;

    double weight = gl_find_cut(&evictor->cutter, turn);

    if (!for_real || weight >= GL_IMMOVABLE)
        return weight;
    gl_turns_conclude(gate.turns, true);
    for (uint32_t place = 0; place < evictor->cutter.size; place++)
        for (unsigned i = gl_list_cut(&evictor->cutter, place, list); i-- > 0;)
            evict(evictor, list[i]);
    gl_add_to_turn(&evictor->cutter, turn, GRUDGE);
    return gl_admit(gate, turn.in, turn.out, gl_state(turn.state))
               ? weight
               : GL_IMMOVABLE;
}

/* The same for a path in the view's tree.  It stops once past 'limit'. */
static double clear_path(struct gl_evictor *evictor,
                         const struct gl_link *first, double limit,
                         bool for_real)
{
    const struct gl_view *view = &evictor->draft->view;
    const struct gl_link **kept = evictor->cutter.kept;
    struct gl_passage turn = {first->arc, NULL,
                              view->layer[first->from].number};
    double weight = HOP_HARM * (float)view->length[first->to];

    GL_FOR_EACH_HOP (out, view->graph, view->tree, first->to) {
        const struct gl_turn *taken = gl_turn(view->turns, turn.in, out);

        if (view->graph->hubs[out->from].is_drained &&
            !(taken->allowed >> turn.state & 1))
            weight = GL_IMMOVABLE;
        if (weight >= limit)
            break;
        turn.out = kept[turn.in->id] = out->arc;
        weight += clear_way(evictor, turn, for_real);
        turn.state = gl_state_after(view->turns, taken, turn.state);
        turn.in = turn.out;
    }
    kept[first->arc->id] = NULL;
    GL_FOR_EACH_HOP (link, view->graph, view->tree, first->to)
        kept[link->arc->id] = NULL;
    gl_turns_conclude(view->turns, for_real);
    return weight;
}

bool gl_force_switch(struct gl_evictor *evictor, gl_switch_id sw,
                     unsigned most_hops)
{
    struct gl_view *view = &evictor->draft->view;
    int64_t last_effort = evictor->cutter.effort - EFFORT_OF_CHOOSING;
    uint64_t keys[GL_MAX_PORTS];
    struct gl_heap ways = {keys, 0};
    const struct gl_link *best = NULL;
    double least = GL_IMMOVABLE;

    GL_FOR_EACH_ARC (arc, view->graph, sw) {
        gl_view_know(view, arc->to);
        if (view->length[arc->to] < most_hops)
            gl_heap_push(&ways, gl_heap_key(view->length[arc->to], arc->id));
    }
    while (ways.size && (!best || evictor->cutter.effort > last_effort)) {
        const struct gl_link *arc =
            &view->graph->links[(uint32_t)gl_heap_pop(&ways)];
        double weight = clear_path(evictor, arc, least, false);

        if (weight < least) {
            least = weight;
            best = arc;
        }
    }
    gl_view_know(view, sw);
    return best &&
           clear_path(evictor, best, GL_IMMOVABLE, true) < GL_IMMOVABLE &&
           gl_view_attach(view, 0, best);
}

static bool force_turn(void *evictor, const struct gl_link *in,
                       const struct gl_link *out, gl_states states)
{
    GL_FOR_EACH_BIT (state, states)
        clear_way(evictor, (struct gl_passage){in, out, state}, true);
    return true;
}

void gl_force_span(struct gl_evictor *evictor)
{
    gl_for_each_span_turn(evictor->draft, evictor->draft->span_layers,
                          force_turn, evictor);
    gl_turns_conclude(evictor->draft->turns, true);
}
