/* The fabric and the history as plain data. */
#include <string.h>

#include "base/util.h"
#include "model/history.h"
#include "support/fabrics.h"
#include "support/suite.h"

struct parts {
    struct gl_switch_spec switches[2];
    struct gl_link_spec links[2];
    struct gl_end_spec ends[2];
};

static const struct parts sound = {
    {{0xb, 4}, {0xa, 4}},
    {{{0xb, 0xa}, {3, 2}, 8000}, {{0xb, 0xb}, {1, 2}, 8000}},
    {{0x20, 0xb, 8, 4, 4, false}, {0xa, 0xa, 1, 1, 0, false}},
};

static struct gl_fabric *create(struct parts *parts, struct gl_error *err)
{
    return gl_fabric_create(&(struct gl_fabric_spec){parts->switches,
                                                     parts->links, parts->ends,
                                                     2, 2, 2},
                            err);
}

START_TEST(parts_are_put_in_guid_order_without_loopbacks)
{
    struct parts parts = sound;
    struct gl_error err = {0};
    struct gl_fabric *fabric = create(&parts, &err);

    ck_assert_uint_eq(gl_find_switch(fabric, 0xa), 0);
    ck_assert_uint_eq(gl_find_switch(fabric, 0xc), GL_NONE);
    ck_assert_uint_eq(fabric->n_channels, 2);
    ck_assert_uint_eq(fabric->channels[gl_channel_at(fabric, 0, 2)].to_port, 3);
    ck_assert_uint_eq(fabric->channels[1].reverse, 0);
    ck_assert_uint_eq(gl_channel_at(fabric, 1, GL_NO_PORT), GL_NONE);
    ck_assert_uint_eq(fabric->n_rows, 5);
    ck_assert_uint_eq(fabric->ends[gl_end_of_lid(fabric, 11)].guid, 0x20);
    ck_assert_uint_eq(gl_end_of_lid(fabric, 7), GL_NONE);
    ck_assert_uint_eq(gl_end_of_lid(fabric, 12), GL_NONE);
    gl_fabric_free(fabric);
}
END_TEST

static void assert_refused(struct parts *parts, const char *cause)
{
    struct gl_error err = {0};

    ck_assert_ptr_null(create(parts, &err));
    ck_assert_int_eq(err.status, GL_BAD_INPUT);
    ck_assert_msg(strstr(err.message, cause), "%s", err.message);
    *parts = sound;
}

START_TEST(contradictions_are_named)
{
    struct parts parts = sound;

    parts.switches[0].guid = 0xa;
    assert_refused(&parts, "two switches have GUID");
    parts.switches[0].n_ports = 255;
    assert_refused(&parts, "the limit is 254");
    parts.links[0].port[0] = 5;
    assert_refused(&parts, "does not exist");
    parts.links[0].port[0] = 4;
    assert_refused(&parts, "is used twice");
    parts.links[0].rate = 0;
    assert_refused(&parts, "has no rate");
    parts.ends[1].lid = 9;
    assert_refused(&parts, "both have LID 9");
    parts.ends[0].lid = GL_MAX_LID - 2;
    assert_refused(&parts, "outside 1 to 49151");
}
END_TEST

static struct gl_history *record(const struct gl_history *old,
                                 const struct gl_fabric *fabric, uint8_t sl)
{
    struct gl_error err = {0};
    struct gl_routing *routing = test_shortest_routing(fabric, 0);

    memset(routing->sls, sl, (size_t)fabric->n_switches * fabric->n_switches);

    struct gl_history *history = gl_history_record(old, fabric, routing, &err);

    gl_routing_free(routing);
    return history;
}

START_TEST(history_keeps_absent_switches_and_parted_pairs)
{
    struct gl_error err = {0};
    struct gl_fabric *line = test_draw("11111", "0-1 1-2 2-3", 0);
    bool gone[5] = {[2] = true};
    struct gl_fabric *parted =
        gl_fabric_without(line, &(struct gl_outage){.switches = gone}, &err);
    struct gl_history *first = record(NULL, line, 3);
    struct gl_history *second = record(first, parted, 5);
    const uint8_t *of_switch_1 = second->sls + 5;

    ck_assert_uint_eq(second->n_switches, 5);
    ck_assert_uint_eq(gl_history_find(second, line->switches[2].guid), 2);
    ck_assert_uint_eq(of_switch_1[0], 5);
    ck_assert_uint_eq(of_switch_1[2], 3);
    ck_assert_uint_eq(of_switch_1[3], 3);
    ck_assert_uint_eq(of_switch_1[4], GL_NO_SL);
    gl_history_free(first);
    gl_history_free(second);
    gl_fabric_free(parted);
    gl_fabric_free(line);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_test(tests, parts_are_put_in_guid_order_without_loopbacks);
    tcase_add_test(tests, contradictions_are_named);
    tcase_add_test(tests, history_keeps_absent_switches_and_parted_pairs);
}
