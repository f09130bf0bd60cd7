#include <string.h>

#include "state/sl_file.h"
#include "support/suite.h"

/* Never regenerate it: every later release must open this very file. */
#define SAMPLE TEST_DATA "/version-1.sls"

enum { SAMPLE_SIZE = 841 };

static void load_sample(uint8_t *bytes)
{
    FILE *file = fopen(SAMPLE, "r");

    ck_assert(file);
    ck_assert_uint_eq(fread(bytes, 1, SAMPLE_SIZE + 1, file), SAMPLE_SIZE);
    ck_assert_int_eq(fclose(file), 0);
}

static bool read_back(FILE *file, struct gl_sl_state *state,
                      struct gl_error *err)
{
    bool good;

    ck_assert_int_eq(fseek(file, 0, SEEK_SET), 0);
    good = gl_sl_file_read(file, state, err);
    ck_assert_int_eq(fclose(file), 0);
    return good;
}

static bool parse(const uint8_t *bytes, size_t size, struct gl_sl_state *state,
                  struct gl_error *err)
{
    FILE *file = tmpfile();

    ck_assert(file);
    ck_assert_uint_eq(fwrite(bytes, 1, size, file), size);
    return read_back(file, state, err);
}

static struct gl_sl_state sample_state(void)
{
    uint8_t bytes[SAMPLE_SIZE + 1];
    struct gl_sl_state state = {0};
    struct gl_error err;

    load_sample(bytes);
    ck_assert_msg(parse(bytes, SAMPLE_SIZE, &state, &err), "%s", err.message);
    return state;
}

static struct gl_sl_state rewritten(struct gl_sl_state state)
{
    struct gl_sl_state again;
    struct gl_error err;
    FILE *file = tmpfile();

    gl_sl_file_write(file, &state);
    ck_assert_msg(read_back(file, &again, &err), "%s", err.message);
    gl_history_free(state.history);
    return again;
}

START_TEST(version_1_opens_and_loses_nothing_in_the_present_format)
{
    static const uint8_t sls[] = {0, 2, GL_NO_SL, 2, 0, 4, GL_NO_SL, 4, 0};
    struct gl_sl_state state = _i ? rewritten(sample_state()) : sample_state();
    const struct gl_history *history = state.history;

    ck_assert_uint_eq(history->n_switches, 3);
    ck_assert_uint_eq(history->guids[1], 0x0002c90300000102);
    ck_assert_uint_eq(history->guids[2], 0xfe02c90300000003);
    ck_assert_mem_eq(history->sls, sls, sizeof(sls));
    ck_assert_uint_eq(history->ports[1 * 3 + 2], 9);
    ck_assert_uint_eq(history->multicast_ports[1], 7);
    ck_assert_uint_eq(history->axes[GL_PORT_SLOTS + 8], 1);
    ck_assert_int_eq(history->fold, GL_FOLD_BY_AXIS);
    ck_assert_uint_eq(history->n_classes, 2);
    ck_assert(state.keep_any_sl && !history->safe_on_any_sl);
    gl_history_free(state.history);
}
END_TEST

/* A torus:3x4 whose turns have lanes.  Never regenerate it either. */
START_TEST(version_2_opens_and_is_written_alike)
{
    enum { ROOM = 8192 };
    uint8_t sample[ROOM], written[ROOM];
    FILE *file = fopen(TEST_DATA "/version-2.sls", "r");
    size_t size = fread(sample, 1, ROOM, file);
    struct gl_sl_state state;
    struct gl_error err;

    ck_assert_msg(read_back(file, &state, &err), "%s", err.message);
    ck_assert_uint_eq(state.history->n_switches, 12);
    ck_assert_int_eq(state.history->fold, GL_FOLD_BY_TURN);
    ck_assert_uint_eq(gl_history_count_lanes(state.history), 4);
    file = fmemopen(written, ROOM, "w");
    gl_sl_file_write(file, &state);
    ck_assert_uint_eq((size_t)ftell(file), size);
    ck_assert_int_eq(fclose(file), 0);
    ck_assert_mem_eq(written, sample, size);
    gl_history_free(state.history);
}
END_TEST

START_TEST(every_cut_and_every_damaged_byte_is_noticed)
{
    uint8_t bytes[SAMPLE_SIZE + 1] = {0};
    struct gl_sl_state state;
    struct gl_error err;

    load_sample(bytes);
    for (size_t at = 0; at < SAMPLE_SIZE; at++) {
        ck_assert(!parse(bytes, at, &state, &err));
        ck_assert_str_eq(err.message, "is truncated");
        bytes[at] ^= (uint8_t)(1 << at % 8);
        ck_assert_msg(!parse(bytes, SAMPLE_SIZE, &state, &err), "byte %zu", at);
        ck_assert_int_eq(err.status, GL_BAD_INPUT);
        bytes[at] ^= (uint8_t)(1 << at % 8);
    }
    ck_assert(!parse(bytes, SAMPLE_SIZE + 1, &state, &err));
}
END_TEST

START_TEST(a_right_checksum_does_not_excuse_wrong_values)
{
    struct gl_sl_state state = sample_state(), ignored;
    struct gl_history *history = state.history;
    struct gl_error err;
    FILE *file = tmpfile();

    history->guids[1] = _i == 0 ? history->guids[0] : history->guids[1];
    history->sls[1] = _i == 1 ? 3 : history->sls[1];
    history->sls[0] = _i == 2 ? GL_N_SLS : 0;
    history->axes[5] = _i == 3 ? 200 : 0;
    history->n_classes = _i == 4 ? 0 : 1;
    gl_sl_file_write(file, &state);
    ck_assert(!read_back(file, &ignored, &err));
    ck_assert_str_eq(err.message, "is corrupt (impossible values)");
    gl_history_free(history);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_loop_test(
        tests, version_1_opens_and_loses_nothing_in_the_present_format, 0, 2);
    tcase_add_test(tests, version_2_opens_and_is_written_alike);
    tcase_add_test(tests, every_cut_and_every_damaged_byte_is_noticed);
    tcase_add_loop_test(tests, a_right_checksum_does_not_excuse_wrong_values, 0,
                        5);
}
