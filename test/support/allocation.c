#include "support/allocation.h"

#include <check.h>
#include <stdatomic.h>
#include <stddef.h>

/* The names that the linker's --wrap gives these are reserved ones in C. */
void *real_malloc(size_t size) __asm__("__real_malloc");
void *real_calloc(size_t count, size_t size) __asm__("__real_calloc");
void *real_realloc(void *old, size_t size) __asm__("__real_realloc");
void *failing_malloc(size_t size) __asm__("__wrap_malloc");
void *failing_calloc(size_t count, size_t size) __asm__("__wrap_calloc");
void *failing_realloc(void *old, size_t size) __asm__("__wrap_realloc");

static atomic_bool armed;
static atomic_long countdown;

static bool must_fail(void)
{
    return armed && countdown-- == 0;
}

void *failing_malloc(size_t size)
{
    return must_fail() ? NULL : real_malloc(size);
}

void *failing_calloc(size_t count, size_t size)
{
    return must_fail() ? NULL : real_calloc(count, size);
}

void *failing_realloc(void *old, size_t size)
{
    return must_fail() ? NULL : real_realloc(old, size);
}

void test_fail_allocation(unsigned long skip)
{
    countdown = (long)skip;
    armed = true;
}

bool test_stop_failing(void)
{
    armed = false;
    return countdown < 0;
}

unsigned long test_fail_each_allocation(test_attempt *attempt, void *context)
{
    unsigned long survived = 0;

    for (unsigned long skip = 0;; skip++) {
        struct gl_error err = {0};

        test_fail_allocation(skip);

        bool succeeded = attempt(context, &err);

        if (!test_stop_failing()) {
            ck_assert_msg(succeeded, "with all its memory: %s", err.message);
            ck_assert_msg(skip > 0, "the attempt allocates nothing");
            return survived;
        }
        ck_assert_msg(succeeded || (err.status == GL_NO_MEMORY && *err.message),
                      "allocation %lu: status %d, \"%s\"", skip, err.status,
                      err.message);
        survived += succeeded;
    }
}
