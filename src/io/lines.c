#include "io/lines.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

const char *gl_source_name(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard input" : path;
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
    line->text = gl_tidy_line(buffer);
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

const char *gl_copy_span(char copy[GL_MAX_LINE + 1], const char *start,
                         const char *end)
{
    size_t length = (size_t)(end - start);

    memcpy(copy, start, length);
    copy[length] = '\0';
    return copy;
}
