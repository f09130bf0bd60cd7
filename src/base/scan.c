#include "base/scan.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"

static const char byte_order_mark[] = "\xef\xbb\xbf";
static const char hex_digits[] = "0123456789abcdefABCDEF";

bool gl_fail_at(struct gl_error *err, const char *source, unsigned line,
                const char *format, ...)
{
    char cause[sizeof(err->message)];
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof(cause), format, arguments);
    va_end(arguments);
    if (!line)
        return gl_fail(err, GL_BAD_INPUT, "%s: %s", source, cause);
    return gl_fail(err, GL_BAD_INPUT, "%s: line %u: %s", source, line, cause);
}

/* Text copied from a terminal or a web page has colour codes and no-break
 * spaces in it.  Returns the new length. */
static size_t drop_decoration(char *text)
{
    char *out = text + strcspn(text, "\033\xc2");

    for (const char *at = out; *at;) {
        const char *code = at[0] == '\033' && at[1] == '['
                               ? at + 2 + strspn(at + 2, "0123456789;")
                               : "";

        if (*code == 'm' || *code == 'K') {
            at = code + 1;
        } else if (strncmp(at, "\xc2\xa0", 2) == 0) {
            *out++ = ' ';
            at += 2;
        } else {
            *out++ = *at++;
        }
    }
    return (size_t)(out - text);
}

const char *gl_tidy_line(char *text)
{
    size_t length = drop_decoration(text);
    const char *start = text;

    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    text[length] = '\0';
    (void)gl_scan_word(&start, byte_order_mark);
    return gl_skip_blanks(start);
}

const char *gl_skip_blanks(const char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    return text;
}

bool gl_scan_word(const char **text, const char *word)
{
    const char *at = gl_skip_blanks(*text);
    size_t length = strlen(word);

    if (strncmp(at, word, length) != 0)
        return false;
    *text = at + length;
    return true;
}

static bool scan_number(const char **text, int base, uint64_t *value)
{
    const char *at = gl_skip_blanks(*text);
    char *end;

    if (!isxdigit((unsigned char)*at))
        return false;
    errno = 0;
    *value = strtoull(at, &end, base);
    if (errno || end == at)
        return false;
    *text = end;
    return true;
}

bool gl_scan_decimal(const char **text, uint64_t *value)
{
    return scan_number(text, 10, value);
}

bool gl_scan_hex(const char **text, uint64_t *value)
{
    return scan_number(text, 16, value);
}

bool gl_scan_integer(const char **text, uint64_t *value)
{
    bool is_hex = strncasecmp(gl_skip_blanks(*text), "0x", 2) == 0;

    return scan_number(text, is_hex ? 16 : 10, value);
}

/* Four groups of four digits, as ibv_devinfo and sysfs have it. */
static bool scan_grouped_guid(const char **text, uint64_t *guid)
{
    const char *at = gl_skip_blanks(*text);

    *guid = 0;
    for (unsigned group = 0; group < 4; group++, at += 5) {
        if (strspn(at, hex_digits) != 4 || (at[4] == ':') != (group < 3))
            return false;
        *guid = *guid << 16 | strtoull(at, NULL, 16);
    }
    *text = at - 1;
    return true;
}

bool gl_scan_guid(const char **text, uint64_t *guid)
{
    return scan_grouped_guid(text, guid) || gl_scan_hex(text, guid);
}

bool gl_scan_evident_guid(const char **text, uint64_t *guid)
{
    const char *at = gl_skip_blanks(*text);

    if (strncasecmp(at, "0x", 2) == 0 || strspn(at, hex_digits) == 16)
        return gl_scan_hex(text, guid);
    return scan_grouped_guid(text, guid);
}

/* The length of the control character at 'text', in UTF-8, or 0. */
static size_t control_length(const char *text)
{
    static const struct {
        const char *start;
        unsigned char first, last; /* Of the byte after. */
    } controls[] = {
        {"", 0x01, 0x1f},         {"", 0x7f, 0x7f},
        {"\xc2", 0x80, 0x9f},     /* C1. */
        {"\xd8", 0x9c, 0x9c},     /* The Arabic letter mark. */
        {"\xe2\x80", 0x8e, 0x8f}, /* The other marks of direction. */
        {"\xe2\x80", 0xa8, 0xae}, /* Line breaks, embeddings and overrides. */
        {"\xe2\x81", 0xa6, 0xa9}, /* Isolates. */
    };

    for (size_t i = 0; i < GL_COUNT(controls); i++) {
        size_t length = strlen(controls[i].start);

        if (strncmp(text, controls[i].start, length) == 0 &&
            (unsigned char)text[length] >= controls[i].first &&
            (unsigned char)text[length] <= controls[i].last)
            return length + 1;
    }
    return 0;
}

void gl_defuse_text(char *text)
{
    char *out = text;

    while (*text) {
        size_t length = control_length(text);

        *out++ = (char)(length ? '?' : *text);
        text += GL_MAX(length, 1);
    }
    *out = '\0';
}
