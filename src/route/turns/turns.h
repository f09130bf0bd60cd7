/* The turns that traffic may take, kept free of cycles over (arc, lane), and
 * the lane that each turn leads to.  A lane is a VL of one service class.
 *
 * A packet's state, with its arc, decides its lane.  The state is its pair's
 * layer, except when folding by turn: there it is 0 on the first hop, and then
 * the lane of the last turn.
 *
 * A turn gets in through gl_admit() or gl_turns_adopt(), which both check it.
 * One thread at a time, unless sealed.  Nothing here allocates but creation. */
#ifndef GL_ROUTE_TURNS_H
#define GL_ROUTE_TURNS_H

#include "route/graph/graph.h"

typedef uint16_t gl_states; /* A bit set. */
#define GL_ALL_STATES ((gl_states)0xffff)

enum { GL_AXIS_BITS = 4, GL_JOURNAL_SIZE = 4096 };

struct gl_turn {
    gl_states allowed;
    gl_states refused; /* A cache of failed admissions. */
    uint8_t lane;      /* When folding by turn. */
};

/* A turn in one state. */
struct gl_passage {
    const struct gl_link *in, *out;
    unsigned state;
};

struct gl_turns {
    const struct gl_graph *graph;
    enum gl_fold fold;
    unsigned n_states, n_lanes;
    struct gl_turn *all; /* By gl_turn_number(). */
    uint8_t *axis;       /* By link; all 0 unless folding by axis. */
    uint8_t lane_of[GL_AXIS_BITS][GL_N_SLS];
    gl_states states_on[GL_AXIS_BITS][GL_N_SLS];
    struct gl_order *order;

    /* Steps that cycle searches may still take.  Once they are spent, only
     * turns that agree with the present order are admitted. */
    int64_t effort;
    bool is_sealed;

    struct gl_passage journal[GL_JOURNAL_SIZE];
    unsigned n_journal;
};

/* A way in, and how many steps one cycle search may take. */
struct gl_gate {
    struct gl_turns *turns;
    unsigned patience;
};

/* With this patience a turn fails only for a cycle, even at a drained switch.
 */
#define GL_INSISTENT UINT32_MAX

/* Starts with no turn allowed, and all in lane 0.  Lanes and axes may be set
 * while none is allowed.  Returns NULL if 'memory' runs out. */
struct gl_turns *gl_turns_create(const struct gl_graph *graph,
                                 enum gl_fold fold, unsigned n_states,
                                 unsigned n_lanes, struct gl_arena *memory);

/* Forgets all turns and refusals, and the seal. */
void gl_turns_clear(struct gl_turns *turns);

/* Allows just the turns in 'wished' (by number).  If they hold a cycle it
 * allows none and returns false. */
bool gl_turns_adopt(struct gl_turns *turns, const gl_states *wished);

/* From now on gl_admit() passes whatever agrees with the present order, and
 * writes nothing, so that threads may share the turns. */
void gl_turns_seal(struct gl_turns *turns);

/* Forgets all refusals, which evictions may have outdated. */
void gl_turns_reopen(struct gl_turns *turns);

/* Takes out an allowed turn.  No admission may be provisional. */
void gl_turns_evict(struct gl_turns *turns, struct gl_passage passage);

/* Admissions are provisional until this keeps them all, or takes back those
 * made since 'n_journal' was 'mark'.  Past the journal's size they stay, which
 * is safe.  gl_turns_conclude() returns 'keep'. */
void gl_turns_undo(struct gl_turns *turns, unsigned mark);

static inline bool gl_turns_conclude(struct gl_turns *turns, bool keep)
{
    if (turns->n_journal && !keep)
        gl_turns_undo(turns, 0);
    else if (turns->n_journal) /* Else no stray write, for other threads. */
        turns->n_journal = 0;
    return keep;
}

static inline struct gl_turn *gl_turn(const struct gl_turns *turns,
                                      const struct gl_link *in,
                                      const struct gl_link *out)
{
    return &turns->all[gl_turn_number(in, out)];
}

bool gl_admit_new(struct gl_gate gate, const struct gl_link *in,
                  const struct gl_link *out, gl_states states);

/* Allows a turn in all of 'states'.  Returns false if that would close a cycle
 * or takes too long to rule out; some of the states may be in by then. */
static inline bool gl_admit(struct gl_gate gate, const struct gl_link *in,
                            const struct gl_link *out, gl_states states)
{
    return !(states & ~gl_turn(gate.turns, in, out)->allowed) ||
           gl_admit_new(gate, in, out, states);
}

static inline gl_states gl_state(unsigned number)
{
    return number < GL_N_SLS ? (gl_states)(1U << number) : 0;
}

static inline gl_states gl_first_states(unsigned count)
{
    return (gl_states)((1U << count) - 1);
}

/* The state of a packet beyond a turn that it took in 'state'. */
static inline unsigned gl_state_after(const struct gl_turns *turns,
                                      const struct gl_turn *turn,
                                      unsigned state)
{
    return turns->fold == GL_FOLD_BY_TURN ? turn->lane : state;
}

static inline gl_states gl_states_after(const struct gl_turns *turns,
                                        const struct gl_turn *turn,
                                        gl_states states)
{
    return turns->fold == GL_FOLD_BY_TURN && states ? gl_state(turn->lane)
                                                    : states;
}

/* The states in which a packet may take a turn to be in 'after' beyond it. */
static inline gl_states gl_states_before(const struct gl_turns *turns,
                                         const struct gl_turn *turn,
                                         gl_states after)
{
    if (turns->fold != GL_FOLD_BY_TURN)
        return after;
    return after >> turn->lane & 1 ? GL_ALL_STATES : 0;
}

/* The lane of a packet that crosses 'link' in 'state'. */
static inline unsigned gl_lane(const struct gl_turns *turns,
                               const struct gl_link *link, unsigned state)
{
    return turns->fold == GL_FOLD_BY_AXIS
               ? turns->lane_of[turns->axis[link->id]][state]
               : state;
}

/* The reverse: the states that share 'lane' there. */
static inline gl_states gl_states_on(const struct gl_turns *turns,
                                     const struct gl_link *link, unsigned lane)
{
    return turns->fold == GL_FOLD_BY_AXIS
               ? turns->states_on[turns->axis[link->id]][lane]
               : gl_state(lane);
}

#endif
