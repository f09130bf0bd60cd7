/* The ways to lay out a fabric's bases.  Each returns a layout whose 'run' is
 * NULL if memory ran out. */
#ifndef GL_ROUTE_PLANS_H
#define GL_ROUTE_PLANS_H

#include <math.h>

#include "route/trees/run.h"

struct gl_layout {
    struct gl_run *run;
    double stretch; /* INFINITY if the plan gave up. */
    bool balanced;
};

struct gl_search {
    enum gl_patience patience;
    enum gl_fold fold;
    bool may_detour;

    /* Starts from dimension order, or else with the spanning forest in the
     * first 'n_spanned' layers. */
    bool from_grid;
    unsigned n_spanned;
};

/* Shortest paths, pair by pair.  If they need a little more than the layers
 * there are, some detour if they may; otherwise it gives up.  'n_needed'
 * receives the unfolded layers that would do, or 0 if there are none. */
struct gl_layout gl_plan_shortest(const struct gl_task *task,
                                  struct gl_search search, unsigned *n_needed);

/* Dimension order for a whole grid, with the rings that get no dateline cut
 * open. */
struct gl_layout gl_plan_grid(const struct gl_task *task, enum gl_fold fold);

/* The same for a torus with faults.  Paths first take the other way round each
 * broken ring, and few other new turns; then they are shortened. */
struct gl_layout gl_plan_round_breaks(const struct gl_task *task,
                                      enum gl_fold fold);

/* Routes everything in one layer, which cannot fail, and then shortens what it
 * can with the others, up to 'n_layers'. */
struct gl_layout gl_plan_escape(const struct gl_task *task, enum gl_fold fold,
                                unsigned n_layers);

/* Fills and balances the rows of a layout, once.  Returns false if memory runs
 * out. */
bool gl_finish(struct gl_layout *layout);

#endif
