/* What the mender keeps.  The graph is that of the first fabric, with every
 * link an arc of its own, and parts that are away are only flagged. */
#ifndef GL_ROUTE_MEND_STATE_H
#define GL_ROUTE_MEND_STATE_H

#include "route/graph/demand.h"
#include "route/mender.h"
#include "route/trees/loads.h"
#include "route/trees/tree.h"

/* Each is stricter than the one before. */
enum gl_link_use {
    GL_LINK_OPEN,
    GL_LINK_ENDS_ROUTES, /* It leads to a drained switch. */
    GL_LINK_DRAINED,
    GL_LINK_LOST,
};

/* A row of the tables. */
struct gl_row_state {
    struct gl_tree tree; /* But the root has the LID's own port. */
    bool is_present;
    bool is_open;      /* Some route does not arrive, or crosses a drain. */
    bool is_displaced; /* It may differ from the first tables. */
    bool was_left;     /* By a job, in this event. */
    uint32_t first_flow, n_flows; /* Those of jobs. */
};

/* Scratch space for one switch and one row. */
struct gl_spot {
    uint32_t visit; /* The mender's, or length and flags are stale. */
    uint16_t length;
    uint8_t flags;
    uint8_t depth; /* These two are set by gl_weigh_branch(). */
    float flow;
    float toll; /* The least that a job's flow could pay from here on. */
};

struct gl_mender {
    struct gl_graph graph;
    struct gl_hops *hops; /* Of the first fabric, so lower bounds. */
    struct gl_shape *shape;
    gl_channel_id *channel_of_link;

    const struct gl_routing *first;
    uint8_t *ports;
    struct gl_row_state *rows;
    uint8_t *use, *first_use; /* By link: an enum gl_link_use. */
    bool *is_stray; /* By link: left out at first, though not drained. */
    bool *has_switch;
    bool is_as_at_first; /* No part is away or newly drained. */

    /* By channel: multicast's links.  Then by switch, its first depth there. */
    bool *multicast, *pruned_multicast;
    uint16_t *first_depth;

    const struct gl_dependencies *in_use;
    struct gl_route_cdg *cdg;
    bool *has_tried_turn; /* By link: one into it, in this round. */
    int64_t *ranks;
    uint32_t ranked_at; /* The count of searches; GL_NONE at first. */

    /* A flow counts on each link that it crosses, even if it does not arrive.
     */
    struct gl_loads loads;
    float *senders[2]; /* By switch: all, and compute ports only. */
    double first_peak, first_mean, first_bound, last_peak, bound, goal;

    /* The jobs' flows, and for each a digest of the path that it had after the
     * last event, or 0. */
    struct gl_flow *flows;
    uint64_t *flow_paths;
    uint32_t n_flows;
    struct gl_arena job_memory;

    /* Of the event at hand. */
    bool has_gained, has_lost, is_tree_split, has_new_tree, has_drains;
    unsigned n_rounds;
    unsigned search_budget; /* Of each cycle check. */
    int64_t effort;
    struct gl_reroute *log;
    size_t n_logged, log_size;

    uint32_t visit;
    struct gl_spot *spots;
    gl_switch_id *branch, *list;
    const struct gl_link **links; /* By switch. */
    uint64_t *keys; /* Room for a heap of all links and switches. */
    struct gl_arena memory;
};

static inline uint32_t gl_row_number(const struct gl_mender *mender,
                                     const struct gl_row_state *row)
{
    return (uint32_t)(row - mender->rows);
}

static inline bool gl_may_cross(const struct gl_mender *mender,
                                const struct gl_tree *tree,
                                const struct gl_link *link)
{
    unsigned use = mender->use[link->id];

    return use == GL_LINK_OPEN ||
           (use == GL_LINK_ENDS_ROUTES && link->to == tree->root);
}

#define GL_FOR_EACH_ROW(ROW, MENDER)                                           \
    for (struct gl_row_state *ROW = (MENDER)->rows,                            \
                             *ROW##_end =                                      \
                                 (ROW) + (MENDER)->graph.fabric->n_rows;       \
         (ROW) < ROW##_end; (ROW)++)

#endif
