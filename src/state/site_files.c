#include "state/site_files.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/scan.h"

enum { MAX_BYTES = GL_MAX_SITE_FILE_MIB << 20 };

static bool fail_to_read(const char *path, struct gl_error *err)
{
    return gl_fail(err, GL_SYSTEM, "%s: %s; check its name and permissions",
                   path, strerror(errno));
}

static bool read_open_file(int fd, const char *path, struct gl_site_text *into,
                           struct gl_error *err)
{
    struct stat about;

    if (fstat(fd, &about) != 0)
        return fail_to_read(path, err);
    if (!S_ISREG(about.st_mode))
        return gl_fail_at(err, path, 0, "not a regular file; name one");
    if (about.st_size > MAX_BYTES)
        return gl_fail_at(err, path, 0,
                          "larger than the limit of %d MiB; list less in it",
                          GL_MAX_SITE_FILE_MIB);

    size_t size = (size_t)about.st_size, length = 0;
    char *text = GL_NEW(&into->memory, size + 1, char);
    ssize_t got = 1;

    into->text = text;
    into->path = GL_COPY(&into->memory, strlen(path) + 1, path);
    if (into->memory.failed)
        return gl_fail_memory(err, path);
    while (length < size && (got = read(fd, text + length, size - length)) > 0)
        length += (size_t)got;
    if (got < 0)
        return fail_to_read(path, err);
    return strlen(text) == length ||
           gl_fail_at(err, path, 0,
                      "a NUL byte, so this is UTF-16, packed or not text; "
                      "save it as plain UTF-8");
}

/* The caller releases 'into', also after a failure. */
static bool read_text(const char *path, struct gl_site_text *into,
                      struct gl_error *err)
{
    if (!path)
        return true;

    /* Opening a FIFO would otherwise stop the subnet manager. */
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

    if (fd < 0)
        return fail_to_read(path, err);

    bool ok = read_open_file(fd, path, into, err);

    (void)close(fd);
    return ok;
}

bool gl_site_files_read(struct gl_site_files *files, enum gl_site_file kind,
                        const char *path, struct gl_error *err)
{
    struct gl_site_text *kept = &files->texts[kind], fresh = {0};

    if (!read_text(path, &fresh, err)) {
        gl_arena_release(&fresh.memory);
        return false;
    }
    gl_arena_release(&kept->memory);
    *kept = fresh;
    return true;
}

void gl_site_files_release(struct gl_site_files *files)
{
    for (unsigned kind = 0; kind < GL_N_SITE_FILES; kind++)
        gl_arena_release(&files->texts[kind].memory);
    *files = (struct gl_site_files){0};
}

void gl_ignore_complaint(void *context, const char *message)
{
    (void)context;
    (void)message;
}
