/* The files in the cache directory: the SL store and the status. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "scratch.h"
#include "state/status.h"
#include "state/store.h"
#include "support/suite.h"

#define FIRST_FILE "geolash-0000000000000010.sls"

enum { MOST_SWITCHES = 16 };

static char complaint[512];

static void remember(void *context, const char *message)
{
    (void)context;
    (void)snprintf(complaint, sizeof(complaint), "%s", message);
}

/* Loads for a fabric of 'count' switches with GUIDs from 'first' on.  Returns
 * the mark that save() left in the file it found, or -1. */
static int load(struct gl_store *store, uint64_t first, uint32_t count)
{
    struct gl_switch_spec switches[MOST_SWITCHES];
    struct gl_fabric_spec spec = {.switches = switches, .n_switches = count};
    struct gl_sl_state state;
    struct gl_error err;
    struct gl_fabric *fabric;
    int mark;

    for (uint32_t sw = 0; sw < count; sw++)
        switches[sw] = (struct gl_switch_spec){first + sw, 4};
    fabric = gl_fabric_create(&spec, &err);
    complaint[0] = '\0';
    *store = (struct gl_store){.directory = ".", .complain = remember};
    ck_assert(gl_store_load(store, fabric, &state, &err));
    mark = state.history ? state.history->sls[0] : -1;
    gl_history_free(state.history);
    gl_fabric_free(fabric);
    return mark;
}

static bool save(struct gl_store *store, uint64_t first, uint32_t count,
                 uint8_t mark, struct gl_error *err)
{
    struct gl_sl_state state = {.history = gl_history_create(count, err)};
    bool saved;

    for (uint32_t sw = 0; sw < count; sw++)
        state.history->guids[sw] = first + sw;
    state.history->sls[0] = mark;
    state.history->n_classes = 1;
    saved = gl_store_save(store, &state, 1, err);
    gl_history_free(state.history);
    return saved;
}

static void start_fabric(struct gl_store *store, uint64_t first, uint32_t count,
                         uint8_t mark)
{
    struct gl_error err;

    ck_assert_int_eq(load(store, first, count), -1);
    ck_assert_msg(save(store, first, count, mark, &err), "%s", err.message);
}

START_TEST(each_fabric_finds_its_own_file)
{
    struct gl_store store;

    start_fabric(&store, 0x10, 8, 1);
    ck_assert_str_eq(store.name, FIRST_FILE);
    start_fabric(&store, 0x17, 8, 2); /* It took over one switch. */
    ck_assert_int_eq(load(&store, 0x10, 8), 1);
    ck_assert_int_eq(load(&store, 0x17, 8), 2);
    ck_assert_int_eq(load(&store, 0x13, 1), 1);  /* A small island. */
    ck_assert_int_eq(load(&store, 0x08, 16), 1); /* Grown. */
}
END_TEST

START_TEST(the_newer_of_two_copies_wins)
{
    struct timespec long_ago[2] = {{1, 0}, {1, 0}};
    const char *copy = "geolash-00000000000000ff.sls";
    struct gl_store store;
    struct gl_error err;

    start_fabric(&store, 0x10, 4, 1);
    ck_assert_int_eq(rename(FIRST_FILE, copy), 0);
    ck_assert(save(&store, 0x10, 4, 2, &err));
    ck_assert_int_eq(utimensat(AT_FDCWD, _i ? copy : FIRST_FILE, long_ago, 0),
                     0);
    ck_assert_int_eq(load(&store, 0x10, 4), _i ? 2 : 1);
}
END_TEST

START_TEST(only_its_own_fabric_sets_a_bad_file_aside)
{
    struct gl_store store;

    start_fabric(&store, 0x10, 4, 1);
    ck_assert_int_eq(truncate(FIRST_FILE, 100), 0);
    start_fabric(&store, 0x40, 4, 2);
    ck_assert(strstr(complaint, "is truncated and is left alone"));
    ck_assert_int_eq(access(FIRST_FILE, F_OK), 0);
    ck_assert_int_eq(load(&store, 0x10, 4), -1);
    ck_assert(strstr(complaint, "is truncated and was set aside"));
    ck_assert_int_ne(access(FIRST_FILE, F_OK), 0);
}
END_TEST

START_TEST(what_cannot_be_set_aside_is_not_overwritten)
{
    struct gl_store store;

    ck_assert_int_eq(mkdir(FIRST_FILE, 0700), 0);
    start_fabric(&store, 0x10, 4, 1);
    ck_assert(strstr(complaint, "is not a regular file"));
    ck_assert_str_ne(store.name, FIRST_FILE);
    ck_assert_int_eq(load(&store, 0x10, 4), 1);
}
END_TEST

START_TEST(a_failed_save_keeps_the_old_file)
{
    struct rlimit usual, tight;
    struct gl_store store;
    struct gl_error err;
    bool saved;

    start_fabric(&store, 0x10, 16, 1);
    ck_assert(signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
    ck_assert_int_eq(getrlimit(RLIMIT_FSIZE, &usual), 0);
    tight = (struct rlimit){1000, usual.rlim_max};
    saved = setrlimit(RLIMIT_FSIZE, &tight) || save(&store, 0x10, 16, 2, &err);
    ck_assert_int_eq(setrlimit(RLIMIT_FSIZE, &usual), 0);
    ck_assert(!saved);
    ck_assert(strstr(err.message, FIRST_FILE ": File too large"));
    ck_assert_int_eq(load(&store, 0x10, 16), 1);

    store.directory = "absent";
    ck_assert(!save(&store, 0x10, 16, 2, &err));
    ck_assert(strstr(err.message, "cannot write absent/"));
}
END_TEST

START_TEST(an_unchanged_state_is_written_only_if_the_file_is_gone)
{
    struct stat before, after;
    struct gl_store store;
    struct gl_error err;

    start_fabric(&store, 0x10, 4, 1);
    ck_assert_int_eq(stat(FIRST_FILE, &before), 0);
    ck_assert(save(&store, 0x10, 4, 1, &err));
    ck_assert_int_eq(stat(FIRST_FILE, &after), 0);
    ck_assert_uint_eq(before.st_ino, after.st_ino);
    ck_assert_int_eq(unlink(FIRST_FILE), 0);
    ck_assert(save(&store, 0x10, 4, 1, &err));
    ck_assert_int_eq(load(&store, 0x10, 4), 1);
}
END_TEST

START_TEST(any_description_stays_one_json_string)
{
    const char *warning = "\"a\\\n \xc3\xa9\xf0\x9f\x99\x82 \xe9 \xc0\xaf "
                          "\xed\xa0\x80 \xff\xe2\x82";
    struct gl_status_report report = {.verdict = GL_VERDICT_FAILED,
                                      .sm_port = 0xab,
                                      .warnings = &warning,
                                      .n_warnings = 1};
    struct gl_error err;
    char *text;

    ck_assert(gl_status_write(".", &report, &err));
    text = scratch_read("geolash-status-00000000000000ab.json");
    ck_assert_msg(strstr(text, "\"\\u0022a\\u005c\\u000a \xc3\xa9\xf0\x9f\x99"
                               "\x82 \\ufffd \\ufffd\\ufffd \\ufffd\\ufffd"
                               "\\ufffd \\ufffd\\ufffd\\ufffd\"]"),
                  "%s", text);
    free(text);
}
END_TEST

void test_suite(TCase *tests)
{
    scratch_use(tests);
    tcase_add_test(tests, each_fabric_finds_its_own_file);
    tcase_add_loop_test(tests, the_newer_of_two_copies_wins, 0, 2);
    tcase_add_test(tests, only_its_own_fabric_sets_a_bad_file_aside);
    tcase_add_test(tests, what_cannot_be_set_aside_is_not_overwritten);
    tcase_add_test(tests, a_failed_save_keeps_the_old_file);
    tcase_add_test(tests,
                   an_unchanged_state_is_written_only_if_the_file_is_gone);
    tcase_add_test(tests, any_description_stays_one_json_string);
}
