/* The channel dependency graph (CDG) of a routing that is safe on any SL, as
 * plain data.  A node is a lane of a channel, and a lane stands for the VLs
 * that one SL2VL table names.  Packets enter on lane 0, and each turn leads to
 * a lane of its own choice, whichever they came on. */
#ifndef GL_MODEL_DEPENDENCIES_H
#define GL_MODEL_DEPENDENCIES_H

#include "model/fabric.h"

struct gl_dependencies {
    const struct gl_fabric *fabric;
    unsigned n_lanes;
    uint32_t n_turns;
    const uint32_t *first_turn; /* By channel: see gl_turn_between(). */
    const uint8_t *lane_after;  /* By turn. */

    /* [lane * n_turns + turn]: the LIDs and multicast trees whose packets come
     * to that turn on that lane. */
    uint16_t *uses;

    /* By channel: a turn into it has lost its last use on some lane.  Whoever
     * acts on that clears it. */
    bool *has_lost_turn;
};

/* 'back' is the reverse of the way in, so both leave the same switch. */
static inline uint32_t gl_turn_between(const struct gl_dependencies *graph,
                                       gl_channel_id back, gl_channel_id out)
{
    const struct gl_fabric *fabric = graph->fabric;

    return graph->first_turn[out] + back -
           fabric->first_out[fabric->channels[out].from];
}

/* A bit set. */
static inline unsigned gl_lanes_in_use(const struct gl_dependencies *graph,
                                       uint32_t turn)
{
    unsigned lanes = 0;

    for (unsigned lane = 0; lane < graph->n_lanes; lane++)
        lanes |=
            (unsigned)(graph->uses[(size_t)lane * graph->n_turns + turn] > 0)
            << lane;
    return lanes;
}

#endif
