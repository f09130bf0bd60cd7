/* All the files of one subnet manager, kept so that none can stop it.
 *
 * Each operation runs on a thread of its own.  A caller gives it a bounded
 * grace, counted from its start, and then goes on with what it last knew.  So a
 * file system that hangs costs that grace once.  Of several writes to one file,
 * the latest wins.  Any thread may call these. */
#ifndef GL_STATE_FILES_H
#define GL_STATE_FILES_H

#include "state/events.h"
#include "state/site_files.h"
#include "state/status.h"
#include "state/store.h"

struct gl_files;

/* Keeps 'directory', OpenSM's cache.  NULL if memory runs out. */
struct gl_files *gl_files_create(const char *directory);

/* Lets the last writes end.  What still hangs then keeps its memory. */
void gl_files_free(struct gl_files *files);

/* The manager's port GUID names its files.  Set it before any write. */
void gl_files_set_port(struct gl_files *files, uint64_t sm_port);

/* As gl_site_reader_refresh(). */
void gl_files_read_site(struct gl_files *files, const char *const *paths);

/* These three are as their namesakes in drain_record.h. */
struct gl_parts gl_files_own_drains(struct gl_files *files);
void gl_files_keep_own_drains(struct gl_files *files, struct gl_parts parts);
bool gl_files_list_drains(struct gl_files *files, struct gl_parts parts,
                          struct gl_error *err);

/* As gl_site_parse(), on the last good copies; complains of the others.  Sets
 * 'listed' to the parts in the drain file. */
const struct gl_site *gl_files_site(struct gl_files *files,
                                    struct gl_parts *listed,
                                    gl_complaint *complain, void *context,
                                    struct gl_arena *memory,
                                    struct gl_error *err);

/* As gl_store_load().  Sets 'is_own' if the file is as this manager left it. */
bool gl_files_load_sls(struct gl_files *files, const struct gl_fabric *fabric,
                       struct gl_sl_state *state, bool *is_own,
                       gl_complaint *complain, void *context,
                       struct gl_error *err);
void gl_files_save_sls(struct gl_files *files, const struct gl_sl_state *state);

/* Writes the SL file's path, which is known after a load. */
void gl_files_name_sl_file(struct gl_files *files, char *path, size_t size);

/* As gl_store_take_fresh_request().  A slow answer comes with a later call. */
bool gl_files_take_fresh_request(struct gl_files *files);

/* Brings the roster and its file up to date with 'present', which it frees.
 * Returns the roster, valid until the next call, or NULL if the file does not
 * answer.  Sets 'err' if anything failed, and to GL_OK otherwise. */
const struct gl_roster *gl_files_update_roster(struct gl_files *files,
                                               struct gl_member *present,
                                               size_t count, bool forgets,
                                               struct gl_error *err);

/* Only after that call has returned a roster, and valid as long. */
const struct gl_events *gl_files_events(const struct gl_files *files);

/* Takes 'status', which is NULL after a lack of memory. */
void gl_files_write_status(struct gl_files *files, json_t *status);

enum gl_written_file { GL_SL_FILE, GL_STATUS_FILE };

/* Fails unless the last write has succeeded.  Waits for it briefly, and only
 * while '*hurries' is 0. */
bool gl_files_await(struct gl_files *files, enum gl_written_file file,
                    const volatile int *hurries, struct gl_error *err);

/* To be called several times a second; never waits.  Goes on with the writes,
 * and polls the site's files as gl_site_reader_poll() does.  The status gets
 * its heartbeat only if 'is_alive'.  Returns whether the site has news, or the
 * roster's file has been removed. */
bool gl_files_tend(struct gl_files *files, bool polls, bool is_alive);

#endif
