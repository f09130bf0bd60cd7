#include "accept.h"

#include <inttypes.h>

enum { PERMISSIVE_LID = 0xffff };

bool gl_accept_lid(uint64_t value, uint16_t *lid, const struct gl_line *line,
                   struct gl_error *err)
{
    /* Some ports show this until a subnet manager has reached them. */
    if (value == PERMISSIVE_LID)
        value = 0;
    if (value > GL_MAX_LID)
        return GL_FAIL_LINE(err, line,
                            "LID %" PRIu64 " is above the limit of %d", value,
                            GL_MAX_LID);
    *lid = (uint16_t)value;
    return true;
}

bool gl_accept_port(uint64_t value, uint8_t *port, const struct gl_line *line,
                    struct gl_error *err)
{
    if (value < 1 || value > GL_MAX_PORTS)
        return GL_FAIL_LINE(err, line,
                            "port %" PRIu64 "; cables go to ports from 1 to "
                            "the limit of %d",
                            value, GL_MAX_PORTS);
    *port = (uint8_t)value;
    return true;
}

bool gl_accept_switch(const struct gl_topology *topology, uint64_t guid,
                      gl_switch_id *sw, const struct gl_line *line,
                      struct gl_error *err)
{
    uint32_t low = 0, high = topology->n_switches;

    while (low < high) {
        *sw = low + (high - low) / 2;
        if (topology->nodes[*sw]->guid == guid)
            return true;
        if (topology->nodes[*sw]->guid < guid)
            low = *sw + 1;
        else
            high = *sw;
    }
    *sw = GL_NONE;
    return GL_FAIL_LINE(err, line,
                        "switch 0x%016" PRIx64 " is not in opensm-subnet.lst"
                        "; take all files from the same sweep",
                        guid);
}
