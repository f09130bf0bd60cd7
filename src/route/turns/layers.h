/* The turns that traffic may take, kept free of cycles over (arc, lane).  A
 * lane is a VL of one service class.
 *
 * A packet's state, with its arc, decides its lane.  The state is its pair's
 * layer, except when folding by turn: there it is 0 on the first hop and the
 * colour of the previous arc after that.  One thread at a time, unless
 * frozen. */
#ifndef GL_ROUTE_LAYERS_H
#define GL_ROUTE_LAYERS_H

#include "model/routing.h"
#include "route/graph/graph.h"

typedef uint16_t gl_states; /* A bit set. */
#define GL_ALL_STATES ((gl_states)0xffff)

static inline gl_states gl_first_layers(unsigned n)
{
    return (gl_states)((1U << n) - 1);
}

enum { GL_AXIS_BITS = 4, GL_JOURNAL_SIZE = 4096 };

/* How many nodes one cycle search may look at.  A hasty search refuses the
 * turns that would knit a layer tight: it takes a few more layers, but leaves
 * room in them for repairs. */
enum gl_patience {
    GL_VERY_HASTY = 12,
    GL_HASTY = 40,
    GL_BRISK = 150,
    GL_PATIENT = 20000
};

struct gl_admission {
    gl_arc_id in, out;
    unsigned state;
};

struct gl_layers {
    const struct gl_graph *graph;
    enum gl_fold fold;
    unsigned n_states, n_lanes;
    uint8_t *axis;   /* By arc; all 0 unless folding by axis. */
    uint8_t *colour; /* By arc, when folding by turn. */
    uint8_t lane_of[GL_AXIS_BITS][GL_N_SLS];
    gl_states states_on[GL_AXIS_BITS][GL_N_SLS];

    /* By turn.  'refused' caches failed admissions. */
    gl_states *allowed, *refused;

    /* By node, lane * n_arcs + arc: rises along every allowed turn. */
    uint64_t *rank;

    /* Nodes that cycle searches may still look at.  Once it is spent, only
     * turns that agree with 'rank' are admitted. */
    int64_t effort;
    enum gl_patience patience;
    bool ranked; /* The ranks suit some earlier turns. */
    bool frozen; /* Nothing more is admitted. */

    /* For cycle searches.  Unfolded, and with up to 64 neighbours a switch,
     * each node has its turns both ways as bit sets of exits too; else these
     * are NULL. */
    uint64_t *exits[2];
    struct gl_visited_exits *visited;

    uint32_t *seen, search, *found[2];
    struct gl_admission journal[GL_JOURNAL_SIZE];
    unsigned n_journal;
};

/* Starts with no turn allowed.  Returns NULL if 'memory' runs out. */
struct gl_layers *gl_layers_create(const struct gl_graph *graph,
                                   enum gl_fold fold, unsigned n_states,
                                   unsigned n_lanes, struct gl_arena *memory);

/* Forgets all turns and refusals. */
void gl_layers_clear(struct gl_layers *layers);

/* To be called after writing to 'allowed' directly.  If the turns hold a
 * cycle it returns false, and the caller must clear them. */
bool gl_layers_rank(struct gl_layers *layers);

/* To be called instead after writing ranks too, which suit the turns. */
void gl_layers_trust_ranks(struct gl_layers *layers);

/* Allows every turn that agrees with the ranks, and refuses all others. */
void gl_layers_freeze(struct gl_layers *layers);

/* Refuses, in 'states', every turn that is not allowed yet. */
void gl_layers_close(struct gl_layers *layers, gl_states states);

/* Forgets all refusals, which evictions may have outdated. */
void gl_layers_reopen(struct gl_layers *layers);

/* Allows a turn in all of 'states'.  Returns false if that would close a cycle
 * or takes too long to rule out; some of the states may be in by then. */
bool gl_layers_admit(struct gl_layers *layers, gl_arc_id in, gl_arc_id out,
                     gl_states states);

/* The same with no bound on the search: it fails only for a cycle. */
bool gl_layers_insist(struct gl_layers *layers, gl_arc_id in, gl_arc_id out,
                      gl_states states);

/* Takes out an allowed turn.  No admission may be provisional. */
void gl_layers_evict(struct gl_layers *layers, struct gl_admission turn);

/* Admissions are provisional until committed.  gl_layers_undo() takes back
 * those made since 'n_journal' was 'mark'; past the journal's size they stay,
 * which is safe. */
void gl_layers_commit(struct gl_layers *layers);
void gl_layers_undo(struct gl_layers *layers, unsigned mark);

/* The states, after 'arc', of packets that cross it in 'states'. */
static inline gl_states gl_states_after(const struct gl_layers *layers,
                                        gl_arc_id arc, gl_states states)
{
    if (layers->colour && states)
        return (gl_states)(1U << layers->colour[arc]);
    return states;
}

/* The states in which a packet may cross 'arc' to be in 'after' beyond it. */
static inline gl_states gl_states_before(const struct gl_layers *layers,
                                         gl_arc_id arc, gl_states after)
{
    if (layers->colour)
        return after >> layers->colour[arc] & 1 ? GL_ALL_STATES : 0;
    return after;
}

#endif
