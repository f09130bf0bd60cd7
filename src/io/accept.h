/* Numbers from a file, checked before they are stored. */
#ifndef GL_IO_ACCEPT_H
#define GL_IO_ACCEPT_H

#include "base/scan.h"
#include "io/topology.h"

bool gl_accept_lid(uint64_t value, uint16_t *lid, const struct gl_line *line,
                   struct gl_error *err);
bool gl_accept_port(uint64_t value, uint8_t *port, const struct gl_line *line,
                    struct gl_error *err);

/* Fails, with GL_NONE in 'sw', unless the topology has that switch. */
bool gl_accept_switch(const struct gl_topology *topology, uint64_t guid,
                      gl_switch_id *sw, const struct gl_line *line,
                      struct gl_error *err);

#endif
