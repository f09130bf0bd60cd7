/* The SLs that a search for a credit loop in a snapshot has to follow. */
#ifndef GL_VERIFY_STAGES_VIEWS_H
#define GL_VERIFY_STAGES_VIEWS_H

#include "model/transit.h"

/* The SL2VL tables as one SL sees them, and the others that it stands for. */
struct gl_sl_view {
    unsigned sls;
    uint8_t *vl;             /* By gl_port_pair(). */
    uint16_t *injected;      /* By channel: the VLs that end ports put on it. */
    _Atomic uint16_t *noted; /* By turn: VLs before it that are recorded. */
};

struct gl_sl_views {
    const struct gl_snapshot *now;
    struct gl_sl_view all[GL_N_SLS];
    unsigned count, n_vls;
};

/* Returns false if 'memory' runs out. */
bool gl_find_sl_views(struct gl_sl_views *views, const struct gl_snapshot *now,
                      struct gl_arena *memory);

#endif
