/* A* over arcs.  Every switch on the path must fit its own layer too, so the
 * states to carry grow along it. */
#include "rescue.h"

#include "base/util.h"
#include "route/graph/heap.h"

enum { HOP_COST = 4, NEW_TURN_COST = 1 };

/* A long search finds a long path, so it waits until others have failed. */
enum { ATTEMPTS = 6, STEPS_PER_TURN = 16, MOST_STEPS = 16384 };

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
    uint32_t search;
    struct visit *reached; /* By arc. */
    uint32_t n_steps, most_steps;
    struct step *steps;
    struct gl_heap heap; /* Estimated cost, then step. */
};

struct gl_rescue *gl_rescue_create(struct gl_run *run, struct gl_arena *memory)
{
    struct gl_rescue *rescue = GL_NEW(memory, 1, struct gl_rescue);

    if (!rescue)
        return NULL;
    rescue->run = run;
    rescue->most_steps = GL_MIN(
        STEPS_PER_TURN * (run->graph->n_turns / run->graph->n_switches + 1),
        MOST_STEPS);
    rescue->steps = gl_arena_reserve(memory, MOST_STEPS, sizeof(struct step));
    rescue->heap.keys = gl_arena_reserve(memory, MOST_STEPS, sizeof(uint64_t));
    rescue->reached = GL_NEW(memory, run->graph->n_arcs, struct visit);
    return memory->failed ? NULL : rescue;
}

void gl_rescue_deepen(struct gl_rescue *rescue)
{
    rescue->most_steps = MOST_STEPS;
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

    if (rescue->n_steps == rescue->most_steps ||
        (moves && rescue->pinned[arc->from]))
        return;
    if (before != GL_NONE) {
        const struct step *in = &rescue->steps[before];
        gl_turn_id turn = gl_turn(run->graph, in->arc, out);

        if (run->layers->refused[turn] & in->states)
            return;
        step.cost += in->cost;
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
    gl_heap_push(&rescue->heap,
                 (step.cost + HOP_COST * hops_left) << 32 | ~rescue->n_steps);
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

    bool fits = admit_turn(rescue, step);

    gl_layers_undo(rescue->run->layers, 0);
    return fits;
}

/* Returns the path's last step, or GL_NONE. */
static uint32_t find_path(struct gl_rescue *rescue, gl_switch_id sw)
{
    const struct gl_graph *graph = rescue->run->graph;
    uint32_t last = GL_NONE;

    rescue->search++;
    rescue->heap.size = rescue->n_steps = 0;
    GL_FOR_EACH_ARC (out, graph, sw)
        step_to(rescue, GL_NONE, out);
    while (rescue->heap.size && last == GL_NONE) {
        uint32_t at = ~(uint32_t)gl_heap_pop(&rescue->heap);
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
