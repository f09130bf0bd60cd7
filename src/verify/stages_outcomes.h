/* Where one LID's packets end up while entries may hold either of two ports. */
#ifndef GL_VERIFY_STAGES_OUTCOMES_H
#define GL_VERIFY_STAGES_OUTCOMES_H

#include "stages_loop.h"

struct gl_row_change {
    const struct gl_row_in_transit *before, *during;
    const struct gl_entry *entries; /* Those in which the two differ. */
    size_t n_entries;
    bool may_halt;
};

/* Fails if packets could start to circle, or a route that arrives could stop.
 * 'scratch' has two bytes for each switch. */
bool gl_check_outcomes(const struct gl_fabric *fabric,
                       const struct gl_row_change *change, uint8_t *scratch,
                       struct gl_error *err);

/* Fails with GL_UNSAFE.  'flaw' reads on with the switch's name. */
bool gl_refuse_stage(const struct gl_fabric *fabric, const char *flaw,
                     gl_switch_id sw, struct gl_error *err);

#endif
