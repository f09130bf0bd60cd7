/* Forces turns in, by evicting the lightest set of others that breaks all the
 * cycles which they would close.  Trees that lose a turn must be trimmed. */
#ifndef GL_ROUTE_EVICT_H
#define GL_ROUTE_EVICT_H

#include "cut.h"

struct gl_evictor {
    struct gl_draft *draft;
    struct gl_cutter cutter;
    float (*flow)[GL_N_SLS];

    /* By root: its base has lost a turn.  For the caller to clear. */
    bool *is_harmed;

    gl_states *evicted; /* By turn, for gl_trim_losers(). */

    uint16_t *n_forced; /* By turn: how often that was tried. */

    /* Once the cutter's effort is down to this, a cut is taken to weigh as much
     * as the last one found. */
    int64_t last_effort;
    double last_cut;
};

/* Weighs the turns by the first bases.  Check 'memory' for failure. */
void gl_evictor_init(struct gl_evictor *evictor, struct gl_draft *draft,
                     struct gl_arena *memory);

/* Adds or, with 'sign' -1, removes the weight of a first base. */
void gl_evictor_weigh(struct gl_evictor *evictor, gl_switch_id root,
                      float sign);

/* Gives the choice of one path its share of the effort. */
void gl_evictor_start_choosing(struct gl_evictor *evictor);

/* In pairs: what forcing a turn in 'states' would evict.  GL_IMMOVABLE or more
 * if it cannot be forced.  The caller concludes. */
float gl_harm_of_forcing(struct gl_evictor *evictor, const struct gl_link *in,
                         const struct gl_link *out, gl_states states);

/* Returns false if only turns that must stay are in the way.  The caller
 * concludes, and evictions are not taken back. */
bool gl_force_turn(struct gl_evictor *evictor, const struct gl_link *in,
                   const struct gl_link *out, gl_states states);

/* Completes the escape tree by the links that do least harm, and forces its
 * turns, which always can be. */
void gl_force_escape_tree(struct gl_evictor *evictor);

#endif
