#include "state/io_thread.h"

#include <string.h>

#include "base/clock.h"

bool gl_io_start(struct gl_io_thread *io, void *(*run)(void *job), void *job,
                 struct gl_error *err)
{
    int cause = pthread_create(&io->thread, NULL, run, job);

    io->began = gl_seconds();
    io->is_out = !cause;
    return !cause ||
           gl_fail(err, GL_SYSTEM,
                   "cannot start a thread for a file (%s); raise OpenSM's "
                   "limit on threads",
                   strerror(cause));
}

bool gl_io_collect(struct gl_io_thread *io, double grace)
{
    double left = io->began + grace - gl_seconds();
    struct timespec deadline = gl_deadline(CLOCK_REALTIME, left > 0 ? left : 0);

    if (!io->is_out || pthread_timedjoin_np(io->thread, NULL, &deadline) != 0)
        return false;
    io->is_out = false;
    return true;
}

bool gl_io_abandon(struct gl_io_thread *io, double grace)
{
    gl_io_collect(io, grace);
    if (io->is_out)
        pthread_detach(io->thread);
    return io->is_out;
}
