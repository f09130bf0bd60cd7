/* Packs a safe sequence of reroutes into few stages.
 *
 * Two reroutes of one LID keep their order if the earlier is on the new path of
 * the later, or the later on either path of the earlier.  Any others commute.
 * So while a stage is on its way, the tables are those of some prefix of a
 * sequence that is just as safe.  A broken route need not wait for an empty
 * entry on its new path, where its packets are only dropped as before. Reroutes
 * that mend a route come first, with those that they wait for; the rest begin
 * when all routes work. */
#ifndef GL_UPDATE_PACKING_H
#define GL_UPDATE_PACKING_H

#include "model/transit.h"

struct gl_packing {
    struct gl_stage *stages;
    uint32_t n_stages;
};

/* 'ports' are the tables after the last reroute.  The stages are in 'memory'.
 * Returns false if memory runs out. */
bool gl_pack_reroutes(const struct gl_fabric *fabric, const uint8_t *ports,
                      const struct gl_reroute *reroutes, size_t count,
                      struct gl_packing *packing, struct gl_arena *memory);

#endif
