/* Link widths and speeds, and their names. */
#ifndef GL_IO_SPEED_H
#define GL_IO_SPEED_H

#include <stdbool.h>
#include <stdint.h>

/* Slowest first. */
enum gl_speed {
    GL_SPEED_UNKNOWN,
    GL_SDR,
    GL_DDR,
    GL_QDR,
    GL_FDR10,
    GL_FDR,
    GL_EDR,
    GL_HDR,
    GL_NDR,
    GL_XDR,
    GL_N_SPEEDS,
};

struct gl_link_mode {
    uint8_t lanes; /* 0 if not known. */
    uint8_t speed; /* An enum gl_speed. */
};

/* Payload Mb/s; 0 if the width or speed is not known. */
uint32_t gl_link_rate(struct gl_link_mode mode);

/* The usual mode with that rate, or zeros if there is none. */
struct gl_link_mode gl_link_mode_of_rate(uint32_t rate);

/* The best mode that the bit sets of a PortInfo allow. */
struct gl_link_mode gl_link_mode_of_masks(unsigned width_bits,
                                          unsigned speed_bits,
                                          unsigned extended_bits);

/* Such as "EDR", and as opensm-subnet.lst has it, "25". */
const char *gl_speed_name(enum gl_speed speed);
const char *gl_speed_signal(enum gl_speed speed);

/* Read "4x" and either name of a speed at '*text', and move past them.
 * Question marks, which tools print for what they do not know, give 0. */
bool gl_scan_lanes(const char **text, struct gl_link_mode *mode);
bool gl_scan_speed(const char **text, struct gl_link_mode *mode);

#endif
