/* Which switches some chosen cables connect: a union-find array, by switch. */
#ifndef GL_ROUTE_PIECES_H
#define GL_ROUTE_PIECES_H

#include "model/fabric.h"

static inline void gl_pieces_init(gl_switch_id *pieces, uint32_t n_switches)
{
    for (gl_switch_id sw = 0; sw < n_switches; sw++)
        pieces[sw] = sw;
}

static inline gl_switch_id gl_piece_of(gl_switch_id *pieces, gl_switch_id sw)
{
    while (pieces[sw] != sw)
        sw = pieces[sw] = pieces[pieces[sw]];
    return sw;
}

/* Returns whether they were apart. */
static inline bool gl_pieces_join(gl_switch_id *pieces, gl_switch_id a,
                                  gl_switch_id b)
{
    a = gl_piece_of(pieces, a);
    b = gl_piece_of(pieces, b);
    pieces[a] = b;
    return a != b;
}

#endif
