/* Changes to the line files that the plugin reads while it runs. */
#ifndef CLI_EDIT_H
#define CLI_EDIT_H

#include <stddef.h>

#include "base/error.h"

struct edit {
    /* Sees each line without its end.  NULL keeps all. */
    bool (*drops)(void *context, const char *line);
    void *context;
    const char *addition; /* Whole lines, for the end. */
};

/* Returns the edited text for free(), or NULL without memory.  'old' may be
 * NULL. */
char *edit_text(const char *old, const struct edit *edit);

/* Edits the file as it is now, or creates it.  Other editors wait their turn,
 * and a reader finds the old file or the new one, whole. */
bool edit_file(const char *path, const struct edit *edit, struct gl_error *err);

#endif
