/* Changes to the line files that the plugin reads while it runs. */
#ifndef GL_STATE_SITE_EDIT_H
#define GL_STATE_SITE_EDIT_H

#include <stddef.h>

#include "base/error.h"

struct gl_edit {
    /* Sees each line without its end.  NULL keeps all. */
    bool (*drops)(void *context, const char *line);
    void *context;
    const char *addition; /* Whole lines, for the end. */
};

/* Returns the edited text for free(), or NULL without memory.  'old' may be
 * NULL. */
char *gl_edit_text(const char *old, const struct gl_edit *edit);

/* Edits the file as it is now, or creates it.  Other editors wait their turn,
 * and a reader finds the old file or the new one, whole. */
bool gl_edit_file(const char *path, const struct gl_edit *edit,
                  struct gl_error *err);

/* Adds whole lines under the same lock, but fails at once while another editor
 * holds it, so that the subnet manager can try again later. */
bool gl_append_to_file(const char *path, const char *lines,
                       struct gl_error *err);

#endif
