/* The strategies that lay out a fabric's bases.  Each returns a layout whose
 * 'draft' is NULL if memory ran out.  Where a strategy takes a past, that may
 * be NULL; else its scheme is used, and kept. */
#ifndef GL_ROUTE_STRATEGIES_H
#define GL_ROUTE_STRATEGIES_H

#include "route/tables/past.h"

struct gl_layout {
    struct gl_draft *draft;
    double stretch; /* INFINITY if the strategy gave up. */
    bool is_finished;
};

struct gl_search {
    unsigned search_budget;
    enum gl_fold fold;
    bool may_detour;

    /* Starts from dimension order, or else with the escape tree in the first
     * 'n_escape_layers' layers. */
    bool from_grid;
    unsigned n_escape_layers;
};

/* Shortest paths, pair by pair.  If they need a little more than the layers
 * there are, some detour if they may; otherwise it gives up.  'n_needed'
 * receives the unfolded layers that would do, or 0 if there are none. */
struct gl_layout gl_search_strategy(const struct gl_task *task,
                                    struct gl_search search,
                                    unsigned *n_needed);

/* Dimension order for a whole grid, with the rings that get no dateline cut
 * open. */
struct gl_layout gl_grid_strategy(const struct gl_task *task,
                                  enum gl_fold fold);

/* The same for a torus with faults.  Paths first take the other way round each
 * broken ring, and few other new turns; then they are shortened. */
struct gl_layout gl_round_breaks_strategy(const struct gl_task *task,
                                          enum gl_fold fold,
                                          const struct gl_past *past);

/* Routes everything in one layer, which cannot fail.  It starts from a grid's
 * dimension order, or else from the turns with most traffic. */
struct gl_layout gl_escape_strategy(const struct gl_task *task,
                                    struct gl_scheme scheme, bool by_axes,
                                    const struct gl_past *past);

#endif
