#include "accept.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/report.h"
#include "state/events.h"
#include "state/status.h"

enum { PAUSE_MICROSECONDS = 50000 };

/* Beside the status file, since OpenSM's cache directory may be relative. */
static void name_roster(const json_t *status, const char *path,
                        char roster[PATH_MAX])
{
    const char *name = basename(text_at(status, "state_file"));

    (void)snprintf(roster, PATH_MAX, "%.*s%.*s" GL_ROSTER_SUFFIX,
                   (int)(basename(path) - path), path, (int)strcspn(name, "."),
                   name);
}

static bool has_accepted(const char *path, const json_t *before)
{
    enum gl_writer writer;
    struct gl_error ignored;
    json_t *status = gl_status_read(path, &writer, &ignored);
    bool is_done =
        count_at(status, "acceptances") > count_at(before, "acceptances");

    json_decref(status);
    return is_done;
}

bool accept_present_state(const json_t *status, const char *path,
                          struct gl_error *err)
{
    char roster[PATH_MAX];
    double deadline = gl_seconds() + GL_STALL;

    if (!*text_at(status, "state_file"))
        return true;
    name_roster(status, path, roster);
    if (unlink(roster) != 0 && errno != ENOENT)
        return gl_fail(err, GL_SYSTEM, "cannot remove %s: %s", roster,
                       strerror(errno));
    while (!json_object_get(status, "last_verdict") &&
           !has_accepted(path, status)) {
        if (gl_seconds() > deadline)
            return gl_fail(err, GL_SYSTEM,
                           "OpenSM has not followed within %d s, as with "
                           "sweep_interval 0; send it SIGHUP",
                           GL_STALL);
        (void)usleep(PAUSE_MICROSECONDS);
    }
    return true;
}
