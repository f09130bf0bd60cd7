/* The quick way through an update.  A mend comes with its stages verified, so
 * all that is left to prove is that the switches hold what they start from.  If
 * they do not, its routing is a goal like any other. */
#ifndef GL_ENGINE_MENDED_H
#define GL_ENGINE_MENDED_H

#include "journey.h"

/* After the last packet: does the passes over all entries that the next mend
 * then does without.  If memory runs out, the next event takes a repair. */
void gl_prepare_for_mend(struct gl_engine *engine);

/* Whether the desired state's stages expect that switch to have no entries
 * but those of its own LIDs and hosts. */
bool gl_starts_blank(const struct gl_desired *desired, uint64_t guid);

/* Whether its stages apply, and no entry leads into a link that is idle. */
bool gl_may_activate_for_mend(struct gl_engine *engine);

/* Sets up the journey for those stages if they apply, and else leaves its
 * migration NULL.  Fails only if memory runs out. */
bool gl_follow_mend(struct gl_engine *engine, struct gl_journey *journey,
                    struct gl_error *err);

#endif
