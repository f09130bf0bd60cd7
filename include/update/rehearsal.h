/* An update on paper: what its stages would achieve if every one arrived. */
#ifndef GL_UPDATE_REHEARSAL_H
#define GL_UPDATE_REHEARSAL_H

#include "update/stage.h"

struct gl_rehearsal {
    unsigned n_stages;
    uint64_t n_left; /* Entries that end off the goal. */
    uint64_t n_halted;
};

/* Once no entry can change, multicast is cut down to the tree in 'schedule'.
 * Neither may be NULL.  The next time it searches for a schedule, if
 * 'searches'.  Changes nothing in 'from', and fails only if memory runs out. */
bool gl_rehearse(const struct gl_snapshot *from,
                 const struct gl_stage_rules *rules,
                 const struct gl_schedule_rules *schedule, bool searches,
                 struct gl_rehearsal *rehearsal, struct gl_error *err);

#endif
