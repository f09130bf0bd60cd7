/* What a history knows of today's switches: their pairs' SLs, and the lanes
 * that their turns lead to.  Clients and switches hold both, so they stay. */
#ifndef GL_ROUTE_PAST_H
#define GL_ROUTE_PAST_H

#include "route/trees/draft.h"

struct gl_past {
    const struct gl_history *history;
    uint32_t *numbers; /* The history's, by switch; GL_NONE for a new one. */
    uint32_t n_known;

    /* That keeps all of it.  It folds by turn only if the lanes are known. */
    struct gl_scheme scheme;
};

/* Returns false if 'memory' runs out. */
bool gl_past_init(struct gl_past *past, const struct gl_history *history,
                  const struct gl_fabric *today, struct gl_arena *memory);

/* Sets 'scheme', from what the task has room for. */
void gl_past_find_scheme(struct gl_past *past, const struct gl_task *task);

/* GL_NO_SL for a pair that was never connected. */
static inline uint8_t gl_past_sl(const struct gl_past *past, gl_switch_id a,
                                 gl_switch_id b)
{
    if (past->numbers[a] == GL_NONE || past->numbers[b] == GL_NONE)
        return GL_NO_SL;
    return past->history
        ->sls[(size_t)past->numbers[a] * past->history->n_switches +
              past->numbers[b]];
}

/* GL_NO_LANE unless both ports ever had a cable to a switch. */
static inline uint8_t gl_past_lane(const struct gl_past *past, gl_switch_id sw,
                                   unsigned in, unsigned out)
{
    return past->numbers[sw] == GL_NONE
               ? GL_NO_LANE
               : gl_history_lane(past->history, past->numbers[sw], in, out);
}

/* The layer that an SL stands for, or GL_NO_LAYER if it is not below
 * 'n_layers'. */
unsigned gl_layer_of_sl(const struct gl_vl_pool *pool, unsigned n_layers,
                        unsigned sl);

/* For a draft in the past's scheme, with no turn allowed yet: gives turns their
 * lanes, links their axes and pairs their layers, as far as it knows them. */
void gl_keep_past(struct gl_draft *draft, const struct gl_past *past);

/* Whether a draft that knew nothing of the past has all those anyway. */
bool gl_agrees_with_past(const struct gl_draft *draft,
                         const struct gl_past *past);

#endif
