#include "state/status.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/util.h"
#include "state/replace.h"

enum { LONGEST_CHARACTER = 4, READING_ATTEMPTS = 5 };

struct draft {
    const json_t *status;
    struct gl_status_lock *lock;
    int *cause; /* An errno value, if it cannot be locked or written. */
};

/* The lock belongs to the open file, so it lasts as long as the duplicate. */
static void write_locked(FILE *file, const void *content)
{
    const struct draft *draft = content;
    struct flock whole = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    struct gl_status_lock *lock = draft->lock;

    lock->fd = fcntl(fileno(file), F_DUPFD_CLOEXEC, 0);
    lock->is_held = lock->fd >= 0;
    if (!lock->is_held || fcntl(lock->fd, F_OFD_SETLK, &whole) != 0 ||
        json_dumpf(draft->status, file,
                   JSON_INDENT(2) | JSON_REAL_PRECISION(5)))
        *draft->cause = errno ? errno : ENOMEM;
    (void)fputc('\n', file);
}

bool gl_status_write(const char *directory, uint64_t sm_port, json_t *status,
                     struct gl_status_lock *lock, struct gl_error *err)
{
    char name[64];
    int cause = 0;
    struct gl_status_lock old = *lock;
    struct gl_replacement target = {directory, name, sm_port, .durable = false};
    bool ok =
        !json_object_set_new(status, "version",
                             json_integer(GL_STATUS_VERSION)) &&
        !json_object_set_new(status, "time", json_integer(time(NULL))) &&
        !json_object_set_new(status, "heartbeat", json_integer(GL_HEARTBEAT)) &&
        !json_object_set_new(status, "sm_port", gl_json_guid(sm_port));

    (void)snprintf(name, sizeof(name),
                   GL_STATUS_PREFIX "%016" PRIx64 GL_STATUS_SUFFIX, sm_port);
    lock->is_held = false;
    ok = ok ? gl_replace_file(&target, write_locked,
                              &(struct draft){status, lock, &cause}, err)
            : gl_fail_memory(err, "the status file");
    if (ok && cause)
        ok = gl_fail(err, GL_SYSTEM, "cannot lock and write %s/%s: %s",
                     directory, name, strerror(cause));
    gl_status_unlock(&old);
    if (!ok)
        gl_status_unlock(lock);
    return ok;
}

void gl_status_unlock(struct gl_status_lock *lock)
{
    if (lock->is_held)
        (void)close(lock->fd);
    lock->is_held = false;
}

/* By this host's clock, which a file server's may differ from. */
bool gl_status_beat(const struct gl_status_lock *lock)
{
    struct timespec now[2];
    struct stat facts;

    clock_gettime(CLOCK_REALTIME, &now[0]);
    now[1] = now[0];
    return lock->is_held && futimens(lock->fd, now) == 0 &&
           fstat(lock->fd, &facts) == 0 && facts.st_nlink > 0;
}

static bool is_locked(FILE *file)
{
    struct flock whole = {.l_type = F_RDLCK, .l_whence = SEEK_SET};

    return fcntl(fileno(file), F_OFD_GETLK, &whole) == 0 &&
           whole.l_type != F_UNLCK;
}

static bool is_replaced(FILE *file, const char *path)
{
    struct stat opened, named;

    return fstat(fileno(file), &opened) == 0 && stat(path, &named) == 0 &&
           opened.st_ino != named.st_ino;
}

/* The lock may have moved on to a newer file in the meantime. */
static FILE *open_newest(const char *path, bool *is_live)
{
    for (unsigned attempt = 1;; attempt++) {
        FILE *file = fopen(path, "re");

        *is_live = file && is_locked(file);
        if (!file || *is_live || attempt == READING_ATTEMPTS ||
            !is_replaced(file, path))
            return file;
        (void)fclose(file);
    }
}

static bool has_stalled(FILE *file, const json_t *status)
{
    json_int_t written = json_integer_value(json_object_get(status, "time"));
    struct stat facts;

    return json_object_get(status, "heartbeat") &&
           fstat(fileno(file), &facts) == 0 &&
           time(NULL) - GL_MAX(facts.st_mtime, written) >= GL_STALL;
}

json_t *gl_status_read(const char *path, enum gl_writer *writer,
                       struct gl_error *err)
{
    bool is_live;
    FILE *file = open_newest(path, &is_live);
    json_error_t problem;

    if (!file) {
        gl_fail(err, GL_BAD_INPUT, "%s: %s", path, strerror(errno));
        return NULL;
    }

    json_t *status = json_loadf(file, 0, &problem);

    if (!status)
        gl_fail(err, GL_BAD_INPUT, "%s: line %d: %s", path, problem.line,
                problem.text);
    *writer = !is_live                    ? GL_WRITER_STOPPED
              : has_stalled(file, status) ? GL_WRITER_STALLED
                                          : GL_WRITER_RUNS;
    (void)fclose(file);
    return status;
}

/* The length of the character that Jansson finds at 'text', or 0. */
static size_t valid_length(const char *text)
{
    for (size_t length = 1; length <= strnlen(text, LONGEST_CHARACTER);
         length++) {
        json_t *character = json_stringn(text, length);

        json_decref(character);
        if (character)
            return length;
    }
    return 0;
}

json_t *gl_json_text(const char *bytes)
{
    json_t *string = json_string(bytes);
    char *mended = string ? NULL : strdup(bytes);

    for (char *at = mended; at && *at;) {
        size_t length = valid_length(at);

        if (!length)
            *at = '?';
        at += GL_MAX(length, 1);
    }
    if (mended)
        string = json_string(mended);
    free(mended);
    return string;
}

json_t *gl_json_guid(uint64_t guid)
{
    return json_sprintf("0x%016" PRIx64, guid);
}
