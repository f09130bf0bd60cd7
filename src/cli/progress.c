#include "cli/progress.h"

#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { TICK_MS = 250, QUIET_TICKS = 2 };

static _Atomic(const char *) current_activity;
static atomic_size_t steps_done, steps_in_all;
static pthread_t painter;
static int stop_event = -1;

static void paint_bar(size_t done, size_t all)
{
    static const char bar[] = "####################";
    int width = (int)sizeof(bar) - 1;

    if (done <= all && all)
        (void)fprintf(stderr, " [%-*.*s] %zu of %zu", width,
                      (int)((size_t)width * done / all), bar, done, all);
}

static void *paint(void *unused)
{
    struct pollfd stop = {.fd = stop_event, .events = POLLIN};
    bool painted = false;

    for (unsigned ticks = 1; poll(&stop, 1, TICK_MS) <= 0; ticks++) {
        const char *activity = current_activity;

        if (ticks < QUIET_TICKS || !activity)
            continue;
        (void)fprintf(stderr, "\r%s", activity);
        paint_bar(steps_done, steps_in_all);
        (void)fprintf(stderr, " (%u s)\033[K", ticks * TICK_MS / 1000);
        painted = true;
    }
    if (painted)
        (void)fputs("\r\033[K", stderr);
    return unused;
}

void progress_start(void)
{
    if (!isatty(STDERR_FILENO))
        return;
    stop_event = eventfd(0, EFD_CLOEXEC);
    if (stop_event >= 0 && pthread_create(&painter, NULL, paint, NULL) != 0) {
        (void)close(stop_event);
        stop_event = -1;
    }
}

void progress_stop(void)
{
    if (stop_event < 0)
        return;
    (void)eventfd_write(stop_event, 1);
    (void)pthread_join(painter, NULL);
    (void)close(stop_event);
    stop_event = -1;
}

void progress_phase(const char *activity, size_t n_steps)
{
    steps_done = 0;
    steps_in_all = n_steps;
    current_activity = activity;
}

void progress_step(void)
{
    steps_done++;
}
