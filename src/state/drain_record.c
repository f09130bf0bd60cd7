#include "state/drain_record.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "state/replace.h"
#include "state/site_edit.h"

#define GRACE 0.25 /* Seconds. */
#define RECORD_NAME "geolash-%016" PRIx64 ".marked"

enum { NAME_SIZE = 40, LINE_SIZE = 64 };

bool gl_parse_drains(const struct gl_site_text *text, struct gl_parts *parts,
                     struct gl_arena *memory, struct gl_error *err)
{
    struct gl_site_files files = {.texts[GL_DRAIN_FILE] = *text};
    const struct gl_site *site =
        gl_site_parse(&files, gl_ignore_complaint, NULL, memory, err);

    *parts = site ? site->drained : (struct gl_parts){0};
    return site;
}

/* NULL if memory runs out. */
static char *format_parts(struct gl_drain_job *job, const char *remark)
{
    char *text =
        GL_NEW(&job->memory, (size_t)job->parts.count * LINE_SIZE + 1, char);
    char *end = text;

    for (uint32_t i = 0; text && i < job->parts.count; i++) {
        struct gl_part part = job->parts.parts[i];

        end += snprintf(end, LINE_SIZE, "0x%016" PRIx64 "%s%.0u%s\n", part.guid,
                        part.port ? " " : "", part.port, remark);
    }
    if (!text)
        gl_fail_memory(&job->err, "the drained parts");
    return text;
}

static void *load(void *context)
{
    struct gl_drain_job *job = context;
    struct gl_site_files files = {0};

    (void)snprintf(job->path, sizeof(job->path), "%s/" RECORD_NAME,
                   job->directory, job->sm_port);
    if (gl_site_files_read(&files, GL_DRAIN_FILE, job->path, &job->err))
        gl_parse_drains(&files.texts[GL_DRAIN_FILE], &job->parts, &job->memory,
                        &job->err);
    gl_site_files_release(&files);
    return NULL;
}

static void write_text(FILE *file, const void *text)
{
    (void)fputs(text, file);
}

static void *save(void *context)
{
    struct gl_drain_job *job = context;
    const char *text = format_parts(job, "");
    char name[NAME_SIZE];

    (void)snprintf(name, sizeof(name), RECORD_NAME, job->sm_port);
    if (text)
        gl_replace_file(
            &(struct gl_replacement){job->directory, name, job->sm_port, true},
            write_text, text, &job->err);
    return NULL;
}

static void *append(void *context)
{
    struct gl_drain_job *job = context;
    const char *lines = format_parts(job, "  # kept from the manager before");

    if (lines)
        gl_append_to_file(job->path, lines, &job->err);
    return NULL;
}

static struct gl_parts copy_parts(struct gl_parts parts,
                                  struct gl_arena *memory)
{
    const struct gl_part *copy =
        parts.count ? GL_COPY(memory, parts.count, parts.parts) : NULL;

    return (struct gl_parts){copy, copy ? parts.count : 0};
}

static bool start(const struct gl_drain_record *record,
                  struct gl_drain_job *job, void *(*run)(void *),
                  struct gl_parts parts)
{
    gl_arena_release(&job->memory);
    job->directory = record->directory;
    job->sm_port = record->sm_port;
    job->parts = copy_parts(parts, &job->memory);
    job->err = (struct gl_error){0};
    return job->memory.failed ? gl_fail_memory(&job->err, "the drained parts")
                              : gl_io_start(&job->io, run, job, &job->err);
}

struct gl_parts gl_own_drains(struct gl_drain_record *record)
{
    struct gl_drain_job *job = &record->record;

    if (!record->is_loaded && start(record, job, load, record->own) &&
        gl_io_collect(&job->io, GRACE))
        record->own = copy_parts(job->parts, &record->memory);
    record->is_loaded = true;
    return record->own;
}

void gl_keep_own_drains(struct gl_drain_record *record, struct gl_parts parts)
{
    bool is_same = parts.count == record->own.count;

    for (uint32_t i = 0; is_same && i < parts.count; i++)
        is_same = gl_lists_part(record->own, parts.parts[i].guid,
                                parts.parts[i].port);
    if (is_same)
        return;
    gl_arena_release(&record->memory);
    record->own = copy_parts(parts, &record->memory);
    record->is_unsaved = true;
    gl_drain_record_tend(record);
}

void gl_drain_record_tend(struct gl_drain_record *record)
{
    gl_io_collect(&record->record.io, 0);
    if (record->is_unsaved && !record->record.io.is_out)
        record->is_unsaved = !start(record, &record->record, save, record->own);
}

static struct gl_parts find_unlisted(struct gl_parts parts,
                                     struct gl_parts listed,
                                     struct gl_arena *memory)
{
    struct gl_part *found = GL_NEW(memory, parts.count, struct gl_part);
    struct gl_parts unlisted = {found, 0};

    for (uint32_t i = 0; found && i < parts.count; i++)
        if (!gl_lists_part(listed, parts.parts[i].guid, parts.parts[i].port))
            found[unlisted.count++] = parts.parts[i];
    return unlisted;
}

bool gl_list_drains(struct gl_drain_record *record, struct gl_parts parts,
                    struct gl_site_reader *site, struct gl_error *err)
{
    struct gl_drain_job *job = &record->list;
    struct gl_arena scratch = {0};
    struct gl_parts listed;

    gl_io_collect(&job->io, 0);
    if (!job->io.is_out) {
        job->err = (struct gl_error){0};
        if (gl_parse_drains(&site->files.texts[GL_DRAIN_FILE], &listed,
                            &scratch, &job->err))
            parts = find_unlisted(parts, listed, &scratch);
        memcpy(job->path, site->reads[GL_DRAIN_FILE].path, sizeof(job->path));
        if (job->err.status == GL_OK && parts.count &&
            start(record, job, append, parts) && gl_io_collect(&job->io, GRACE))
            gl_site_reader_reread(site, GL_DRAIN_FILE);
        gl_arena_release(&scratch);
    }
    if (job->io.is_out)
        return gl_fail(err, GL_SYSTEM, "%s does not answer", job->path);
    *err = job->err;
    return err->status == GL_OK;
}

bool gl_drain_record_release(struct gl_drain_record *record)
{
    gl_io_collect(&record->record.io, GRACE);
    gl_drain_record_tend(record);
    gl_arena_release(&record->memory);

    unsigned n_hung = gl_io_abandon(&record->record.io, GRACE);

    n_hung += gl_io_abandon(&record->list.io, GRACE);
    if (n_hung)
        return false;
    gl_arena_release(&record->record.memory);
    gl_arena_release(&record->list.memory);
    return true;
}
