/* Text files line by line, gzipped or not, with any line ending. */
#ifndef GL_IO_LINES_H
#define GL_IO_LINES_H

#include "base/scan.h"

enum {
    GL_MAX_LINE = 4096,
    /* So many bytes from the start of a line can be read, however short it is.
     */
    GL_LINE_PADDING = 32,
};

typedef bool gl_line_reader(void *context, const struct gl_line *line,
                            struct gl_error *err);

/* Calls 'read' for each line of 'path' ("-" is standard input) that is not
 * blank, until one call fails. */
bool gl_read_lines(const char *path, gl_line_reader *read, void *context,
                   struct gl_error *err);

/* What messages call 'path'. */
const char *gl_source_name(const char *path);

/* Copies the text from 'start' up to 'end', all in one line, and returns it. */
const char *gl_copy_span(char copy[GL_MAX_LINE + 1], const char *start,
                         const char *end);

#endif
