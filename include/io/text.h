/* Other people's bytes, made safe to show. */
#ifndef GL_IO_TEXT_H
#define GL_IO_TEXT_H

#include <stdio.h>

#include "base/arena.h"

/* Returns a copy of 'bytes' without blanks at either end, and with \xNN for
 * each byte that is not printable in the current locale, or that sets the
 * direction of text; NULL without memory.
 */
char *gl_printable(struct gl_arena *arena, const char *bytes);

struct gl_span {
    const char *start;
    size_t length;
};

/* The name alone of a managed switch that is called "MF0;name:model/U1", and
 * the whole of any other. */
struct gl_span gl_own_name(const char *name);

/* Writes printable text as XML content or as an attribute's value. */
void gl_write_xml_text(FILE *file, const char *text);

#endif
