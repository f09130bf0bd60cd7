#include "io/squeue.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/scan.h"

enum { MOST_COLUMNS = 256, MOST_ID = 128, NO_COLUMN = -1 };

struct row {
    char *words[MOST_COLUMNS];
    int count;
};

struct header {
    int n_columns;         /* 0 until there is one. */
    int id, own_id, hosts; /* Both IDs are headed JOBID. */
    bool has_jobs;         /* With hosts or without. */
};

/* Bars keep empty columns, which blanks cannot. */
static void split(char *line, struct row *row)
{
    bool has_bars = strchr(line, '|');

    row->count = 0;
    for (char *word; row->count < MOST_COLUMNS &&
                     (word = strsep(&line, has_bars ? "|" : " \t"));)
        if (has_bars || *word)
            row->words[row->count++] = word + (gl_tidy_line(word) - word);
}

static int find_column(const struct row *row, const char *name,
                       const char *other)
{
    for (int i = 0; i < row->count; i++)
        if (!strcasecmp(row->words[i], name) ||
            !strcasecmp(row->words[i], other))
            return i;
    return NO_COLUMN;
}

static bool read_header(struct header *header, const struct row *row)
{
    int hosts = find_column(row, "NODELIST", "NODELIST(REASON)");

    if (hosts == NO_COLUMN)
        return false;
    *header = (struct header){.n_columns = row->count,
                              .id = find_column(row, "JOBID", "JOB_ID"),
                              .hosts = hosts};
    for (int i = 0; i < row->count; i++)
        if (i == header->id || !strcasecmp(row->words[i], "JOBID"))
            header->own_id = i;
    return true;
}

/* Where a job waits, there is a reason in brackets, its ID, or nothing. */
static bool names_hosts(const char *word)
{
    return *word && !strpbrk(word, "()") &&
           word[strspn(word, "0123456789_+-[],%:")] &&
           strcmp(word, "None assigned") != 0;
}

/* A job's name may have blanks in it, so the last column is taken from the
 * end.  Fails if that cannot be done. */
static bool pick_hosts(const struct header *header, const struct row *row,
                       const char **hosts)
{
    bool is_last = !header->n_columns || header->hosts == header->n_columns - 1;

    *hosts = "";
    if (row->count < header->n_columns) /* Only a job that waits lacks one. */
        return header->n_columns == 2 ||
               find_column(row, "PD", "PENDING") != NO_COLUMN;
    *hosts = row->words[is_last ? row->count - 1 : header->hosts];
    return is_last || row->count == header->n_columns;
}

/* NULL if the row has none. */
static const char *pick_id(const struct header *header, const struct row *row,
                           char both[MOST_ID])
{
    if (!header->n_columns)
        return row->count > 1 ? row->words[0] : NULL;
    if (header->id == NO_COLUMN)
        return NULL;

    const char *a = row->words[header->id], *b = row->words[header->own_id];
    bool is_swapped = strpbrk(b, "_+");

    if (strcmp(a, b) == 0)
        return a;
    (void)snprintf(both, MOST_ID, "%s %s", is_swapped ? b : a,
                   is_swapped ? a : b);
    return both;
}

static bool read_row(struct header *header, const struct gl_line *line,
                     char *text, gl_job_reader *read, void *context,
                     struct gl_error *err)
{
    struct row row;
    struct gl_error cause;
    const char *hosts;
    char both[MOST_ID];

    split(text, &row);
    if (!row.count || *row.words[0] == '#' || read_header(header, &row) ||
        strcmp(row.words[0], "CLUSTER:") == 0)
        return true;
    if (!pick_hosts(header, &row, &hosts))
        return GL_FAIL_LINE(
            err, line,
            "the columns do not match the header; use squeue -o "
            "'%%i %%A %%N'");

    header->has_jobs |=
        names_hosts(hosts) || isdigit((unsigned char)*row.words[0]);
    return !names_hosts(hosts) ||
           read(context, pick_id(header, &row, both), hosts, &cause) ||
           GL_FAIL_LINE(err, line, "%s", cause.message);
}

/* Not with gl_read_lines(): a scattered job's line has no limit. */
bool gl_read_jobs(FILE *file, const char *source, gl_job_reader *read,
                  void *context, struct gl_error *err)
{
    struct header header = {0};
    struct gl_line line = {.source = source};
    char *text = NULL;
    size_t room = 0;
    ssize_t length;
    bool ok = true;

    while (ok && (length = getline(&text, &room, file)) > 0) {
        line.number++;
        if (strlen(text) < (size_t)length)
            ok = GL_FAIL_LINE(err, &line,
                              "a NUL byte, so this is UTF-16, packed "
                              "or not text; save it as plain UTF-8");
        for (char *rest = text, *part; ok && (part = strsep(&rest, "\r"));)
            ok = read_row(&header, &line, part + (gl_tidy_line(part) - part),
                          read, context, err);
    }
    free(text);
    if (ok && ferror(file))
        return gl_fail_at(err, source, 0, "%s", strerror(errno));
    return ok &&
           (header.n_columns || header.has_jobs ||
            gl_fail_at(err, source, 0,
                       "neither a header nor a job, as when squeue fails; "
                       "run it without -h, so that an idle cluster still gives "
                       "a header"));
}
