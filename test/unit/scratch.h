/* Files in a directory that lasts for one test. */
#ifndef TEST_UNIT_SCRATCH_H
#define TEST_UNIT_SCRATCH_H

#include <check.h>
#include <stddef.h>

/* Gives each test of 'tests' the directory as its working one. */
void scratch_use(TCase *tests);

/* Both return 'name'. */
const char *scratch_write(const char *name, const char *text);
const char *scratch_write_bytes(const char *name, const void *bytes,
                                size_t size);

/* The caller frees these. */
char *scratch_read(const char *name);
char *scratch_replace(const char *text, const char *old, const char *new);

#define ck_assert_contains(TEXT, PART)                                         \
    ck_assert_msg(strstr(TEXT, PART), "no \"%s\" in: %s", PART, TEXT)

#endif
