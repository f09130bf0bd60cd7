/* Whose drains the marks in the fabric are.  A mark that this manager has made
 * ends when its line leaves the drain file, even while the manager is stopped.
 * Any other is added to the drain file.  So the manager records its own, in
 * "geolash-PORT.marked" and in the drain file's syntax.
 *
 * None of these depends on an answer from a file.  One caller at a time. */
#ifndef GL_STATE_DRAIN_RECORD_H
#define GL_STATE_DRAIN_RECORD_H

#include "state/site_reader.h"

/* Set the first two fields and zero the rest. */
struct gl_drain_record {
    const char *directory;
    uint64_t sm_port;

    struct gl_parts own;
    struct gl_arena memory;
    bool is_loaded, is_unsaved;

    struct gl_drain_job {
        struct gl_io_thread io;
        char path[PATH_MAX];
        const char *directory;
        uint64_t sm_port;
        struct gl_parts parts;
        struct gl_arena memory;
        struct gl_error err;
    } record, list;
};

/* Valid until they are kept.  A record that cannot be read is empty, so a drain
 * may outlast its line but never ends too soon. */
struct gl_parts gl_own_drains(struct gl_drain_record *record);
void gl_keep_own_drains(struct gl_drain_record *record, struct gl_parts parts);

/* Adds those that it lacks to the drain file, and has 'site' read it again. */
bool gl_list_drains(struct gl_drain_record *record, struct gl_parts parts,
                    struct gl_site_reader *site, struct gl_error *err);

/* Goes on with a write that had to wait. */
void gl_drain_record_tend(struct gl_drain_record *record);

/* Returns false if a file still hangs, so that 'record' must not be freed. */
bool gl_drain_record_release(struct gl_drain_record *record);

/* The parts that the good lines of a drain file name, in 'memory'. */
bool gl_parse_drains(const struct gl_site_text *text, struct gl_parts *parts,
                     struct gl_arena *memory, struct gl_error *err);

#endif
