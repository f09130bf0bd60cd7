/* A migration that is being carried out, and how one is chosen. */
#ifndef GL_ENGINE_JOURNEY_H
#define GL_ENGINE_JOURNEY_H

#include "engine/migration.h"
#include "present.h"

/* A migration with the routing that it heads for. */
struct gl_leg {
    struct gl_migration *migration; /* NULL if the tables are there already. */
    struct gl_desired *waypoint;    /* Its own; NULL for the desired state. */
    const bool *tree;               /* Of the routing, by channel. */
    enum gl_proof proof;
};

struct gl_journey {
    struct gl_present present;
    struct gl_leg leg;
    size_t next_stage;
    bool has_begun_stage, opens_tree;
    bool is_last; /* Nothing more can be done from its end. */
    bool heads_for_one_vl;
};

enum gl_choice {
    GL_CHOSE_LEG,
    GL_CHOSE_PACKETS, /* Others come first, and are in the batch. */
    GL_CHOSE_NOTHING,
    GL_CHOSE_AGAIN, /* It has adopted another desired state. */
    GL_CHOICE_FAILED,
};

/* Decides what takes the tables nearer to the desired ones.  It may adopt a
 * compromise, for which the leg then heads. */
enum gl_choice gl_choose_leg(struct gl_step *step, struct gl_journey *journey,
                             struct gl_error *err);
void gl_leg_release(struct gl_leg *leg);

static inline bool gl_leg_arrives(const struct gl_leg *leg)
{
    return !leg->migration || !leg->migration->n_left;
}

#endif
