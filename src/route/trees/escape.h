/* The escape tree: a spanning tree of each island.  Multicast travels on it,
 * and a switch with no other way to a destination follows it.  No walk on a
 * tree returns to a link without turning back, so its turns fit any layer that
 * is empty. */
#ifndef GL_ROUTE_ESCAPE_H
#define GL_ROUTE_ESCAPE_H

#include "draft.h"

static inline void gl_escape_set(struct gl_draft *draft,
                                 const struct gl_link *link,
                                 bool on_escape_tree)
{
    draft->on_escape_tree[link->arc->id] =
        draft->on_escape_tree[link->arc->reverse->id] = on_escape_tree;
}

static inline void gl_escape_add(struct gl_draft *draft,
                                 const struct gl_link *link)
{
    gl_escape_set(draft, link, true);
}

/* Proposes a breadth-first forest from the centre of each island. */
void gl_escape_from_centre(struct gl_draft *draft);

/* Makes a forest of the links that were proposed.  A drained switch keeps
 * none. */
void gl_escape_prune(struct gl_draft *draft);

/* Adds links until it spans each island.  Returns whether the turns of them all
 * were admitted. */
bool gl_escape_complete(struct gl_draft *draft);

/* Adds just those whose turns fit, and returns whether that spans all that is
 * not drained.  'piece' is then by switch, for gl_piece_of(). */
bool gl_escape_extend(struct gl_draft *draft, gl_switch_id *piece);

/* Whether a link could join two of those pieces.  True of one per arc pair. */
bool gl_escape_could_join(const struct gl_draft *draft, gl_switch_id *piece,
                          const struct gl_link *link);

typedef bool gl_turn_action(void *context, const struct gl_link *in,
                            const struct gl_link *out, gl_states states);

/* Calls 'act' with its turns in 'layers', until that returns false. */
bool gl_for_each_escape_turn(const struct gl_draft *draft, gl_states layers,
                             gl_turn_action *act, void *context);

/* The same for those that one of its links brings, and some that it had. */
bool gl_for_each_turn_near(const struct gl_draft *draft,
                           const struct gl_link *link, gl_turn_action *act,
                           void *context);

/* The states in which it takes a turn, if any. */
gl_states gl_escape_states(const struct gl_draft *draft,
                           const struct gl_link *in, const struct gl_link *out);

/* Admits it into those of 'layers' in which it fits, and notes them. */
void gl_escape_admit(struct gl_draft *draft, gl_states layers);

/* Writes the ports that lead along it to 'root', for root's island. */
void gl_escape_ports(const struct gl_draft *draft, gl_switch_id root,
                     uint8_t *ports, gl_switch_id *queue);

#endif
