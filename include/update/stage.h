/* Orders a change of forwarding tables into stages that are safe under traffic.
 *
 * While a stage is on its way, each of its entries holds the old port or the
 * new.  An entry joins the stage if, with both ports present, the promises of a
 * gl_stage hold.  Entries of broken routes go first, and take another port for
 * the time being if theirs does not fit.  The caller sends a stage,
 * waits for every answer, and asks again with what the switches then hold. */
#ifndef GL_UPDATE_STAGE_H
#define GL_UPDATE_STAGE_H

#include "model/transit.h"

struct gl_stage_rules {
    const uint8_t *goal; /* The 'ports' of a routing of the same fabric. */
    const bool *frozen;  /* By switch: it gets no entry.  May be NULL. */
    bool only_empty;     /* Only entries that hold GL_NO_PORT change. */
    bool ignore_loops;   /* Much quicker, but the stages may loop. */
    unsigned threads;    /* At least 1.  The result is the same for any. */
};

struct gl_progress {
    struct gl_stage stage;
    uint64_t n_left;   /* Entries that differ from the goal after the stage. */
    uint64_t n_broken; /* Those of them whose route does not arrive now. */
    bool has_loop;     /* Already, so the stage is empty. */
};

struct gl_update;

/* Returns an update for gl_update_free(), or NULL if memory runs out.  It keeps
 * 'now' and 'rules'.  Between stages the caller may change the ports of rows
 * that differ from the goal, what is unsure or frozen, and multicast's links.
 */
struct gl_update *gl_update_create(const struct gl_snapshot *now,
                                   const struct gl_stage_rules *rules,
                                   struct gl_error *err);
void gl_update_free(struct gl_update *update);

/* Finds the next stage, which is empty if no entry can change, and valid until
 * the next call.  The first call passes over all rows, later ones over those
 * that have changed or must.  Fails only if memory runs out. */
bool gl_update_next(struct gl_update *update, struct gl_progress *progress,
                    struct gl_error *err);

/* For when no entry can change: a stage that moves entries that are in the way
 * to third ports, or is empty.  With 'may_halt' it takes their ports away
 * instead, after which the goal can always be reached.  Nothing may be frozen
 * or unsure, and the goal must be safe beside the snapshot's multicast. */
bool gl_update_clear_way(struct gl_update *update, bool may_halt,
                         struct gl_stage *stage, struct gl_error *err);

/* Records a stage as arrived. */
void gl_apply_stage(struct gl_snapshot *now, const struct gl_stage *stage);

#endif
