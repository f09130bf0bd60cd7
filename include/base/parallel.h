/* Worker threads that never outlive the call that starts them. */
#ifndef GL_BASE_PARALLEL_H
#define GL_BASE_PARALLEL_H

#include <stddef.h>

enum { GL_MAX_THREADS = 64 };

typedef void gl_work(void *context, unsigned worker, size_t item);

/* Calls 'work' once for each item below 'n_items', in no fixed order.
 * 'worker' is below 'threads' (1 to GL_MAX_THREADS) and belongs to one thread,
 * so it can index scratch space.  Cannot fail: the caller's thread does the
 * work of any that do not start. */
void gl_parallel_for(unsigned threads, size_t n_items, gl_work *work,
                     void *context);

/* The cores this process may run on, 1 to GL_MAX_THREADS. */
unsigned gl_available_cores(void);

#endif
