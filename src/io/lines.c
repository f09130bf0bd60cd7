#include "io/lines.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

static const char byte_order_mark[] = "\xef\xbb\xbf";

const char *gl_source_name(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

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

/* A terminal's log may have several CRs before each LF. */
static void finish_line_end(gzFile file, int byte)
{
    while (byte == '\r')
        byte = gzgetc(file);
    if (byte >= 0 && byte != '\n')
        (void)gzungetc(byte, file);
}

static bool check_end(gzFile file, const struct gl_line *line,
                      struct gl_error *err)
{
    int status;

    (void)gzerror(file, &status);
    if (status == Z_ERRNO)
        return gl_fail_at(err, line->source, 0, "%s", strerror(errno));
    return status == Z_OK ||
           GL_FAIL_LINE(err, line, "the gzip data is %s; copy the file again",
                        status == Z_BUF_ERROR ? "truncated" : "damaged");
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

static bool next_line(gzFile file, char *buffer, struct gl_line *line,
                      bool *more, struct gl_error *err)
{
    size_t length = 0;
    int byte;

    line->number++;
    while ((byte = gzgetc(file)) > 0 && byte != '\n' && byte != '\r') {
        if (length == GL_MAX_LINE)
            return GL_FAIL_LINE(err, line,
                                "the line is longer than the limit of %d bytes",
                                GL_MAX_LINE);
        buffer[length++] = (char)byte;
    }
    if (byte == 0)
        return GL_FAIL_LINE(err, line,
                            "a NUL byte, so this is UTF-16 or not text; save "
                            "it as UTF-8, plain or gzipped");
    finish_line_end(file, byte);
    buffer[length] = '\0';
    length = drop_decoration(buffer);
    while (length && isspace((unsigned char)buffer[length - 1]))
        length--;
    buffer[length] = '\0';
    line->text = buffer;
    (void)gl_scan_word(&line->text, byte_order_mark);
    line->text = gl_skip_blanks(line->text);
    *more = byte > 0;
    return *more || check_end(file, line, err);
}

bool gl_read_lines(const char *path, gl_line_reader *read, void *context,
                   struct gl_error *err)
{
    gzFile file = strcmp(path, "-") == 0 ? gzdopen(dup(STDIN_FILENO), "rb")
                                         : gzopen(path, "rb");
    struct gl_line line = {.source = gl_source_name(path), .text = ""};
    char buffer[GL_MAX_LINE + 1] = "";
    bool ok = true, more = true;

    if (!file)
        return gl_fail_at(err, line.source, 0, "%s", strerror(errno));
    while (ok && more)
        ok = next_line(file, buffer, &line, &more, err) &&
             (!*line.text || read(context, &line, err));
    (void)gzclose(file);
    return ok;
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

const char *gl_copy_span(char copy[GL_MAX_LINE + 1], const char *start,
                         const char *end)
{
    size_t length = (size_t)(end - start);

    memcpy(copy, start, length);
    copy[length] = '\0';
    return copy;
}
