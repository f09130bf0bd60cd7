/* The files in the cache directory: the SL store, the status and the roster. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/scan.h"
#include "base/util.h"
#include "scratch.h"
#include "state/events.h"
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

#define STATUS_FILE "geolash-status-00000000000000ab.json"

static void write_status(const char *warning, struct gl_status_lock *lock)
{
    json_t *status = json_pack("{so}", "warning", gl_json_text(warning));
    struct gl_error err;

    ck_assert_msg(gl_status_write(".", 0xab, status, lock, &err), "%s",
                  err.message);
    json_decref(status);
}

static void assert_status(const char *warning, bool live)
{
    struct gl_error err;
    enum gl_writer writer;
    json_t *status = gl_status_read(STATUS_FILE, &writer, &err);

    ck_assert_msg(status, "%s", err.message);
    ck_assert_str_eq(json_string_value(json_object_get(status, "warning")),
                     warning);
    ck_assert_int_eq(writer, live ? GL_WRITER_RUNS : GL_WRITER_STOPPED);
    json_decref(status);
}

START_TEST(any_description_stays_one_json_string)
{
    struct gl_status_lock lock = {0};

    write_status("\"a\\\n \xc3\xa9\xf0\x9f\x99\x82 \xe9 \xc0\xaf \xed\xa0\x80 "
                 "\xff\xe2\x82",
                 &lock);
    assert_status("\"a\\\n \xc3\xa9\xf0\x9f\x99\x82 ? ?? ??? ???", true);
    gl_status_unlock(&lock);
}
END_TEST

START_TEST(a_status_is_live_until_its_writer_ends_or_fails)
{
    struct gl_status_lock lock = {0};
    struct gl_error err;

    write_status("first", &lock);
    write_status("second", &lock);
    assert_status("second", true);
    gl_status_unlock(&lock);
    assert_status("second", false);
    write_status("third", &lock);
    ck_assert(!gl_status_write(".", 0xab, NULL, &lock, &err));
    assert_status("third", false);
}
END_TEST

START_TEST(control_characters_are_defused_and_letters_stay)
{
    char text[] = "a\n\x1b\x7f|\xc2\x9b|\xe2\x80\xae\xe2\x80\xac|"
                  "\xe2\x81\xa6\xe2\x81\xa9|"
                  "\xe2\x80\x8f\xd8\x9c|\xd7\x90\xc3\xa9\xe2\x80\x94\xe2\x80";

    gl_defuse_text(text);
    ck_assert_str_eq(text,
                     "a???|?|??|??|??|\xd7\x90\xc3\xa9\xe2\x80\x94\xe2\x80");
}
END_TEST

/* Switches 1 and 2 with a cable between their ports 2, and host 0x20 on 2. */
static const struct gl_member two_switches[] = {
    {.guid = 1, .kind = GL_A_SWITCH, .description = "spine"},
    {.guid = 1, .port = 2, .peer = 2, .peer_port = 2, .kind = GL_A_CABLE},
    {.guid = 2, .port = 2, .peer = 1, .peer_port = 2, .kind = GL_A_CABLE},
    {.guid = 2, .kind = GL_A_SWITCH, .description = " leaf 7"},
    {.guid = 2,
     .port = 1,
     .peer = 0x20,
     .kind = GL_A_HOST,
     .description = "n1"},
};

static size_t count_lost(struct gl_roster *roster,
                         const struct gl_member *present, size_t count)
{
    struct gl_member copy[GL_COUNT(two_switches)];
    struct gl_error err;
    size_t lost = 0;

    memcpy(copy, present, count * sizeof(*copy));
    ck_assert(gl_roster_update(roster, copy, count, &err));
    for (size_t i = 0; i < roster->count; i++)
        lost += roster->members[i].is_lost;
    return lost;
}

START_TEST(a_lost_switch_keeps_its_name_and_hosts_over_a_restart)
{
    const struct gl_replacement file = {".", "roster", 1, false};
    struct gl_roster first = {0}, second = {0};
    struct gl_error err;

    ck_assert_uint_eq(count_lost(&first, two_switches, 5), 0);
    ck_assert(gl_roster_save(&first, &file, &err));
    ck_assert(gl_roster_recall(&second, &file, &err));
    ck_assert_uint_eq(count_lost(&second, two_switches, 1), 4);
    ck_assert_str_eq(gl_roster_find(&second, 2, 0)->description, " leaf 7");
    ck_assert_str_eq(gl_roster_find(&second, 2, 1)->description, "n1");
    ck_assert_int_eq(unlink("roster"), 0);
    ck_assert(gl_roster_recall(&second, &file, &err));
    ck_assert_uint_eq(count_lost(&second, two_switches, 1), 0);
    gl_roster_release(&first);
    gl_roster_release(&second);
}
END_TEST

START_TEST(what_is_replaced_or_moved_is_not_lost)
{
    struct gl_member replaced[] = {two_switches[0], two_switches[1]};
    struct gl_member moved[] = {two_switches[0], two_switches[4]};
    struct gl_roster roster = {0};

    replaced[1].peer = 3;
    moved[1].guid = 1;
    count_lost(&roster, two_switches, 5);
    ck_assert_uint_eq(count_lost(&roster, two_switches, 4), 1);
    count_lost(&roster, two_switches, 5);
    ck_assert_uint_eq(count_lost(&roster, moved, 2), 3);
    count_lost(&roster, two_switches, 5);
    ck_assert_uint_eq(count_lost(&roster, replaced, 2), 0);
    gl_roster_release(&roster);
}
END_TEST

START_TEST(events_are_bounded_and_none_repeats_after_a_restart)
{
    enum { N = 200 };
    const struct gl_replacement parts = {".", "parts", 1, false},
                                log = {".", "events", 1, false};
    struct gl_member members[N] = {{.guid = 1, .kind = GL_A_SWITCH}};
    struct gl_error err;

    for (unsigned round = 0; round < 12; round++) {
        struct gl_roster roster = {0};
        struct gl_events events = {0};
        bool is_slow = round / 2 % 2;

        for (unsigned i = 1; i < N; i++)
            members[i] = (struct gl_member){.guid = 1,
                                            .peer = 100 + i,
                                            .port = (uint8_t)i,
                                            .kind = GL_A_HOST,
                                            .rate = is_slow ? 2000 : 8000};
        gl_events_recall(&events, &log);
        ck_assert(gl_roster_recall(&roster, &parts, &err) &&
                  gl_roster_update(&roster, members, N - (round >= 10), &err));
        gl_events_record(&events, &roster, false, round);
        ck_assert_uint_eq(events.n_new, round && round % 2 == 0 ? 25 : 0);
        ck_assert_uint_eq(events.count, GL_MIN(round / 2 * 25, GL_MOST_EVENTS));
        if (events.count)
            ck_assert_str_eq(events.items[events.count - 1].text,
                             "and 175 more at the same time");
        ck_assert_uint_eq(gl_roster_find(&roster, 1, 1)->best_rate, 8000);
        ck_assert(gl_roster_save(&roster, &parts, &err) &&
                  gl_events_save(&events, &log, &err));
        gl_roster_release(&roster);
    }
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
    tcase_add_test(tests, a_status_is_live_until_its_writer_ends_or_fails);
    tcase_add_test(tests, control_characters_are_defused_and_letters_stay);
    tcase_add_test(tests,
                   a_lost_switch_keeps_its_name_and_hosts_over_a_restart);
    tcase_add_test(tests, what_is_replaced_or_moved_is_not_lost);
    tcase_add_test(tests, events_are_bounded_and_none_repeats_after_a_restart);
}
