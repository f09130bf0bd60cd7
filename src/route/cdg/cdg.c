#include "cdg.h"

#include "base/invariant.h"
#include "base/util.h"
#include "order.h"

static bool agrees_with_order(const struct gl_route_cdg *cdg,
                              struct gl_turn_dependency dependency)
{
    return gl_vertex(cdg, gl_vertex_before(cdg, dependency))->rank <
           gl_vertex(cdg, gl_vertex_after(cdg, dependency))->rank;
}

static bool add(struct gl_cycle_check check,
                struct gl_turn_dependency dependency)
{
    struct gl_route_cdg *cdg = check.cdg;
    struct gl_turn *turn = gl_turn(cdg, dependency.in, dependency.out);
    gl_states state = gl_state(dependency.state);
    int64_t last_effort = check.search_budget == GL_FULL_SEARCH
                              ? INT64_MIN
                              : GL_MAX(cdg->effort - check.search_budget, 0);

    if (!gl_put_in_order(cdg, dependency, last_effort)) {
        turn->refused |= state;
        return false;
    }
    GL_INVARIANT(agrees_with_order(cdg, dependency));
    turn->allowed |= state;
    turn->refused &= (gl_states)~state;
    gl_order_note(cdg, dependency);
    if (cdg->n_journal < GL_JOURNAL_SIZE)
        cdg->journal[cdg->n_journal++] = dependency;
    return true;
}

bool gl_admit_new(struct gl_cycle_check check, const struct gl_link *in,
                  const struct gl_link *out, gl_states states)
{
    const struct gl_route_cdg *cdg = check.cdg;
    const struct gl_turn *turn = gl_turn(cdg, in, out);

    GL_INVARIANT(in->to == out->from && !(states >> cdg->n_states));
    if (check.search_budget != GL_FULL_SEARCH &&
        (cdg->is_sealed || turn->refused & states ||
         cdg->graph->adjacency[out->from].is_drained))
        return false;
    GL_FOR_EACH_BIT (state, states & ~(unsigned)turn->allowed) {
        struct gl_turn_dependency dependency = {in->arc, out->arc, state};

        if (cdg->is_sealed ? !agrees_with_order(cdg, dependency)
                           : !add(check, dependency))
            return false;
    }
    return true;
}

void gl_route_cdg_evict(struct gl_route_cdg *cdg,
                        struct gl_turn_dependency dependency)
{
    GL_INVARIANT(!cdg->is_sealed);
    gl_turn(cdg, dependency.in, dependency.out)->allowed &=
        (gl_states)~gl_state(dependency.state);
}

void gl_route_cdg_undo(struct gl_route_cdg *cdg, unsigned mark)
{
    while (cdg->n_journal > mark)
        gl_route_cdg_evict(cdg, cdg->journal[--cdg->n_journal]);
}

static void start_with(struct gl_route_cdg *cdg, const gl_states *allowed)
{
    struct gl_turn *turns = cdg->all;

    for (uint32_t i = 0, n = cdg->graph->n_turns; i < n; i++) {
        turns[i].allowed = allowed ? allowed[i] : 0;
        turns[i].refused = 0;
    }
    gl_order_forget(cdg);
    cdg->n_journal = 0;
    cdg->is_sealed = false;
}

void gl_route_cdg_clear(struct gl_route_cdg *cdg)
{
    start_with(cdg, NULL);
}

bool gl_route_cdg_adopt(struct gl_route_cdg *cdg, const gl_states *proposed)
{
    start_with(cdg, proposed);
    if (gl_order_rank(cdg))
        return true;
    gl_route_cdg_clear(cdg);
    return false;
}

void gl_route_cdg_seal(struct gl_route_cdg *cdg)
{
    GL_INVARIANT(!cdg->n_journal);
    if (cdg->is_sealed)
        return;
    cdg->is_sealed = true;
    GL_FOR_EACH_TURN (in, out, cdg->graph) {
        struct gl_turn *turn = gl_turn(cdg, in, out);

        if (!cdg->graph->adjacency[out->from].is_drained)
            GL_FOR_EACH_BIT (state, gl_first_states(cdg->n_states) &
                                        ~(unsigned)turn->allowed)
                turn->allowed |=
                    (gl_states)(agrees_with_order(
                                    cdg,
                                    (struct gl_turn_dependency){in, out, state})
                                << state);
    }
}

void gl_route_cdg_reopen(struct gl_route_cdg *cdg)
{
    for (uint32_t i = 0; i < cdg->graph->n_turns; i++)
        cdg->all[i].refused = 0;
}

/* Folding by axis keeps the bit of the link's own axis and, on more than two
 * lanes, the bits that follow it. */
static void fold_by_axis(struct gl_route_cdg *cdg)
{
    for (unsigned axis = 0; axis < GL_AXIS_BITS; axis++) {
        for (unsigned state = 0; state < cdg->n_states; state++) {
            unsigned lane =
                (state << GL_AXIS_BITS | state) >> axis & (cdg->n_lanes - 1);

            cdg->lane_of[axis][state] = (uint8_t)lane;
            cdg->states_on[axis][lane] |= gl_state(state);
        }
    }
}

struct gl_route_cdg *gl_route_cdg_create(const struct gl_graph *graph,
                                         enum gl_fold fold, unsigned n_states,
                                         unsigned n_lanes,
                                         struct gl_arena *memory)
{
    struct gl_route_cdg *cdg = GL_NEW(memory, 1, struct gl_route_cdg);

    if (!cdg)
        return NULL;
    cdg->graph = graph;
    cdg->fold = fold;
    cdg->n_states = n_states;
    cdg->n_lanes = n_lanes;
    cdg->all = GL_NEW(memory, graph->n_turns, struct gl_turn);
    cdg->axis = GL_NEW(memory, graph->n_links, uint8_t);
    cdg->order = gl_order_create(graph, n_lanes, memory);
    if (fold == GL_FOLD_BY_AXIS)
        fold_by_axis(cdg);
    return memory->failed ? NULL : cdg;
}
