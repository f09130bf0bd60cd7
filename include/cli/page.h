/* One HTML page to explore a fabric in, which needs no other file. */
#ifndef CLI_PAGE_H
#define CLI_PAGE_H

#include "cli/subject.h"

/* For a subject that has its shape and its tables, and the report of shape. */
bool write_page(const struct subject *subject, const json_t *report,
                const char *path, struct gl_error *err);

#endif
