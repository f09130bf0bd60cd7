#include "turns.h"

#include "base/invariant.h"
#include "base/util.h"
#include "order.h"

static bool agrees_with_order(const struct gl_turns *turns,
                              struct gl_passage passage)
{
    return gl_node(turns, gl_node_before(turns, passage))->rank <
           gl_node(turns, gl_node_after(turns, passage))->rank;
}

static bool add(struct gl_gate gate, struct gl_passage passage)
{
    struct gl_turns *turns = gate.turns;
    struct gl_turn *turn = gl_turn(turns, passage.in, passage.out);
    gl_states state = gl_state(passage.state);
    int64_t last_effort = gate.patience == GL_INSISTENT
                              ? INT64_MIN
                              : GL_MAX(turns->effort - gate.patience, 0);

    if (!gl_put_in_order(turns, passage, last_effort)) {
        turn->refused |= state;
        return false;
    }
    GL_INVARIANT(agrees_with_order(turns, passage));
    turn->allowed |= state;
    turn->refused &= (gl_states)~state;
    gl_order_note(turns, passage);
    if (turns->n_journal < GL_JOURNAL_SIZE)
        turns->journal[turns->n_journal++] = passage;
    return true;
}

bool gl_admit_new(struct gl_gate gate, const struct gl_link *in,
                  const struct gl_link *out, gl_states states)
{
    const struct gl_turns *turns = gate.turns;
    const struct gl_turn *turn = gl_turn(turns, in, out);

    GL_INVARIANT(in->to == out->from && !(states >> turns->n_states));
    if (gate.patience != GL_INSISTENT &&
        (turns->graph->hubs[out->from].is_drained ||
         (turn->refused & states && !turns->is_sealed)))
        return false;
    GL_FOR_EACH_BIT (state, states & ~(unsigned)turn->allowed) {
        struct gl_passage passage = {in->arc, out->arc, state};

        if (turns->is_sealed ? !agrees_with_order(turns, passage)
                             : !add(gate, passage))
            return false;
    }
    return true;
}

void gl_turns_evict(struct gl_turns *turns, struct gl_passage passage)
{
    GL_INVARIANT(!turns->is_sealed);
    gl_turn(turns, passage.in, passage.out)->allowed &=
        (gl_states)~gl_state(passage.state);
}

void gl_turns_undo(struct gl_turns *turns, unsigned mark)
{
    while (turns->n_journal > mark)
        gl_turns_evict(turns, turns->journal[--turns->n_journal]);
}

void gl_turns_clear(struct gl_turns *turns)
{
    for (uint32_t i = 0; i < turns->graph->n_turns; i++)
        turns->all[i].allowed = turns->all[i].refused = 0;
    gl_order_forget(turns);
    turns->n_journal = 0;
    turns->is_sealed = false;
}

bool gl_turns_adopt(struct gl_turns *turns, const gl_states *wished)
{
    gl_turns_clear(turns);
    GL_FOR_EACH_TURN (in, out, turns->graph) {
        uint32_t number = gl_turn_number(in, out);

        turns->all[number].allowed = wished[number];
        GL_FOR_EACH_BIT (state, wished[number])
            gl_order_note(turns, (struct gl_passage){in, out, state});
    }
    if (gl_order_rank(turns))
        return true;
    gl_turns_clear(turns);
    return false;
}

void gl_turns_seal(struct gl_turns *turns)
{
    GL_INVARIANT(!turns->n_journal);
    turns->is_sealed = true;
}

void gl_turns_reopen(struct gl_turns *turns)
{
    for (uint32_t i = 0; i < turns->graph->n_turns; i++)
        turns->all[i].refused = 0;
}

/* Folding by axis keeps the bit of the link's own axis and, on more than two
 * lanes, the bits that follow it. */
static void fold_by_axis(struct gl_turns *turns)
{
    for (unsigned axis = 0; axis < GL_AXIS_BITS; axis++) {
        for (unsigned state = 0; state < turns->n_states; state++) {
            unsigned lane =
                (state << GL_AXIS_BITS | state) >> axis & (turns->n_lanes - 1);

            turns->lane_of[axis][state] = (uint8_t)lane;
            turns->states_on[axis][lane] |= gl_state(state);
        }
    }
}

struct gl_turns *gl_turns_create(const struct gl_graph *graph,
                                 enum gl_fold fold, unsigned n_states,
                                 unsigned n_lanes, struct gl_arena *memory)
{
    struct gl_turns *turns = GL_NEW(memory, 1, struct gl_turns);

    if (!turns)
        return NULL;
    turns->graph = graph;
    turns->fold = fold;
    turns->n_states = n_states;
    turns->n_lanes = n_lanes;
    turns->all = GL_NEW(memory, graph->n_turns, struct gl_turn);
    turns->axis = GL_NEW(memory, graph->n_links, uint8_t);
    turns->order = gl_order_create(graph, n_lanes, memory);
    if (fold == GL_FOLD_BY_AXIS)
        fold_by_axis(turns);
    return memory->failed ? NULL : turns;
}
