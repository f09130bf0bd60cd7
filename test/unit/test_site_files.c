#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/util.h"
#include "scratch.h"
#include "state/site_edit.h"
#include "state/site_files.h"
#include "state/site_reader.h"
#include "support/allocation.h"
#include "support/suite.h"

static struct gl_site_files files;
static struct gl_arena arena;
static struct gl_error err;
static char heard[2048];

static void hear(void *context, const char *message)
{
    size_t length = strlen(heard);

    (void)context;
    (void)snprintf(heard + length, sizeof(heard) - length, "%s\n", message);
}

static const struct gl_site *parse(void)
{
    const struct gl_site *site =
        gl_site_parse(&files, hear, NULL, &arena, &err);

    ck_assert_msg(site, "%s", err.message);
    return site;
}

static const struct gl_site *site_with(enum gl_site_file kind, const char *text)
{
    ck_assert_msg(
        gl_site_files_read(&files, kind, scratch_write("file", text), &err),
        "%s", err.message);
    return parse();
}

static void release(void)
{
    gl_site_files_release(&files);
    gl_arena_release(&arena);
    heard[0] = '\0';
}

static void assert_part(struct gl_parts parts, uint32_t index, uint64_t guid,
                        unsigned port)
{
    ck_assert_uint_lt(index, parts.count);
    ck_assert_uint_eq(parts.parts[index].guid, guid);
    ck_assert_uint_eq(parts.parts[index].port, port);
}

static const char *const drains[] = {
    "0x2c9\n0x2ca 10\n",
    "\xef\xbb\xbf# rack 4\r\n\r\n  0x2C9 # fan\r\n0X2ca\t010#cable",
    "00000000000002c9\r0000:0000:0000:02ca,10\r",
    "0x2c9;\n;\n0x2ca\xc2\xa0 10\n",
};

START_TEST(a_drain_file_reads_the_same_however_it_was_saved)
{
    const struct gl_site *site = site_with(GL_DRAIN_FILE, drains[_i]);

    ck_assert_str_eq(heard, "");
    ck_assert_uint_eq(site->drained.count, 2);
    assert_part(site->drained, 0, 0x2c9, 0);
    assert_part(site->drained, 1, 0x2ca, 10);
}
END_TEST

static const char *const bad_drains[][2] = {
    {"leaf7", "cannot use \"leaf7\""},
    {"200001", "a GUID such as"},
    {"0x2cg", "\"0x2cg\""},
    {"0x10000000000000000", "a GUID"},
    {"0x2c9 0", "from 1 to 254"},
    {"0x2c9 255", "from 1 to 254"},
    {"0x2c9 -1", "from 1 to 254"},
    {"0x2c9 3 4", "one part a line"},
    {"\033]0;x\a", "\"?]0\""},
};

START_TEST(a_bad_line_is_named_and_the_rest_applies)
{
    char text[128];

    (void)snprintf(text, sizeof(text), "0x1\r\n\r\n%s\r\n0x2 3\r\n",
                   bad_drains[_i][0]);

    const struct gl_site *site = site_with(GL_DRAIN_FILE, text);

    ck_assert_contains(heard, "file: line 3: ");
    ck_assert_contains(heard, bad_drains[_i][1]);
    ck_assert_uint_eq(site->drained.count, 2);
    assert_part(site->drained, 1, 2, 3);
}
END_TEST

START_TEST(a_job_is_taken_whole_or_not_at_all)
{
    const struct gl_site *site =
        site_with(GL_TRAFFIC_FILE, "ring 0x1 0x2 0x3 # job 7\nall 0x4 x\n"
                                   "ringing 0x5\nring\nALL 0x6,0x7\n");

    ck_assert_uint_eq(site->n_jobs, 2);
    ck_assert_int_eq(site->jobs[0].kind, GL_JOB_RING);
    ck_assert_uint_eq(site->jobs[0].ports.count, 3);
    ck_assert_int_eq(site->jobs[1].kind, GL_JOB_ALL);
    ck_assert_uint_eq(site->jobs[1].ports.count, 2);
    ck_assert_uint_eq(site->jobs[1].ports.guids[0], 6);
    ck_assert_contains(heard, "line 2: cannot use \"x\"");
    ck_assert_contains(heard, "line 3: cannot use \"ringing\"");
    ck_assert_contains(heard, "line 4: the line ends early");
}
END_TEST

START_TEST(flows_have_rates)
{
    const struct gl_site *site = site_with(
        GL_TRAFFIC_FILE, "flows 0x1 0x2 1 0x3 0x4\nflows 0x1 0x2 0,5\n"
                         "flows 0x1 0x2 50\nflows 0x1 0x2 0x1\n"
                         "flows 0x1 0x2 nan\nFlows 0x1 0x2 .25, 0x2 0x3 1\n");

    ck_assert_uint_eq(site->n_jobs, 1);
    ck_assert_int_eq(site->jobs[0].kind, GL_JOB_FLOWS);
    ck_assert_uint_eq(site->jobs[0].ports.count, 4);
    ck_assert_uint_eq(site->jobs[0].ports.guids[3], 3);
    ck_assert_float_eq(site->jobs[0].rates[0], 0.25F);
    ck_assert_float_eq(site->jobs[0].rates[1], 1);
    ck_assert_contains(heard, "line 1: the line ends early; add a share");
    ck_assert_contains(heard, "line 2: cannot use \"0\"");
    ck_assert_contains(heard, "line 3: cannot use \"50\"");
    ck_assert_contains(heard, "line 4: cannot use \"0x1\"");
    ck_assert_contains(heard, "line 5: cannot use \"nan\"");
    ck_assert(!gl_site_equal(
        site, site_with(GL_TRAFFIC_FILE, "flows 0x1 0x2 .5 0x2 0x3 1\n")));
}
END_TEST

static const char *const job_ids[][2] = {
    {"ring 0x1 0x2  # job 4711\r\n", "4711"},
    {"all 0x1 0x2#Job\t4711_2, rail 1", "4711_2"},
    {"flows 0x1 0x2 1 # job\xc2\xa0"
     "12+1 learned\n",
     "12+1"},
    {"ring 0x1 0x2 # job of Ann\n", NULL},
    {"ring 0x1 0x2 # job 3rd floor\n", NULL},
    {"# job 7\nring 0x1 0x2\n", NULL},
};

START_TEST(a_comment_names_the_job)
{
    const struct gl_site *site = site_with(GL_TRAFFIC_FILE, job_ids[_i][0]);

    ck_assert_uint_eq(site->n_jobs, 1);
    ck_assert_pstr_eq(site->jobs[0].id, job_ids[_i][1]);
}
END_TEST

START_TEST(learned_flows_supersede_their_own_job_while_it_is_listed)
{
    const struct gl_site *site = site_with(
        GL_TRAFFIC_FILE,
        "ring 0x1 0x2 0x3 # job 7\nring 0x4 0x5 0x6 # job 7\n"
        "ring 0x8 0x9 # job 9\n"
        "flows 0x1 0x3 1 0x3 0x2 1 0x4 0x5 1 # job 7, " GL_LEARNED_TAG "\n"
        "flows 0x8 0x9 1 0x9 0x8 1 # job 8, " GL_LEARNED_TAG "\n"
        "flows 0x8 0x9 1 0x9 0x8 1 # job 9\n");

    ck_assert_uint_eq(site->n_jobs, 6);
    for (unsigned i = 0; i < 6; i++) {
        ck_assert_int_eq(site->jobs[i].is_learned, i == 3 || i == 4);
        ck_assert_int_eq(site->jobs[i].is_superseded, i == 0 || i == 4);
    }
}
END_TEST

START_TEST(a_job_may_span_the_largest_subnet)
{
    FILE *file = fopen("jobs", "w");

    ck_assert(file);
    (void)fputs("all", file);
    for (unsigned port = 1; port <= 49151; port++)
        (void)fprintf(file, " 0x%016x", port);
    ck_assert_int_eq(fclose(file), 0);
    ck_assert(gl_site_files_read(&files, GL_TRAFFIC_FILE, "jobs", &err));
    ck_assert_uint_eq(parse()->jobs[0].ports.guids[49150], 49151);
}
END_TEST

START_TEST(opensm_files_have_opensm_syntax)
{
    (void)site_with(GL_CN_GUID_FILE, "0x10 node1 HCA-1\n17\n022#x\n");
    (void)site_with(GL_IO_GUID_FILE, "0x20\n");
    (void)site_with(GL_ROOT_GUID_FILE, "0x30\n");
    (void)site_with(GL_GUID_ROUTING_ORDER_FILE, "0x12\n0x10\n");
    (void)site_with(GL_PORT_PROF_IGNORE_FILE, "0x30 0x11\n");
    (void)site_with(GL_DRAIN_FILE, "0x31\n");

    const struct gl_site *site = site_with(
        GL_HOP_WEIGHTS_FILE, "0x30 1 9\n0x30 2 255\n0x30 3 1\n0x30 1 1\n");

    ck_assert_str_eq(heard, "");
    ck_assert_uint_eq(site->compute.count, 3);
    for (unsigned i = 0; i < 3; i++)
        ck_assert_uint_eq(site->compute.guids[i], 16 + i);
    ck_assert_uint_eq(site->storage.guids[0], 0x20);
    ck_assert_uint_eq(site->roots.guids[0], 0x30);
    ck_assert_uint_eq(site->host_order.guids[1], 0x10);
    assert_part(site->unprofiled, 0, 0x30, 17);
    ck_assert_uint_eq(site->drained.count, 2);
    assert_part(site->drained, 0, 0x31, 0);
    assert_part(site->drained, 1, 0x30, 2);
}
END_TEST

START_TEST(an_unreadable_file_changes_nothing)
{
    static const char *const causes[][2] = {{"gone", "No such file"},
                                            {"fifo", "not a regular file"},
                                            {"utf16", "UTF-16"},
                                            {"huge", "limit of 4 MiB"}};
    const struct gl_site *before = site_with(GL_DRAIN_FILE, "0x1 2\n");
    const char *path = causes[_i][0];

    ck_assert_int_eq(mkfifo("fifo", 0600), 0);
    (void)scratch_write_bytes("utf16", "0\0x\0", 4);
    ck_assert_int_eq(truncate(scratch_write("huge", ""), (4 << 20) + 1), 0);

    ck_assert(!gl_site_files_read(&files, GL_DRAIN_FILE, path, &err));
    ck_assert_contains(err.message, causes[_i][1]);
    ck_assert(gl_site_equal(before, parse()));
}
END_TEST

static bool has_news(struct gl_site_reader *reader)
{
    gl_site_reader_poll(reader, true);
    while (reader->reads[GL_DRAIN_FILE].io.is_out)
        gl_site_reader_poll(reader, false);
    return reader->has_news;
}

START_TEST(only_other_text_or_another_problem_is_news)
{
    static struct gl_site_reader reader;
    const char *const paths[GL_N_SITE_FILES] = {[GL_DRAIN_FILE] = "file"};

    (void)scratch_write("file", "0x1\n");
    gl_site_reader_refresh(&reader, paths);
    (void)scratch_write("file", "0x1\n");
    ck_assert(!has_news(&reader));
    (void)scratch_write("file", "0x2\n");
    ck_assert(has_news(&reader));
    gl_site_reader_refresh(&reader, paths);
    ck_assert_int_eq(unlink("file"), 0);
    ck_assert(has_news(&reader));
    gl_site_reader_refresh(&reader, paths);
    ck_assert(!has_news(&reader));
    ck_assert_str_eq(reader.files.texts[GL_DRAIN_FILE].text, "0x2\n");
    ck_assert(gl_site_reader_release(&reader));
}
END_TEST

START_TEST(each_kind_of_file_changes_the_site)
{
    enum gl_site_file kind = (enum gl_site_file)_i;
    const char *start = kind == GL_TRAFFIC_FILE ? "ring " : "";
    const char *end = kind == GL_HOP_WEIGHTS_FILE ? " 1 2"
                      : kind == GL_TRAFFIC_FILE   ? ""
                                                  : " 1";
    char text[2][32];

    for (unsigned i = 0; i < 2; i++)
        (void)snprintf(text[i], sizeof(text[i]), "%s0x%u%s", start, i + 1, end);

    const struct gl_site *first = site_with(kind, text[0]);

    ck_assert(!gl_site_equal(first, site_with(kind, text[1])));
    ck_assert(gl_site_equal(first, site_with(kind, text[0])));
    ck_assert(gl_site_files_read(&files, kind, NULL, &err));
    ck_assert(gl_site_equal(parse(), NULL));
}
END_TEST

static bool read_and_parse(void *path, struct gl_error *failure)
{
    bool ok = gl_site_files_read(&files, GL_TRAFFIC_FILE, path, failure) &&
              gl_site_parse(&files, hear, NULL, &arena, failure);

    release();
    return ok;
}

START_TEST(running_out_of_memory_is_reported)
{
    char path[] = "jobs";

    (void)scratch_write(path, "ring 0x1 0x2\n");
    ck_assert_uint_eq(test_fail_each_allocation(read_and_parse, path), 0);
}
END_TEST

START_TEST(appending_creates_the_file_and_waits_for_no_editor)
{
    int lock = open(".", O_RDONLY);

    ck_assert_int_eq(symlink("target", "link"), 0);
    ck_assert(gl_append_to_file("link", "0x1 7", &err));
    ck_assert_int_eq(flock(lock, LOCK_EX), 0);
    ck_assert(!gl_append_to_file("link", "0x2\n", &err));
    ck_assert_contains(err.message, "another program");
    ck_assert_int_eq(close(lock), 0);
    ck_assert(gl_append_to_file("link", "0x3\n", &err));

    char *text = scratch_read("target");

    ck_assert_str_eq(text, "0x1 7\n0x3\n");
    free(text);
}
END_TEST

void test_suite(TCase *tests)
{
    scratch_use(tests);
    tcase_add_checked_fixture(tests, NULL, release);
    tcase_add_loop_test(tests, a_drain_file_reads_the_same_however_it_was_saved,
                        0, GL_COUNT(drains));
    tcase_add_loop_test(tests, a_bad_line_is_named_and_the_rest_applies, 0,
                        GL_COUNT(bad_drains));
    tcase_add_test(tests, a_job_is_taken_whole_or_not_at_all);
    tcase_add_test(tests, flows_have_rates);
    tcase_add_loop_test(tests, a_comment_names_the_job, 0, GL_COUNT(job_ids));
    tcase_add_test(tests,
                   learned_flows_supersede_their_own_job_while_it_is_listed);
    tcase_add_test(tests, a_job_may_span_the_largest_subnet);
    tcase_add_test(tests, opensm_files_have_opensm_syntax);
    tcase_add_loop_test(tests, an_unreadable_file_changes_nothing, 0, 4);
    tcase_add_test(tests, only_other_text_or_another_problem_is_news);
    tcase_add_loop_test(tests, each_kind_of_file_changes_the_site, 0,
                        GL_N_SITE_FILES);
    tcase_add_test(tests, appending_creates_the_file_and_waits_for_no_editor);
    tcase_add_test(tests, running_out_of_memory_is_reported);
}
