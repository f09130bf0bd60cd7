/* One file operation on a thread of its own, since on a hung mount it may never
 * return.  While it is out, its job belongs to that thread. */
#ifndef GL_STATE_IO_THREAD_H
#define GL_STATE_IO_THREAD_H

#include <pthread.h>

#include "base/error.h"

/* Zero-initialise before use.  One caller at a time. */
struct gl_io_thread {
    pthread_t thread;
    double began; /* As gl_seconds(). */
    bool is_out;
};

/* It must not be out. */
bool gl_io_start(struct gl_io_thread *io, void *(*run)(void *job), void *job,
                 struct gl_error *err);

/* Returns true, once, when the operation has ended.  Waits for that until it is
 * 'grace' seconds old, so one that hangs costs that time only once. */
bool gl_io_collect(struct gl_io_thread *io, double grace);

/* Returns whether it is still out after that, and must then keep its job for
 * ever. */
bool gl_io_abandon(struct gl_io_thread *io, double grace);

#endif
