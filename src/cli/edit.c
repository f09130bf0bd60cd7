#include "cli/edit.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "state/replace.h"
#include "state/site_files.h"

char *edit_text(const char *old, const struct edit *edit)
{
    size_t room = (old ? strlen(old) : 0) + strlen(edit->addition) + 2;
    char *text = malloc(room), *out = text;

    for (const char *at = old; text && at && *at;) {
        size_t length = strcspn(at, "\r\n");
        size_t whole = length + strspn(at + length, "\r");

        whole += at[whole] == '\n';
        *(char *)mempcpy(out, at, length) = '\0';
        if (!edit->drops || !edit->drops(edit->context, out))
            out = mempcpy(out, at, whole);
        at += whole;
    }
    if (out != text && *edit->addition && !strchr("\r\n", out[-1]))
        *out++ = '\n';
    if (out)
        memcpy(out, edit->addition, strlen(edit->addition) + 1);
    return text;
}

struct draft {
    const char *text;
    const struct stat *old; /* NULL for a new file. */
};

/* The subnet manager, or the batch system, may be another user. */
static void write_draft(FILE *file, const void *content)
{
    const struct draft *draft = content;

    if (draft->old) {
        (void)!fchown(fileno(file), draft->old->st_uid, draft->old->st_gid);
        (void)fchmod(fileno(file), draft->old->st_mode & ACCESSPERMS);
    }
    (void)fputs(draft->text, file);
}

static bool replace(const char *path, const struct gl_replacement *target,
                    const struct draft *draft, struct gl_error *err)
{
    if (!draft->text)
        return gl_fail_memory(err, path);
    if (strlen(draft->text) > (size_t)GL_MAX_SITE_FILE_MIB << 20)
        return gl_fail(err, GL_BAD_INPUT,
                       "%s would pass the limit of %d MiB, so it is unchanged; "
                       "list less in it",
                       path, GL_MAX_SITE_FILE_MIB);
    return gl_replace_file(target, write_draft, draft, err);
}

static bool edit_alone(const char *path, const struct gl_replacement *target,
                       const struct edit *edit, struct gl_error *err)
{
    struct gl_site_files files = {0};
    struct stat old;
    bool exists = stat(path, &old) == 0;

    if (exists && !gl_site_files_read(&files, GL_DRAIN_FILE, path, err))
        return false;

    char *text = edit_text(files.texts[GL_DRAIN_FILE].text, edit);
    bool ok =
        replace(path, target, &(struct draft){text, exists ? &old : NULL}, err);

    free(text);
    gl_site_files_release(&files);
    return ok;
}

/* The lock is on the directory, since each edit makes a new file. */
bool edit_file(const char *path, const struct edit *edit, struct gl_error *err)
{
    char real[PATH_MAX], copy[PATH_MAX];

    if (!realpath(path, real))
        (void)snprintf(real, sizeof(real), "%s", path);
    memcpy(copy, real, strlen(real) + 1);

    const struct gl_replacement target = {
        .directory = dirname(copy), .name = basename(real), .durable = true};
    int lock = open(target.directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool ok = lock >= 0 && flock(lock, LOCK_EX) == 0
                  ? edit_alone(path, &target, edit, err)
                  : gl_fail(err, GL_SYSTEM, "cannot write %s: %s", path,
                            strerror(errno));

    if (lock >= 0)
        (void)close(lock);
    return ok;
}
