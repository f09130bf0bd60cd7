#include "engine/notes.h"

#include <stdarg.h>
#include <string.h>

#include "base/scan.h"

void gl_notes_turn_page(struct gl_notes *notes)
{
    notes->earlier = notes->current;
    notes->current.count = 0;
}

/* Names come from the fabric; they must not forge a line or steer a terminal.
 */
static void compose(char *line, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

static void compose(char *line, const char *format, va_list arguments)
{
    (void)vsnprintf(line, GL_NOTE_SIZE, format, arguments);
    gl_defuse_text(line);
}

void gl_inform(struct gl_notes *notes, const char *format, ...)
{
    char line[GL_NOTE_SIZE];
    va_list arguments;

    va_start(arguments, format);
    compose(line, format, arguments);
    va_end(arguments);
    notes->host->log(notes->host->context, GL_INFO, line);
}

static bool is_listed(const struct gl_warnings *warnings, const char *line)
{
    for (unsigned i = 0; i < warnings->count; i++)
        if (strcmp(warnings->text[i], line) == 0)
            return true;
    return false;
}

void gl_warn(struct gl_notes *notes, const char *format, ...)
{
    struct gl_warnings *current = &notes->current;
    char line[GL_NOTE_SIZE] = "";
    va_list arguments;

    va_start(arguments, format);
    compose(line, format, arguments);
    va_end(arguments);
    if (is_listed(current, line))
        return;
    if (!is_listed(&notes->earlier, line))
        notes->host->log(notes->host->context, GL_WARNING, line);
    if (current->count < GL_MAX_WARNINGS)
        memcpy(current->text[current->count++], line, sizeof(line));
    else
        (void)snprintf(current->text[GL_MAX_WARNINGS - 1], GL_NOTE_SIZE,
                       "further warnings are in OpenSM's log");
}

void gl_warn_text(void *notes, const char *message)
{
    gl_warn(notes, "%s", message);
}
