#include "io/speed.h"

#include <ctype.h>
#include <string.h>

#include "base/util.h"
#include "io/lines.h"

static const struct {
    const char *name, *signal;
    uint32_t lane_rate;
    unsigned bit, extended_bit;
} speeds[GL_N_SPEEDS] = {
    [GL_SPEED_UNKNOWN] = {"???", "??", 0, 0, 0},
    [GL_SDR] = {"SDR", "2.5", 2000, 1, 0},
    [GL_DDR] = {"DDR", "5", 4000, 2, 0},
    [GL_QDR] = {"QDR", "10", 8000, 4, 0},
    [GL_FDR10] = {"FDR10", "FDR10", 10000, 0, 0},
    [GL_FDR] = {"FDR", "14", 13640, 0, 1},
    [GL_EDR] = {"EDR", "25", 25000, 0, 2},
    [GL_HDR] = {"HDR", "50", 50000, 0, 4},
    [GL_NDR] = {"NDR", "100", 100000, 0, 8},
    [GL_XDR] = {"XDR", "200", 200000, 0, 0},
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

struct gl_link_mode gl_link_mode_of_masks(unsigned width_bits,
                                          unsigned speed_bits,
                                          unsigned extended_bits)
{
    struct gl_link_mode mode = {0};

    for (size_t width = 0; width < GL_COUNT(widths); width++)
        if (width_bits & widths[width].bit)
            mode.lanes = GL_MAX(mode.lanes, widths[width].lanes);
    for (unsigned speed = GL_SDR; speed < GL_N_SPEEDS; speed++)
        if ((speed_bits & speeds[speed].bit) ||
            (extended_bits & speeds[speed].extended_bit))
            mode.speed = (uint8_t)speed;
    return mode;
}

const char *gl_speed_name(enum gl_speed speed)
{
    return speeds[speed].name;
}

const char *gl_speed_signal(enum gl_speed speed)
{
    return speeds[speed].signal;
}

bool gl_scan_lanes(const char **text, struct gl_link_mode *mode)
{
    const char *at = *text;
    uint64_t lanes;

    mode->lanes = 0;
    if (gl_scan_word(text, "??"))
        return true;
    if (!gl_scan_decimal(&at, &lanes) || tolower((unsigned char)*at) != 'x')
        return false;
    for (size_t width = 0; width < GL_COUNT(widths); width++)
        if (lanes == widths[width].lanes) {
            mode->lanes = widths[width].lanes;
            *text = at + 1;
        }
    return mode->lanes != 0;
}

static bool scan_whole_word(const char **text, const char *word)
{
    const char *at = *text;

    if (!gl_scan_word(&at, word) || (*at && !isspace((unsigned char)*at)))
        return false;
    *text = at;
    return true;
}

bool gl_scan_speed(const char **text, struct gl_link_mode *mode)
{
    for (unsigned speed = 0; speed < GL_N_SPEEDS; speed++)
        if (scan_whole_word(text, speeds[speed].name) ||
            scan_whole_word(text, speeds[speed].signal)) {
            mode->speed = (uint8_t)speed;
            return true;
        }
    return false;
}
