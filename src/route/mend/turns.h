/* Keeps the mender's CDG in step with the dependencies that are in use. */
#ifndef GL_ROUTE_MEND_TURNS_H
#define GL_ROUTE_MEND_TURNS_H

#include "state.h"

/* A turn's number in the mender's 'in_use'. */
uint32_t gl_turn_in_use(const struct gl_mender *mender,
                        const struct gl_link *in, const struct gl_link *out);

/* Returns false if 'scratch' runs out. */
bool gl_adopt_dependencies(struct gl_mender *mender, struct gl_arena *scratch);

/* Between rounds.  Forgets the refusals too, whose reasons may have gone. */
void gl_forget_unused_turns(struct gl_mender *mender);

#endif
