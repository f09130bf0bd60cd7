#include "scratch.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char directory[64];

static void enter(void)
{
    (void)snprintf(directory, sizeof(directory), "/tmp/geolash-test-XXXXXX");
    ck_assert_ptr_nonnull(mkdtemp(directory));
    ck_assert_int_eq(chdir(directory), 0);
}

static int remove_entry(const char *path, const struct stat *status, int type,
                        struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static void leave(void)
{
    ck_assert_int_eq(nftw(directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS), 0);
}

void scratch_use(TCase *tests)
{
    tcase_add_checked_fixture(tests, enter, leave);
}

const char *scratch_write_bytes(const char *name, const void *bytes,
                                size_t size)
{
    (void)unlink(name); /* Truncating a file can wait for the disk. */

    FILE *file = fopen(name, "wb");

    ck_assert_ptr_nonnull(file);
    ck_assert_uint_eq(fwrite(bytes, 1, size, file), size);
    ck_assert_int_eq(fclose(file), 0);
    return name;
}

const char *scratch_write(const char *name, const char *text)
{
    return scratch_write_bytes(name, text, strlen(text));
}

char *scratch_read(const char *name)
{
    FILE *file = fopen(name, "rb");
    char *text = NULL;
    size_t room = 0;

    ck_assert_ptr_nonnull(file);
    ck_assert_int_gt(getdelim(&text, &room, '\0', file), 0);
    ck_assert_int_eq(fclose(file), 0);
    return text;
}

char *scratch_replace(const char *text, const char *old, const char *new)
{
    char *result = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&result, &size);

    ck_assert_contains(text, old);
    for (const char *at; (at = strstr(text, old)); text = at + strlen(old))
        (void)fprintf(out, "%.*s%s", (int)(at - text), text, new);
    (void)fputs(text, out);
    ck_assert_int_eq(fclose(out), 0);
    return result;
}
