#include "state/site_reader.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"

/* Seconds.  Without any copy yet, a drained part would get traffic. */
#define GRACE 0.25
#define FIRST_GRACE 5.0
#define COUNTS_AS_HUNG 5.0

static void *read_file(void *job)
{
    struct gl_site_read *read = job;

    read->err = (struct gl_error){0};
    if (read->may_be_missing && access(read->path, F_OK) != 0 &&
        errno == ENOENT)
        read->result.texts[0] =
            (struct gl_site_text){.path = read->path, .text = ""};
    else
        gl_site_files_read(&read->result, 0, read->path, &read->err);
    return NULL;
}

static void note_problem(struct gl_site_reader *reader, enum gl_site_file kind,
                         const struct gl_error *problem)
{
    reader->has_news |=
        strcmp(reader->problems[kind].message, problem->message) != 0;
    reader->problems[kind] = *problem;
}

static void note_hang(struct gl_site_reader *reader, enum gl_site_file kind)
{
    struct gl_error hang;

    gl_fail(&hang, GL_SYSTEM, "%s does not answer; check its file system",
            reader->reads[kind].path);
    note_problem(reader, kind, &hang);
}

static void start(struct gl_site_reader *reader, enum gl_site_file kind)
{
    struct gl_site_read *read = &reader->reads[kind];
    struct gl_error err;

    if (*read->path && !read->io.is_out &&
        !gl_io_start(&read->io, read_file, read, &err))
        note_problem(reader, kind, &err);
}

static void collect(struct gl_site_reader *reader, enum gl_site_file kind,
                    double grace)
{
    struct gl_site_read *read = &reader->reads[kind];
    struct gl_site_text *kept = &reader->files.texts[kind];
    struct gl_site_text *fresh = read->result.texts;

    if (!gl_io_collect(&read->io, grace))
        return;
    note_problem(reader, kind, &read->err);
    if (read->err.status != GL_OK)
        return;
    reader->has_news |= !kept->text || strcmp(kept->text, fresh->text) != 0;
    gl_arena_release(&kept->memory);
    *kept = *fresh;
    *fresh = (struct gl_site_text){0};
}

static void choose_path(struct gl_site_reader *reader, enum gl_site_file kind,
                        const char *path)
{
    static const char *const defaults[GL_N_SITE_FILES] = {
        [GL_DRAIN_FILE] = GL_DEFAULT_DRAIN_FILE,
        [GL_TRAFFIC_FILE] = GL_DEFAULT_TRAFFIC_FILE};
    struct gl_site_read *read = &reader->reads[kind];

    read->may_be_missing = !path && reader->directory && defaults[kind];
    if (read->may_be_missing)
        (void)snprintf(read->path, sizeof(read->path), "%s/%s",
                       reader->directory, defaults[kind]);
    else
        (void)snprintf(read->path, sizeof(read->path), "%s", path ? path : "");
}

void gl_site_reader_refresh(struct gl_site_reader *reader,
                            const char *const *paths)
{
    for (enum gl_site_file kind = 0; kind < GL_N_SITE_FILES; kind++) {
        struct gl_site_read *read = &reader->reads[kind];

        /* A read that is out may have begun before the last change. */
        collect(reader, kind, GRACE);
        if (read->io.is_out)
            continue;
        choose_path(reader, kind, paths[kind]);
        if (!*read->path)
            gl_site_files_read(&reader->files, kind, NULL, &read->err);
        reader->problems[kind] = (struct gl_error){0};
        start(reader, kind);
    }
    for (enum gl_site_file kind = 0; kind < GL_N_SITE_FILES; kind++) {
        collect(reader, kind,
                reader->files.texts[kind].text ? GRACE : FIRST_GRACE);
        if (reader->reads[kind].io.is_out)
            note_hang(reader, kind);
    }
    reader->has_news = false;
}

void gl_site_reader_reread(struct gl_site_reader *reader,
                           enum gl_site_file kind)
{
    collect(reader, kind, GRACE);
    start(reader, kind);
    collect(reader, kind, GRACE);
}

void gl_site_reader_poll(struct gl_site_reader *reader, bool reads_again)
{
    for (enum gl_site_file kind = 0; kind < GL_N_SITE_FILES; kind++) {
        const struct gl_io_thread *io = &reader->reads[kind].io;

        collect(reader, kind, 0);
        if (io->is_out && gl_seconds() > io->began + COUNTS_AS_HUNG)
            note_hang(reader, kind);
        if (reads_again && (kind == GL_DRAIN_FILE || kind == GL_TRAFFIC_FILE))
            start(reader, kind);
    }
}

bool gl_site_reader_release(struct gl_site_reader *reader)
{
    bool is_free = true;

    for (enum gl_site_file kind = 0; kind < GL_N_SITE_FILES; kind++)
        if (gl_io_abandon(&reader->reads[kind].io, GRACE))
            is_free = false;
        else
            gl_site_files_release(&reader->reads[kind].result);
    gl_site_files_release(&reader->files);
    return is_free;
}
