/* The one stage loop.  A migration is worked out on paper, from a snapshot of
 * what the switches hold, and the verifier passes each stage on the way.  So
 * its caller knows where it ends before a packet is sent. */
#ifndef GL_ENGINE_MIGRATION_H
#define GL_ENGINE_MIGRATION_H

#include "update/stage.h"

struct gl_migration {
    struct gl_stage *stages;
    size_t n_stages;

    /* From this stage on, multicast must keep to the links of the goal's tree.
     * SIZE_MAX if no stage needs that. */
    size_t pruned_from;

    struct gl_snapshot end; /* After the last stage. */
    uint64_t n_left;        /* Entries that end off the goal. */
    uint64_t n_halted;      /* Those that have no port for a while. */
    bool has_loop;          /* The start has a credit loop, so it is stuck. */
    bool mends;             /* Routes were broken at the start. */
    bool is_whole;          /* At the end all arrive, beside the goal's tree. */
};

/* Takes every stage that it can without a search.  'tree' is by channel, and
 * like the snapshot's 'multicast' must not be NULL.  Returns a migration for
 * gl_migration_free(), which keeps what its arguments point to, or NULL.
 *
 * All of these fail if memory runs out or the verifier rejects a stage. */
struct gl_migration *gl_migration_create(const struct gl_snapshot *from,
                                         const struct gl_stage_rules *rules,
                                         const bool *tree,
                                         struct gl_error *err);

/* One that arrives by stages which have been verified already, and then 'last'.
 * It keeps their entries, and has no 'end'. */
struct gl_migration *gl_migration_of(const struct gl_stage *stages,
                                     size_t n_stages,
                                     const struct gl_stage *last,
                                     struct gl_error *err);
void gl_migration_free(struct gl_migration *migration);

/* For one that is stuck, with nothing frozen or unsure: goes on by other ports,
 * if it finds a way to what is needed.  See gl_update_find_schedule(). */
bool gl_migration_search(struct gl_migration *migration, enum gl_need need,
                         bool may_halt, struct gl_error *err);

/* On the same terms: halts all that may be in the way, and so arrives. */
bool gl_migration_force(struct gl_migration *migration, struct gl_error *err);

/* Sets 'is_safe' if the verifier passes the stage, or with an empty one the
 * snapshot.  Fails only if memory runs out. */
bool gl_is_safe_stage(const struct gl_snapshot *now,
                      const struct gl_stage *stage, unsigned threads,
                      bool *is_safe, struct gl_error *err);

#endif
