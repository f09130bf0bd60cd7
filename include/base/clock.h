#ifndef GL_BASE_CLOCK_H
#define GL_BASE_CLOCK_H

#include <time.h>

/* Seconds on a clock that never steps. */
static inline double gl_seconds(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* The time on 'clock' that many seconds from now, as pthreads' waits take it.
 */
static inline struct timespec gl_deadline(clockid_t clock, double seconds)
{
    struct timespec time;

    clock_gettime(clock, &time);
    seconds += (double)time.tv_nsec / 1e9;
    time.tv_sec += (time_t)seconds;
    time.tv_nsec = (long)((seconds - (double)(time_t)seconds) * 1e9);
    return time;
}

#endif
