/* Lists of hosts as Slurm prints them, such as "login,rack[1-2]n[01-16,20]". */
#ifndef GL_IO_HOSTLIST_H
#define GL_IO_HOSTLIST_H

#include <stdio.h>

#include "base/error.h"

enum { GL_MAX_HOST_NAME = 255, GL_MAX_LISTED_HOSTS = 65536 };

typedef void gl_host_visitor(void *context, const char *name);

/* Calls 'visit' for each host, in Slurm's order, until the list turns out to be
 * malformed or past a limit. */
bool gl_expand_hosts(const char *list, gl_host_visitor *visit, void *context,
                     struct gl_error *err);

/* Writes the names in their order, with ranges where last numbers count up. */
void gl_write_hosts(FILE *file, const char *const *names, size_t count);

#endif
