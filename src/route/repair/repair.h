/* Routes a fabric whose pairs keep the SLs that they have. */
#ifndef GL_ROUTE_REPAIR_H
#define GL_ROUTE_REPAIR_H

#include "route/tables/recall.h"

struct gl_past {
    const struct gl_history *history;
    const uint32_t *numbers; /* See gl_recall_numbers(). */
    enum gl_fold fold;
    unsigned n_layers;
    uint64_t n_reassigned; /* Set by a repair. */
};

/* From this stretch on, a small fabric is worth untangling. */
double gl_tolerable_stretch(const struct gl_recall *recall);

/* patch.c: the quick repair for lost cables.  Leaves NULL in 'patched' if that
 * will not do, and returns false if memory runs out. */
bool gl_patch(const struct gl_task *task, const struct gl_past *past,
              const struct gl_recall *recall, struct gl_route_report *report,
              struct gl_routing **patched);

/* mend.c */

/* Gives pairs the layers, and cables the axes, that they had. */
void gl_keep_sls(struct gl_run *run, struct gl_past *past);

/* Completes 'forest' and makes it fit the layers.  Each 'attempt' has other
 * luck.  Returns false if memory runs out. */
bool gl_mend(struct gl_run *run, struct gl_past *past,
             const struct gl_forest *forest, double tolerable_stretch,
             unsigned attempt);

/* repair.c: each returns a balanced run, or NULL if memory runs out. */

/* Keeps every entry of the last routing that it can. */
struct gl_run *gl_repair_last(const struct gl_task *task, struct gl_past *past,
                              const struct gl_recall *recall);

/* Starts from the routes in the history. */
struct gl_run *gl_repair_stored(const struct gl_task *task,
                                struct gl_past *past);

/* Starts from a fresh layout, whose layers new pairs take. */
struct gl_run *gl_repair_fresh(const struct gl_task *task, struct gl_past *past,
                               const struct gl_run *fresh);

#endif
