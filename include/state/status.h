/* The status file, which the plugin replaces whenever its verdict may change.
 *
 * Each subnet manager has its own, in OpenSM's cache directory.  It is one JSON
 * object, whose keys geolash(8) lists.  The writer holds a lock on it for as
 * long as it lives, and dates it anew for as long as it makes progress, so a
 * reader can tell whether the file is of the present. */
#ifndef GL_STATE_STATUS_H
#define GL_STATE_STATUS_H

#include <jansson.h>
#include <stdint.h>

#include "base/error.h"
#include "state/verdict.h"

/* The name is the prefix, the SM's port GUID in 16 hex digits, the suffix. */
#define GL_STATUS_PREFIX "geolash-status-"
#define GL_STATUS_SUFFIX ".json"
enum { GL_STATUS_VERSION = 1 };

/* Seconds between two datings, and without one until the writer is stalled. */
enum { GL_HEARTBEAT = 2, GL_STALL = 20 };

/* Written to dump_files_dir whenever OpenSM dumps its tables, in ibdmchk's psl
 * format: "0x<source node GUID> <DLID> <SL>" for every source, switches
 * included, and every LID.  An adapter with two ports has two runs of lines,
 * in port order. */
#define GL_PATH_SL_DUMP "opensm-path-sl.dump"

/* Zero-initialise before use. */
struct gl_status_lock {
    int fd;
    bool is_held;
};

/* Adds "version", "time", "heartbeat" and "sm_port" to 'status', replaces the
 * file in 'directory' atomically, and moves 'lock' to it.  A NULL 'status'
 * stands for a lack of memory.  After a failure no file is locked. */
bool gl_status_write(const char *directory, uint64_t sm_port, json_t *status,
                     struct gl_status_lock *lock, struct gl_error *err);
void gl_status_unlock(struct gl_status_lock *lock);

/* Dates the locked file anew.  False if it has to be written again. */
bool gl_status_beat(const struct gl_status_lock *lock);

enum gl_writer { GL_WRITER_STOPPED, GL_WRITER_STALLED, GL_WRITER_RUNS };

/* Returns the file's object for json_decref(), or NULL. */
json_t *gl_status_read(const char *path, enum gl_writer *writer,
                       struct gl_error *err);

/* Both are NULL only if memory runs out.  Bytes that are not UTF-8 become '?'.
 */
json_t *gl_json_text(const char *bytes);
json_t *gl_json_guid(uint64_t guid);

#endif
