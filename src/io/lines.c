#include "io/lines.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum { BLOCK_SIZE = 1 << 17 };

/* The bytes that have been read, and not yet handed out as lines. */
struct block {
    gzFile file;
    char *room, *at, *end;
    bool is_last;
    bool is_plain; /* It has only LFs, and nothing to tidy but blanks. */
    bool follows_cr;
};

const char *gl_source_name(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

static bool is_plain(const char *text, size_t length)
{
    typedef signed char bytes __attribute__((vector_size(16)));
    bytes odd = {0};
    uint64_t halves[2];

    for (size_t i = 0; i < length; i += sizeof(bytes)) {
        bytes some;

        memcpy(&some, text + i, sizeof(some));
        odd |= (some < ' ') & (some != '\n');
    }
    memcpy(halves, &odd, sizeof(halves));
    return !(halves[0] | halves[1]);
}

/* Afterwards the block holds a line of the longest kind, or the file's end. */
static void refill(struct block *block)
{
    size_t kept = (size_t)(block->end - block->at);

    memmove(block->room, block->at, kept);

    int got = gzread(block->file, block->room + kept, BLOCK_SIZE);

    block->is_last = got < BLOCK_SIZE;
    block->at = block->room;
    block->end = block->room + kept + (got > 0 ? got : 0);
    memset(block->end, '\n', GL_LINE_PADDING);
    block->is_plain = is_plain(block->at, (size_t)(block->end - block->at));
}

/* A terminal's log may have several CRs before each LF. */
static void start_line(struct block *block)
{
    for (;;) {
        if (block->end - block->at <= GL_MAX_LINE + 1 && !block->is_last)
            refill(block);
        if (!block->follows_cr || block->at == block->end)
            return;
        block->follows_cr = *block->at == '\r';
        block->at += *block->at == '\r' || *block->at == '\n';
    }
}

static const char *trim(char *start, char *end)
{
    while (end > start && end[-1] == ' ')
        *--end = '\0';
    while (*start == ' ')
        start++;
    return start;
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

static bool next_line(struct block *block, struct gl_line *line, bool *more,
                      struct gl_error *err)
{
    start_line(block);

    char *start = block->at;
    char *end = block->is_plain ? rawmemchr(start, '\n')
                                : start + strcspn(start, "\r\n");

    line->number++;
    if (end - start > GL_MAX_LINE)
        return GL_FAIL_LINE(err, line,
                            "the line is longer than the limit of %d bytes",
                            GL_MAX_LINE);
    if (!*end)
        return GL_FAIL_LINE(err, line,
                            "a NUL byte, so this is UTF-16 or not text; save "
                            "it as UTF-8, plain or gzipped");
    block->follows_cr = *end == '\r';
    block->at = end + 1;
    *end = '\0';
    line->text = block->is_plain ? trim(start, end) : gl_tidy_line(start);
    *more = end < block->end;
    return *more || check_end(block->file, line, err);
}

bool gl_read_lines(const char *path, gl_line_reader *read, void *context,
                   struct gl_error *err)
{
    gzFile file = strcmp(path, "-") == 0 ? gzdopen(dup(STDIN_FILENO), "rb")
                                         : gzopen(path, "rb");
    struct gl_line line = {.source = gl_source_name(path), .text = ""};

    if (!file)
        return gl_fail_at(err, line.source, 0, "%s", strerror(errno));

    char *room = malloc(GL_MAX_LINE + 1 + BLOCK_SIZE + GL_LINE_PADDING);
    struct block block = {.file = file, .room = room, .at = room, .end = room};
    bool ok = room || gl_fail_memory(err, line.source), more = room;

    while (ok && more)
        ok = next_line(&block, &line, &more, err) &&
             (!*line.text || read(context, &line, err));
    free(room);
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
