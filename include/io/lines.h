/* Text files line by line, gzipped or not, with any line ending. */
#ifndef GL_IO_LINES_H
#define GL_IO_LINES_H

#include <stdint.h>

#include "base/error.h"

enum { GL_MAX_LINE = 4096 };

struct gl_line {
    const char *source; /* The file's name, for messages. */
    unsigned number;
    const char *text; /* Not empty, and without blanks at either end. */
};

typedef bool gl_line_reader(void *context, const struct gl_line *line,
                            struct gl_error *err);

/* Calls 'read' for each line of 'path' ("-" is standard input) that is not
 * blank, until one call fails. */
bool gl_read_lines(const char *path, gl_line_reader *read, void *context,
                   struct gl_error *err);

/* What messages call 'path'. */
const char *gl_source_name(const char *path);

/* Fails with GL_BAD_INPUT and "SOURCE: line N: ...".  Line 0 is left out. */
bool gl_fail_at(struct gl_error *err, const char *source, unsigned line,
                const char *format, ...) __attribute__((format(printf, 4, 5)));
#define GL_FAIL_LINE(ERR, LINE, ...)                                           \
    gl_fail_at(ERR, (LINE)->source, (LINE)->number, __VA_ARGS__)

/* These skip blanks, and move '*text' past what they read only on success. */
bool gl_scan_word(const char **text, const char *word);
bool gl_scan_decimal(const char **text, uint64_t *value);
bool gl_scan_hex(const char **text, uint64_t *value);     /* 0x is optional. */
bool gl_scan_integer(const char **text, uint64_t *value); /* Hex after 0x. */

const char *gl_skip_blanks(const char *text);

/* Copies the text from 'start' up to 'end', all in one line, and returns it. */
const char *gl_copy_span(char copy[GL_MAX_LINE + 1], const char *start,
                         const char *end);

#endif
