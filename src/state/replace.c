#include "state/replace.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

/* These return 0 or an errno value. */

static int write_new_file(int directory, const char *name, bool durable,
                          gl_file_writer *write, const void *content)
{
    int fd =
        openat(directory, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "w");
    int cause = 0;

    if (!file) {
        cause = errno;
        if (fd >= 0)
            (void)close(fd);
        return cause;
    }
    write(file, content);
    if (fflush(file) != 0 || ferror(file) || (durable && fsync(fd) != 0))
        cause = errno ? errno : EIO;
    if (fclose(file) != 0 && !cause)
        cause = errno;
    return cause;
}

static int replace_in(int directory, const struct gl_replacement *target,
                      gl_file_writer *write, const void *content)
{
    char draft[NAME_MAX + 1];
    int cause;

    /* A fixed name, so that crashes leave one draft behind at most. */
    (void)snprintf(draft, sizeof(draft), ".%s.%" PRIx64, target->name,
                   target->writer);
    (void)unlinkat(directory, draft, 0);
    cause = write_new_file(directory, draft, target->durable, write, content);
    if (!cause && renameat(directory, draft, directory, target->name) != 0)
        cause = errno;
    if (cause)
        (void)unlinkat(directory, draft, 0);
    else if (target->durable)
        (void)fsync(directory); /* Not every file system offers this. */
    return cause;
}

bool gl_replace_file(const struct gl_replacement *target, gl_file_writer *write,
                     const void *content, struct gl_error *err)
{
    int directory = open(target->directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int cause = errno;

    if (directory >= 0) {
        cause = replace_in(directory, target, write, content);
        (void)close(directory);
    }
    return !cause || gl_fail(err, GL_SYSTEM, "cannot write %s/%s: %s",
                             target->directory, target->name, strerror(cause));
}
