/* Takes entries back to their first ports, once those work again. */
#ifndef GL_ROUTE_MEND_RESTORE_H
#define GL_ROUTE_MEND_RESTORE_H

#include "state.h"

/* An entry that works stays where going back would take a link past 'ceiling',
 * and in a job's row unless that is shorter.
 * Returns whether the CDG has refused some, which a later round may admit. */
bool gl_restore(struct gl_mender *mender, struct gl_row_state *row,
                float ceiling);

/* Takes back the reroutes since 'n_logged' was 'mark', and goes straight to
 * where they led, as far as the CDG now admits.  No row may be open.  Returns
 * false if memory runs out. */
bool gl_replay(struct gl_mender *mender, size_t mark);

#endif
