/* The ways to lay out a fabric's bases.  Each returns a layout whose 'run' is
 * NULL if memory ran out. */
#ifndef GL_ROUTE_PLANS_H
#define GL_ROUTE_PLANS_H

#include <math.h>

#include "run.h"

struct gl_layout {
    struct gl_run *run;
    double stretch; /* INFINITY if the plan gave up. */
    bool balanced;
};

/* Shortest paths, pair by pair, starting from dimension order if 'from_grid'.
 * If they need a little more than the layers there are, some detour; if much
 * more, it gives up.  A hasty plan gives up rather than detour.  'n_needed'
 * receives the unfolded layers that would do, or 0 if there are none. */
struct gl_layout gl_plan_shortest(const struct gl_task *task, enum gl_fold fold,
                                  bool from_grid, enum gl_patience patience,
                                  unsigned *n_needed);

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

#endif
