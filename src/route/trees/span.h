/* The spanning forest.  Multicast travels on it, and a switch with no other way
 * to a destination escapes along it.  No walk on a forest returns to a link
 * without turning back, so its turns fit any layer that is empty. */
#ifndef GL_ROUTE_SPAN_H
#define GL_ROUTE_SPAN_H

#include "draft.h"

static inline void gl_span_set(struct gl_draft *draft,
                               const struct gl_link *link, bool spans)
{
    draft->spans[link->arc->id] = draft->spans[link->arc->reverse->id] = spans;
}

static inline void gl_span_add(struct gl_draft *draft,
                               const struct gl_link *link)
{
    gl_span_set(draft, link, true);
}

/* Wishes for a breadth-first forest from the centre of each island. */
void gl_span_from_centre(struct gl_draft *draft);

/* Makes a forest of the links that were wished for.  A drained switch keeps
 * none. */
void gl_span_prune(struct gl_draft *draft);

/* Adds links until it spans each island.  Returns whether the turns of them all
 * were admitted. */
bool gl_span_complete(struct gl_draft *draft);

/* Adds just those whose turns fit, and returns whether that spans all that is
 * not drained.  'piece' is then by switch, for gl_piece_of(). */
bool gl_span_extend(struct gl_draft *draft, gl_switch_id *piece);

/* Whether a link could join two of those pieces.  True of one per arc pair. */
bool gl_span_could_join(const struct gl_draft *draft, gl_switch_id *piece,
                        const struct gl_link *link);

typedef bool gl_turn_action(void *context, const struct gl_link *in,
                            const struct gl_link *out, gl_states states);

/* Calls 'act' with its turns in 'layers', until that returns false. */
bool gl_for_each_span_turn(const struct gl_draft *draft, gl_states layers,
                           gl_turn_action *act, void *context);

/* The same for those that one of its links brings, and some that it had. */
bool gl_for_each_turn_near(const struct gl_draft *draft,
                           const struct gl_link *link, gl_turn_action *act,
                           void *context);

/* The states in which it takes a turn, if any. */
gl_states gl_span_states(const struct gl_draft *draft, const struct gl_link *in,
                         const struct gl_link *out);

/* Admits it into those of 'layers' in which it fits, and notes them. */
void gl_span_insist(struct gl_draft *draft, gl_states layers);

/* Writes the ports that lead along it to 'root', for root's island. */
void gl_span_ports(const struct gl_draft *draft, gl_switch_id root,
                   uint8_t *ports, gl_switch_id *queue);

#endif
