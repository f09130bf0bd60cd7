#include <stdint.h>

#include "base/arena.h"
#include "base/parallel.h"
#include "support/suite.h"

enum { ITEMS = 5000 };

struct tally {
    unsigned visits[ITEMS];
    unsigned by_worker[GL_MAX_THREADS];
};

static void visit(void *context, unsigned worker, size_t item)
{
    struct tally *tally = context;

    tally->visits[item]++;
    tally->by_worker[worker]++;
}

START_TEST(each_item_is_worked_once_by_one_of_the_workers)
{
    struct tally tally = {0};
    unsigned total = 0;

    gl_parallel_for((unsigned)_i, ITEMS, visit, &tally);
    for (size_t item = 0; item < ITEMS; item++)
        ck_assert(tally.visits[item] == 1);
    for (int worker = 0; worker < _i; worker++)
        total += tally.by_worker[worker];
    ck_assert_uint_eq(total, ITEMS);
}
END_TEST

START_TEST(an_overflowing_size_fails_and_the_failure_sticks)
{
    struct gl_arena arena = {0};

    ck_assert_ptr_null(GL_NEW(&arena, SIZE_MAX / 2, uint32_t));
    ck_assert_ptr_null(GL_NEW(&arena, SIZE_MAX, uint8_t));
    ck_assert_uint_eq(GL_NEW_UNSET(&arena, 3, uint32_t)[2], UINT32_MAX);
    ck_assert(arena.failed);
    gl_arena_release(&arena);
    ck_assert(!arena.failed);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_loop_test(tests, each_item_is_worked_once_by_one_of_the_workers,
                        1, 5);
    tcase_add_test(tests, an_overflowing_size_fails_and_the_failure_sticks);
}
