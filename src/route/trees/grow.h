/* Routes the unrouted switches of one tree, outwards from the routed ones,
 * through turns that fit.  Keeps the view's loads true. */
#ifndef GL_ROUTE_GROW_H
#define GL_ROUTE_GROW_H

#include "draft.h"

struct gl_grower {
    const struct gl_draft *draft;
    struct gl_view *view;
    gl_switch_id *waiting; /* At least the unrouted switches, each once. */
    uint32_t n_waiting;
    bool *is_waiting;
    uint8_t *favourite; /* By switch: the port that it had. */
    unsigned most_hops; /* Of any path; the owner may lower it. */
};

#define GL_ANY_NUMBER UINT32_MAX

struct gl_grow_options {
    unsigned search_budget;
    uint32_t new_paths; /* How many switches may ask for new turns. */
    bool takes_first;   /* Any path that fits will do, whatever its price. */
    bool is_shortest;   /* No path may detour. */
    const struct gl_tree *guide; /* NULL, or no path may be longer than here. */
};

/* Check 'memory' for failure. */
void gl_grower_init(struct gl_grower *grower, const struct gl_draft *draft,
                    struct gl_arena *memory);

/* Turns to a tree whose turns are allowed. */
void gl_grower_open(struct gl_grower *grower, struct gl_view *view,
                    const struct gl_tree *tree);

/* Returns whether the tree is whole.  Just the unrouted are left waiting. */
bool gl_grow_tree(struct gl_grower *grower,
                  const struct gl_grow_options *growth);

/* Gives the switches of a path, listed from the root outwards, their links in
 * it, whose turns must be allowed.  Those behind a switch that moves are left
 * waiting. */
void gl_impose(struct gl_grower *grower, const struct gl_link *const *path,
               uint32_t length);

#endif
