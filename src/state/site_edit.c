#include "state/site_edit.h"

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

char *gl_edit_text(const char *old, const struct gl_edit *edit)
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
    const struct stat *old;
};

/* The subnet manager, or the batch system, may be another user. */
static void write_draft(FILE *file, const void *content)
{
    const struct draft *draft = content;

    (void)!fchown(fileno(file), draft->old->st_uid, draft->old->st_gid);
    (void)fchmod(fileno(file), draft->old->st_mode & ACCESSPERMS);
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

static bool fail_to_write(const char *path, struct gl_error *err)
{
    return gl_fail(err, GL_SYSTEM, "cannot write %s: %s", path,
                   errno == EWOULDBLOCK ? "another program is editing it"
                                        : strerror(errno));
}

static bool edit_alone(const char *path, const struct gl_replacement *target,
                       const struct gl_edit *edit, struct gl_error *err)
{
    struct gl_site_files files = {0};
    struct stat old;

    if (stat(path, &old) != 0)
        return fail_to_write(path, err);
    if (!gl_site_files_read(&files, GL_DRAIN_FILE, path, err))
        return false;

    char *text = gl_edit_text(files.texts[GL_DRAIN_FILE].text, edit);
    bool ok = replace(path, target, &(struct draft){text, &old}, err);

    free(text);
    gl_site_files_release(&files);
    return ok;
}

/* A link must stay one, even if its target is yet to be made. */
static bool follow_links(const char *path, char real[PATH_MAX])
{
    if (realpath(path, real))
        return true;

    int fd = open(path, O_WRONLY | O_CREAT | O_NONBLOCK | O_CLOEXEC, 0644);

    return fd >= 0 && close(fd) == 0 && realpath(path, real);
}

/* The lock is on the directory, since each edit makes a new file. */
static bool lock_and_edit(const char *path, int how, const struct gl_edit *edit,
                          struct gl_error *err)
{
    char real[PATH_MAX], copy[PATH_MAX];

    if (!follow_links(path, real))
        return fail_to_write(path, err);
    memcpy(copy, real, strlen(real) + 1);

    const struct gl_replacement target = {
        .directory = dirname(copy), .name = basename(real), .durable = true};
    int lock = open(target.directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool ok = lock >= 0 && flock(lock, how) == 0
                  ? edit_alone(path, &target, edit, err)
                  : fail_to_write(path, err);

    if (lock >= 0)
        (void)close(lock);
    return ok;
}

bool gl_edit_file(const char *path, const struct gl_edit *edit,
                  struct gl_error *err)
{
    return lock_and_edit(path, LOCK_EX, edit, err);
}

bool gl_append_to_file(const char *path, const char *lines,
                       struct gl_error *err)
{
    return lock_and_edit(path, LOCK_EX | LOCK_NB,
                         &(struct gl_edit){.addition = lines}, err);
}
