#include "io/text.h"

#include <ctype.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

#include "io/lines.h"

enum { ESCAPE_LENGTH = sizeof("\\x00") - 1 };

/* These count as printable, yet reorder the text around them. */
static bool sets_direction(wchar_t wide)
{
    return wide == 0x061c || wide == 0x200e || wide == 0x200f ||
           (wide >= 0x202a && wide <= 0x202e) ||
           (wide >= 0x2066 && wide <= 0x2069);
}

char *gl_printable(struct gl_arena *arena, const char *bytes)
{
    const char *at = gl_skip_blanks(bytes), *end = at + strlen(at);
    char *text = GL_NEW(arena, (size_t)(end - at) * ESCAPE_LENGTH + 1, char);

    while (end > at && isspace((unsigned char)end[-1]))
        end--;
    for (char *out = text; out && at < end;) {
        mbstate_t state = {0};
        wchar_t wide;
        size_t left = (size_t)(end - at);
        size_t length = mbrtowc(&wide, at, left, &state);

        if (length <= left && iswprint((wint_t)wide) && !sets_direction(wide)) {
            out = mempcpy(out, at, length);
            at += length;
        } else {
            out += sprintf(out, "\\x%02x", (unsigned char)*at++);
        }
    }
    return text;
}

void gl_write_xml_text(FILE *file, const char *text)
{
    for (; *text; text++) {
        if (strchr("<>&\"'", *text))
            (void)fprintf(file, "&#%d;", *text);
        else
            (void)fputc(*text, file);
    }
}

struct gl_span gl_own_name(const char *name)
{
    const char *colon = strrchr(name, ':');

    if (strncmp(name, "MF0;", 4) == 0 && colon && colon > name + 4)
        return (struct gl_span){name + 4, (size_t)(colon - name) - 4};
    return (struct gl_span){name, strlen(name)};
}
