#include "base/util.h"
#include "model/rates.h"
#include "support/suite.h"

/* Bit offsets and widths are those of the PortInfo table in the IBA. */
static void set_field(uint8_t *info, unsigned offset, unsigned width,
                      unsigned value)
{
    for (unsigned bit = 0; bit < width; bit++)
        if (value >> (width - 1 - bit) & 1)
            info[(offset + bit) / 8] |= (uint8_t)(0x80 >> (offset + bit) % 8);
}

enum { EXTENDED = 1 << 14, MASK_2 = 1 << 15, EXTENDED_2 = 1 << 11 };

static const struct {
    unsigned width, speed, vendor, extended, extended_2, mask, mask_2;
    uint32_t rate;
} ports[] = {
    {1, 1, 0, 0, 0, 0, 0, 2000},
    {16, 2, 0, 0, 0, 0, 0, 8000},
    {2, 4, 1, 0, 0, EXTENDED, 0, 40000},
    {2, 4, 1, 1, 0, EXTENDED, 0, 54560},
    {8, 4, 0, 4, 0, EXTENDED, 0, 600000},
    {2, 4, 0, 8, 0, 0, 0, 32000},
    {2, 4, 0, 8, 1, EXTENDED | MASK_2, EXTENDED_2, 800000},
    {2, 4, 0, 8, 1, EXTENDED | MASK_2, 0, 400000},
    {2, 4, 0, 8, 1, EXTENDED, EXTENDED_2, 400000},
    {0, 0, 0, 0, 0, 0, 0, 0},
};

START_TEST(a_speed_counts_only_with_its_capability)
{
    uint8_t info[64] = {0}, capable[64] = {0};

    set_field(info, 248, 8, ports[_i].width);
    set_field(info, 280, 4, ports[_i].speed);
    set_field(info, 449, 2, ports[_i].extended_2);
    set_field(info, 496, 4, ports[_i].extended);
    set_field(capable, 160, 32, ports[_i].mask);
    set_field(capable, 480, 16, ports[_i].mask_2);
    ck_assert_uint_eq(
        gl_link_rate(gl_active_link_mode(info, capable, ports[_i].vendor)),
        ports[_i].rate);
}
END_TEST

START_TEST(speeds_are_listed_slowest_first_and_found_by_rate)
{
    uint32_t slower = 0;

    for (unsigned speed = GL_SDR; speed < GL_N_SPEEDS; speed++) {
        uint32_t rate = gl_link_rate((struct gl_link_mode){4, (uint8_t)speed});

        ck_assert_uint_gt(rate, slower);
        ck_assert_uint_eq(gl_link_mode_of_rate(rate).speed, speed);
        slower = rate;
    }
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_loop_test(tests, a_speed_counts_only_with_its_capability, 0,
                        GL_COUNT(ports));
    tcase_add_test(tests, speeds_are_listed_slowest_first_and_found_by_rate);
}
