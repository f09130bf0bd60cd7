/* The channel dependency graph (CDG) of Dally and Seitz, kept free of cycles.
 *
 * A vertex is one lane of an arc, where a lane is a VL of one service class.
 * An edge, or dependency, is a turn that traffic may take: a packet holds the
 * first vertex while it asks for the second.  The edges are stored by turn, as
 * the set of states in which the turn is allowed.
 *
 * A packet's state, with its arc, decides its lane.  The state is its pair's
 * layer, except when folding by turn: there it is 0 on the first hop, and then
 * the lane of the last turn.
 *
 * A turn gets in through gl_admit(), the incremental cycle check of order.h, or
 * with all others at once through gl_route_cdg_adopt().  A check that runs out
 * of its search budget refuses the turn, which is always safe.  Admissions are
 * journalled, so that a path can be taken back if one of its turns fails.
 *
 * One thread at a time, unless sealed.  Nothing here allocates but creation. */
#ifndef GL_ROUTE_CDG_H
#define GL_ROUTE_CDG_H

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
struct gl_turn_dependency {
    const struct gl_link *in, *out;
    unsigned state;
};

struct gl_route_cdg {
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

    struct gl_turn_dependency journal[GL_JOURNAL_SIZE];
    unsigned n_journal;
};

/* The incremental cycle check: a CDG, and the steps that a search may take. */
struct gl_cycle_check {
    struct gl_route_cdg *cdg;
    unsigned search_budget;
};

/* With this search budget a turn fails only for a cycle, even at a drained
 * switch. */
#define GL_FULL_SEARCH UINT32_MAX

/* Starts with no turn allowed, and all in lane 0.  Lanes and axes may be set
 * while none is allowed.  Returns NULL if 'memory' runs out. */
struct gl_route_cdg *gl_route_cdg_create(const struct gl_graph *graph,
                                         enum gl_fold fold, unsigned n_states,
                                         unsigned n_lanes,
                                         struct gl_arena *memory);

/* Forgets all turns and refusals, and the seal. */
void gl_route_cdg_clear(struct gl_route_cdg *cdg);

/* Allows just the turns in 'proposed' (by number).  If they hold a cycle it
 * allows none and returns false. */
bool gl_route_cdg_adopt(struct gl_route_cdg *cdg, const gl_states *proposed);

/* Allows all turns that agree with the present order.  From now on gl_admit()
 * adds none and writes nothing, so that threads may share the turns. */
void gl_route_cdg_seal(struct gl_route_cdg *cdg);

/* Forgets all refusals, which evictions may have outdated. */
void gl_route_cdg_reopen(struct gl_route_cdg *cdg);

/* Takes out an allowed turn.  No admission may be provisional. */
void gl_route_cdg_evict(struct gl_route_cdg *cdg,
                        struct gl_turn_dependency dependency);

/* Admissions are provisional until this keeps them all, or takes back those
 * made since 'n_journal' was 'mark'.  Past the journal's size they stay, which
 * is safe.  gl_route_cdg_conclude() returns 'keep'. */
void gl_route_cdg_undo(struct gl_route_cdg *cdg, unsigned mark);

static inline bool gl_route_cdg_conclude(struct gl_route_cdg *cdg, bool keep)
{
    if (cdg->n_journal && !keep)
        gl_route_cdg_undo(cdg, 0);
    else if (cdg->n_journal) /* Else no stray write, for other threads. */
        cdg->n_journal = 0;
    return keep;
}

static inline struct gl_turn *gl_turn(const struct gl_route_cdg *cdg,
                                      const struct gl_link *in,
                                      const struct gl_link *out)
{
    return &cdg->all[gl_turn_number(in, out)];
}

bool gl_admit_new(struct gl_cycle_check check, const struct gl_link *in,
                  const struct gl_link *out, gl_states states);

/* Allows a turn in all of 'states'.  Returns false if that would close a cycle
 * or takes too long to rule out; some of the states may be in by then. */
static inline bool gl_admit(struct gl_cycle_check check,
                            const struct gl_link *in, const struct gl_link *out,
                            gl_states states)
{
    return !(states & ~gl_turn(check.cdg, in, out)->allowed) ||
           gl_admit_new(check, in, out, states);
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
static inline unsigned gl_state_after(const struct gl_route_cdg *cdg,
                                      const struct gl_turn *turn,
                                      unsigned state)
{
    return cdg->fold == GL_FOLD_BY_TURN ? turn->lane : state;
}

static inline gl_states gl_states_after(const struct gl_route_cdg *cdg,
                                        const struct gl_turn *turn,
                                        gl_states states)
{
    return cdg->fold == GL_FOLD_BY_TURN && states ? gl_state(turn->lane)
                                                  : states;
}

/* The states in which a packet may take a turn to be in 'after' beyond it. */
static inline gl_states gl_states_before(const struct gl_route_cdg *cdg,
                                         const struct gl_turn *turn,
                                         gl_states after)
{
    if (cdg->fold != GL_FOLD_BY_TURN)
        return after;
    return after >> turn->lane & 1 ? GL_ALL_STATES : 0;
}

/* The lane of a packet that crosses 'link' in 'state'. */
static inline unsigned gl_lane(const struct gl_route_cdg *cdg,
                               const struct gl_link *link, unsigned state)
{
    return cdg->fold == GL_FOLD_BY_AXIS
               ? cdg->lane_of[cdg->axis[link->id]][state]
               : state;
}

/* The reverse: the states that share 'lane' there. */
static inline gl_states gl_states_on(const struct gl_route_cdg *cdg,
                                     const struct gl_link *link, unsigned lane)
{
    return cdg->fold == GL_FOLD_BY_AXIS
               ? cdg->states_on[cdg->axis[link->id]][lane]
               : gl_state(lane);
}

#endif
