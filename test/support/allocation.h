/* Makes allocations fail.  A suite that includes this links with
 * $(FAILING_ALLOCATIONS), which sends the program's own calls of malloc,
 * calloc and realloc here. */
#ifndef TEST_SUPPORT_ALLOCATION_H
#define TEST_SUPPORT_ALLOCATION_H

#include "base/error.h"

/* Lets 'skip' allocations pass, on any thread, and fails the next one.  Check
 * allocates too, so assert nothing until test_stop_failing(). */
void test_fail_allocation(unsigned long skip);

/* Returns whether an allocation was failed. */
bool test_stop_failing(void);

/* Does some work, frees the result and returns whether it succeeded. */
typedef bool test_attempt(void *context, struct gl_error *err);

/* Repeats 'attempt' with each of its allocations failing in turn.  Asserts that
 * it allocates, that every failure is GL_NO_MEMORY with a message, and that it
 * succeeds when left alone.  Returns how often it succeeded in spite of a
 * failed allocation.  Leaks show under AddressSanitizer. */
unsigned long test_fail_each_allocation(test_attempt *attempt, void *context);

#endif
