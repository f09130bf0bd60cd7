/* A* over arcs.  Every switch on the path must fit its own layer too, so the
 * states to carry grow along it. */
#include "rescue.h"

#include "base/util.h"

enum { HOP_COST = 4, NEW_TURN_COST = 1, DEFIANCE_COST = 64, ATTEMPTS = 24 };

struct step {
    uint32_t search, cost;
    gl_arc_id before;
    gl_states states;
};

struct gl_rescue {
    struct gl_run *run;
    struct step *steps; /* By arc. */
    uint64_t *heap;     /* Estimated cost, then arc. */
    uint32_t search, heap_size;
    const bool *pinned;
    bool defiant;
};

struct gl_rescue *gl_rescue_create(struct gl_run *run, struct gl_arena *memory)
{
    struct gl_rescue *rescue = GL_NEW(memory, 1, struct gl_rescue);

    if (!rescue)
        return NULL;
    rescue->run = run;
    rescue->steps = GL_NEW(memory, run->graph->n_arcs, struct step);
    rescue->heap = GL_NEW(memory, run->graph->n_arcs, uint64_t);
    return memory->failed ? NULL : rescue;
}

static void push(struct gl_rescue *rescue, uint64_t entry)
{
    uint32_t at = rescue->heap_size++;

    for (; at > 0 && rescue->heap[(at - 1) / 2] > entry; at = (at - 1) / 2)
        rescue->heap[at] = rescue->heap[(at - 1) / 2];
    rescue->heap[at] = entry;
}

static gl_arc_id pop(struct gl_rescue *rescue)
{
    uint64_t *heap = rescue->heap;
    uint64_t top = heap[0], entry = heap[--rescue->heap_size];
    uint32_t at = 0;

    for (uint32_t child = 1; child < rescue->heap_size; child = 2 * at + 1) {
        child += child + 1 < rescue->heap_size && heap[child + 1] < heap[child];
        if (heap[child] >= entry)
            break;
        heap[at] = heap[child];
        at = child;
    }
    heap[at] = entry;
    return (gl_arc_id)top;
}

static bool passes(const struct gl_rescue *rescue, gl_arc_id last,
                   gl_switch_id sw)
{
    for (; last != GL_NONE; last = rescue->steps[last].before)
        if (rescue->run->graph->arcs[last].from == sw)
            return true;
    return false;
}

/* Moving a switch costs more the more traffic depends on it. */
static uint32_t cost_of_moving(const struct gl_view *view, gl_switch_id sw)
{
    float own = view->graph->hosts[sw] * view->tree->weight;

    if (view->length[sw] == GL_UNROUTED)
        return 0;
    return 1 + (uint32_t)GL_MIN(2 * (view->flow[sw] - own) / (own + 1), 32);
}

static void step_to(struct gl_rescue *rescue, gl_arc_id in, gl_arc_id out)
{
    const struct gl_run *run = rescue->run;
    const struct gl_tree *tree = run->view.tree;
    const struct gl_arc *arc = &run->graph->arcs[out];
    bool moves = tree->exits[arc->from] != arc->exit;
    struct step step = {
        .search = rescue->search,
        .cost = HOP_COST + (moves ? cost_of_moving(&run->view, arc->from) : 0),
        .before = in,
        .states = gl_state_of_layer(gl_layers_with(run, tree->root)[arc->from]),
    };

    if (rescue->steps[out].search == rescue->search ||
        (moves && rescue->pinned[arc->from]))
        return;
    if (in != GL_NONE) {
        const struct step *before = &rescue->steps[in];
        gl_turn_id turn = gl_turn(run->graph, in, out);
        bool refused = run->layers->refused[turn] & before->states;

        if ((refused && !rescue->defiant) || passes(rescue, in, arc->to))
            return;
        step.cost += before->cost + (refused ? DEFIANCE_COST : 0);
        if (before->states & ~run->layers->allowed[turn])
            step.cost += NEW_TURN_COST;
        step.states |= gl_states_after(run->layers, in, before->states);
    }
    rescue->steps[out] = step;

    uint64_t hops_left = gl_hops_to(run->graph->hops, tree->root)[arc->to];

    push(rescue, (step.cost + HOP_COST * hops_left) << 32 | out);
}

/* Returns the path's last arc, or GL_NONE. */
static gl_arc_id find_path(struct gl_rescue *rescue, gl_switch_id sw)
{
    const struct gl_graph *graph = rescue->run->graph;

    rescue->search++;
    rescue->heap_size = 0;
    GL_FOR_EACH_ARC (out, graph, sw)
        step_to(rescue, GL_NONE, out);
    while (rescue->heap_size) {
        gl_arc_id in = pop(rescue);

        if (graph->arcs[in].to == rescue->run->view.tree->root)
            return in;
        GL_FOR_EACH_ARC (out, graph, graph->arcs[in].to)
            step_to(rescue, in, out);
        rescue->run->rescue_effort -= graph->n_turns / graph->n_arcs;
    }
    return GL_NONE;
}

static bool admit_steps(struct gl_rescue *rescue, gl_arc_id out)
{
    struct gl_layers *layers = rescue->run->layers;

    for (gl_arc_id in; (in = rescue->steps[out].before) != GL_NONE; out = in) {
        if (!gl_layers_admit(layers, in, out, rescue->steps[in].states)) {
            gl_layers_undo(layers, 0);
            return false;
        }
    }
    gl_layers_commit(layers);
    return true;
}

static void take_steps(struct gl_rescue *rescue, gl_arc_id last, bool *pinned)
{
    for (; last != GL_NONE; last = rescue->steps[last].before) {
        const struct gl_arc *arc = &rescue->run->graph->arcs[last];

        rescue->run->view.tree->exits[arc->from] = arc->exit;
        pinned[arc->from] = true;
    }
}

bool gl_rescue(struct gl_rescue *rescue, gl_switch_id sw, bool *pinned)
{
    rescue->pinned = pinned;
    rescue->defiant = false;

    /* Each failed attempt leaves a refusal that the next one avoids. */
    for (unsigned i = 0; i < ATTEMPTS && rescue->run->rescue_effort > 0; i++) {
        gl_arc_id last = find_path(rescue, sw);

        if (last == GL_NONE)
            break;
        if (admit_steps(rescue, last)) {
            take_steps(rescue, last, pinned);
            return true;
        }
    }
    return false;
}

void gl_rescue_demand(struct gl_rescue *rescue, gl_switch_id sw, bool *pinned,
                      gl_states *urgent)
{
    rescue->pinned = pinned;
    rescue->defiant = true;

    gl_arc_id last = find_path(rescue, sw), in;

    if (last == GL_NONE)
        return;
    for (gl_arc_id out = last; (in = rescue->steps[out].before) != GL_NONE;
         out = in)
        urgent[gl_turn(rescue->run->graph, in, out)] |=
            rescue->steps[in].states;
    take_steps(rescue, last, pinned);
}
