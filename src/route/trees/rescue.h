/* Finds a whole path for one switch, by moving a few others onto it.  That
 * helps a switch that no neighbour's route will take, and a job's flow. */
#ifndef GL_ROUTE_RESCUE_H
#define GL_ROUTE_RESCUE_H

#include "base/util.h"
#include "evict.h"
#include "grow.h"

struct gl_rescuer {
    struct gl_grower grower;

    /* By switch, for the caller to clear: it is on a rescued path, and stays.
     */
    bool *is_pinned;
    int64_t effort; /* Counts down; the caller sets it. */

    uint32_t search, n_steps;
    struct gl_rescue_step *steps;
    struct gl_visit *visits; /* By link. */
    uint64_t *keys;
    const struct gl_link **path;
};

/* What links cost a job's flow, besides their hop.  Arrays are by link. */
struct gl_tolls {
    const float *usage; /* By other flows; 1 is full. */
    const float *weight, *grudge;
    float rate;
};

/* What the square of the link's excess grows by, for each unit of the flow. */
static inline float gl_toll(const struct gl_tolls *tolls,
                            const struct gl_link *link)
{
    float change = tolls->rate * link->slowness;
    float before = GL_MAX(tolls->usage[link->id] - 1, 0);
    float after = GL_MAX(tolls->usage[link->id] + change - 1, 0);

    return tolls->weight[link->id] *
           ((after * after - before * before) / tolls->rate +
            tolls->grudge[link->id]);
}

struct gl_rescue {
    unsigned search_budget;
    bool is_deep;                 /* A long search finds a long path. */
    const struct gl_tolls *tolls; /* May be NULL. */
    const bool *is_barred;        /* By link, or NULL. */

    /* NULL, or it forces turns that do not fit.  Trim the tree afterwards. */
    struct gl_evictor *evictor;
};

/* Check 'memory' for failure. */
void gl_rescuer_init(struct gl_rescuer *rescuer, const struct gl_draft *draft,
                     struct gl_arena *memory);

/* Gives 'sw' the cheapest path that it finds in the grower's tree, and pins it.
 * Grow the tree afterwards. */
bool gl_rescue(struct gl_rescuer *rescuer, const struct gl_rescue *rescue,
               gl_switch_id sw);

/* Gives 'sw' its path in 'safe', a tree to the same root whose turns are
 * allowed.  No such path cuts another, so growing and following end. */
void gl_follow(struct gl_rescuer *rescuer, const struct gl_tree *safe,
               gl_switch_id sw);

#endif
