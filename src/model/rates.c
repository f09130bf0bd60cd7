#include "model/rates.h"

#include <stddef.h>

#include "base/util.h"

static const struct {
    const char *name, *signal;
    uint32_t gbaud, lane_rate;
    struct gl_link_bits bits;
} speeds[GL_N_SPEEDS] = {
    [GL_SPEED_UNKNOWN] = {"???", "??", 0, 0, {0}},
    [GL_SDR] = {"SDR", "2.5", 2, 2000, {.speed = 1}},
    [GL_DDR] = {"DDR", "5", 5, 4000, {.speed = 2}},
    [GL_QDR] = {"QDR", "10", 10, 8000, {.speed = 4}},
    [GL_FDR10] = {"FDR10", "FDR10", 10, 10000, {.vendor_speed = 1}},
    [GL_FDR] = {"FDR", "14", 14, 13640, {.extended_speed = 1}},
    [GL_EDR] = {"EDR", "25", 25, 25000, {.extended_speed = 2}},
    [GL_HDR] = {"HDR", "50", 53, 50000, {.extended_speed = 4}},
    [GL_NDR] = {"NDR", "100", 106, 100000, {.extended_speed = 8}},
    [GL_XDR] = {"XDR", "200", 212, 200000, {.extended_speed_2 = 1}},
};

/* The most usual first. */
static const struct {
    uint8_t lanes, bit;
} widths[] = {{4, 2}, {1, 1}, {2, 16}, {8, 4}, {12, 8}};

uint32_t gl_link_rate(struct gl_link_mode mode)
{
    return mode.lanes * speeds[mode.speed].lane_rate;
}

struct gl_link_mode gl_link_mode_of_rate(uint32_t rate)
{
    for (size_t width = 0; width < GL_COUNT(widths); width++)
        for (unsigned speed = GL_SDR; speed < GL_N_SPEEDS; speed++) {
            struct gl_link_mode mode = {widths[width].lanes, (uint8_t)speed};

            if (gl_link_rate(mode) == rate)
                return mode;
        }
    return (struct gl_link_mode){0};
}

static bool share_a_speed(struct gl_link_bits a, struct gl_link_bits b)
{
    return (a.speed & b.speed) || (a.vendor_speed & b.vendor_speed) ||
           (a.extended_speed & b.extended_speed) ||
           (a.extended_speed_2 & b.extended_speed_2);
}

struct gl_link_mode gl_link_mode_of_bits(struct gl_link_bits bits)
{
    struct gl_link_mode mode = {0};

    for (size_t width = 0; width < GL_COUNT(widths); width++)
        if (bits.width & widths[width].bit)
            mode.lanes = GL_MAX(mode.lanes, widths[width].lanes);
    for (unsigned speed = GL_SDR; speed < GL_N_SPEEDS; speed++)
        if (share_a_speed(bits, speeds[speed].bits))
            mode.speed = (uint8_t)speed;
    return mode;
}

/* By bytes, since older headers of OpenSM and rdma-core lack XDR's fields. */
struct gl_link_mode gl_active_link_mode(const void *port_info,
                                        const void *capable,
                                        unsigned vendor_speed)
{
    enum { WIDTH = 31, SPEED = 35, EXTENDED_2 = 56, EXTENDED = 62 };
    enum { MASK = 22, HAS_EXTENDED = 0x40, HAS_MASK_2 = 0x80 };
    enum { MASK_2 = 60, HAS_EXTENDED_2 = 0x08 };
    const uint8_t *info = port_info, *offers = capable;
    struct gl_link_bits bits = {.width = info[WIDTH],
                                .speed = info[SPEED] >> 4,
                                .vendor_speed = vendor_speed};

    if (offers && (offers[MASK] & HAS_EXTENDED)) {
        bits.extended_speed = info[EXTENDED] >> 4;
        if ((offers[MASK] & HAS_MASK_2) && (offers[MASK_2] & HAS_EXTENDED_2))
            bits.extended_speed_2 = (info[EXTENDED_2] >> 5) & 3;
    }
    return gl_link_mode_of_bits(bits);
}

enum gl_speed gl_speed_of_gbaud(uint64_t gbaud)
{
    for (unsigned speed = GL_SDR; speed < GL_N_SPEEDS; speed++)
        if (speeds[speed].gbaud == gbaud)
            return speed;
    return GL_SPEED_UNKNOWN;
}

bool gl_is_link_width(uint64_t lanes)
{
    for (size_t width = 0; width < GL_COUNT(widths); width++)
        if (lanes == widths[width].lanes)
            return true;
    return false;
}

const char *gl_speed_name(enum gl_speed speed)
{
    return speeds[speed].name;
}

const char *gl_speed_signal(enum gl_speed speed)
{
    return speeds[speed].signal;
}
