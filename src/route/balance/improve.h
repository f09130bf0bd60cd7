/* Local search on one LID's tree: a switch moves, with all that flows through
 * it, to the link that lowers the total price. */
#ifndef GL_ROUTE_IMPROVE_H
#define GL_ROUTE_IMPROVE_H

#include "cover.h"
#include "nearer.h"

struct gl_moving {
    unsigned search_budget;
    float least_gain;  /* For each flow that moves. */
    bool spares_idle;  /* Entries that no flow takes stay as they are. */
    bool spares_base;  /* So does the first LID of a port with several. */
    bool may_lengthen; /* By the least detour. */
    bool may_relayer;  /* For the bases: pairs may change layers. */

    /* What a link costs more when the LIDs just before have used it, which
     * shift traffic would use at the same time. */
    float shift_price;

    /* How much more than its due a path gains by joining the tree's others. */
    float pull;
};

struct gl_improver {
    const struct gl_draft *draft;
    const struct gl_moving *moving;
    struct gl_view *view;
    struct gl_cover cover;
    struct gl_nearer nearer;

    /* By link: the flows of earlier trees, each weighing more than the last. */
    float *recent, recent_weight, recent_total, per_recent;

    const struct gl_link *busy; /* The link to relieve, or NULL. */
    float bounty;               /* For leaving it. */
    unsigned slack;             /* The hops that a path may gain. */
    float ceiling;              /* No move takes a link to this usage. */
    double gain;                /* Adds up over all moves. */
    char gap[64];
};

/* Check 'memory' for failure. */
void gl_improver_init(struct gl_improver *improver,
                      const struct gl_draft *draft,
                      const struct gl_moving *moving, struct gl_arena *memory);

void gl_improve_tree(struct gl_improver *improver, struct gl_view *view,
                     const struct gl_tree *tree);

/* Moves switches whose paths cross 'busy', until its usage is down to 'goal'.
 * Returns the steps that it took. */
uint32_t gl_improve_branch(struct gl_improver *improver, struct gl_view *view,
                           const struct gl_tree *tree,
                           const struct gl_link *busy, float goal);

/* Moves just one switch, with its branch, if that pays. */
void gl_improve_top(struct gl_improver *improver, struct gl_view *view,
                    const struct gl_tree *tree, gl_switch_id sw);

#endif
