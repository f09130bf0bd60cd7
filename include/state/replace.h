/* Replaces a file so that a reader, even after a crash, finds the old one or
 * the new one, whole. */
#ifndef GL_STATE_REPLACE_H
#define GL_STATE_REPLACE_H

#include <stdint.h>
#include <stdio.h>

#include "base/error.h"

/* Need not check its writes: the stream remembers a failure. */
typedef void gl_file_writer(FILE *file, const void *content);

struct gl_replacement {
    const char *directory, *name;
    uint64_t writer; /* Keeps apart those who share the directory. */
    bool durable;    /* Wait until the disk has it. */
};

bool gl_replace_file(const struct gl_replacement *target, gl_file_writer *write,
                     const void *content, struct gl_error *err);

#endif
