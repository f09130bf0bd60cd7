/* One colour for each turn, in place of a VL for each SL.
 *
 * VLs that any one SL2VL table names have the same colour.  A credit loop over
 * (channel, VL) pairs is then also one over (channel, colour) pairs, on
 * whichever SLs it runs.  Where all SLs are folded alike, as in whole copies of
 * one fold, the reverse holds too. */
#ifndef GL_VERIFY_COLOURS_H
#define GL_VERIFY_COLOURS_H

#include "model/routing.h"

/* A turn is a channel into a switch and one out of it.  Its colour is at the
 * gl_link_pair() of the way out and the way back. */
struct gl_colours {
    uint32_t *first_turn; /* By channel. */
    uint32_t n_turns;
    uint8_t *of_turn;   /* Below GL_MAX_VLS. */
    uint16_t *of_start; /* By channel, a bit set: as end ports enter it. */
    uint16_t *of_entry; /* The same, as other channels do. */
    uint16_t used;      /* A bit set. */
    bool may_drop;      /* A table between two ports in use drops an SL. */
};

/* Looks only at the SLs in the bit set 'sls', which is not empty.  Failure
 * shows in 'memory'. */
void gl_colours_init(struct gl_colours *colours, const struct gl_fabric *fabric,
                     const struct gl_routing *routing, unsigned sls,
                     unsigned threads, struct gl_arena *memory);

/* 'marks' has, at the gl_link_pair() of a turn's way back and its way out, the
 * bit set of the colours with which packets come to that turn.  It is used up.
 * Also returns false for want of memory, which shows in 'memory'. */
bool gl_colours_are_acyclic(const struct gl_colours *colours,
                            const struct gl_fabric *fabric, uint16_t *marks,
                            struct gl_arena *memory);

/* Below n_turns, for two channels out of one switch. */
static inline uint32_t gl_link_pair(const struct gl_colours *colours,
                                    const struct gl_fabric *fabric,
                                    gl_channel_id a, gl_channel_id b)
{
    return colours->first_turn[a] + b -
           fabric->first_out[fabric->channels[a].from];
}

#endif
