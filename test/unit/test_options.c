#include <stdio.h>
#include <string.h>

#include "base/util.h"
#include "state/options.h"
#include "support/suite.h"

struct complaints {
    unsigned count;
    char last[512];
};

static void collect(void *context, const char *message)
{
    struct complaints *complaints = context;

    complaints->count++;
    (void)snprintf(complaints->last, sizeof(complaints->last), "%s", message);
}

static const char *const spellings[] = {
    "geolash.sls=1 geolash.classes=4 geolash.threads=64 geolash.detours=1",
    "geolash.sls=1,geolash.classes=4;geolash.threads=64\tgeolash.detours=1\r",
    "\"geolash.sls=01 Geolash.Classes=4\" -v geolash.threads=64 other.sls=9 "
    "geolash.detours=1",
    "geolash.sls=7 geolash.classes=4 geolash.threads=64 geolash.detours=1 "
    "geolash.sls=1",
};

START_TEST(every_spelling_gives_the_same_options)
{
    struct complaints complaints = {0};
    struct gl_options options =
        gl_options_parse(spellings[_i], collect, &complaints);

    ck_assert_msg(complaints.count == 0, "%s", complaints.last);
    ck_assert_uint_eq(options.sls, 1);
    ck_assert_uint_eq(options.classes, 4);
    ck_assert_uint_eq(options.threads, 64);
    ck_assert_uint_eq(options.detours, 1);
}
END_TEST

static const struct {
    const char *word, *remedy;
} mistakes[] = {
    {"geolash.sls", "from 1 to 16"},
    {"geolash.sls=", "from 1 to 16"},
    {"geolash.sls = 1", "without spaces"},
    {"geolash.sls=0", "from 1 to 16"},
    {"geolash.sls=17", "from 1 to 16"},
    {"geolash.sls=-1", "from 1 to 16"},
    {"geolash.sls=1x", "from 1 to 16"},
    {"geolash.sls=4294967297", "from 1 to 16"},
    {"geolash.sls=18446744073709551617", "from 1 to 16"},
    {"geolash.classes=5", "from 1 to 4"},
    {"geolash.detours=yes", "from 0 to 1"},
    {"geolash.drain=", "=FILE"},
    {"geolash.flap_quiet=0", "from 1 to"},
    {"geolash.sl=1", "takes geolash.sls,"},
    {"geolash_sls=1", "takes geolash.sls,"},
    {"geolash", "takes geolash.sls,"},
};

START_TEST(a_mistake_draws_one_complaint_and_spoils_nothing_else)
{
    struct complaints complaints = {0};
    struct gl_options options;
    char text[128];

    (void)snprintf(text, sizeof(text), "%s geolash.threads=3",
                   mistakes[_i].word);
    options = gl_options_parse(text, collect, &complaints);
    ck_assert_uint_eq(complaints.count, 1);
    ck_assert_msg(strstr(complaints.last, mistakes[_i].remedy), "%s",
                  complaints.last);
    ck_assert_uint_eq(options.sls + options.classes + options.detours, 0);
    ck_assert_uint_eq(options.threads, 3);
}
END_TEST

START_TEST(file_names_are_taken_whole_or_not_at_all)
{
    char text[2 * GL_LONGEST_OPTION];
    struct complaints complaints = {0};

    (void)snprintf(text, sizeof(text),
                   "geolash.drain=/a/B=c.d geolash.traffic=%0*d",
                   GL_LONGEST_OPTION + _i, 0);

    struct gl_options options = gl_options_parse(text, collect, &complaints);

    ck_assert_str_eq(options.drain, "/a/B=c.d");
    ck_assert_uint_eq(strlen(options.traffic), _i ? 0 : GL_LONGEST_OPTION);
    ck_assert_int_eq(complaints.count, _i);
}
END_TEST

START_TEST(no_text_gives_the_defaults)
{
    struct gl_options options = gl_options_parse(NULL, collect, NULL);

    ck_assert_mem_eq(&options, &(struct gl_options){0}, sizeof(options));
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_loop_test(tests, every_spelling_gives_the_same_options, 0,
                        GL_COUNT(spellings));
    tcase_add_loop_test(tests,
                        a_mistake_draws_one_complaint_and_spoils_nothing_else,
                        0, GL_COUNT(mistakes));
    tcase_add_loop_test(tests, file_names_are_taken_whole_or_not_at_all, 0, 2);
    tcase_add_test(tests, no_text_gives_the_defaults);
}
