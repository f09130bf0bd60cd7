/* The mender's multicast tree.  It keeps every link that still works. */
#ifndef GL_ROUTE_MEND_MULTICAST_H
#define GL_ROUTE_MEND_MULTICAST_H

#include "state.h"

void gl_take_first_multicast(struct gl_mender *mender);

/* Takes out the links that are lost or drained.  Returns whether the tree is
 * still whole, and the same. */
bool gl_prune_multicast(struct gl_mender *mender);

typedef bool gl_copy_action(void *context, const struct gl_link *in,
                            const struct gl_link *out, gl_states lanes);

/* Stop, and return false, when 'act' does.  The first visits all the tree's
 * turns.  The second visits those that a further link would bring, among
 * others. */
bool gl_for_each_copy(const struct gl_mender *mender, gl_copy_action *act,
                      void *context);
bool gl_for_each_copy_by(const struct gl_mender *mender,
                         const struct gl_link *link, gl_copy_action *act,
                         void *context);

/* Lists in the mender's 'links' up to 'most' that would join two pieces, the
 * best first, and returns how many. */
unsigned gl_list_joins(struct gl_mender *mender, unsigned most);

/* Adds links that the CDG admits, and returns whether the tree is whole. */
bool gl_join_multicast(struct gl_mender *mender);

/* Forgets the links that were added since the tree was pruned. */
void gl_unjoin_multicast(const struct gl_mender *mender);

#endif
