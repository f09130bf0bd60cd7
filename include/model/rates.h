/* Link widths and speeds: their names, PortInfo bits and payload rates. */
#ifndef GL_MODEL_RATES_H
#define GL_MODEL_RATES_H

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

/* The bit sets of a PortInfo. */
struct gl_link_bits {
    unsigned width, speed;
    unsigned vendor_speed; /* Of Mellanox's ExtendedPortInfo, for FDR10. */
    unsigned extended_speed, extended_speed_2;
};

/* The best mode that the bits allow. */
struct gl_link_mode gl_link_mode_of_bits(struct gl_link_bits bits);

/* The mode in use, from the 64 bytes of a PortInfo as they came off the wire.
 * 'capable' is the PortInfo that has the port's capabilities, which is port 0's
 * on a switch, or NULL.  'vendor_speed' is as in gl_link_bits. */
struct gl_link_mode gl_active_link_mode(const void *port_info,
                                        const void *capable,
                                        unsigned vendor_speed);

/* From the whole part of a lane's signalling rate.  10 gives QDR. */
enum gl_speed gl_speed_of_gbaud(uint64_t gbaud);

bool gl_is_link_width(uint64_t lanes);

/* Such as "EDR", and as opensm-subnet.lst has it, "25". */
const char *gl_speed_name(enum gl_speed speed);
const char *gl_speed_signal(enum gl_speed speed);

#endif
