#include "io/speed.h"

#include <ctype.h>

#include "base/scan.h"

bool gl_scan_lanes(const char **text, struct gl_link_mode *mode)
{
    const char *at = *text;
    uint64_t lanes;

    mode->lanes = 0;
    if (gl_scan_word(text, "??"))
        return true;
    if (!gl_scan_decimal(&at, &lanes) || tolower((unsigned char)*at) != 'x')
        return false;
    if (!gl_is_link_width(lanes))
        return false;
    mode->lanes = (uint8_t)lanes;
    *text = at + 1;
    return true;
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
        if (scan_whole_word(text, gl_speed_name(speed)) ||
            scan_whole_word(text, gl_speed_signal(speed))) {
            mode->speed = (uint8_t)speed;
            return true;
        }
    return false;
}
