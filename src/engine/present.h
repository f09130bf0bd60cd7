/* The installed state in the terms of the router, planner and verifier. */
#ifndef GL_ENGINE_PRESENT_H
#define GL_ENGINE_PRESENT_H

#include "model/transit.h"
#include "phases.h"

enum gl_links {
    GL_LINKS_TO_ROUTE,    /* Those that are active, or may become so. */
    GL_LINKS_THAT_CARRY,  /* Whatever routes should make of them. */
    GL_LINKS_ONCE_ACTIVE, /* The same, with the new ones. */
};

/* For gl_fabric_free(); NULL if memory runs out. */
struct gl_fabric *gl_installed_fabric(const struct gl_installed *installed,
                                      enum gl_links links,
                                      struct gl_error *err);
bool gl_has_link(const struct gl_installed_node *node, unsigned number,
                 enum gl_links links);

bool gl_takes_no_block(const struct gl_installed *installed,
                       const struct gl_installed_node *node);

/* Each covers less traffic than the one before. */
enum gl_proof {
    GL_PROOF_ONE_VL,
    GL_PROOF_ANY_SL,
    GL_PROOF_SAS_SLS,
    GL_PROOF_NONE,
};

/* Valid while the nodes and the desired fabric stay. */
struct gl_present {
    struct gl_engine *engine;
    enum gl_links links;
    struct gl_fabric *fabric;
    bool borrows_fabric;
    struct gl_snapshot now;
    struct gl_installed_node **nodes; /* By switch. */
    bool *frozen;                     /* By switch: it takes no LFT block. */
    bool
        *stray; /* By channel: groups use it, and its switch won't stop them. */
    bool is_hampered;     /* Anything is frozen or stray. */
    bool is_like_desired; /* It has the same switches and rows. */
    uint16_t *lid_of_row;
    uint32_t *row_of_lid; /* GL_NONE for no row. */
    size_t n_lids;
    gl_sl2vl *sl2vl; /* Once a proof has needed them. */
    struct gl_arena memory;
};

/* Call gl_present_close() whatever the result.  All of these fail only if
 * memory runs out. */
bool gl_present_open(struct gl_present *present, struct gl_engine *engine,
                     enum gl_links links, struct gl_error *err);
void gl_present_close(struct gl_present *present);

/* The ports of a routing of the desired fabric, for the present one; NULL after
 * a failure.  Switches that it lacks keep what they hold. */
const uint8_t *gl_present_goal(struct gl_present *present,
                               const struct gl_routing *routing,
                               struct gl_error *err);

/* The same for the links of its multicast tree, and those that are stray. */
bool *gl_present_tree(struct gl_present *present,
                      const struct gl_routing *routing, struct gl_error *err);

bool gl_present_is_at(const struct gl_present *present, const uint8_t *goal);

/* Sets the snapshot's traffic.  Clears 'is_known' if that takes the table of a
 * turn which is not confirmed. */
bool gl_present_assume(struct gl_present *present, enum gl_proof proof,
                       bool *is_known, struct gl_error *err);

/* Sets 'is_safe' if the verifier passes 'stage', which may be NULL, for that
 * traffic. */
bool gl_present_proves(struct gl_present *present, enum gl_proof proof,
                       const struct gl_stage *stage, bool *is_safe,
                       struct gl_error *err);

/* The same for GL_PROOF_ONE_VL and no stage, from the cache if it can. */
bool gl_is_safe_on_one_vl(struct gl_present *present, bool *is_safe,
                          struct gl_error *err);

/* The most that a routing promises. */
static inline enum gl_proof gl_proof_of(const struct gl_routing *routing)
{
    return routing->safe_on_any_sl ? GL_PROOF_ANY_SL : GL_PROOF_SAS_SLS;
}

/* Lists the blocks in which 'entries' differ from what is installed; if
 * 'only_mending', just those with an entry that mends a route. */
bool gl_list_entries(struct gl_step *step, const struct gl_present *present,
                     const struct gl_stage *stage, bool only_mending,
                     struct gl_error *err);

/* Reads the live turns that a proof needs, or blocks if they cannot be read. */
bool gl_require_turns(struct gl_step *step);

#endif
