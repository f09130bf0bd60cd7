/* The fabric readers, on the samples that also seed the fuzzers. */
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "base/util.h"
#include "io/dump.h"
#include "io/lines.h"
#include "io/text.h"
#include "model/generate.h"
#include "scratch.h"
#include "support/suite.h"

#define DISCOVERED SAMPLES "/ibnetdiscover.txt"
#define PORT_LIST SAMPLES "/port-list.txt"
#define SUBNET_LIST SAMPLES "/opensm-subnet.lst"
#define LINK_INFO SAMPLES "/iblinkinfo.txt"
#define IBSIM_NET SAMPLES "/ibsim.net"

/* The first four are the same fabric. */
static const char *const samples[] = {DISCOVERED, PORT_LIST, SUBNET_LIST,
                                      LINK_INFO, IBSIM_NET};

static struct gl_error err;

static struct gl_topology *load(const char *path, unsigned lmc)
{
    struct gl_topology *topology = gl_topology_read(path, &err);

    if (topology && gl_topology_assign_lids(topology, lmc, &err))
        return topology;
    gl_topology_free(topology);
    return NULL;
}

static const char *edited(const char *path, const char *old, const char *new)
{
    char *text = scratch_read(path), *changed = scratch_replace(text, old, new);

    scratch_write("fabric", changed);
    free(changed);
    free(text);
    return "fabric";
}

static void assert_is_sample(const char *path)
{
    struct gl_topology *topology = load(path, GL_KEEP_LMC);

    ck_assert_msg(topology, "%s", err.message);

    struct gl_fabric *fabric = gl_topology_fabric(topology, &err);

    ck_assert_msg(fabric, "%s", err.message);
    ck_assert_uint_eq(topology->n_switches, 2);
    ck_assert_uint_eq(topology->n_end_ports, 2);
    ck_assert_uint_eq(topology->n_links, 2);
    ck_assert_uint_eq(fabric->switches[0].guid, 0xa0);
    ck_assert_uint_eq(fabric->switches[0].n_ports, 8);
    ck_assert_uint_eq(fabric->channels[0].rate, 400000);
    ck_assert_uint_eq(fabric->channels[1].rate, 40000);
    ck_assert_uint_eq(fabric->channels[1].to_port, 4);
    ck_assert_uint_eq(fabric->ends[fabric->end_of_lid[16]].guid, 0xd2);
    ck_assert_uint_eq(gl_link_rate(topology->nodes[1]->ports[1].mode), 100000);
    ck_assert_str_eq(topology->nodes[0]->name, "leaf #1");
    ck_assert_str_eq(topology->nodes[1]->name, "Bob's \"big\" {spine}");
    ck_assert_str_eq(topology->nodes[3]->name, "node2 w=1 lid 9");
    gl_fabric_free(fabric);
    gl_topology_free(topology);
}

START_TEST(each_format_gives_the_same_fabric_however_it_was_saved)
{
    static const char *const line_ends[] = {
        "\n",
        "\r\n",
        "\r\r\n",
        "\r",
        "  \t\n   ",
        "\n\n",
        "\n[root@sm ~]# ibnetdiscover -C \"mlx5_0\"\n",
        "\n[1]+  Done  echo \"x\"\nSwitch to root first\n",
        "\nibwarn: [812] mad_rpc: _do_madrpc failed; dport (DR path 0,1)\n"};
    char *text = scratch_read(samples[_i]), *marked;

    for (size_t i = 0; i < GL_COUNT(line_ends); i++)
        assert_is_sample(edited(samples[_i], "\n", line_ends[i]));
    assert_is_sample(edited(samples[_i], " ", "\xc2\xa0"));
    assert_is_sample(edited(samples[_i], "a0", "\033[01;31m\033[Ka0\033[m"));
    text[strlen(text) - 1] = '\0';
    ck_assert_int_gt(asprintf(&marked, "\xef\xbb\xbf%s", text), 0);
    assert_is_sample(scratch_write("fabric", marked));
    free(marked);
    free(text);
}
END_TEST

START_TEST(other_ibnetdiscover_options_change_nothing)
{
    assert_is_sample(edited(DISCOVERED, "\t", "    "));
    assert_is_sample(edited(DISCOVERED, "[7]", "[7][ext 12]"));
    assert_is_sample(edited(DISCOVERED, "4xNDR", "4xNDR s=4 w=2 v=4"));
    assert_is_sample(edited(DISCOVERED, "switchguid=", "# switchguid="));
    assert_is_sample(edited(DISCOVERED, "\ncaguid", "\nChassis 1\n\ncaguid"));
}
END_TEST

START_TEST(gzip_is_read_and_its_truncation_noticed)
{
    char *text = scratch_read(DISCOVERED);
    gzFile file = gzopen("packed", "wb");

    ck_assert_int_gt(gzputs(file, text), 0);
    ck_assert_int_eq(gzclose(file), Z_OK);
    assert_is_sample("packed");
    ck_assert_int_eq(truncate("packed", 150), 0);
    ck_assert_ptr_null(load("packed", GL_KEEP_LMC));
    ck_assert_contains(err.message, "gzip data is truncated");
    free(text);
}
END_TEST

static void assert_refused_or_whole(const struct gl_topology *whole)
{
    struct gl_topology *part = load("fabric", GL_KEEP_LMC);

    if (part) {
        ck_assert_uint_eq(part->n_nodes, whole->n_nodes);
        ck_assert_uint_eq(part->n_links, whole->n_links);
        ck_assert_uint_eq(part->n_end_ports, whole->n_end_ports);
    } else if (!strstr(err.message, "no fabric found")) {
        ck_assert_contains(err.message, "fabric: line ");
    }
    gl_topology_free(part);
}

START_TEST(no_cut_and_no_lost_line_gives_a_smaller_fabric)
{
    char *text = scratch_read(samples[_i]);
    struct gl_topology *whole = load(samples[_i], GL_KEEP_LMC);

    for (size_t length = 0; text[length]; length++) {
        scratch_write_bytes("fabric", text, length);
        assert_refused_or_whole(whole);
    }
    for (char *line = text; *line; line = strchr(line, '\n') + 1) {
        char *rest;

        ck_assert_int_gt(asprintf(&rest, "%.*s%s", (int)(line - text), text,
                                  strchr(line, '\n')),
                         0);
        scratch_write("fabric", rest);
        assert_refused_or_whole(whole);
        free(rest);
    }
    gl_topology_free(whole);
    free(text);
}
END_TEST

static const struct {
    const char *path, *old, *new, *message;
} faults[] = {
    {DISCOVERED, "b0\"[3]", "b0\"[4]", "line 11: a cable leads to port 4"},
    {DISCOVERED, "[8]\t", "[7]\t",
     "line 12: port 7 of \"S-00000000000000a0\" was already cabled on line 11"},
    {DISCOVERED, "[8]\t", "[9]\t",
     "line 12: \"S-00000000000000a0\" has ports 1 to 8"},
    {DISCOVERED, "Switch\t8", "Switch\t255", "line 9: 255 ports"},
    {DISCOVERED, "b0\"[3]", "b0\"[259]", "line 11: port 259"},
    {DISCOVERED, "lid 16", "lid 49152",
     "line 16: LID 49152 is above the limit"},
    {DISCOVERED, "lid 16", "lid 4",
     "line 26: \"H-00000000000000d0\" has LID 4, as"},
    {DISCOVERED, "lid 4 lmc 0", "lid 5 lmc 0",
     "has LID 4 here but 5 on line 22"},
    {DISCOVERED, "lid 4 lmc 0", "lid 4 lmc 3", "line 22: LID 4 of"},
    {DISCOVERED, "lid 4 lmc 0", "lid 4 lmc 8", "line 22: expected an LMC"},
    {DISCOVERED, "4xNDR", "4xZDR", "line 11: expected a width and speed"},
    {DISCOVERED, "caguid=0xd0", "caguid=0xa0",
     "line 25: \"H-00000000000000d0\" has GUID"},
    {DISCOVERED, "devid", "SW 1 2 0x3", "line 6: the line is truncated"},
    {DISCOVERED, "caguid=0xd0", "SW 1 2 0x3",
     "line 24: a line of a port list follows"},
    {PORT_LIST, "SW     1  6", "SW     3  6",
     "line 4: \"S-00000000000000a0\" has LID 3 here but 1"},
    {SUBNET_LIST, "Ports:04", "Ports:FF", "line 1: 255 ports"},
    {IBSIM_NET, "\"S2\"\n", "\"S1\"\n",
     "line 14: \"S1\" was already described on line 9"},
    {IBSIM_NET, "[4] \"S0\"[5]", "[4] \"S0\"[4]",
     "line 6: port 4 of \"S0\" is cabled to itself"},
    {LINK_INFO, "   16    2[", "    0    2[", "line 7: a port has no LID"},
    {LINK_INFO, "d2     16", "d2      4",
     "line 13: the node on line 11 has LID 4"},
    {IBSIM_NET, "w=1", "w=64", "line 4: w takes"},
    {IBSIM_NET, "w=1", "x=1", "line 4: expected w="},
    {IBSIM_NET, "\nRt", "include \"more\"\nRt", "line 22: ibsim's include"},
    {IBSIM_NET, "\nRt", "do Unlink \"S0\"[2]\nRt", "line 22: ibsim's include"},
};

START_TEST(a_contradiction_gets_its_line_and_cause)
{
    ck_assert_ptr_null(load(
        edited(faults[_i].path, faults[_i].old, faults[_i].new), GL_KEEP_LMC));
    ck_assert_int_eq(err.status, GL_BAD_INPUT);
    ck_assert_contains(err.message, faults[_i].message);
}
END_TEST

START_TEST(what_is_not_text_or_past_a_limit_is_refused)
{
    char line[GL_MAX_LINE + 1];
    FILE *many = fopen("many", "w");

    memset(line, '#', sizeof(line));
    ck_assert_ptr_null(load(scratch_write_bytes("f", line, sizeof(line)), 0));
    ck_assert_contains(err.message, "line 1: the line is longer than");
    ck_assert_ptr_null(load(scratch_write_bytes("f", line, GL_MAX_LINE), 0));
    ck_assert_contains(err.message, "no fabric found");
    ck_assert_ptr_null(load(scratch_write_bytes("f", "\xff\xfeS\0w\0", 6), 0));
    ck_assert_contains(err.message, "UTF-16");
    ck_assert_ptr_null(load(".", 0));
    ck_assert_contains(err.message, "directory");
    for (unsigned i = 0; i < GL_MAX_LID + 9; i++)
        (void)fprintf(many, "Hca 1 \"%u\"\n", i);
    ck_assert_int_eq(fclose(many), 0);
    ck_assert_ptr_null(load("many", 0));
    ck_assert_contains(err.message, "line 49152: more nodes");
}
END_TEST

static bool expect_number(void *count, const struct gl_line *line,
                          struct gl_error *failure)
{
    char expected[16];

    (void)snprintf(expected, sizeof(expected), "%u", ++*(unsigned *)count);
    return (line->number == *(unsigned *)count &&
            strcmp(line->text, expected) == 0) ||
           GL_FAIL_LINE(failure, line, "\"%s\" is not %s", line->text,
                        expected);
}

/* Some blocks are plain, and others have every kind of line end. */
START_TEST(no_line_is_lost_or_split_where_a_block_ends)
{
    static const char *const ends[] = {"\n", "\r\n", "\r\r\n", "\r", "\t\n"};
    enum { N_LINES = 60000 };
    FILE *file = fopen("lines", "w");
    uint64_t random = (uint64_t)_i;
    unsigned count = 0;

    for (unsigned number = 1; number <= N_LINES; number++) {
        int blanks = (int)gl_random_below(&random, number % 500 ? 3 : 2000);

        (void)fprintf(file, "%*s%u%*s%s", blanks, "", number, blanks, "",
                      number == N_LINES ? ""
                      : number > N_LINES / 2
                          ? ends[gl_random_below(&random, GL_COUNT(ends))]
                          : "\n");
    }
    ck_assert_int_eq(fclose(file), 0);
    ck_assert_msg(gl_read_lines("lines", expect_number, &count, &err), "%s",
                  err.message);
    ck_assert_uint_eq(count, N_LINES);
}
END_TEST

START_TEST(an_ibsim_file_gets_ibsims_guids_and_rates)
{
    struct gl_topology *topology = load(IBSIM_NET, GL_KEEP_LMC);

    ck_assert_msg(topology, "%s", err.message);

    struct gl_ib_node **nodes = topology->nodes;

    ck_assert_uint_eq(topology->n_links, 4);
    ck_assert_uint_eq(topology->n_end_ports, 3);
    ck_assert_uint_eq(nodes[2]->guid, 0x200002);
    ck_assert_uint_eq(nodes[3]->ports[2].guid, 0x100002);
    ck_assert_int_eq(nodes[4]->kind, GL_NODE_ROUTER);
    ck_assert_str_eq(nodes[1]->name, "second switch");
    ck_assert_uint_eq(nodes[1]->ports[0].lid, 9);
    ck_assert_uint_eq(gl_link_rate(nodes[1]->ports[2].mode), 2000);
    ck_assert_uint_eq(gl_link_rate(nodes[1]->ports[3].mode), 8000);
    ck_assert_uint_eq(gl_link_rate(nodes[0]->ports[3].mode), 54560);
    gl_topology_free(topology);
}
END_TEST

START_TEST(an_unknown_speed_is_taken_as_the_fastest_seen)
{
    struct gl_topology *topology =
        load(edited(SUBNET_LIST, "SPD=100", "SPD=??"), GL_KEEP_LMC);

    ck_assert_uint_eq(topology->n_guessed_modes, 1);
    ck_assert_uint_eq(topology->nodes[1]->ports[3].mode.speed, GL_HDR);
    gl_topology_free(topology);
}
END_TEST

START_TEST(where_the_ends_of_a_cable_differ_the_slower_counts)
{
    struct gl_topology *topology =
        load(edited(DISCOVERED, "lid 2 4xNDR", "lid 2 1xNDR"), GL_KEEP_LMC);

    ck_assert_uint_eq(topology->n_uneven_modes, 1);
    ck_assert_uint_eq(topology->uneven_line, 11);
    ck_assert_uint_eq(gl_link_rate(topology->nodes[1]->ports[3].mode), 100000);
    gl_topology_free(topology);
}
END_TEST

START_TEST(only_a_lost_node_or_port_info_counts_as_unanswered)
{
    struct gl_topology *topology =
        load(edited(DISCOVERED, "vendid",
                    "umad (DR path 0,1,6 Attr 0x11:0) bad status 110\n"
                    "umad (DR path 0,1 Attr 0xff90:3) bad status 110\nvendid"),
             GL_KEEP_LMC);

    ck_assert_uint_eq(topology->n_unanswered, 1);
    gl_topology_free(topology);
}
END_TEST

START_TEST(guids_may_have_colons_and_a_far_lid_may_be_left_out)
{
    edited(DISCOVERED, "=0xa0(a0)",
           "=0000:0000:0000:00a0(0000:0000:0000:00a0)");
    edited("fabric", "(d2)", "(0000:0000:0000:00d2)");
    assert_is_sample(edited("fabric", "\" lid 2 2xHDR", "\" 2xHDR"));
}
END_TEST

START_TEST(an_early_subnet_list_has_no_speeds)
{
    struct gl_topology *topology =
        load(edited(SUBNET_LIST, " SPD=100", ""), GL_KEEP_LMC);

    ck_assert_uint_eq(topology->n_links, 2);
    ck_assert_uint_eq(topology->n_guessed_modes, 1);
    gl_topology_free(topology);
}
END_TEST

static uint64_t node_guid_after(const char *text)
{
    return strtoull(strstr(text, "NodeGUID:") + strlen("NodeGUID:"), NULL, 16);
}

START_TEST(a_subnet_list_may_give_each_cable_from_either_end_only)
{
    char *text = scratch_read(SUBNET_LIST), *rest = text;
    FILE *file = fopen("once", "w");

    /* In this order the rest might be the start of a list by OpenSM. */
    if (_i)
        (void)fputs("# Generated by IBDIAG\n", file);
    for (char *line; (line = strsep(&rest, "\n")) && *line;)
        if ((node_guid_after(line) < node_guid_after(strstr(line, "PN:"))) ==
            _i)
            (void)fprintf(file, "%s\n", line);
    ck_assert_int_eq(fclose(file), 0);
    assert_is_sample("once");
    free(text);
}
END_TEST

START_TEST(an_aggregation_node_is_known_by_its_device)
{
    struct gl_topology *topology =
        load(_i ? edited(DISCOVERED, "caguid=0xd0", "devid=0xcf09\ncaguid=0xd0")
                : edited(SUBNET_LIST, "00d2 VenID:0002C9 DevID:0000",
                         "00d2 VenID:0002C9 DevID:CF09"),
             GL_KEEP_LMC);
    struct gl_fabric *fabric = gl_topology_fabric(topology, &err);

    for (gl_end_id end = 0; end < fabric->n_ends; end++)
        ck_assert(fabric->ends[end].is_aggregator ==
                  (fabric->ends[end].guid == 0xd2));
    gl_fabric_free(fabric);
    gl_topology_free(topology);
}
END_TEST

START_TEST(base_lids_stay_while_the_new_ranges_fit)
{
    struct gl_topology *topology = load(DISCOVERED, (unsigned)_i);
    struct gl_fabric *fabric = gl_topology_fabric(topology, &err);

    ck_assert_msg(fabric, "%s", err.message);
    ck_assert_uint_eq(fabric->n_rows, 2 + (2U << _i));
    ck_assert_uint_eq(fabric->ends[1].lid, _i <= 2 ? 4 : 1U << _i);
    ck_assert_uint_eq(fabric->ends[3].lid, _i <= 2 ? 16 : 2U << _i);
    gl_fabric_free(fabric);
    gl_topology_free(topology);
}
END_TEST

START_TEST(a_port_without_a_lid_gets_a_free_one)
{
    struct gl_topology *topology = load(
        edited(DISCOVERED, "lid 16", _i ? "lid 65535" : "lid 0"), GL_KEEP_LMC);

    ck_assert_uint_eq(topology->nodes[3]->ports[2].lid, 3);
    ck_assert_uint_eq(topology->nodes[2]->ports[1].lid, 4);
    gl_topology_free(topology);
}
END_TEST

static struct gl_fabric *write_generated(const char *spec)
{
    struct gl_fabric *fabric = gl_generate(spec, 0, &err);
    FILE *file = fopen("fabric", "w");

    ck_assert_msg(fabric, "%s", err.message);
    gl_write_net(file, fabric, &(struct gl_hardware){.speed = GL_SDR});
    ck_assert(gl_close_written(file, "fabric", &err));
    return fabric;
}

START_TEST(more_lids_than_a_subnet_has_are_refused)
{
    gl_fabric_free(write_generated("torus:8x8,hosts=6"));
    ck_assert_ptr_null(load("fabric", 7));
    ck_assert_contains(err.message, "49216 LIDs do not fit the limit of 49151");
}
END_TEST

START_TEST(a_written_net_file_reads_back_the_same)
{
    struct gl_fabric *made =
        write_generated("torus:5x3,trunk=2,cut=3,slow=4,dead=1,shuffle=1");
    struct gl_topology *topology = load("fabric", GL_KEEP_LMC);
    struct gl_fabric *read = gl_topology_fabric(topology, &err);

    ck_assert_uint_eq(read->n_channels, made->n_channels);
    ck_assert_uint_eq(read->n_ends, made->n_ends);
    for (gl_channel_id ch = 0; ch < made->n_channels; ch++) {
        ck_assert_uint_eq(read->channels[ch].reverse,
                          made->channels[ch].reverse);
        ck_assert_uint_eq(read->channels[ch].to_port,
                          made->channels[ch].to_port);
        ck_assert_uint_eq(read->channels[ch].rate, made->channels[ch].rate);
    }
    for (gl_end_id end = 0; end < made->n_ends; end++)
        ck_assert_uint_eq(read->ends[end].guid, made->ends[end].guid);
    gl_fabric_free(read);
    gl_fabric_free(made);
    gl_topology_free(topology);
}
END_TEST

START_TEST(a_name_map_renames_by_node_guid)
{
    struct gl_topology *topology = load(DISCOVERED, GL_KEEP_LMC);
    struct gl_ib_node **nodes = topology->nodes;

    ck_assert(gl_topology_map_names(topology, SAMPLES "/name-map.txt", &err));
    ck_assert_str_eq(nodes[0]->name, "rack 1");
    ck_assert_str_eq(nodes[0]->description, "leaf #1");
    ck_assert_str_eq(nodes[2]->name, "login");
    ck_assert(!nodes[2]->has_namesake);
    ck_assert(gl_topology_map_names(
        topology, scratch_write("m", "0xd0\n0xd0 login"), &err));
    ck_assert(nodes[2]->has_namesake && nodes[3]->has_namesake);
    ck_assert(
        !gl_topology_map_names(topology, scratch_write("m", "\na0,x"), &err));
    ck_assert_contains(err.message, "m: line 2: expected a GUID and a name");
    gl_topology_free(topology);
}
END_TEST

START_TEST(only_printable_text_is_kept_as_it_is)
{
    struct gl_arena memory = {0};

    ck_assert_ptr_nonnull(setlocale(LC_CTYPE, "C.UTF-8"));
    ck_assert_str_eq(
        gl_printable(&memory, " caf\xc3\xa9 \x1b[2J\xc2\x9b\xe9\t"),
        "caf\xc3\xa9 \\x1b[2J\\xc2\\x9b\\xe9");
    ck_assert_str_eq(gl_printable(&memory, "a\xe2\x80\xae"
                                           "b\xe2\x80\xac"),
                     "a\\xe2\\x80\\xaeb\\xe2\\x80\\xac");
    gl_arena_release(&memory);
}
END_TEST

void test_suite(TCase *tests)
{
    scratch_use(tests);
    tcase_add_loop_test(
        tests, each_format_gives_the_same_fabric_however_it_was_saved, 0, 4);
    tcase_add_test(tests, other_ibnetdiscover_options_change_nothing);
    tcase_add_test(tests, gzip_is_read_and_its_truncation_noticed);
    tcase_add_loop_test(tests, no_cut_and_no_lost_line_gives_a_smaller_fabric,
                        0, GL_COUNT(samples));
    tcase_add_loop_test(tests, a_contradiction_gets_its_line_and_cause, 0,
                        GL_COUNT(faults));
    tcase_add_test(tests, what_is_not_text_or_past_a_limit_is_refused);
    tcase_add_loop_test(tests, no_line_is_lost_or_split_where_a_block_ends, 0,
                        10);
    tcase_add_test(tests, an_ibsim_file_gets_ibsims_guids_and_rates);
    tcase_add_test(tests, an_unknown_speed_is_taken_as_the_fastest_seen);
    tcase_add_test(tests, where_the_ends_of_a_cable_differ_the_slower_counts);
    tcase_add_test(tests, only_a_lost_node_or_port_info_counts_as_unanswered);
    tcase_add_test(tests, guids_may_have_colons_and_a_far_lid_may_be_left_out);
    tcase_add_test(tests, an_early_subnet_list_has_no_speeds);
    tcase_add_loop_test(
        tests, a_subnet_list_may_give_each_cable_from_either_end_only, 0, 2);
    tcase_add_loop_test(tests, an_aggregation_node_is_known_by_its_device, 0,
                        2);
    tcase_add_loop_test(tests, base_lids_stay_while_the_new_ranges_fit, 0,
                        GL_MAX_LMC + 1);
    tcase_add_loop_test(tests, a_port_without_a_lid_gets_a_free_one, 0, 2);
    tcase_add_test(tests, more_lids_than_a_subnet_has_are_refused);
    tcase_add_test(tests, a_written_net_file_reads_back_the_same);
    tcase_add_test(tests, a_name_map_renames_by_node_guid);
    tcase_add_test(tests, only_printable_text_is_kept_as_it_is);
}
