/* A* over arcs.  Every switch on the path must fit its own layer too, so the
 * states to carry grow along it. */
#include "rescue.h"

#include "base/util.h"

enum { HOP_COST = 4, NEW_TURN_COST = 1, DEFIANCE_COST = 16 };

/* A demand must find some path, so its search overrates the hops to go. */
enum { HASTE = 8 * HOP_COST };
enum { ATTEMPTS = 6, MOST_STEPS = 16384 };

struct step {
    gl_arc_id arc;
    uint32_t before; /* A step, or GL_NONE. */
    uint32_t cost;
    gl_states states;
};

struct visit {
    uint32_t search;
    gl_states states;
};

struct gl_rescue {
    struct gl_run *run;
    const bool *pinned;
    const gl_states *demanded; /* NULL unless refusals may be defied. */
    uint32_t search;
    struct visit *reached; /* By arc. */
    uint32_t n_steps, heap_size;
    struct step steps[MOST_STEPS];
    uint64_t heap[MOST_STEPS]; /* Estimated cost, then step. */
};

struct gl_rescue *gl_rescue_create(struct gl_run *run, struct gl_arena *memory)
{
    struct gl_rescue *rescue = GL_NEW(memory, 1, struct gl_rescue);

    if (!rescue)
        return NULL;
    rescue->run = run;
    rescue->reached = GL_NEW(memory, run->graph->n_arcs, struct visit);
    return memory->failed ? NULL : rescue;
}

static void push(struct gl_rescue *rescue, uint64_t entry)
{
    uint32_t at = rescue->heap_size++;

    for (; at > 0 && rescue->heap[(at - 1) / 2] > entry; at = (at - 1) / 2)
        rescue->heap[at] = rescue->heap[(at - 1) / 2];
    rescue->heap[at] = entry;
}

static uint32_t pop(struct gl_rescue *rescue)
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
    return ~(uint32_t)top;
}

static bool passes(const struct gl_rescue *rescue, uint32_t last,
                   gl_switch_id sw)
{
    for (; last != GL_NONE; last = rescue->steps[last].before)
        if (rescue->run->graph->arcs[rescue->steps[last].arc].from == sw)
            return true;
    return false;
}

/* An arc is worth reaching again only with fewer states to carry. */
static bool is_dominated(const struct gl_rescue *rescue,
                         const struct step *step)
{
    const struct visit *visit = &rescue->reached[step->arc];

    return visit->search == rescue->search &&
           __builtin_popcount(step->states) >=
               __builtin_popcount(visit->states);
}

/* Moving a switch costs more the more traffic depends on it. */
static uint32_t cost_of_moving(const struct gl_view *view, gl_switch_id sw)
{
    float own = view->graph->hosts[sw] * view->tree->weight;

    if (view->length[sw] == GL_UNROUTED)
        return 0;
    return 1 + (uint32_t)GL_MIN((view->flow[sw] - own) / (own + 1), 8);
}

/* The turns into 'arc' are the ones that may be evicted. */
static uint32_t cost_of_defying(const struct gl_run *run, gl_arc_id arc,
                                gl_states states)
{
    const struct gl_graph *graph = run->graph;
    int n_turns = __builtin_popcount(states);

    if (states)
        GL_FOR_EACH_ARC (back, graph, graph->arcs[arc].from)
            n_turns += __builtin_popcount(
                states &
                run->layers
                    ->allowed[gl_turn(graph, graph->arcs[back].reverse, arc)]);
    return DEFIANCE_COST * (uint32_t)n_turns;
}

static void step_to(struct gl_rescue *rescue, uint32_t before, gl_arc_id out)
{
    const struct gl_run *run = rescue->run;
    const struct gl_tree *tree = run->view.tree;
    const struct gl_arc *arc = &run->graph->arcs[out];
    bool moves = tree->exits[arc->from] != arc->exit;
    struct step step = {
        .arc = out,
        .before = before,
        .cost = HOP_COST,
        .states = gl_state_of_layer(gl_layers_with(run, tree->root)[arc->from]),
    };

    if (rescue->n_steps == MOST_STEPS || (moves && rescue->pinned[arc->from]))
        return;
    if (before != GL_NONE) {
        const struct step *in = &rescue->steps[before];
        gl_turn_id turn = gl_turn(run->graph, in->arc, out);
        gl_states refused = run->layers->refused[turn] & in->states;

        /* A turn that is refused although demanded is beyond help. */
        if (refused && (!rescue->demanded || rescue->demanded[turn] & refused))
            return;
        step.cost += in->cost + cost_of_defying(run, in->arc, refused);
        if (in->states & ~run->layers->allowed[turn])
            step.cost += NEW_TURN_COST;
        step.states |= gl_states_after(run->layers, in->arc, in->states);
    }
    if (moves)
        step.cost += cost_of_moving(&run->view, arc->from);

    if (is_dominated(rescue, &step))
        return;

    uint64_t hops_left = gl_hops_to(run->graph->hops, tree->root)[arc->to];

    /* Among equals the latest step comes first, which dives to the root. */
    push(rescue, (step.cost + (rescue->demanded ? HASTE : HOP_COST) * hops_left)
                         << 32 |
                     ~rescue->n_steps);
    rescue->steps[rescue->n_steps++] = step;
}

static bool admit_turn(struct gl_rescue *rescue, const struct step *step)
{
    if (step->before == GL_NONE)
        return true;

    const struct step *in = &rescue->steps[step->before];

    return gl_layers_admit(rescue->run->layers, in->arc, step->arc, in->states);
}

/* A turn is tried only once the search gets to it, and then taken back. */
static bool can_take(struct gl_rescue *rescue, const struct step *step)
{
    if (is_dominated(rescue, step) ||
        passes(rescue, step->before, rescue->run->graph->arcs[step->arc].to))
        return false;

    bool fits = rescue->demanded || admit_turn(rescue, step);

    gl_layers_undo(rescue->run->layers, 0);
    return fits;
}

/* Returns the path's last step, or GL_NONE. */
static uint32_t find_path(struct gl_rescue *rescue, gl_switch_id sw)
{
    const struct gl_graph *graph = rescue->run->graph;
    uint32_t last = GL_NONE;

    rescue->search++;
    rescue->heap_size = rescue->n_steps = 0;
    GL_FOR_EACH_ARC (out, graph, sw)
        step_to(rescue, GL_NONE, out);
    while (rescue->heap_size && last == GL_NONE) {
        uint32_t at = pop(rescue);
        gl_arc_id in = rescue->steps[at].arc;

        if (!can_take(rescue, &rescue->steps[at]))
            continue;
        rescue->reached[in] =
            (struct visit){rescue->search, rescue->steps[at].states};
        if (graph->arcs[in].to == rescue->run->view.tree->root)
            last = at;
        else
            GL_FOR_EACH_ARC (out, graph, graph->arcs[in].to)
                step_to(rescue, at, out);
    }
    rescue->run->rescue_effort -= 16 * (int64_t)rescue->n_steps;
    return last;
}

static bool admit_steps(struct gl_rescue *rescue, uint32_t at)
{
    for (; at != GL_NONE; at = rescue->steps[at].before) {
        if (!admit_turn(rescue, &rescue->steps[at])) {
            gl_layers_undo(rescue->run->layers, 0);
            return false;
        }
    }
    gl_layers_commit(rescue->run->layers);
    return true;
}

static void take_steps(struct gl_rescue *rescue, uint32_t at, bool *pinned)
{
    for (; at != GL_NONE; at = rescue->steps[at].before) {
        const struct gl_arc *arc =
            &rescue->run->graph->arcs[rescue->steps[at].arc];

        rescue->run->view.tree->exits[arc->from] = arc->exit;
        pinned[arc->from] = true;
    }
}

bool gl_rescue(struct gl_rescue *rescue, gl_switch_id sw, bool *pinned)
{
    rescue->pinned = pinned;
    rescue->demanded = NULL;

    /* Turns that fit alone may not fit together.  Each such failure leaves a
     * refusal that the next attempt avoids. */
    for (unsigned i = 0; i < ATTEMPTS && rescue->run->rescue_effort > 0; i++) {
        uint32_t last = find_path(rescue, sw);

        if (last == GL_NONE)
            break;
        if (admit_steps(rescue, last)) {
            take_steps(rescue, last, pinned);
            return true;
        }
    }
    return false;
}

bool gl_rescue_demand(struct gl_rescue *rescue, gl_switch_id sw, bool *pinned,
                      gl_states *urgent)
{
    rescue->pinned = pinned;
    rescue->demanded = urgent;

    uint32_t last = find_path(rescue, sw);

    for (uint32_t at = last; at != GL_NONE; at = rescue->steps[at].before) {
        const struct step *step = &rescue->steps[at];

        if (step->before != GL_NONE) {
            const struct step *in = &rescue->steps[step->before];

            urgent[gl_turn(rescue->run->graph, in->arc, step->arc)] |=
                in->states;
        }
    }
    take_steps(rescue, last, pinned);
    return last != GL_NONE;
}
