/* Keeps the last good copy of each of the site's files, and reads them without
 * depending on an answer.  One caller at a time. */
#ifndef GL_STATE_SITE_READER_H
#define GL_STATE_SITE_READER_H

#include <limits.h>

#include "state/io_thread.h"
#include "state/site_files.h"

struct gl_site_read {
    struct gl_io_thread io;
    char path[PATH_MAX];
    bool may_be_missing;         /* Then it is empty. */
    struct gl_site_files result; /* As the first kind. */
    struct gl_error err;
};

/* Zero-initialise before use. */
struct gl_site_reader {
    const char *directory; /* Of the default files; NULL for none. */
    struct gl_site_files files;
    struct gl_error problems[GL_N_SITE_FILES]; /* GL_OK for none. */
    bool has_news; /* A text or a problem, since the last refresh. */
    struct gl_site_read reads[GL_N_SITE_FILES];
};

/* Reads all files, of which 'paths' has NULL for those that the site lacks.
 * Gives them a moment to answer; a later answer counts as news. */
void gl_site_reader_refresh(struct gl_site_reader *reader,
                            const char *const *paths);

/* Reads one file again, after a change of the caller's own. */
void gl_site_reader_reread(struct gl_site_reader *reader,
                           enum gl_site_file kind);

/* Takes what has been read meanwhile, and never waits.  If 'reads_again', it
 * also starts to read the drain and traffic files. */
void gl_site_reader_poll(struct gl_site_reader *reader, bool reads_again);

/* Returns false if a read still hangs, so that 'reader' must not be freed. */
bool gl_site_reader_release(struct gl_site_reader *reader);

#endif
