/* The routes to one LID while each switch may hold either of two ports: whether
 * they arrive, and the dependencies that they cause.  Scratch space for one
 * thread. */
#ifndef GL_UPDATE_MIX_H
#define GL_UPDATE_MIX_H

#include "movers.h"
#include "ranked_cdg.h"

struct gl_mix {
    const struct gl_snapshot *now;
    struct gl_ranked_cdg *graph;
    const struct gl_end *to; /* NULL if nobody owns the LID. */
    const uint8_t *held;
    uint8_t *sent;           /* Equal to 'held' where nothing is on its way. */
    struct gl_movers movers; /* No other switch may have a second port. */

    /* A way is 2 * switch for the port in 'held', and one more for 'sent'. */
    uint16_t *vls; /* [map * 2 * n_switches + way]: that packets leave on. */

    /* By switch, once it is judged. */
    uint8_t *fate;
    int32_t *height; /* Falls along every way. */

    /* The words that gl_mix_try() has changed so far. */
    struct gl_undo *undo;
    size_t n_undo;
    bool adds_dependencies;
};

/* 'may_try' sets aside the room that gl_mix_try() needs.  A failure shows in
 * 'memory'. */
void gl_mix_init(struct gl_mix *mix, const struct gl_snapshot *now,
                 struct gl_ranked_cdg *graph, bool may_try,
                 struct gl_arena *memory);

void gl_mix_load(struct gl_mix *mix, uint32_t row, const struct gl_end *to,
                 uint8_t *sent, struct gl_movers movers);

/* Adds the dependencies of the movers' routes, unchecked.  Threads may share
 * the graph.  It must also come before gl_mix_try() checks dependencies. */
void gl_mix_add_dependencies(struct gl_mix *mix);

bool gl_mix_can_circle(struct gl_mix *mix);

/* Judges only the switches on the way, and by the ports that they had then. */
bool gl_mix_arrives(struct gl_mix *mix, gl_switch_id sw);

/* Sets sent[sw], unless a packet could then circle or a route that may arrive
 * could fail.  With 'checks_cdg', nor if it closes a credit loop: that needs
 * a ranked graph.  No packet may be able to circle before. */
bool gl_mix_try(struct gl_mix *mix, gl_switch_id sw, uint8_t port,
                bool checks_dependencies);

#endif
