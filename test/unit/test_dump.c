/* The dump readers and writers, on the samples that also seed the fuzzers. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "io/dump.h"
#include "scratch.h"
#include "support/suite.h"

static struct gl_error err;
static struct gl_tables tables;

/* Of the two files for the same tables, the first is the one that is read. */
static const char *const files[] = {"opensm-subnet.lst",   "opensm.mcfdbs",
                                    "opensm-path-sl.dump", "opensm-lfts.dump",
                                    "opensm-sl2vl.dump",   "opensm.fdbs",
                                    "opensm-slvl.dump"};
enum { FIRST_PREFERRED = 3, FIRST_OTHER = 5 };

static void copy_samples(bool use_others)
{
    for (size_t i = 0; i < GL_COUNT(files); i++) {
        char path[PATH_MAX];

        if (use_others && i >= FIRST_PREFERRED && i < FIRST_OTHER)
            continue;
        (void)snprintf(path, sizeof(path), SAMPLES "/%s", files[i]);

        char *text = scratch_read(path);

        scratch_write(files[i], text);
        free(text);
    }
}

static void edit(const char *name, const char *old, const char *new)
{
    char *text = scratch_read(name), *changed = scratch_replace(text, old, new);

    scratch_write(name, changed);
    free(changed);
    free(text);
}

static bool load(const char *directory)
{
    gl_tables_release(&tables);
    return gl_dump_read(directory, &tables, &err);
}

static void release(void)
{
    gl_tables_release(&tables);
}

/* Ends and rows, in order: the leaf, node1, the spine, node2. */
static void assert_sample_routes(void)
{
    static const uint8_t ports[] = {0, 3, 1, 4, 7, 0, 8, 1};

    ck_assert_uint_eq(tables.fabric->n_rows, 4);
    ck_assert_mem_eq(tables.routing->ports, ports, sizeof(ports));
    ck_assert_uint_eq(gl_sl2vl_at(tables.fabric, tables.routing, 1, 3, 4),
                      0x2107654321076543);
}

START_TEST(either_format_gives_the_same_tables)
{
    copy_samples(_i);
    ck_assert_msg(load("."), "%s", err.message);
    assert_sample_routes();
    ck_assert_uint_eq(tables.path_sls[3 * 4 + 1], 2);
    ck_assert_uint_eq(tables.path_sls[1 * 4 + 3], 3);
    ck_assert_uint_eq(tables.path_sls[1 * 4 + 2], GL_NO_SL);
    ck_assert_uint_eq(tables.n_multicast, 4);
    ck_assert_uint_eq(tables.multicast[3].mlid, 0xc001);
    ck_assert_uint_eq(tables.multicast[3].sw, 1);
    ck_assert_uint_eq(tables.multicast[3].port, 3);
}
END_TEST

START_TEST(the_lmc_shows_in_the_tables)
{
    copy_samples(false);
    edit("opensm-lfts.dump", "0x0010 008",
         "0x0005 001\n0x0006 001\n0x0010 008");
    ck_assert_msg(load("."), "%s", err.message);
    assert_sample_routes(); /* One host of two: those are stray LIDs. */
    edit("opensm-lfts.dump", "0x0010 008",
         "0x0010 008\n0x0011 008\n0x0012 008\n#");
    ck_assert_msg(load("."), "%s", err.message);
    ck_assert_uint_eq(tables.fabric->ends[0].n_lids, 1);
    ck_assert_uint_eq(tables.fabric->ends[3].n_lids, 4);
    ck_assert_uint_eq(gl_ports_to(tables.routing, 3)[0], 1);
    ck_assert_uint_eq(gl_ports_to(tables.routing, 3)[1], GL_NO_PORT);
    ck_assert_uint_eq(tables.path_sls[3 * 4 + 3], 3);
}
END_TEST

START_TEST(an_old_ibroute_ends_each_table_with_an_error)
{
    copy_samples(false);
    edit("opensm-lfts.dump", "16 lids dumped", "ibroute: iberror: failed");
    ck_assert_msg(load("."), "%s", err.message);
    assert_sample_routes();
    edit("opensm-lfts.dump", "0x0010 008", "#");
    ck_assert(!load("."));
    ck_assert_contains(err.message, "stops early");
}
END_TEST

START_TEST(a_cut_file_is_refused_or_loses_nothing)
{
    size_t n_refused = 0;

    copy_samples(_i >= FIRST_OTHER);

    char *text = scratch_read(files[_i]);

    for (size_t length = 0; length < strlen(text); length += 3) {
        scratch_write_bytes(files[_i], text, length);
        if (load(".")) {
            assert_sample_routes();
            ck_assert_uint_eq(tables.path_sls[1 * 4 + 3], 3);
        } else {
            ck_assert_contains(err.message, files[_i]);
            n_refused++;
        }
    }
    ck_assert_uint_gt(n_refused, 0);
    free(text);
}
END_TEST

static const struct {
    const char *file, *old, *new, *message;
} faults[] = {
    {"opensm-lfts.dump", "guid 0x00000000000000b0 (", "guid 0xb1 (",
     "line 7: switch 0x00000000000000b1 is not in"},
    {"opensm-lfts.dump", "guid 0x00000000000000b0 (", "guid 0xa0 (",
     "line 7: a second table"},
    {"opensm-lfts.dump", "0x0010 008", "0xc000 008", "line 5: expected a LID"},
    {"opensm-lfts.dump", "0x0010 008", "0x0010 256", "line 5: expected a port"},
    {"opensm.mcfdbs", "0xC001 : 0x001  0x003", "",
     "line 7: the file ends with no table"},
    {"opensm.mcfdbs", "0x003", "0x005", "line 8: expected ports from 0 to 4"},
    {"opensm-sl2vl.dump", "8   8 ", "9   8 ", "line 11: the switch has only 8"},
    {"opensm-path-sl.dump", "16 2", "16 16", "line 2: expected a GUID"},
    {"opensm-path-sl.dump", "16 2", "17 2",
     "line 2: node 0x00000000000000c0 or LID 17"},
};

START_TEST(a_contradiction_gets_its_line_and_cause)
{
    copy_samples(false);
    edit(faults[_i].file, faults[_i].old, faults[_i].new);
    ck_assert(!load("."));
    ck_assert_contains(err.message, faults[_i].message);
}
END_TEST

START_TEST(written_tables_read_back_the_same)
{
    static const uint8_t fewest_hops[] = {0, 1, 1, 0};

    copy_samples(false);
    ck_assert(load("."));
    tables.routing->sls[1] = tables.routing->sls[2] = 5;
    tables.routing->multicast_parent[1] = gl_channel_at(tables.fabric, 1, 4);

    const struct gl_dump_source source = {tables.topology, tables.fabric,
                                          tables.routing, fewest_hops};

    ck_assert_msg(gl_dump_write("out", &source, &err), "%s", err.message);
    ck_assert(!gl_dump_write("opensm.fdbs", &source, &err));
    ck_assert_contains(err.message, "Not a directory");
    if (_i)
        ck_assert(!remove("out/opensm-lfts.dump") &&
                  !remove("out/opensm-sl2vl.dump"));
    ck_assert_msg(load("out"), "%s", err.message);
    assert_sample_routes();
    ck_assert_uint_eq(tables.path_sls[3 * 4 + 1], 5);
    ck_assert_uint_eq(tables.path_sls[3 * 4 + 2], 0);
    ck_assert_uint_eq(tables.n_multicast, 4);
    ck_assert_uint_eq(tables.multicast[1].port, 8);
}
END_TEST

void test_suite(TCase *tests)
{
    scratch_use(tests);
    tcase_add_checked_fixture(tests, NULL, release);
    tcase_add_loop_test(tests, either_format_gives_the_same_tables, 0, 2);
    tcase_add_test(tests, an_old_ibroute_ends_each_table_with_an_error);
    tcase_add_test(tests, the_lmc_shows_in_the_tables);
    tcase_add_loop_test(tests, a_cut_file_is_refused_or_loses_nothing, 2,
                        GL_COUNT(files));
    tcase_add_loop_test(tests, a_contradiction_gets_its_line_and_cause, 0,
                        GL_COUNT(faults));
    tcase_add_loop_test(tests, written_tables_read_back_the_same, 0, 2);
}
