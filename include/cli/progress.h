/* A line on the terminal that says what a slow command is doing.  Nothing is
 * shown for quick commands, or unless standard error is a terminal. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include <stddef.h>

void progress_start(void);
void progress_stop(void); /* Erases the line. */

/* 'activity' is static text; 'n_steps' is 0 if they are not counted. */
void progress_phase(const char *activity, size_t n_steps);
void progress_step(void); /* From any thread. */

#endif
