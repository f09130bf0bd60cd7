/* The dependencies of the routes that an update leaves alone.  Those are nearly
 * all, so this pass decides what planning costs.  Scratch space for one thread.
 */
#ifndef GL_UPDATE_STEADY_H
#define GL_UPDATE_STEADY_H

#include "movers.h"
#include "ranked_cdg.h"

struct gl_steady_pass {
    const struct gl_snapshot *now;
    const struct gl_ranked_cdg *graph;

    /* [map * n_port_pairs + turn]: the VLs before the turn whose dependencies
     * it has added.  To be zeroed when the graph loses them. */
    uint16_t *known;

    /* By switch. */
    struct gl_steady_hop *hops;
    uint16_t *vls;
};

/* A failure shows in 'memory'. */
void gl_steady_pass_init(struct gl_steady_pass *pass,
                         const struct gl_snapshot *now,
                         const struct gl_ranked_cdg *graph, uint16_t *known,
                         struct gl_arena *memory);

/* Of the routes from all but the movers, unchecked.  Threads may share the
 * graph and 'known'. */
void gl_add_steady_dependencies(const struct gl_steady_pass *pass, uint32_t row,
                                const struct gl_end *to,
                                struct gl_movers movers);

#endif
