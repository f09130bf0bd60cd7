/* The jobs in what squeue prints, or in a file of host lists. */
#ifndef GL_IO_SQUEUE_H
#define GL_IO_SQUEUE_H

#include <stdio.h>

#include "base/error.h"

/* 'id' is NULL for a line that has only hosts.  With the columns of both %i
 * and %A, it is "20_2 23" where they differ. */
typedef bool gl_job_reader(void *context, const char *id, const char *hosts,
                           struct gl_error *err);

/* Calls 'read' for each job that has hosts, until one call fails.  Columns go
 * by the header.  Without one, the first is the job's ID and the last its
 * hosts.  Fails if there is neither a header nor a job, which is what a pipe
 * from a failed squeue holds. */
bool gl_read_jobs(FILE *file, const char *source, gl_job_reader *read,
                  void *context, struct gl_error *err);

#endif
