#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

bool gl_fail(struct gl_error *err, enum gl_status status, const char *format,
             ...)
{
    va_list arguments;

    err->status = status;
    va_start(arguments, format);
    (void)vsnprintf(err->message, sizeof(err->message), format, arguments);
    va_end(arguments);
    return false;
}

bool gl_fail_memory(struct gl_error *err, const char *purpose)
{
    return gl_fail(err, GL_NO_MEMORY,
                   "out of memory for %s; free memory on this host or raise "
                   "the process's limit",
                   purpose);
}
