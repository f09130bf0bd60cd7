/* Orders a change of forwarding tables into stages that are safe under traffic.
 *
 * Two routings that are each free of credit loops can have one while switches
 * hold some entries of either.  So the change is sent in stages.  While a stage
 * is on its way, each of its entries holds the old port or the new.  An entry
 * joins the stage if, with both ports present, no packet circles, no route
 * stops, and the channel dependency graph (CDG) of Dally and Seitz stays
 * acyclic.  Entries of broken routes go first, and take another port for the
 * time being if theirs does not fit.  The caller sends a stage, waits for every
 * answer, and asks again with what the switches then hold.
 *
 * planner.c fills a stage greedily.  ranked_cdg.c checks each new dependency
 * for a cycle incrementally (Marchetti-Spaccamela, Nanni and Rohnert,
 * "Maintaining a Topological Order under Edge Insertions", 1996).
 *
 * Nearly all routes stay as they are.  The planner and the verifier each follow
 * those once, and at every stage only the routes that pass an entry which
 * differs from the goal.  Even a lost cable seldom takes just one stage: its
 * switch mostly has to send to a neighbour whose old entry points back.
 *
 * Rarely, no entry can take its new port.  Then search.c looks for a schedule:
 * single moves by way of other ports, at prices that rise where moves are
 * refused, much as in McMurchie and Ebeling's PathFinder (FPGA 1995).  It has a
 * search budget.  The last resort is to halt the routes that are in the way.
 *
 * bench/trial rehearses an update with mend=0 stage=1.
 *
 * Nothing here is trusted: verify/stages.h checks a stage on its own. */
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
 * 'now' and 'rules'.  Between stages the caller may change the entries of
 * its stages, what is unsure or frozen, and multicast's links. */
struct gl_update *gl_update_create(const struct gl_snapshot *now,
                                   const struct gl_stage_rules *rules,
                                   struct gl_error *err);
void gl_update_free(struct gl_update *update);

/* Finds the next stage, which is empty if no entry can change, and valid until
 * the next call.  The first call follows all routes, later ones those
 * that have changed or must.  Fails only if memory runs out. */
bool gl_update_next(struct gl_update *update, struct gl_progress *progress,
                    struct gl_error *err);

/* With whole routes, all arrive and are safe beside the goal's multicast. */
enum gl_need { GL_NEEDS_WHOLE_ROUTES, GL_NEEDS_THE_GOAL };

#define GL_NO_SCHEDULE UINT64_MAX

struct gl_schedule_rules {
    enum gl_need need;
    bool may_halt; /* As few routes as it can, and only for what is needed. */
    const bool *tree; /* By channel: the goal's multicast.  May be NULL. */
};

/* For when no entry can change: searches for a schedule by other ports, as near
 * to the goal as it gets.  'n_left' receives the entries that differ from the
 * goal at its end, or GL_NO_SCHEDULE if it has found none that gives what is
 * needed.  Nothing may be frozen or unsure, and the goal must be safe beside
 * the snapshot's multicast.  Like those below, fails only if memory runs out.
 */
bool gl_update_find_schedule(struct gl_update *update,
                             const struct gl_schedule_rules *rules,
                             uint64_t *n_left, struct gl_error *err);

/* The schedule's next stage, once the last has arrived whole; empty at its end.
 */
bool gl_update_follow_schedule(struct gl_update *update, struct gl_stage *stage,
                               struct gl_error *err);

/* The last resort, on the same terms: a stage that takes the port from every
 * entry that may be in the way, after which the goal can always be reached. */
bool gl_update_clear_way(struct gl_update *update, struct gl_stage *stage,
                         struct gl_error *err);

/* The entries that a stage which may halt routes leaves without a port. */
uint64_t gl_count_halts(const struct gl_stage *stage);

/* Records a stage as arrived. */
void gl_apply_stage(struct gl_snapshot *now, const struct gl_stage *stage);

#endif
