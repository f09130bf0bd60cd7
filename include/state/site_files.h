/* The files in which a site describes its fabric, and the struct gl_site that
 * they add up to.  Reading and parsing are separate steps, so that a file
 * which cannot be read keeps what it last said.  One thread at a time. */
#ifndef GL_STATE_SITE_FILES_H
#define GL_STATE_SITE_FILES_H

#include "base/arena.h"
#include "base/error.h"
#include "model/fabric.h"
#include "model/site.h"
#include "state/options.h"

/* Room for each port of the largest subnet in four jobs. */
enum { GL_MAX_SITE_FILE_MIB = 4 };

/* In OpenSM's cache directory, where no option names another file.  A default
 * file that does not exist is empty. */
#define GL_DEFAULT_DRAIN_FILE "geolash.drain"
#define GL_DEFAULT_TRAFFIC_FILE "geolash.traffic"

/* A line of the traffic file names its job in a comment: this, then the ID. */
#define GL_JOB_TAG "# job "

/* Is in the comment of each line that geolash watch has put there. */
#define GL_LEARNED_TAG "learned-by-watch"

enum gl_site_file {
    GL_DRAIN_FILE,   /* "GUID" or "GUID PORT". */
    GL_TRAFFIC_FILE, /* "ring GUID...", "all GUID..." or "flows ...". */

    /* OpenSM's own, in its syntax. */
    GL_CN_GUID_FILE,
    GL_IO_GUID_FILE,
    GL_ROOT_GUID_FILE, /* A host's port stands for its switch. */
    GL_GUID_ROUTING_ORDER_FILE,
    GL_HOP_WEIGHTS_FILE, /* A weight above 1 drains the cable. */
    GL_PORT_PROF_IGNORE_FILE,
    GL_N_SITE_FILES,
};

struct gl_site_text {
    const char *path, *text; /* NULL until a read succeeds. */
    struct gl_arena memory;
};

/* Zero-initialise before use. */
struct gl_site_files {
    struct gl_site_text texts[GL_N_SITE_FILES];
};

/* Takes what 'path' now holds as that kind of file; a NULL path is no file.
 * Fails, and keeps the text it had, if 'path' is not a regular file of text
 * within the size limit.  Never waits for a writer. */
bool gl_site_files_read(struct gl_site_files *files, enum gl_site_file kind,
                        const char *path, struct gl_error *err);

void gl_site_files_release(struct gl_site_files *files);

/* Returns what the files say, wholly in 'arena', or NULL if memory runs out.
 * Each line that is left out draws a complaint, "PATH: line N: cause; remedy".
 */
const struct gl_site *gl_site_parse(const struct gl_site_files *files,
                                    gl_complaint *complain, void *context,
                                    struct gl_arena *arena,
                                    struct gl_error *err);

/* For a text whose bad lines have had their warnings already. */
gl_complaint gl_ignore_complaint;

/* Whether the list has that switch or cable, by that end. */
bool gl_lists_part(struct gl_parts parts, uint64_t guid, unsigned port);

/* Whether both list the same things in the same order.  NULL says nothing. */
bool gl_site_equal(const struct gl_site *a, const struct gl_site *b);

/* Complains of each role file that has GUIDs, but none of this fabric. */
void gl_check_roles(const struct gl_site *site, const struct gl_fabric *fabric,
                    gl_complaint *complain, void *context);

/* Whether a line of the traffic file, without its end, is a learned one. */
bool gl_is_learned_line(const char *line);

#endif
