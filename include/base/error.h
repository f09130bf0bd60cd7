/* The one way failures are reported: a status and a sentence. */
#ifndef GL_BASE_ERROR_H
#define GL_BASE_ERROR_H

#include <stdbool.h>

enum gl_status {
    GL_OK,
    GL_NO_MEMORY,
    GL_BAD_INPUT,
    GL_UNROUTABLE,
    GL_UNSAFE,
    GL_SYSTEM,
};

struct gl_error {
    enum gl_status status;
    char message[512]; /* For the operator: what, where, what to try. */
};

/* Both fill 'err' and return false. */
bool gl_fail(struct gl_error *err, enum gl_status status, const char *format,
             ...) __attribute__((format(printf, 3, 4)));
bool gl_fail_memory(struct gl_error *err, const char *purpose);

#endif
