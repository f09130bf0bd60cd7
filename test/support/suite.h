/* Each unit test program defines test_suite(); the shared main() runs it. */
#ifndef TEST_SUPPORT_SUITE_H
#define TEST_SUPPORT_SUITE_H

#include <check.h>

/* Adds the program's tests to 'tests'. */
void test_suite(TCase *tests);

#endif
