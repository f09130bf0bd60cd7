/* Lines for the log, and the warnings that apply.  Never allocates. */
#ifndef GL_ENGINE_NOTES_H
#define GL_ENGINE_NOTES_H

#include "engine/host.h"
enum { GL_MAX_WARNINGS = 32, GL_NOTE_SIZE = 640 };

struct gl_warnings {
    unsigned count;
    char text[GL_MAX_WARNINGS][GL_NOTE_SIZE];
};

struct gl_notes {
    const struct gl_host *host;
    struct gl_warnings current, earlier; /* Of this routing and the last. */
};

/* Starts the warnings of another routing. */
void gl_notes_turn_page(struct gl_notes *notes);

void gl_inform(struct gl_notes *notes, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Lists a warning, and logs it unless the last routing gave it too. */
void gl_warn(struct gl_notes *notes, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

static inline const char *gl_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

/* gl_warn() as a gl_complaint. */
void gl_warn_text(void *notes, const char *message);

#endif
