/* One path through a set of tables, which may be broken. */
#ifndef GL_VERIFY_TRACE_H
#define GL_VERIFY_TRACE_H

#include "base/util.h"
#include "model/routing.h"

/* Neither a switch's own port nor an aggregation node. */
static inline bool gl_runs_jobs(const struct gl_end *end)
{
    return end->port && !end->is_aggregator;
}

/* The data VLs out of a switch's port.  'port_vls' is as in gl_audit_input. */
static inline unsigned gl_vls_at(const struct gl_fabric *fabric,
                                 const struct gl_routing *routing,
                                 const uint8_t *port_vls, gl_switch_id sw,
                                 unsigned port)
{
    if (port_vls)
        return port_vls[fabric->switches[sw].first_port + port];
    return GL_MIN(routing->n_vls, GL_MAX_VLS);
}

struct gl_hop {
    gl_channel_id channel;
    uint8_t vl;
};

enum gl_fate {
    GL_ARRIVES,
    GL_NO_ENTRY,   /* A switch has no port for the LID. */
    GL_WRONG_PORT, /* Its port leads to another end port, or to nothing. */
    GL_CIRCLES,    /* The route returns to a switch it has passed. */
};

struct gl_trace {
    enum gl_fate fate;
    gl_switch_id last; /* Where the route arrives, stops or first returns. */
    uint32_t n_hops;
    uint8_t last_vl; /* Out of 'last' to the end port, if it arrives. */
};

/* Follows a packet on 'sl' from end port 'from' to 'dlid', which must be a LID
 * of the fabric.  'hops' has room for n_switches, and receives the hops between
 * switches. */
struct gl_trace gl_trace(const struct gl_fabric *fabric,
                         const struct gl_routing *routing, gl_end_id from,
                         unsigned dlid, unsigned sl, struct gl_hop *hops);

/* The same for a packet that enters switch 'sw' at port 'in'. */
struct gl_trace gl_trace_from(const struct gl_fabric *fabric,
                              const struct gl_routing *routing, gl_switch_id sw,
                              unsigned in, unsigned dlid, unsigned sl,
                              struct gl_hop *hops);

/* Completes "the route ... at switch 'last'", as in "meets no entry". */
const char *gl_fate_text(enum gl_fate fate);

#endif
