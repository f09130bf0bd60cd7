#include <errno.h>
#include <stdlib.h>

#include "base/invariant.h"
#include "support/suite.h"

static void fail_test(const char *file, int line, const char *condition)
{
    ck_abort_msg("%s:%d: %s does not hold", file, line, condition);
}

int main(void)
{
    Suite *suite = suite_create(program_invocation_short_name);
    TCase *tests = tcase_create("all");
    SRunner *runner = srunner_create(suite);
    int failed;

    gl_on_broken_invariant = fail_test;

    /* Only a guard against hangs: no test is timed. */
    tcase_set_timeout(tests, 600);
    test_suite(tests);
    suite_add_tcase(suite, tests);
    srunner_run_all(runner, CK_ENV);
    failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
