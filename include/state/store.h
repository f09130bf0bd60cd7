/* A fabric's SL file among those of other fabrics in one directory.  A file
 * belongs to the fabric whose switches it lists, whatever its name and whoever
 * wrote it, so a copy serves a standby on any port. */
#ifndef GL_STATE_STORE_H
#define GL_STATE_STORE_H

#include "state/options.h"
#include "state/sl_file.h"

/* A name is the prefix, 16 hex digits and a suffix. */
#define GL_STORE_PREFIX "geolash-"
#define GL_STORE_SUFFIX ".sls"
#define GL_FRESH_SUFFIX ".fresh"

/* Zero-initialise, then set the first three fields. */
struct gl_store {
    const char *directory;
    gl_complaint *complain;
    void *context;
    char name[64];     /* Of the fabric's file; empty before the first load. */
    uint64_t checksum; /* Of what was last loaded or saved. */
};

/* Finds the file of 'fabric', or chooses an unused name for one.  A bad file
 * draws a complaint and is set aside.  Leaves state->history NULL if there is
 * no good one, and fails only if memory runs out. */
bool gl_store_load(struct gl_store *store, const struct gl_fabric *fabric,
                   struct gl_sl_state *state, struct gl_error *err);

/* Writes nothing if the file holds 'state' already.  'writer' tells apart the
 * processes that share the directory. */
bool gl_store_save(struct gl_store *store, const struct gl_sl_state *state,
                   uint64_t writer, struct gl_error *err);

/* Whether the operator has asked for a fresh layout, by creating a file named
 * like the fabric's with GL_FRESH_SUFFIX added.  Removes that file. */
bool gl_store_take_fresh_request(const struct gl_store *store);

/* How many of the fabric's switches 'history' knows. */
uint32_t gl_switches_in_common(const struct gl_history *history,
                               const struct gl_fabric *fabric);

#endif
