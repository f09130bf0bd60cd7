/* LASH (Skeie, Lysne and Theiss, "Layered Shortest Path (LASH) Routing in
 * Irregular System Area Networks", 2002): each pair of switches joins a layer
 * whose CDG stays free of cycles.  Here pairs come nearest first, and both next
 * hops are chosen together with the layer.  A pair with no room is left for a
 * round that allows longer paths. */
#ifndef GL_ROUTE_PAIRS_H
#define GL_ROUTE_PAIRS_H

#include "route/trees/draft.h"

struct gl_pairing {
    unsigned search_budget, n_layers;
    bool may_relayer; /* Even pairs that have a layer may take another. */
    bool may_detour;  /* Else it gives up at the first pair with no room. */
};

enum gl_placed { GL_OUT_OF_MEMORY, GL_GAVE_UP, GL_PLACED };

/* Routes the unrouted pairs of the first bases, and sums their loads.  Unless
 * it gives up, every pair has a layer, even one that found no path. */
enum gl_placed gl_place_pairs(struct gl_draft *draft,
                              const struct gl_pairing *pairing);

#endif
